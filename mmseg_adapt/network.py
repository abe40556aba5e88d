"""A segmentor as calibration sees it."""

from typing import Any

import numpy as np
import torch
from mmengine.config import Config
from mmengine.dataset import Compose, pseudo_collate

from mmseg_adapt.pipelines import with_our_readers, without_labels
from pixel_adapt.loaders.file_pipeline import through_file
from pixel_adapt.models.network import Network


def as_network(cfg: Config, model: Any) -> Network:
    pipeline = Compose(with_our_readers(without_labels(cfg.test_pipeline)))

    def transform(image: np.ndarray) -> torch.Tensor:
        sample = through_file(lambda path: pipeline({"img_path": path}), image)
        return model.data_preprocessor(pseudo_collate([sample]), False)["inputs"][0]

    def forward(batch: torch.Tensor) -> Any:
        shape = tuple(batch.shape[2:])
        metas = [{"img_shape": shape, "ori_shape": shape, "pad_shape": shape} for _ in batch]
        return model.encode_decode(batch, metas)

    return Network(model, transform, forward)
