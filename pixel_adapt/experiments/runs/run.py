"""The steps of a run that are the same in both hosts."""

import secrets
import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from pixel_adapt.adapters.base import Adapter
from pixel_adapt.adapters.loading import load
from pixel_adapt.adapters.mixture import mix
from pixel_adapt.errors import InputError
from pixel_adapt.experiments.runs.examples import save_examples, save_predictions
from pixel_adapt.experiments.runs.fit_once import as_file
from pixel_adapt.experiments.runs.folder import (
    ADAPTER_NAME,
    BASELINE_WEIGHTS,
    CALIBRATED_WEIGHTS,
    FINAL_WEIGHTS,
    SCENARIO,
    check_folder,
    claim_folder,
    last_checkpoint,
    stored_settings,
)
from pixel_adapt.experiments.runs.forecast import make_forecast
from pixel_adapt.experiments.runs.host_log import log_to_file
from pixel_adapt.experiments.runs.identity import (
    ADAPTER,
    BLIND_SHARE,
    CAMERA_ONLY,
    RECIPE,
    STARTING_WEIGHTS,
    TEST_DATA,
    TRAINING_DATA,
    ConfigKeys,
)
from pixel_adapt.experiments.runs.plan import Plan, TestSet
from pixel_adapt.experiments.runs.recipe import PLAIN
from pixel_adapt.experiments.runs.record import RECORD_NAME, RunRecord, Scores, read_record, versions
from pixel_adapt.experiments.runs.results_table import print_results
from pixel_adapt.experiments.runs.scenario import Scenario
from pixel_adapt.experiments.runs.shared_scores import score_once
from pixel_adapt.io.digests import digest, file_digest
from pixel_adapt.io.image_sets import ImageFiles
from pixel_adapt.models.calibration import calibrate
from pixel_adapt.models.network import Network
from pixel_adapt.models.reactions import compare_reactions
from pixel_adapt.runtime import console
from pixel_adapt.runtime.distributed import barrier, is_main_process, on_main_process


