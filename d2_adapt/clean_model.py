"""The model that is trained on clean images: the baseline, and the start of all fine-tuning."""

from pathlib import Path

from detectron2.config import CfgNode
from detectron2.utils import comm

from d2_adapt.config import with_values
from d2_adapt.config_keys import KEYS
from d2_adapt.datasets.dataset import Dataset
from d2_adapt.trainer import AdaptTrainer
from d2_adapt.weights import load_model, save_weights
from pixel_adapt.errors import InputError
from pixel_adapt.experiments.runs.baseline_cache import baseline_entry, train_once
from pixel_adapt.runtime import console


def check_start(cfg: CfgNode, weights: Path | None) -> None:
    """Raise unless `weights` are a clean model, or something that one can be trained from."""
    trains = cfg.ADAPT.CLEAN.MAX_ITER > 0
    if weights:
        load_model(cfg, weights, needed="backbone.bottom_up." if trains else "")
    elif not trains:
        raise InputError(
            "There is no clean model. Set MODEL.WEIGHTS to one, or set ADAPT.CLEAN.MAX_ITER to train one first."
        )
    elif cfg.MODEL.RESNETS.NORM == "FrozenBN" or cfg.MODEL.BACKBONE.FREEZE_AT:
        raise InputError(
            "MODEL.WEIGHTS is empty, so frozen layers would stay random. Give pretrained weights, or set "
            "MODEL.RESNETS.NORM BN and MODEL.BACKBONE.FREEZE_AT 0."
        )


def clean_weights(cfg: CfgNode, weights: Path | None, source: Dataset, seed: int) -> Path:
    """`weights` themselves, or the result of ADAPT.CLEAN's training from them, which all scenarios share."""
    clean = cfg.ADAPT.CLEAN
    if weights and clean.MAX_ITER <= 0:
        return weights
    cfg = with_values(cfg, {f"SOLVER.{key}": value for key, value in clean.items()} | {"ADAPT.SCENARIO": "baseline"})
    entry = baseline_entry(KEYS.deciding_the_weights(cfg), weights, source)

    def train(work: Path) -> None:
        values = {"OUTPUT_DIR": str(work), "MODEL.WEIGHTS": str(weights or ""), "DATASETS.TRAIN": (source.register(),)}
        trainer = AdaptTrainer(with_values(cfg, values | {"ADAPT.PREVIEW_PERIOD": 0}), "Clean training", seed, {})
        console.say(f"Training the clean model for {trainer.max_iter} iterations")
        trainer.train()
        if comm.is_main_process():
            save_weights(trainer.checkpointer.model, entry)

    return train_once(entry, train)
