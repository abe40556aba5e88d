"""Collect the target's looks. Nothing is optimised, so nothing can diverge."""

import numpy as np

from pixel_adapt.color.thumbnail import SIDE, Thumbnail
from pixel_adapt.methods import FitTask
from pixel_adapt.methods.color_plus.adapter import DrawnLook, Looks, Variety
from pixel_adapt.methods.color_plus.coordinates import split
from pixel_adapt.methods.color_plus.measure import anchors, light_field, main_axis, tone
from pixel_adapt.methods.thumbnails import read_thumbnails

PRESETS = {
    "default": Variety(weakest=0.3, levelling=0.5, tint=0.01, contrast=0.05, illumination=0.05),
    # For pictures that people look at: the target's one typical look, in full and evenly lit, so that it is a LUT.
    "style": Variety(weakest=1.0, levelling=0.0, tint=0.0, contrast=0.0, illumination=0.0),
}
# The neutral anchor shows the camera's white balance, which changes less than one image's estimate of it does.
NEUTRAL_VARIATION = 0.3
MAX_LOG_CONTRAST = 0.4
FIELD_PRIOR_IMAGES = 20  # with fewer, the mean light field is mostly scenery


def fit_color_plus(task: FitTask) -> DrawnLook:
    variety = task.settings(PRESETS)
    source, target = read_thumbnails(task, with_labels=True)
    adapter = DrawnLook((_one_look if task.preset == "style" else _drawn_looks)(source, target), variety)
    adapter.fitting = {"used_source_labels": task.source_labels is not None and task.preset != "style"}
    return adapter


def _one_look(source: list[Thumbnail], target: list[Thumbnail]) -> Looks:
    """Match the centre and spread of all pixels' tints and brightnesses, which says more of a style than of a scene."""
    tints, tones = [], []
    for side in (source, target):
        brightness, tint = split(np.hstack([small.pixels for small in side]))
        # Greys outnumber any one colour, so the densest tint is the white balance.
        centre = np.median(tint, axis=1)
        for _ in range(10):
            distance = np.linalg.norm(tint - centre[:, None], axis=0)
            centre = tint[:, distance <= np.quantile(distance, 0.4)].mean(axis=1)
        tints.append(np.stack([centre, centre + np.array([np.quantile(distance, 0.75), 0])]))
        tones.append(np.quantile(brightness, np.linspace(0.1, 0.95, 18)))
    log_contrast = np.log((tones[1].std() + 0.01) / (tones[0].std() + 0.01))
    return Looks(
        source_anchors=tints[0],
        source_brightness=tones[0].mean(keepdims=True),
        anchors=tints[1][None],
        brightness=tones[1].mean(keepdims=True),
        log_contrast=np.clip([log_contrast], -MAX_LOG_CONTRAST, MAX_LOG_CONTRAST),
        log_light=np.zeros((SIDE, SIDE)),
    )


def _drawn_looks(source: list[Thumbnail], target: list[Thumbnail]) -> Looks:
    axis = main_axis(source)
    low, high = _typical(np.stack([anchors(small, axis) for small in source]), axis)
    if np.linalg.norm(low) > np.linalg.norm(high):
        axis, low, high = -axis, high, low

    found = np.stack([anchors(small, axis) for small in target])
    typical = _typical(found, axis)
    # An image may lack one anchor, as a clear or an overcast sky does.
    beyond_middle = found @ axis - (typical @ axis).mean()
    has_neutral, has_coloured = beyond_middle[:, 0] <= 0, beyond_middle[:, 1] >= min(0, beyond_middle[:, 1].max())
    found[:, 0] = typical[0] + NEUTRAL_VARIATION * has_neutral[:, None] * (found[:, 0] - typical[0])

    source_tones, target_tones = (np.array([tone(small) for small in side]) for side in (source, target))
    contrast = np.median(target_tones[:, 1]) - np.median(source_tones[:, 1])
    source_field, target_field = (np.mean([light_field(small) for small in side], axis=0) for side in (source, target))
    trust = len(target) / (len(target) + FIELD_PRIOR_IMAGES)
    return Looks(
        source_anchors=np.stack([low, high]),
        source_brightness=np.median(source_tones[:, :1], axis=0),
        anchors=found[has_coloured],
        brightness=target_tones[has_coloured, 0],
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
