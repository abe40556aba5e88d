"""Collect the target's colour statistics. Nothing is optimised, so nothing can diverge."""

import numpy as np

from pixel_adapt.adapters.color.color_plus import ColorPlusAdapter, ColorStatistics, Jitter
from pixel_adapt.adapters.color.log_chroma import split
from pixel_adapt.adapters.color.thumbnail import SIDE, Thumbnail
from pixel_adapt.methods.color.color_statistics import anchors, light_field, main_axis, tone
from pixel_adapt.methods.color.thumbnails import read_thumbnails
from pixel_adapt.methods.task import FitTask

PRESETS = {
    "default": Jitter(weakest=0.3, levelling=0.5, tint=0.01, contrast=0.05, illumination=0.05),
    # For pictures that people look at: the target's typical colours, in full and evenly lit, so that it is a LUT.
    "style": Jitter(weakest=1.0, levelling=0.0, tint=0.0, contrast=0.0, illumination=0.0),
}
# The neutral anchor shows the camera's white balance, which changes less than one image's estimate of it does.
NEUTRAL_VARIATION = 0.3
MAX_LOG_CONTRAST = 0.4
FIELD_PRIOR_IMAGES = 20  # with fewer, the mean light field is mostly scenery


def fit_color_plus(task: FitTask) -> ColorPlusAdapter:
    jitter = task.settings(PRESETS)
    source, target = read_thumbnails(task, with_labels=True)
    adapter = ColorPlusAdapter(
        (_pooled_statistics if task.preset == "style" else _per_image_statistics)(source, target), jitter
    )
    adapter.fitting = {"used_source_labels": task.source_labels is not None and task.preset != "style"}
    return adapter


def _pooled_statistics(source: list[Thumbnail], target: list[Thumbnail]) -> ColorStatistics:
    """Match the centre and spread of all pixels' chroma and brightness, which tell of a style more than of a scene."""
    chromas, tones = [], []
    for side in (source, target):
        brightness, chroma = split(np.hstack([small.pixels for small in side]))
        # Greys outnumber any one colour, so the densest chroma is the white balance.
        center = np.median(chroma, axis=1)
        for _ in range(10):
            distance = np.linalg.norm(chroma - center[:, None], axis=0)
            center = chroma[:, distance <= np.quantile(distance, 0.4)].mean(axis=1)
        chromas.append(np.stack([center, center + np.array([np.quantile(distance, 0.75), 0])]))
        tones.append(np.quantile(brightness, np.linspace(0.1, 0.95, 18)))
    log_contrast = np.log((tones[1].std() + 0.01) / (tones[0].std() + 0.01))
    return ColorStatistics(
        source_anchors=chromas[0],
        source_brightness=tones[0].mean(keepdims=True),
        anchors=chromas[1][None],
        brightness=tones[1].mean(keepdims=True),
        log_contrast=np.clip([log_contrast], -MAX_LOG_CONTRAST, MAX_LOG_CONTRAST),
        log_light=np.zeros((SIDE, SIDE)),
    )


def _per_image_statistics(source: list[Thumbnail], target: list[Thumbnail]) -> ColorStatistics:
    axis = main_axis(source)
    low, high = _typical(np.stack([anchors(small, axis) for small in source]), axis)
    if np.linalg.norm(low) > np.linalg.norm(high):
        axis, low, high = -axis, high, low

    found = np.stack([anchors(small, axis) for small in target])
    typical = _typical(found, axis)
    # An image may lack one anchor, as a clear or an overcast sky does.
    beyond_middle = found @ axis - (typical @ axis).mean()
    has_neutral, has_colored = beyond_middle[:, 0] <= 0, beyond_middle[:, 1] >= min(0, beyond_middle[:, 1].max())
    found[:, 0] = typical[0] + NEUTRAL_VARIATION * has_neutral[:, None] * (found[:, 0] - typical[0])

    source_tones, target_tones = (np.array([tone(small) for small in side]) for side in (source, target))
    contrast = np.median(target_tones[:, 1]) - np.median(source_tones[:, 1])
    source_field, target_field = (np.mean([light_field(small) for small in side], axis=0) for side in (source, target))
    trust = len(target) / (len(target) + FIELD_PRIOR_IMAGES)
    return ColorStatistics(
        source_anchors=np.stack([low, high]),
        source_brightness=np.median(source_tones[:, :1], axis=0),
        anchors=found[has_colored],
        brightness=target_tones[has_colored, 0],
        log_contrast=np.clip([contrast], -MAX_LOG_CONTRAST, MAX_LOG_CONTRAST),
        log_light=trust * (target_field - source_field),
    )


def _typical(found: np.ndarray, axis: np.ndarray) -> np.ndarray:
    """The set's two anchors, each from the 70% of images that reach furthest towards it."""
    low, high = (found @ axis).T
    return np.stack(
        [
            np.median(found[low <= np.quantile(low, 0.7), 0], axis=0),
            np.median(found[high >= np.quantile(high, 0.3), 1], axis=0),
        ]
    )
