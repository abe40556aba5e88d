"""The compact generator's first weights: nearly no change, or as near to a fitted camera as they can be set."""

import math

import numpy as np
import torch

from pixel_adapt.adapters.chain import Chain
from pixel_adapt.adapters.jpeg_transforms import RGB_TO_YCC
from pixel_adapt.adapters.networks.compact import LOG_SCALE
from pixel_adapt.adapters.networks.compact_layout import LEVELS, SHAPES
from pixel_adapt.adapters.stages.blur import Blur
from pixel_adapt.adapters.stages.codec import Codec
from pixel_adapt.adapters.stages.jpeg import Jpeg, standard_tables
from pixel_adapt.adapters.stages.noise import Noise

FAINT_BLUR, FAINT_NOISE, FINE_STEP = 0.35, 0.2, 0.5
CLOSED = -6  # a gain of nearly 0


def initial_weights(camera: Chain, torch_rng: torch.Generator) -> dict[str, torch.Tensor]:
    weights = {name: torch.zeros(shape) for name, shape in SHAPES.items()}
    for name in ("weight0", "weight1"):
        weights[name].normal_(0, (2 / math.prod(SHAPES[name][1:])) ** 0.5, generator=torch_rng)
    stages = {type(stage): stage.at(0.5) for stage in camera.stages}
    blur, noise = (stages[kind].level if kind in stages else 0 for kind in (Blur, Noise))
    weights["blur"] += math.log(max(blur, FAINT_BLUR)) / LOG_SCALE
    gains, levels = weights["bias2"][: 2 * LEVELS], weights["bias2"][2 * LEVELS : 4 * LEVELS]
    luma, chroma = noise * np.linalg.norm(RGB_TO_YCC[:2], axis=1)
    sigmas, steps = np.zeros(2 * LEVELS), np.full(128, FINE_STEP)
    if isinstance(jpeg := stages.get(Jpeg), Jpeg):
        steps[:] = np.array(jpeg.tables or standard_tables()[jpeg.level - 1])
        sigmas[[0, LEVELS + 1]] = luma, chroma / 2
        gains[LEVELS] = CLOSED
    else:
        is_coded = any(isinstance(stage, Codec) for stage in camera.stages)
        sigmas[[0, LEVELS]] = np.array([luma, chroma]) * (0.2 if is_coded else 1)
        gains[LEVELS] = -2 * blur**2 - is_coded
    levels += torch.from_numpy(np.log(sigmas.clip(FAINT_NOISE / 2)))
    weights["steps"] += torch.from_numpy(np.log(steps).reshape(2, 64) / LOG_SCALE)
    return weights
