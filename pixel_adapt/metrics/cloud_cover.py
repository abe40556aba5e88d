"""The share of the visible sky that is cloud: by pixels, by solid angle and in oktas."""

import re
from collections.abc import Sequence

import cv2
import numpy as np

from pixel_adapt.metrics.fisheye import INSIDE_RIM

# The cover at which each okta from 1 to 8 starts (Wacker et al., J. Geophys. Res. Atmos. 2015). An observer gives 1 for
# a trace of cloud and 7 for a trace of sky, and a camera needs 5% for either.
OKTA_STARTS = (0.05, 0.1875, 0.3125, 0.4375, 0.5625, 0.6875, 0.8125, 0.95)
_KINDS = r"cirr|cumul|strat(us|o)|overcast|^(thin|thick|opaque)$"


def cloud_numbers(classes: Sequence[str]) -> list[int]:
    """The classes after the first that are kinds of cloud, to judge by their names. A model for skies has some."""
    first, *others = (name.lower() for name in classes)
    kinds = f"cloud|{_KINDS}" if first in ("sky", "clear", "clear sky") else "cloud"
    return [n for n, name in enumerate(others, 1) if re.search(kinds, name) and "shadow" not in name]


def oktas(cover: float) -> int:
    return int(np.searchsorted(OKTA_STARTS, cover, "right"))


def zenith_angles(disc: np.ndarray, field_of_view: float) -> np.ndarray:
    """In degrees, for an equidistant fisheye that points up. `disc` is from `fisheye_disc`; the frame may cut it."""
    outline = np.vstack(cv2.findContours(disc.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])
    # On all the outline's pixels, this would take seconds for a large frame.
    (x, y), radius = cv2.minEnclosingCircle(cv2.convexHull(outline))
    rows, columns = (np.arange(side, dtype=np.float32) for side in disc.shape)
    return np.hypot(rows[:, None] - y, columns - x) * (INSIDE_RIM * field_of_view / 2 / max(radius, 1))


def solid_angle_cover(is_cloud: np.ndarray, valid: np.ndarray, zenith: np.ndarray, max_zenith: float) -> float | None:
    """None if no valid pixel lies inside the limit. A pixel at zenith angle θ sees a solid angle of sin θ / θ."""
    counted = valid & (zenith <= max_zenith)
    weights = np.sinc(zenith[counted] / 180)
    return float(weights[is_cloud[counted] > 0].sum() / weights.sum()) if weights.size else None
