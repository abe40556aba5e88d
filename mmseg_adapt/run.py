"""A whole run: check, fit, train, score, record."""

import copy
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mmengine.config import Config

from mmseg_adapt.checks import check_pipeline, check_settings
from mmseg_adapt.config import CHOSEN_HEADS, checked_scenario
from mmseg_adapt.config_history import comparable, lookup
from mmseg_adapt.config_keys import DEFAULT_HOOKS, KEYS, SCHEDULE_LENGTH, USED_KEYS, VALID_REGION
from mmseg_adapt.heads import fit_class_weights, ignored_label, with_class_count
from mmseg_adapt.inference_config import INFERENCE_NAME, inference_config
from mmseg_adapt.length import Length
from mmseg_adapt.models import (
    INFERENCE_PARTS,
    check_class_order,
    is_whole_model,
    load_model,
    save_model,
    score_model,
    test_dataset,
)
from mmseg_adapt.network import as_network
from mmseg_adapt.plan import find_weights, fit_adapter, make_plan, valid_region_file, validation_set
from mmseg_adapt.predict import predict
from mmseg_adapt.rendered_skies import match_skies_to_target
from mmseg_adapt.schedules import check_rate_lasts, first_length, stretched
from mmseg_adapt.stored_run import CONFIG_NAME, REGION_NAME
from mmseg_adapt.trainer import find_resume_point, train
from pixel_adapt.experiments.runs.baseline_cache import baseline_entry, train_once
from pixel_adapt.experiments.runs.folder import BASELINE_WEIGHTS, FINAL_WEIGHTS
from pixel_adapt.experiments.runs.plan import TestSet
from pixel_adapt.experiments.runs.record import Scores
from pixel_adapt.experiments.runs.run import Run
from pixel_adapt.experiments.skies.known_frames import save_known_frames
from pixel_adapt.experiments.skies.survey import Survey
from pixel_adapt.io.atomic import copy_file, write_text
from pixel_adapt.io.digests import file_digest
from pixel_adapt.io.images import write_png
from pixel_adapt.io.masks import read_valid_region
from pixel_adapt.metrics.cloud_cover import cloud_numbers
from pixel_adapt.models.network import Network
from pixel_adapt.runtime import console
from pixel_adapt.runtime.distributed import on_main_process


