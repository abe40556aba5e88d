"""A whole run: check, fit, train, score, record."""

import copy
import secrets
import shutil
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.dist import all_gather_object, barrier, get_world_size, is_main_process

from mmseg_adapt.config import checked_scenario
from mmseg_adapt.models import load_model, score_model, with_class_count
from mmseg_adapt.pipelines import step_name
from mmseg_adapt.plan import make_plan, training_spec, valid_region_file
from mmseg_adapt.trainer import iterations_done, train
from pixel_adapt import InputError
from pixel_adapt.experiments.runs.folder import BASELINE_WEIGHTS, FINAL_WEIGHTS, flatten
from pixel_adapt.experiments.runs.record import RunRecord, Scores
from pixel_adapt.experiments.runs.run import STARTING_WEIGHTS, TEST_DATA, Run
from pixel_adapt.io.atomic import copy_file, write_text
from pixel_adapt.io.cache import cache_entry, entry_lock
from pixel_adapt.io.digests import file_digest
from pixel_adapt.io.images import write_png
from pixel_adapt.io.masks import read_valid_region
from pixel_adapt.runtime import console

CONFIG_NAME = "config.py"
REGION_NAME = "valid_region.png"

_DECIDING = (
    "model.",
    "train_pipeline",
    "train_dataloader.batch_size",
    "train_dataloader.sampler",
    "train_cfg.max_iters",
    "optim_wrapper.",
    "param_scheduler",
    "auto_scale_lr",
    "custom_hooks",
    "randomness.",
)
_MAY_CHANGE_ON_RESUME = ("train_cfg.max_iters", "test_pipeline", "adapt.train_baseline", "the valid region", TEST_DATA)


class SegmentationRun(Run):
    host = "mmsegmentation"
    packages = ("mmsegmentation", "mmcv")
    folder_key, weights_key = "work_dir", "load_from"

    def __init__(self, cfg: Config) -> None:
        _check_training_settings(cfg)
        mask = valid_region_file(cfg)
        self.region = read_valid_region(mask) if mask else None
        seed = cfg.get("randomness", {}).get("seed")
        seed = all_gather_object(secrets.randbits(31))[0] if seed is None else seed
        super().__init__(make_plan(cfg), Path(cfg.work_dir).expanduser(), seed, is_main_process())
        self.cfg = copy.deepcopy(cfg)
        self.cfg.model = with_class_count(cfg.model, len(self.plan.source.classes))

    def train(self, weights: Path | None, resume: bool) -> RunRecord | None:
        """Finish the run, doing only what is left."""
        if weights:
            load_model(self.cfg, weights, needed=("backbone.",))
        self.cfg.load_from = weights and str(weights)
        with self.timed("fit"):
            spec = training_spec(self.cfg, self.plan)
        self.use_adapter(spec)
        flat, mask = flatten(self.cfg.to_dict()), valid_region_file(self.cfg)
        training = {key: value for key, value in flat.items() if key.startswith(_DECIDING)}
        training[STARTING_WEIGHTS] = weights and file_digest(weights)
        others = {key: flat[key] for key in ("test_pipeline", "adapt.train_baseline")}
        return self.complete(
            checked_scenario(self.cfg),
            training | others | {"the valid region": mask and file_digest(mask)},
            lambda key: resume and key in _MAY_CHANGE_ON_RESUME,
            lambda: self._train(spec, training),
        )

    def score(self, weights: Path, title: str) -> dict[str, Scores]:
        return score_model(self.cfg, load_model(self.cfg, weights), self.plan.tests, title)

    def synchronize(self) -> None:
        barrier()

    def check_checkpoint(self) -> None:
        iterations_done(self.cfg, self.folder)

    def _train(self, spec: str, training: dict[str, Any]) -> None:
        cfg, scenario = self.cfg, self.cfg.adapt.scenario
        final, baseline = self.folder / FINAL_WEIGHTS, self.folder / BASELINE_WEIGHTS
        if self.is_main:
            write_text(self.folder / CONFIG_NAME, cfg.pretty_text)
            (self.folder / REGION_NAME).unlink(missing_ok=True)
            if self.region is not None:
                write_png(self.folder / REGION_NAME, self.region)
        is_compared = scenario != "baseline" and cfg.adapt.train_baseline
        # The loader's batch size is each process's own.
        entry = cache_entry("baselines", [training, self.plan.source.digest, get_world_size()], ".pth")
        if is_compared:
            with self.timed("baseline_training"):
                self._train_baseline(entry, baseline)
        with self.timed("training"):
            watched = next(iter(self.plan.tests.values()), None)
            train(cfg, self.folder, self.plan.train, spec, self.seed, f"Training the {scenario} model", watched, final)
        if scenario == "baseline" and self.is_main and not entry.exists():
            copy_file(final, entry)
        self.finish(scenario, final, baseline if is_compared else None)

    def _train_baseline(self, entry: Path, copy_to: Path) -> None:
        work = entry.with_suffix("")
        with entry_lock(entry) if self.is_main else nullcontext():
            if not all_gather_object(entry.exists())[0]:
                train(self.cfg, work, self.plan.source, "", self.seed, "Training the baseline", None, entry)
            if self.is_main:
                shutil.rmtree(work, ignore_errors=True)
                copy_file(entry, copy_to)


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
