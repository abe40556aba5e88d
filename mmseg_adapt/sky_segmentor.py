"""The segmentor of the template for skies."""

from typing import Any

import cv2
import numpy as np
import torch
from mmseg.models import EncoderDecoder
from mmseg.registry import MODELS

from pixel_adapt.errors import InputError
from pixel_adapt.metrics.sky_frames import SkyFrame
from pixel_adapt.models.color_refinement import refined_by_color


@MODELS.register_module()
class SkySegmentor(EncoderDecoder):
    """An EncoderDecoder that predicts at one exposure, and refines each mask by its own frame's colours.

    It takes the same arguments, trains alike and has the same weights. Class 0 is clear sky, and all others are cloud.

    Raises:
        InputError: If the head has one output channel.

    Example:
        >>> from mmseg_adapt.config import load_config
        >>> model = MODELS.build(load_config("base_skies.py").model | dict(_scope_="mmseg")).eval()
        >>> with torch.no_grad():
        ...     model.predict(torch.zeros(1, 3, 32, 32))[0].pred_sem_seg.shape
        (32, 32)
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if self.out_channels < 2:
            raise InputError("SkySegmentor needs an output for each class. Remove out_channels, or use EncoderDecoder.")

    def inference(self, inputs: torch.Tensor, batch_img_metas: list[dict[str, Any]]) -> torch.Tensor:
        mean, std = (getattr(self.data_preprocessor, name, default) for name, default in (("mean", 0), ("std", 1)))
        levels = inputs * std + mean
        images = levels.round().clamp(0, 255).byte().permute(0, 2, 3, 1).contiguous().cpu().numpy()
        regions, gains = zip(*map(_region_and_gain, images, batch_img_metas), strict=True)
        exposed = (levels * inputs.new_tensor(gains)[:, None, None, None]).clamp(0, 255)
        logits = super().inference((exposed - mean) / std, batch_img_metas).float()
        clouds = logits[:, 1:].logsumexp(dim=1)
        odds = (clouds - logits[:, 0]).detach().cpu().numpy()
        refined = list(map(refined_by_color, images, odds, regions))
        sky = clouds - torch.from_numpy(np.stack(refined)).to(clouds)
        # In this layout, the argmax at full size is several times as fast.
        return torch.cat([sky[:, None], logits[:, 1:]], dim=1).contiguous(memory_format=torch.channels_last)


def _region_and_gain(image: np.ndarray, meta: dict[str, Any]) -> tuple[np.ndarray, float]:
    """`predict` has found both at full size, and knows the camera's mask. Elsewhere they come from the image."""
    if "sky_region" not in meta:
        frame = SkyFrame(image)
        return frame.valid, frame.gain
    _, right, _, below = meta.get("img_padding_size", (0, 0, 0, 0))
    size = image.shape[1] - right, image.shape[0] - below
    region = cv2.resize(meta["sky_region"].astype(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT).astype(bool)
    return np.pad(region | ~region.any(), [(0, below), (0, right)]), meta["sky_gain"]
