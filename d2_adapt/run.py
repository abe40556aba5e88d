"""A whole run: check, fit, get the clean model, fine-tune, score, record."""

import time
from pathlib import Path

from detectron2.config import CfgNode
from detectron2.utils import comm

from d2_adapt.clean_model import check_start, clean_weights
from d2_adapt.config import with_values
from d2_adapt.evaluation.scoring import score_model
from d2_adapt.hooks import RunRecordHook
from d2_adapt.plan import make_plan, with_adapter, with_datasets
from d2_adapt.scenario import checked_scenario, training_spec
from d2_adapt.settings import deciding_settings, may_change_on_resume
from d2_adapt.trainer import AdaptTrainer, iterations_done, run_seed
from d2_adapt.weights import load_model, save_weights
from pixel_adapt.experiments.runs.folder import BASELINE_WEIGHTS, FINAL_WEIGHTS, last_checkpoint
from pixel_adapt.experiments.runs.record import RunRecord, Scores
from pixel_adapt.experiments.runs.run import Run
from pixel_adapt.io.atomic import write_text
from pixel_adapt.runtime import console

CONFIG_NAME = "config.yaml"


class DetectronRun(Run):
    host = "detectron2"
    packages = ("detectron2", "cityscapesscripts", "pycocotools")
    folder_key, weights_key = "OUTPUT_DIR", "MODEL.WEIGHTS"

    def __init__(self, cfg: CfgNode) -> None:
        super().__init__(make_plan(cfg), Path(cfg.OUTPUT_DIR).expanduser(), run_seed(cfg), comm.is_main_process())
        self.given_cfg = with_values(cfg, {"OUTPUT_DIR": str(self.folder)})
        self.cfg = with_datasets(self.given_cfg, self.plan)

    def train(self, weights: Path | None, resume: bool) -> RunRecord | None:
        """Finish the run, doing only what is left. The main rank gets the record."""
        check_start(self.cfg, weights)
        with self.timed("fit"):
            self.cfg = with_adapter(self.cfg, self.plan)
        self.use_adapter(training_spec(self.cfg))
        return self.complete(
            checked_scenario(self.cfg),
            deciding_settings(self.cfg, weights),
            lambda key: resume and may_change_on_resume(key),
            lambda: self._train(weights),
        )

    def score(self, weights: Path, title: str) -> dict[str, Scores]:
        return score_model(self.cfg, load_model(self.cfg, weights), self.plan.tests, title)

    def synchronize(self) -> None:
        comm.synchronize()

    def check_checkpoint(self) -> None:
        iterations_done(self.cfg)

    def _train(self, weights: Path | None) -> None:
        scenario, final = self.cfg.ADAPT.SCENARIO, self.folder / FINAL_WEIGHTS
        clean = final if scenario == "baseline" else self.folder / BASELINE_WEIGHTS
        if not (last_checkpoint(self.folder) and clean.exists()):
            with self.timed("baseline_training"):
                trained = clean_weights(self.cfg, weights, self.plan.source, self.seed)
            if self.is_main:
                save_weights(load_model(self.cfg, trained), clean)
        if self.is_main:
            class_count = {"MODEL.ROI_HEADS.NUM_CLASSES": len(self.plan.source.classes)}
            write_text(self.folder / CONFIG_NAME, with_values(self.given_cfg, class_count).dump())
        comm.synchronize()
        started = time.perf_counter()

        def finish() -> None:
            self.timings["training"] = round(time.perf_counter() - started, 1)
            comm.synchronize()
            self.finish(scenario, last_checkpoint(self.folder) or final, None if clean == final else clean)

        if scenario == "baseline":
            finish()
            return
        console.say(f"Fine-tuning for {self.cfg.SOLVER.MAX_ITER} iterations")
        cfg = with_values(self.cfg, {"MODEL.WEIGHTS": str(clean)})
        trainer = AdaptTrainer(cfg, "Fine-tuning", self.seed, self.plan.tests)
        trainer.register_hooks([RunRecordHook(finish)])
        trainer.train()
