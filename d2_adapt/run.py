"""A whole run: check, fit, get the clean model, fine-tune, score, record."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import torch
from detectron2.utils import comm

import pixel_adapt
from d2_adapt.clean_model import check_start, clean_weights
from d2_adapt.config import with_values
from d2_adapt.evaluation.scoring import score_model
from d2_adapt.hooks import RunRecordHook
from d2_adapt.plan import Plan
from d2_adapt.scenario import training_spec
from d2_adapt.settings import STARTING_WEIGHTS, TEST_DATA, deciding_settings, may_change_on_resume
from d2_adapt.trainer import AdaptTrainer, iterations_done, run_seed
from d2_adapt.weights import FINAL_WEIGHTS, last_checkpoint, load_model, save_weights
from pixel_adapt import console
from pixel_adapt.errors import InputError
from pixel_adapt.files.atomic import write_text
from pixel_adapt.files.digests import digest, file_digest
from pixel_adapt.runs.folder import BASELINE_WEIGHTS, check_folder, claim_folder, stored_settings
from pixel_adapt.runs.host_log import log_to_file
from pixel_adapt.runs.record import RECORD_NAME, RunRecord, read_record, versions

CONFIG_NAME = "config.yaml"
ADAPTER_NAME = "adapter.safetensors"


class Run:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.cfg = plan, plan.cfg
        self.folder = Path(self.cfg.OUTPUT_DIR).expanduser()
        self.seed = run_seed(self.cfg)
        self._timings: dict[str, float] = {}
        self._adapter: pixel_adapt.Adapter | None = None

    def train(self, weights: Path | None, resume: bool) -> RunRecord | None:
        """Finish the run, doing only what is left. The main rank gets the record."""
        check_start(self.cfg, weights)
        with self._timed("fit"):
            self.cfg = with_values(self.plan.fitted_config(), {"OUTPUT_DIR": str(self.folder)})
        if (spec := training_spec(self.cfg)) != "identity":
            self._adapter = pixel_adapt.load(spec)
            console.say(f"Training images go through: {self._adapter.describe()}")
        settings = deciding_settings(self.cfg, weights) | {
            "the training data": [self.plan.source.digest, self.plan.train.digest],
            "the adapter": self._adapter and self._adapter.fingerprint(),
            TEST_DATA: digest({role: [test.dataset.digest, test.distortion] for role, test in self.plan.tests.items()}),
        }
        check_folder(self.folder, settings, lambda key: resume and may_change_on_resume(key), "OUTPUT_DIR")
        iterations_done(self.cfg)
        is_finished = (self.folder / RECORD_NAME).exists() and stored_settings(self.folder) == settings
        comm.synchronize()
        if is_finished:
            console.say("This run has finished before. To repeat it, choose another OUTPUT_DIR.")
        else:
            claim = claim_folder(self.folder, settings, "OUTPUT_DIR") if comm.is_main_process() else nullcontext()
            with claim, log_to_file(self.folder / "log.txt" if comm.is_main_process() else None):
                self._train(weights)
        return read_record(self.folder) if comm.is_main_process() else None

    def evaluate(self, chosen: Path | None) -> tuple[RunRecord, Path]:
        """Score the `chosen` weights, or else the run's last checkpoint, into a record beside the run's own."""
        if not self.plan.tests:
            raise InputError("There is no test set. Set IMAGES and LABELS in ADAPT.TARGET.TEST or ADAPT.SOURCE.TEST.")
        stored, checkpoint = stored_settings(self.folder) or {}, last_checkpoint(self.folder)
        if chosen and checkpoint and file_digest(chosen) == stored.get(STARTING_WEIGHTS):
            raise InputError(
                f"MODEL.WEIGHTS is where the run in {self.folder} started from. Add --resume to score the run's "
                "checkpoint, or choose another OUTPUT_DIR to score MODEL.WEIGHTS."
            )
        if not (weights := chosen or checkpoint):
            raise InputError(
                f"{self.folder} holds no checkpoint to score. Train first, set OUTPUT_DIR to a run's folder, or add "
                "MODEL.WEIGHTS FILE to the command."
            )
        console.say(f"Scoring {weights}")
        scenario = "given weights" if chosen else stored.get("ADAPT.SCENARIO", "given weights")
        baseline = self.folder / BASELINE_WEIGHTS
        has_baseline = not chosen and baseline.is_file()
        if not chosen and (self.folder / ADAPTER_NAME).is_file():
            self._adapter = pixel_adapt.load(self.folder / ADAPTER_NAME)
        record = self._record(scenario, load_model(self.cfg, weights), weights, baseline if has_baseline else None)
        path = self.folder / f"eval-{digest([record.weights, record.data, self.cfg])[:8]}.json"
        if comm.is_main_process():
            record.write(path)
        return record, path

    def _train(self, weights: Path | None) -> None:
        scenario, final, is_main = self.cfg.ADAPT.SCENARIO, self.folder / FINAL_WEIGHTS, comm.is_main_process()
        clean = final if scenario == "baseline" else self.folder / BASELINE_WEIGHTS
        if not (last_checkpoint(self.folder) and clean.exists()):
            with self._timed("clean_training"):
                model = load_model(self.cfg, clean_weights(self.cfg, weights, self.plan.source, self.seed))
            if is_main:
                save_weights(model, clean)
            del model
        if is_main:
            write_text(self.folder / CONFIG_NAME, self.plan.cfg.dump())
            (self.folder / ADAPTER_NAME).unlink(missing_ok=True)
            if self._adapter:
                self._adapter.save(self.folder / ADAPTER_NAME)
        comm.synchronize()
        if scenario == "baseline":
            record = self._record(scenario, load_model(self.cfg, final), final, None)
            if is_main:
                record.write(self.folder / RECORD_NAME)
            return
        console.say(f"Fine-tuning for {self.cfg.SOLVER.MAX_ITER} iterations")
        started = time.perf_counter()
        trainer = AdaptTrainer(
            with_values(self.cfg, {"MODEL.WEIGHTS": str(clean)}), "Fine-tuning", self.seed, self.plan.tests
        )

        def make_record() -> RunRecord:
            self._timings["fine_tuning"] = round(time.perf_counter() - started, 1)
            return self._record(scenario, trainer.model, last_checkpoint(self.folder) or final, clean)

        trainer.register_hooks([RunRecordHook(make_record, self.folder / RECORD_NAME if is_main else None)])
        trainer.train()

    def _record(self, scenario: str, model: torch.nn.Module, weights: Path, baseline: Path | None) -> RunRecord:
        tests = self.plan.tests
        with self._timed("evaluation"):
            metrics = score_model(self.cfg, model, tests, "the model")
            before = score_model(self.cfg, load_model(self.cfg, baseline), tests, "the baseline") if baseline else {}
        return RunRecord(
            host="detectron2",
            scenario=scenario,
            seed=self.seed,
            metrics=metrics,
            baseline_metrics=before,
            adapter=self._adapter.summary() if self._adapter else None,
            weights=self._describe(weights),
            baseline_weights=self._describe(baseline) if baseline else None,
            data=self.plan.summary(),
            versions=versions(["detectron2", "cityscapesscripts", "pycocotools"]),
            timings=self._timings,
        )

    def _describe(self, weights: Path) -> dict[str, str]:
        return {"file": weights.name if weights.parent == self.folder else str(weights), "sha256": file_digest(weights)}

    @contextmanager
    def _timed(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self._timings[name] = round(time.perf_counter() - started, 1)
