"""The ADAPT section of a Detectron2 config. docs/detectron2.md describes each key."""

from collections.abc import Mapping

from detectron2.config import CfgNode, get_cfg

from pixel_adapt.methods.registry import DEFAULT_METHOD

# What the training tool takes from the training set, unless a config sets it.
FROM_THE_DATA = {"MODEL.ROI_HEADS.NUM_CLASSES": 0, "INPUT.MASK_FORMAT": "auto"}


def add_adapt_config(cfg: CfgNode) -> None:
    """Add the ADAPT section with its defaults. Call it before you merge a file that sets ADAPT keys.

    Args:
        cfg: A Detectron2 config, which is changed in place.

    Example:
        >>> cfg = get_cfg()
        >>> add_adapt_config(cfg)
        >>> cfg.ADAPT.SCENARIO
        'adapted'
        >>> cfg.merge_from_list(["ADAPT.TARGET.IMAGES", "data/camera"])
    """

    def images(**more: str) -> dict[str, object]:
        return {"IMAGES": "", "MATCH": (), **more}

    cfg.ADAPT = CfgNode(
        {
            "SCENARIO": "adapted",
            "RECIPE": "default",
            "KEEP_CLEAN": True,
            "ADAPTER": "",
            "METHOD": DEFAULT_METHOD,
            "PRESET": "default",
            "SETTINGS": (),
            "MINUTES": 0.0,
            "DEVICE": "auto",
            "IMPORTS": (),
            "DATA_ROOT": "",
            "CLASSES": (),
            "MASK_CLASS": "object",
            "SOURCE": images() | {"TRAIN": images(LABELS=""), "TEST": images(LABELS=""), "SPARE": images()},
            "TARGET": images(DISTORTION="", MASK="")
            | {name: images(LABELS="") for name in ("TRAIN", "TEST", "FEW_SHOT")},
            "SAMPLE": {"HEIGHT": 256, "WIDTH": 512, "TRAIN": 400, "VAL": 60, "TEST": 40},
            "CLEAN": {"MAX_ITER": 0, "BASE_LR": 0.001, "STEPS": ()},
            "OPTIMIZER": "SGD",
            "TRAIN_MAPPER": "AdaptTrainMapper",
            "TEST_MAPPER": "AdaptTestMapper",
            "PREVIEW_PERIOD": 1000,
        }
    )


def default_config() -> CfgNode:
    """What the training tool starts from."""
    cfg = get_cfg()
    add_adapt_config(cfg)
    return with_values(cfg, FROM_THE_DATA | {"MODEL.DEVICE": "auto"})


def with_values(cfg: CfgNode, values: Mapping[str, object]) -> CfgNode:
    """A copy with other values under dotted keys. Unlike `merge_from_list`, it never evaluates a string."""
    cfg = cfg.clone()
    for key, value in values.items():
        *sections, name = key.split(".")
        node = cfg
        for section in sections:
            node = node[section]
        # Detectron2 relies on some sequences being lists, and on others being tuples.
        node[name] = type(node[name])(value) if isinstance(node[name], list | tuple) else value
    return cfg
