"""How long a config trains, in iterations or in epochs."""

from typing import NamedTuple

from mmengine.config import Config

from mmseg_adapt.config_history import lookup

MAX_ITERS, MAX_EPOCHS = "train_cfg.max_iters", "train_cfg.max_epochs"


class Length(NamedTuple):
    value: int
    by_epoch: bool

    @classmethod
    def of(cls, cfg: Config) -> "Length":
        epochs = lookup(cfg, MAX_EPOCHS)
        return cls(epochs or lookup(cfg, MAX_ITERS) or 0, bool(epochs))

    @property
    def key(self) -> str:
        return MAX_EPOCHS if self.by_epoch else MAX_ITERS

    @property
    def unit(self) -> str:
        return "epoch" if self.by_epoch else "iteration"
