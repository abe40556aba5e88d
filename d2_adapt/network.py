"""Calibrating a Detectron2 model."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from detectron2.structures import ImageList

from pixel_adapt import Adapter
from pixel_adapt.loaders.file_pipeline import through_file
from pixel_adapt.methods.fitting import Images
from pixel_adapt.models import calibration
from pixel_adapt.models.network import Network

Mapper = Callable[[dict[str, Any]], dict[str, Any]]


def calibrate(
    model: torch.nn.Module, mapper: Mapper, source: Images, adapter: Adapter | str | os.PathLike[str], **options: Any
) -> calibration.Calibration:
    """Calibrate a trained model's backbone and FPN in place, for your own trainer or LazyConfig.

    Args:
        model: Any of Detectron2's meta-architectures, with its trained weights loaded, and not wrapped in DDP.
        mapper: Your mapper for testing, such as `DatasetMapper(cfg, is_train=False)`.
        source: A folder of clean images like those that the model was trained on. They need no labels.
        adapter: The camera: an adapter, its file, or a spec such as `"camera:F"`.
        **options: `clean_share`, `crops` and `seed`, as for `pixel_adapt.calibrate`.

    Returns:
        The counts of layers and crops.

    Raises:
        InputError: If an argument is wrong, or the mapper draws anything at random.

    Example:
        >>> from detectron2.config import get_cfg
        >>> from detectron2.data import DatasetMapper
        >>> from detectron2.modeling import build_model
        >>> from pixel_adapt.synthetic.streets.render import render_street
        >>> cfg = get_cfg()
        >>> cfg.merge_from_list(["MODEL.DEVICE", "cpu", "INPUT.MIN_SIZE_TEST", 64, "MODEL.RESNETS.WIDTH_PER_GROUP", 4])
        >>> streets = [render_street(seed, 64, 64)[0] for seed in range(5)]
        >>> calibrate(build_model(cfg), DatasetMapper(cfg, False), streets, "exposure:-2", crops=5).refitted > 0
        True
    """
    network = as_network(model, mapper)
    return calibration.calibrate(model, source, adapter, network.transform, forward=network.forward, **options)


def as_network(model: Any, mapper: Mapper) -> Network:
    """Only the backbone and its pyramid run. The heads stay right if these give the same features."""

    def transform(image: np.ndarray) -> torch.Tensor:
        sample = through_file(lambda path: mapper({"file_name": path}), image)
        if hasattr(model, "preprocess_image"):
            return model.preprocess_image([sample]).tensor[0]
        normalized = (sample["image"].to(model.device) - model.pixel_mean) / model.pixel_std
        return ImageList.from_tensors([normalized], model.backbone.size_divisibility).tensor[0]

    return Network(model, transform, model.backbone)
