"""A whole run: check, fit, train, score, record."""

import copy
from pathlib import Path
from typing import Any

from mmengine.config import Config

from mmseg_adapt.config import RUNNER_KEYS, checked_scenario
from mmseg_adapt.config_keys import KEYS, VALID_REGION
from mmseg_adapt.models import load_model, score_model, with_class_count
from mmseg_adapt.pipelines import step_name
from mmseg_adapt.plan import fit_adapter, make_plan, valid_region_file
from mmseg_adapt.predict import CONFIG_NAME, REGION_NAME, predict
from mmseg_adapt.trainer import find_resume_point, train
from pixel_adapt import InputError
from pixel_adapt.experiments.runs.baseline_cache import baseline_entry, train_once
from pixel_adapt.experiments.runs.folder import BASELINE_WEIGHTS, FINAL_WEIGHTS
from pixel_adapt.experiments.runs.record import Scores
from pixel_adapt.experiments.runs.run import Run
from pixel_adapt.io.atomic import copy_file, write_text
from pixel_adapt.io.digests import file_digest
from pixel_adapt.io.images import write_png
from pixel_adapt.io.masks import read_valid_region
from pixel_adapt.runtime import console


class SegmentationRun(Run):
    host = "mmsegmentation"
    packages = ("mmsegmentation", "mmcv")
    keys = KEYS
    template, guide = "own/clouds.py", "docs/your-skies.md"
    predict = staticmethod(predict)

    def __init__(self, cfg: Config) -> None:
        _check_training_settings(cfg)
        mask = valid_region_file(cfg)
        self.region = read_valid_region(mask) if mask else None
        folder, seed = Path(cfg.work_dir).expanduser(), cfg.get("randomness", {}).get("seed")
        self.set_up(checked_scenario(cfg), make_plan(cfg), folder, seed)
        self.cfg = copy.deepcopy(cfg)
        self.cfg.model = with_class_count(cfg.model, len(self.plan.source.classes))

    @staticmethod
    def find_weights(cfg: Config) -> Path | None:
        name = cfg.get("load_from")
        if name and not Path(str(name)).expanduser().is_file():
            raise InputError(f"load_from: there is no file {name}. Give the path of a local checkpoint.")
        return Path(str(name)).expanduser() if name else None

    def config(self) -> dict[str, Any]:
        """Without the config's own variables, which count where they are used."""
        used, mask = (*RUNNER_KEYS, "train_pipeline", "test_pipeline"), valid_region_file(self.cfg)
        settings = {key: value for key, value in self.cfg.to_dict().items() if key in used}
        return settings | {VALID_REGION: mask and file_digest(mask)}

    def check_start(self, weights: Path | None) -> None:
        if weights:
            load_model(self.cfg, weights, needed=("backbone.",))

    def fit_adapter(self) -> Path:
        return fit_adapter(self.cfg, self.plan)

    def check_checkpoint(self) -> None:
        find_resume_point(self.cfg, self.folder)

    def score(self, weights: Path, title: str) -> dict[str, Scores]:
        return score_model(self.cfg, load_model(self.cfg, weights), self.plan.tests, title)

    def train_models(self, spec: str, weights: Path | None) -> None:
        cfg, scenario, source = self.cfg, self.scenario.name, self.plan.source
        cfg.load_from = weights and str(weights)
        final, baseline = self.folder / FINAL_WEIGHTS, self.folder / BASELINE_WEIGHTS
        if self.is_main:
            write_text(self.folder / CONFIG_NAME, cfg.pretty_text)
            (self.folder / REGION_NAME).unlink(missing_ok=True)
            if self.region is not None:
                write_png(self.folder / REGION_NAME, self.region)
        is_compared = scenario != "baseline" and cfg.adapt.train_baseline
        entry = baseline_entry(KEYS.deciding_the_weights(self.config()), weights, source)
        if is_compared:
            with self.timed("baseline_training"):
                train_once(
                    entry, lambda work: train(cfg, work, source, "", self.seed, "Training the baseline", None, entry)
                )
            if self.is_main:
                copy_file(entry, baseline)
        with self.timed("training"):
            watched = next(iter(self.plan.tests.values()), None)
            train(cfg, self.folder, self.plan.train, spec, self.seed, f"Training the {scenario} model", watched, final)
        if scenario == "baseline" and self.is_main and not entry.exists():
            copy_file(final, entry)
        self.finish(final, baseline if is_compared else None)


def _check_training_settings(cfg: Config) -> None:
    if missing := [
        key for key in ("train_pipeline", "test_pipeline", "train_dataloader", "train_cfg") if not cfg.get(key)
    ]:
        raise InputError(f"The config lacks {', '.join(missing)}. See base_clouds.py for what it needs.")
    if cfg.train_cfg.get("type") != "IterBasedTrainLoop" or cfg.train_cfg.get("max_iters", 0) < 1:
        raise InputError("This tool counts iterations. Set train_cfg=dict(type='IterBasedTrainLoop', max_iters=N).")
    steps = [step_name(step) for step in cfg.train_pipeline]
    if "PixelAdapt" in steps:
        raise InputError("This tool adds PixelAdapt to train_pipeline itself. Remove it there, and set adapt.adapter.")
    if "PhotoMetricDistortion" in steps and cfg.adapt.scenario == "adapted":
        console.say("train_pipeline has PhotoMetricDistortion, whose blind jitter can swamp a colour adapter.")
