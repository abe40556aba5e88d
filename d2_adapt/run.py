"""A whole run: check, fit, get the clean model, fine-tune, score, record."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from detectron2.config import CfgNode
from detectron2.utils import comm

from d2_adapt.class_order import check_class_order
from d2_adapt.clean_model import check_start, clean_weights
from d2_adapt.config import with_values
from d2_adapt.config_keys import KEYS
from d2_adapt.evaluation.scoring import say_unexpected_results, score_model
from d2_adapt.hooks import RunRecordHook
from d2_adapt.inference_config import INFERENCE_NAME, inference_config
from d2_adapt.mappers import build_mapper
from d2_adapt.network import as_network
from d2_adapt.plan import check_data_settings, data_settings, fit_adapter, make_plan, with_adapter, with_datasets
from d2_adapt.predict import CONFIG_NAME, predict
from d2_adapt.scenario import checked_scenario
from d2_adapt.trainer import AdaptTrainer, find_resume_point
from d2_adapt.weights import find_weights, load_model, save_weights
from pixel_adapt.experiments.runs.folder import BASELINE_WEIGHTS, FINAL_WEIGHTS, last_checkpoint, stored_settings
from pixel_adapt.experiments.runs.plan import TestSet
from pixel_adapt.experiments.runs.record import RunRecord, Scores
from pixel_adapt.experiments.runs.run import Run
from pixel_adapt.io.atomic import write_text
from pixel_adapt.models.network import Network
from pixel_adapt.runtime import console


class DetectronRun(Run):
    host = "detectron2"
    packages = ("detectron2", "cityscapesscripts", "pycocotools")
    keys = KEYS
    template, guide = "own/mask_rcnn.yaml", "docs/your-camera.md"
    find_weights, predict = staticmethod(find_weights), staticmethod(predict)
    save_model = staticmethod(save_weights)

    def __init__(self, cfg: CfgNode) -> None:
        folder, plan = Path(cfg.OUTPUT_DIR).expanduser(), make_plan(cfg)
        check_data_settings(cfg, plan)
        # A random seed is drawn once for a folder, so that the recorded one repeats the whole run.
        seed = cfg.SEED if cfg.SEED >= 0 else (stored_settings(folder) or {}).get("SEED", -1)
        self.set_up(checked_scenario(cfg), plan, folder, seed if seed >= 0 else None)
        used = {"OUTPUT_DIR": str(self.folder), "SEED": self.seed}
        self.given_cfg = with_values(cfg, used | data_settings(cfg, plan))
        self.cfg = with_datasets(self.given_cfg, self.plan)

    def config(self) -> CfgNode:
        return self.cfg

    def check_start(self, weights: Path | None) -> None:
        check_start(self.cfg, weights)
        sets = [self.plan.source, *(test.dataset for test in reversed(list(self.plan.tests.values())))]
        if weights and self.cfg.ADAPT.CLEAN.MAX_ITER <= 0 and (labeled := [one for one in sets if one.objects]):
            check_class_order(self.given_cfg, weights, labeled[0])

    def fit_adapter(self) -> Path:
        return fit_adapter(self.cfg, self.plan)

    def check_checkpoint(self) -> None:
        find_resume_point(self.cfg)

    def score(self, weights: Path, tests: Mapping[str, TestSet[Any]], title: str) -> dict[str, Scores]:
        return score_model(self.cfg, load_model(self.cfg, weights), tests, title)

    def record(self, scenario: str, weights: Path, baseline: Path | None) -> RunRecord:
        record, sets = super().record(scenario, weights, baseline), [test.dataset for test in self.plan.tests.values()]
        ids = next(filter(None, (one.category_ids for one in (self.plan.source, *sets))), None)
        record.data["category_ids"] = ids and list(ids)
        record.data["stuff_classes"] = self.plan.source.stuff or None
        if self.is_main:
            say_unexpected_results(self.cfg, (record.baseline_metrics or record.metrics).get("clean", {}))
        return record

    def network(self, weights: Path) -> Network:
        mapper = build_mapper(with_values(self.cfg, {"ADAPT.TARGET.DISTORTION": ""}), is_train=False)
        return as_network(load_model(self.cfg, weights), mapper)

    def train_models(self, spec: str, weights: Path | None) -> None:
        if self.scenario.name == "adapted":
            self.cfg = with_adapter(self.cfg, spec)
        scenario, final = self.scenario.name, self.folder / FINAL_WEIGHTS
        clean = final if scenario == "baseline" else self.folder / BASELINE_WEIGHTS
        if not (last_checkpoint(self.folder) and clean.exists()):
            with self.timed("baseline_training"):
                trained = clean_weights(self.cfg, weights, self.plan.source, self.seed)
            if self.is_main:
                save_weights(load_model(self.cfg, trained), clean)
        if self.is_main:
            write_text(self.folder / CONFIG_NAME, self.given_cfg.dump())
            write_text(self.folder / INFERENCE_NAME, inference_config(self.given_cfg, final))
        comm.synchronize()
        start = self.calibrated(clean)
        if not self.scenario.recipe.fine_tuning:
            self.finish(start, clean)
            return
        started = time.perf_counter()

        def finish() -> None:
            self.timings["training"] = round(time.perf_counter() - started, 1)
            comm.synchronize()
            self.finish(last_checkpoint(self.folder) or final, None if clean == final else clean)

        if scenario == "baseline":
            finish()
            return
        cfg = with_values(self.cfg, {"MODEL.WEIGHTS": str(start)})
        trainer = AdaptTrainer(cfg, "Fine-tuning", self.seed, self.plan.tests)
        console.say(f"Fine-tuning for {trainer.max_iter} iterations")
        trainer.register_hooks([RunRecordHook(finish)])
        trainer.train()
