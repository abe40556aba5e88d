"""A Detectron2 model as calibration sees it."""

from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode

from d2_adapt.config import with_values
from d2_adapt.mappers import build_mapper
from pixel_adapt.loaders.file_pipeline import through_file
from pixel_adapt.models.network import Network


def as_network(cfg: CfgNode, model: Any) -> Network:
    """Only the backbone and its pyramid run. The heads stay right if these give the same features."""
    mapper = build_mapper(with_values(cfg, {"ADAPT.TARGET.DISTORTION": ""}), is_train=False)

    def transform(image: np.ndarray) -> torch.Tensor:
        return model.preprocess_image([through_file(lambda path: mapper({"file_name": path}), image)]).tensor[0]

    return Network(model, transform, model.backbone)
