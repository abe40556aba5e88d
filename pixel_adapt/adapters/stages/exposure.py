"""More or less light, down to night."""

from dataclasses import dataclass, replace

import numpy as np

from pixel_adapt.adapters.stages.curve import Curve
from pixel_adapt.adapters.stages.search_space import Parameter, Term, spread
from pixel_adapt.io.settings import setting

MIDDLE_GRAY = 0.18
METER_RANGE = 3  # stops either way
METER_SIDE = 64  # at least this many rows and columns are read


@dataclass(frozen=True)
class Exposure(Curve):
    """The level is in stops: each doubles the linear light behind the sRGB values."""

    auto: float = setting(0, 0, 1)
    """Auto-exposure: the share of the way from the frame's own mean to middle grey that is added to the level."""

    name = "exposure"
    wording = "exposure {} stops"
    limits = (-12, 6)
    order = 70
    terms = (
        Term(
            (
                Parameter("level", -10, 4, (-6, -4, -2, -1, 0.3, 1.2), 0.25, log=False),
                spread(0.4, 2),
                Parameter("auto", 0, 1, (0.3,), 0.2, log=False, prior=(0.5, 0.4)),
            ),
            is_common=True,
        ),
    )

    def details(self) -> list[str]:
        return [f"{self.auto:.0%} auto-exposure"] if self.auto else []

    def for_frame(self, frame: np.ndarray) -> "Exposure":
        if not self.auto:
            return self
        rows, columns = (max(side // METER_SIDE, 1) for side in frame.shape[:2])
        light = _to_light(frame[::rows, ::columns].mean() / 255) + 1e-6
        stops = self.level + self.auto * np.log2(MIDDLE_GRAY / light).clip(-METER_RANGE, METER_RANGE)
        return replace(self, level=round(float(np.clip(stops, *self.limits)), 2), auto=0)

    def curve(self, values: np.ndarray) -> np.ndarray:
        light = 2**self.level * _to_light(values)
        return np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def _to_light(values: np.ndarray) -> np.ndarray:
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)