class SegmentationRun(Run):
    host = "mmsegmentation"
    packages = ("mmsegmentation", "mmcv")
    keys = KEYS
    template, guide = "own/clouds.py", "docs/your-skies.md"
    find_weights, predict = staticmethod(find_weights), staticmethod(predict)

    def __init__(self, cfg: Config) -> None:
        self.trains = checked_scenario(cfg).recipe.fine_tuning or not cfg.get("load_from")
        check_settings(cfg, self.trains)
        mask = valid_region_file(cfg)
        self.region = read_valid_region(mask) if mask else None
        folder, seed = Path(cfg.work_dir).expanduser(), lookup(cfg, "randomness.seed")
        self.cfg = copy.deepcopy(cfg)
        self._target_skies = match_skies_to_target(self.cfg, self.region)
        self.set_up(checked_scenario(cfg), make_plan(self.cfg), folder, seed)
        chosen = self.cfg.pop(CHOSEN_HEADS, ())
        self.cfg.model = with_class_count(cfg.model, len(self.plan.source.classes), chosen)
        fit_class_weights(self.cfg.model, chosen)
        self.length = Length.of(cfg)
        self.schedule_length = self.length.value

    def config(self) -> dict[str, Any]:
        """Without the config's own variables, which count where they are used."""
        settings = {key: value for key, value in self.cfg.to_dict().items() if key in USED_KEYS}
        hooks = settings.get("default_hooks") or {}
        settings["default_hooks"] = {
            name: hook or "off" for name, hook in hooks.items() if comparable(hook) != DEFAULT_HOOKS.get(name)
        }
        if self.trains and self._schedule() != self.cfg.get("param_scheduler"):
            settings[SCHEDULE_LENGTH] = self.schedule_length
        mask = valid_region_file(self.cfg)
        return settings | {VALID_REGION: mask and file_digest(mask)}

    def check_start(self, weights: Path | None) -> None:
        cfg = self.cfg
        # A wrong step in a pipeline would else show only after the fit, or after the training.
        for test in self.plan.tests.values():
            check_pipeline("test_pipeline", test.dataset, cfg.test_pipeline)
        if weights:
            load_model(cfg, weights, needed=("backbone.",) if self.trains else INFERENCE_PARTS)
            if self.trains:
                check_class_order(cfg, weights, self.plan.source)
        if not self.trains:
            return
        watched = validation_set(cfg, self.plan)
        val_pipeline = lookup(cfg, "val_dataloader.dataset.pipeline") or cfg.test_pipeline
        self.val_set = test_dataset(watched, val_pipeline) if watched else None
        for dataset in filter(None, (self.plan.train, self.plan.few_shot)):
            check_pipeline("train_pipeline", dataset, cfg.train_pipeline, ignored_label(cfg.model))
        self.schedule_length = first_length(cfg, self.folder)
        check_rate_lasts(self._schedule(), self.length)

    def fit_adapter(self) -> Path:
        return fit_adapter(self.cfg, self.plan)

    def check_checkpoint(self) -> None:
        if self.scenario.recipe.fine_tuning:
            find_resume_point(self.cfg, self.folder)

    def score(self, weights: Path, tests: Mapping[str, TestSet[Any]], title: str) -> dict[str, Scores]:
        return score_model(self.cfg, load_model(self.cfg, weights), tests, title)

    def network(self, weights: Path) -> Network:
        return as_network(self.cfg, load_model(self.cfg, weights))

    def save_model(self, model: Any, path: Path) -> None:
        save_model(model, self.plan.source.classes, self.plan.source.palette, path)

    def train_models(self, spec: str, weights: Path | None) -> None:
        cfg, scenario, source = copy.deepcopy(self.cfg), self.scenario.name, self.plan.source
        cfg.load_from = weights and str(weights)
        if self.trains and (schedule := self._schedule()) != cfg.get("param_scheduler"):
            console.say(f"The learning rate's decay now ends at {self.length.unit} {self.length.value}.")
            cfg.param_scheduler = schedule
        final, baseline = self.folder / FINAL_WEIGHTS, self.folder / BASELINE_WEIGHTS
        on_main_process(lambda: self._save_for_predict(cfg))
        recipe = self.scenario.recipe
        if weights and not self.trains:
            on_main_process(lambda: self.save_model(load_model(cfg, weights), baseline))
            self.finish(self.calibrated(baseline), baseline)
            return
        is_compared = scenario != "baseline" and (cfg.adapt.train_baseline or not recipe.fine_tuning)
        entry = baseline_entry(KEYS.deciding_the_weights(self.config()), weights, source)
        if is_compared:
            with self.timed("baseline_training"):
                train_once(
                    entry, lambda work: train(cfg, work, source, "", self.seed, "Training the baseline", None, entry)
                )
            on_main_process(lambda: copy_file(entry, baseline))
        if not recipe.fine_tuning:
            self.finish(self.calibrated(baseline), baseline)
            return
        if weights and recipe.calibration and is_whole_model(cfg, weights):
            cfg.load_from = str(self.calibrated(weights))
        with self.timed("training"):
            title = f"Training the {scenario} model"
            train(cfg, self.folder, self.plan.train, spec, self.seed, title, self.val_set, final, self.plan.few_shot)
        if scenario == "baseline":
            on_main_process(lambda: None if entry.exists() else copy_file(final, entry))
        self.finish(final, baseline if is_compared else None)

    def _schedule(self) -> Any:
        return stretched(self.cfg.get("param_scheduler"), self.schedule_length, self.length)

    def _save_for_predict(self, cfg: Config) -> None:
        write_text(self.folder / CONFIG_NAME, cfg.pretty_text)
        write_text(self.folder / INFERENCE_NAME, inference_config(cfg, self.folder / FINAL_WEIGHTS))
        (self.folder / REGION_NAME).unlink(missing_ok=True)
        if self.region is not None:
            write_png(self.folder / REGION_NAME, self.region)
        if cloud_numbers(self.plan.source.classes):
            footage = self.footage()
            target = self._target_skies if footage and self._target_skies else Survey.of(footage, self.region)
            save_known_frames(self.folder, self.plan, self.adapter, target, self.region)
