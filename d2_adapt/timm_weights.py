"""ImageNet ResNets from timm's repositories on the Hugging Face Hub, as Detectron2 backbones."""

import re
from pathlib import Path

import numpy as np
import torch
from detectron2.config import CfgNode

from pixel_adapt.errors import InputError
from pixel_adapt.io.cache import cache_entry, cached
from pixel_adapt.io.pretrained import PREFIX, timm_weights
from pixel_adapt.io.torch_files import save_torch

MEAN, STD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
_RENAMINGS = (
    (r"^(conv1|bn1)", r"stem.\1"),
    (r"^layer(\d)", lambda match: f"res{int(match[1]) + 1}"),
    (r"bn(\d)", r"conv\1.norm"),
    (r"downsample\.0", "shortcut"),
    (r"downsample\.1", "shortcut.norm"),
)


def timm_backbone(cfg: CfgNode) -> Path:
    """The checkpoint for a MODEL.WEIGHTS such as timm://resnet18.a1_in1k, downloaded once."""
    model = cfg.MODEL
    is_normalized = np.allclose([model.PIXEL_MEAN, model.PIXEL_STD], [MEAN, STD], atol=0.1)
    if cfg.INPUT.FORMAT != "RGB" or not is_normalized or model.RESNETS.STRIDE_IN_1X1:
        raise InputError(
            f"{model.WEIGHTS} needs INPUT.FORMAT RGB, MODEL.PIXEL_MEAN {list(MEAN)}, MODEL.PIXEL_STD {list(STD)} "
            "and MODEL.RESNETS.STRIDE_IN_1X1 False. Set these."
        )

    def convert(path: Path) -> None:
        save_torch(path, {"model": renamed(timm_weights(model.WEIGHTS))})

    return cached(cache_entry("backbones", model.WEIGHTS.removeprefix(PREFIX), ".pth"), convert)


def renamed(weights: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """A timm or torchvision ResNet's weights under the names that they have in Detectron2's FPN."""
    converted = {}
    for name, value in weights.items():
        if not name.startswith("fc."):
            for pattern, replacement in _RENAMINGS:
                name = re.sub(pattern, replacement, name)
            converted[f"backbone.bottom_up.{name}"] = value
    return converted
