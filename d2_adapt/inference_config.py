"""A run's model as a config that stock Detectron2 loads."""

from pathlib import Path

from detectron2.config import CfgNode

from d2_adapt.config import with_values

INFERENCE_NAME = "inference.yaml"


def inference_config(cfg: CfgNode, weights: Path) -> str:
    """DefaultPredictor needs the name of a test set, but does not load it."""
    values = {"MODEL.WEIGHTS": str(weights.absolute()), "DATASETS.TRAIN": (), "DATASETS.TEST": ("inference",)}
    cfg = with_values(cfg, values)
    del cfg["ADAPT"]
    return cfg.dump()