class Run(ABC):
    """A plugin fills in the abstract methods. Every rank makes the same calls."""

    host: ClassVar[str]
    packages: ClassVar[tuple[str, ...]]
    """Those whose versions go into the record."""
    keys: ClassVar[ConfigKeys]
    template: ClassVar[str]
    guide: ClassVar[str]
    """A shipped config and a page of the manual, where a user of sample data goes next."""

    @abstractmethod
    def __init__(self, cfg: Any) -> None:
        """Read and check all data that the config names, and call `set_up`."""

    def set_up(self, scenario: Scenario, plan: Plan[Any], folder: Path, seed: int | None) -> None:
        self.scenario, self.plan, self.folder, self.is_main = scenario, plan, folder, is_main_process()
        self.seed = on_main_process(lambda: secrets.randbits(31)) if seed is None else seed
        self.adapter: Adapter | None = None
        self.timings: dict[str, float] = {}

    @staticmethod
    @abstractmethod
    def find_weights(cfg: Any) -> Path | None:
        """The local file that the config names as its starting weights."""

    @staticmethod
    @abstractmethod
    def predict(run_dir: Path, source: Path, output: Path) -> None:
        """The host's side of `pixel-adapt predict`."""

    @abstractmethod
    def config(self) -> Mapping[str, Any]:
        """The settings that the host trains and scores with."""

    @abstractmethod
    def check_start(self, weights: Path | None) -> None:
        """Raise if training cannot start from these weights."""

    @abstractmethod
    def fit_adapter(self) -> Path:
        """The adapter file for the plan's unlabelled images. Only the main rank calls this."""

    @abstractmethod
    def check_checkpoint(self) -> None:
        """Raise if training cannot carry on from the folder's last checkpoint."""

    @abstractmethod
    def train_models(self, spec: str, weights: Path | None) -> None:
        """Train what is left to train through the adapter `spec`, then call `finish`."""

    @abstractmethod
    def score(self, weights: Path, tests: Mapping[str, TestSet[Any]], title: str) -> dict[str, Scores]:
        """The weights' scores on the test sets, by role."""

    @abstractmethod
    def network(self, weights: Path) -> Network:
        """The model with these weights, behind the config's test pipeline."""

    @abstractmethod
    def save_model(self, model: Any, path: Path) -> None:
        """As a run's final weights are saved."""

    @classmethod
    def main(
        cls, cfg: Any, typed_keys: Collection[str], resume: bool, eval_only: bool
    ) -> tuple[RunRecord, Path] | None:
        """Train or evaluate. The main rank gets the record and where it lies. `typed_keys` are the command line's."""
        # A config's weights are where training starts. Only those typed beside --eval-only are meant to be scored.
        weights = cls.find_weights(cfg) if not eval_only or (cls.keys.weights in typed_keys and not resume) else None
        run = cls(cfg)
        if eval_only:
            result = run.evaluate(weights)
            return result if run.is_main else None
        run.train(weights, resume)
        return (read_record(run.folder), run.folder) if run.is_main else None

    @classmethod
    def print_results(cls, result: tuple[RunRecord, Path] | None) -> None:
        if result:
            print_results(*result, cls.template, cls.guide)

    def train(self, weights: Path | None, resume: bool) -> None:
        """Finish the run, doing only what is left."""
        if self.plan.few_shot and not self.scenario.recipe.fine_tuning:
            raise InputError(f"Calibration alone uses no label. Remove {self.spell('target.few_shot')}, or fine-tune.")
        self.check_start(weights)
        with self.timed("fit"):
            spec = self.scenario.training_spec or str(on_main_process(self.fit_adapter))
        if spec != "identity":
            self.adapter = load(spec)
            console.say(f"Adapter: {self.adapter.describe()}")
            if note := (self.adapter.fitting or {}).get("note"):
                console.say(str(note))
        if self.adapter and (share := self.scenario.recipe.blind_share(self.adapter)):
            console.say(f"{share:.0%} of the adapted images get blind augmentation, since the fit leaves a gap")
            spec = str(as_file(mix([(self.adapter, 1 - share), (load("blind"), share)])))
        if self.scenario.reads_footage and not self.scenario.needs_fit:
            console.say("An adapter is given, so nothing is fitted. The target's images serve to check the forecast.")
        settings, option = self._identity(weights), self.keys.folder
        check_folder(self.folder, settings, lambda key: resume and self.keys.may_change_on_resume(key), option)
        self.check_checkpoint()
        is_finished = (self.folder / RECORD_NAME).exists() and stored_settings(self.folder) == settings
        barrier()
        if is_finished:
            console.say(f"This run has finished before. To repeat it, choose another {option}.")
            return
        claim = claim_folder(self.folder, settings, option) if self.is_main else nullcontext()
        with claim, log_to_file(self.folder / "log.txt" if self.is_main else None):
            self._save_adapter()
            self.train_models(spec, weights)

    def _identity(self, weights: Path | None) -> dict[str, Any]:
        return {
            SCENARIO: self.scenario.name,
            **({} if self.scenario.recipe == PLAIN else {RECIPE: self.scenario.recipe.name}),
            **({BLIND_SHARE: share} if (share := self.scenario.recipe.blind_share(self.adapter)) else {}),
            **({} if self.scenario.keeps_clean else {CAMERA_ONLY: True}),
            TRAINING_DATA: [one.digest for one in (self.plan.source, self.plan.train, self.plan.few_shot) if one],
            ADAPTER: self.adapter and self.adapter.fingerprint(),
            TEST_DATA: digest({role: [test.dataset.digest, test.distortion] for role, test in self.plan.tests.items()}),
            STARTING_WEIGHTS: weights and file_digest(weights),
            **self.keys.deciding(self.config()),
        }

    def evaluate(self, chosen: Path | None) -> tuple[RunRecord, Path]:
        """Score the `chosen` weights, or else the run's last checkpoint, into a record beside the run's own."""
        if not self.plan.tests:
            raise InputError("There is no test set to score. Name one for the target or for the source.")
        stored, checkpoint = stored_settings(self.folder) or {}, last_checkpoint(self.folder)
        if chosen and checkpoint and file_digest(chosen) == stored.get(STARTING_WEIGHTS):
            raise InputError(
                f"{self.keys.weights} is where the run in {self.folder} started from. Add --resume to score the run's "
                f"checkpoint, or choose another {self.keys.folder} to score {self.keys.weights}."
            )
        if not (weights := chosen or checkpoint):
            raise InputError(
                f"{self.folder} holds no checkpoint to score. Train first, set {self.keys.folder} to a run's folder, "
                f"or set {self.keys.weights} on the command line."
            )
        console.say(f"Scoring {weights}")
        baseline, adapter = (
            path if not chosen and path.is_file() else None
            for path in (self.folder / BASELINE_WEIGHTS, self.folder / ADAPTER_NAME)
        )
        self.adapter = load(adapter) if adapter else None
        record = self.record(({} if chosen else stored).get(SCENARIO, "given weights"), weights, baseline)
        path = self.folder / f"eval-{digest([record.weights, record.data, self.keys.deciding(self.config())])[:8]}.json"
        if self.is_main:
            record.write(path)
        return record, path

    def record(self, scenario: str, weights: Path, baseline: Path | None) -> RunRecord:
        with self.timed("evaluation"):
            metrics = self._score_once(weights, self.plan.tests, "the model")
            baseline_metrics = self._score_once(baseline, self.plan.tests, "the baseline") if baseline else {}
        is_trained_here = weights.parent == self.folder and scenario == "adapted"
        recipe = (stored_settings(self.folder) or {}).get(RECIPE, PLAIN.name) if is_trained_here else None
        record = RunRecord(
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
        with self.timed("forecast"):
            forecast, note = self._forecast(record, weights, baseline)
        return replace(record, forecast=forecast, forecast_note=note)

    def _score_once(self, weights: Path, tests: Mapping[str, TestSet[Any]], title: str) -> dict[str, Scores]:
        settings = self.keys.deciding_the_scores(self.config())
        return score_once(lambda missing: self.score(weights, missing, title), weights, tests, settings)

    def _forecast(self, record: RunRecord, weights: Path, baseline: Path | None) -> tuple[Any, str | None]:
        """A record's `forecast` and `forecast_note`."""
        adapter, clean = self.adapter, self.plan.tests.get("clean")
        if record.scenario != "adapted" or not adapter:
            return None, "There is no forecast, since only an adapted run with an adapter has one."
        if self.plan.few_shot:
            return None, "There is no forecast, since this run also trained on labelled images from the camera."
        if not clean:
            return None, f"To get a forecast, name labelled clean test images in {self.spell('source.test')}."
        if adapter.fingerprint() == load("identity").fingerprint():
            return None, "There is no forecast, since the adapter changes nothing."
        if not baseline:
            return None, "There is no forecast, since the run has no baseline model to check it with."
        source, frames = ImageFiles(self.plan.source.paths), self._target_frames()
        note = "The forecast assumes that the adapter matches the camera. To check that, give the camera's footage."
        if frames:
            match = on_main_process(lambda: compare_reactions(self.network(baseline), source, adapter, frames))
            if not match.is_alike:
                return None, f"There is no forecast. {match.describe()}"
            note = match.describe()
        return make_forecast(record, adapter, clean, baseline, weights, self._score_once), note

    def spell(self, key: str) -> str:
        return self.scenario.spell(f"adapt.{key}")

    def footage(self) -> ImageFiles:
        """The target's unlabelled frames."""
        paths = [path for paths in self.plan.footage for path in paths]
        return ImageFiles(
            paths, load(self.scenario.distortion) if paths and not self.scenario.has_target_images else None
        )

    def _target_frames(self) -> ImageFiles:
        """The target's footage, or else its test images."""
        if footage := self.footage():
            return footage
        test = self.plan.tests.get("target")
        return ImageFiles(test.dataset.paths, load(test.distortion or "identity")) if test else ImageFiles([])

    def calibrated(self, clean: Path) -> Path:
        """The clean model after the recipe's calibration. Without fine-tuning, that is the run's final model."""
        recipe = self.scenario.recipe
        if not recipe.calibration or (recipe.fine_tuning and (not self.adapter or last_checkpoint(self.folder))):
            return clean
        path = self.folder / (CALIBRATED_WEIGHTS if recipe.fine_tuning else FINAL_WEIGHTS)

        def work() -> None:
            network, images = self.network(clean), ImageFiles(self.plan.source.paths)
            options: dict[str, Any] = {"forward": network.forward, "clean_share": recipe.clean_share, "seed": self.seed}
            done = calibrate(network.module, images, self.adapter or "identity", network.transform, **options)
            console.say(f"Calibration changed {done.refitted} of {done.layers} layers")
            self.save_model(network.module, path)

        with self.timed("calibration"):
            on_main_process(work)
        return path

    def finish(self, weights: Path, baseline: Path | None) -> None:
        """Score the trained weights, and write the record. Only a report's pictures come after it."""
        record = self.record(self.scenario.name, weights, baseline)
        if self.is_main:
            figures = save_examples(self.folder, self.plan, self.adapter, self._target_frames())
            record.data["tests"].get("target", {}).update(figures)
            record.data["settings"] = stored_settings(self.folder)
            record.write(self.folder / RECORD_NAME)
            save_predictions(self.folder, self.predict)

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
