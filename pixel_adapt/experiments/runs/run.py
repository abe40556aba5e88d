"""The steps of a run that are the same in both hosts."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, ClassVar

from pixel_adapt.adapters.base import Adapter
from pixel_adapt.adapters.loading import load
from pixel_adapt.errors import InputError
from pixel_adapt.experiments.runs.examples import save_examples
from pixel_adapt.experiments.runs.folder import (
    ADAPTER_NAME,
    BASELINE_WEIGHTS,
    SCENARIO,
    check_folder,
    claim_folder,
    last_checkpoint,
    stored_settings,
)
from pixel_adapt.experiments.runs.host_log import log_to_file
from pixel_adapt.experiments.runs.plan import Plan
from pixel_adapt.experiments.runs.record import RECORD_NAME, RunRecord, Scores, read_record, versions
from pixel_adapt.experiments.runs.scenario import Scenario
from pixel_adapt.io.digests import digest, file_digest
from pixel_adapt.runtime import console

STARTING_WEIGHTS = "the starting weights"
TEST_DATA = "the test data"
RECIPE = "the recipe"  # absent if it is the plain one


class Run(ABC):
    host: ClassVar[str]
    packages: ClassVar[tuple[str, ...]]
    """Those whose versions go into the record."""
    folder_key: ClassVar[str]
    weights_key: ClassVar[str]
    """The host's names for the output folder and the starting weights, for messages."""

    def __init__(self, plan: Plan[Any], folder: Path, seed: int, is_main: bool = True) -> None:
        self.plan, self.folder, self.seed, self.is_main = plan, folder, seed, is_main
        self.adapter: Adapter | None = None
        self.timings: dict[str, float] = {}

    @abstractmethod
    def score(self, weights: Path, title: str) -> dict[str, Scores]:
        """The weights' scores on the plan's test sets, by role."""

    def synchronize(self) -> None:  # noqa: B027
        """Wait for the other ranks, if there are any."""

    def use_adapter(self, spec: str) -> None:
        if spec != "identity":
            self.adapter = load(spec)
            console.say(f"Adapter for training: {self.adapter.describe()}")

    def complete(
        self,
        scenario: Scenario,
        settings: Mapping[str, Any],
        may_change: Callable[[str], bool],
        work: Callable[[], None],
    ) -> RunRecord | None:
        """Call `work`, which ends by writing the record, unless the folder holds this very run, finished."""
        settings = {
            SCENARIO: scenario.name,
            **({RECIPE: scenario.recipe} if scenario.uses_recipe else {}),
            "the training data": [self.plan.source.digest, self.plan.train.digest],
            "the adapter": self.adapter and self.adapter.fingerprint(),
            TEST_DATA: digest({role: [test.dataset.digest, test.distortion] for role, test in self.plan.tests.items()}),
            **settings,
        }
        check_folder(self.folder, settings, may_change, self.folder_key)
        self.check_checkpoint()
        is_finished = (self.folder / RECORD_NAME).exists() and stored_settings(self.folder) == settings
        self.synchronize()
        if is_finished:
            console.say(f"This run has finished before. To repeat it, choose another {self.folder_key}.")
        else:
            claim = claim_folder(self.folder, settings, self.folder_key) if self.is_main else nullcontext()
            with claim, log_to_file(self.folder / "log.txt" if self.is_main else None):
                self._save_adapter()
                work()
        return read_record(self.folder) if self.is_main else None

    @abstractmethod
    def check_checkpoint(self) -> None:
        """Raise if training cannot carry on from the folder's last checkpoint."""

    def evaluate(self, chosen: Path | None, settings: Mapping[str, Any]) -> tuple[RunRecord, Path]:
        """Score the `chosen` weights, or else the run's last checkpoint, into a record beside the run's own."""
        if not self.plan.tests:
            raise InputError("There is no test set to score. Name one for the target or for the source.")
        stored, checkpoint = stored_settings(self.folder) or {}, last_checkpoint(self.folder)
        if chosen and checkpoint and file_digest(chosen) == stored.get(STARTING_WEIGHTS):
            raise InputError(
                f"{self.weights_key} is where the run in {self.folder} started from. Add --resume to score the run's "
                f"checkpoint, or choose another {self.folder_key} to score {self.weights_key}."
            )
        if not (weights := chosen or checkpoint):
            raise InputError(
                f"{self.folder} holds no checkpoint to score. Train first, set {self.folder_key} to a run's folder, "
                f"or set {self.weights_key} on the command line."
            )
        console.say(f"Scoring {weights}")
        baseline, adapter = (
            path if not chosen and path.is_file() else None
            for path in (self.folder / BASELINE_WEIGHTS, self.folder / ADAPTER_NAME)
        )
        self.adapter = load(adapter) if adapter else None
        record = self.record(({} if chosen else stored).get(SCENARIO, "given weights"), weights, baseline)
        path = self.folder / f"eval-{digest([record.weights, record.data, settings])[:8]}.json"
        if self.is_main:
            record.write(path)
        return record, path

    def record(self, scenario: str, weights: Path, baseline: Path | None) -> RunRecord:
        with self.timed("evaluation"):
            metrics = self.score(weights, "the model")
            baseline_metrics = self.score(baseline, "the baseline") if baseline else {}
        is_trained_here = weights.parent == self.folder and scenario == "adapted"
        recipe = (stored_settings(self.folder) or {}).get(RECIPE, "plain") if is_trained_here else None
        return RunRecord(
            host=self.host,
            scenario=scenario,
            seed=self.seed,
            metrics=metrics,
            baseline_metrics=baseline_metrics,
            adapter=self.adapter.summary() if self.adapter else None,
            weights=self._describe(weights),
            baseline_weights=self._describe(baseline) if baseline else None,
            data=self.plan.summary() | {"recipe": recipe},
            versions=versions(self.packages),
            timings=self.timings,
        )

    def finish(self, scenario: str, weights: Path, baseline: Path | None) -> None:
        """Score the trained weights, and write the record last."""
        record = self.record(scenario, weights, baseline)
        if self.is_main:
            record.data["tests"].get("target", {}).update(save_examples(self.folder, self.plan, self.adapter))
            record.write(self.folder / RECORD_NAME)

    @contextmanager
    def timed(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.timings[name] = round(time.perf_counter() - started, 1)

    def _save_adapter(self) -> None:
        if self.is_main:
            (self.folder / ADAPTER_NAME).unlink(missing_ok=True)
            if self.adapter:
                self.adapter.save(self.folder / ADAPTER_NAME)

    def _describe(self, weights: Path) -> dict[str, str]:
        return {"file": weights.name if weights.parent == self.folder else str(weights), "sha256": file_digest(weights)}
