"""What every step of an imaging chain has in common."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np

from pixel_adapt.errors import InputError
from pixel_adapt.io.settings import check_settings, checked_number

MAX_QUANTILES = 64

AnyStage = TypeVar("AnyStage", bound="Stage")


class CropPosition(NamedTuple):
    """Where an image lies in its frame. The lens and the noise depend on it."""

    top: int
    left: int
    frame_height: int
    frame_width: int

    @classmethod
    def whole(cls, image: np.ndarray) -> "CropPosition":
        return cls(0, 0, *image.shape[:2])

    def offsets(self, height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
        """Of each row and each column from the frame's centre, in half diagonals."""
        half_diagonal = math.hypot(self.frame_height, self.frame_width) / 2
        rows = (self.top + np.arange(height) - (self.frame_height - 1) / 2) / half_diagonal
        columns = (self.left + np.arange(width) - (self.frame_width - 1) / 2) / half_diagonal
        return rows.astype(np.float32), columns.astype(np.float32)


@dataclass(frozen=True)
class Stage(ABC):
    """One operator. Its libraries are imported on first use, so that `show` starts quickly."""

    level: Any
    """A number, or evenly spaced quantiles of the level that each call draws: (5, 20) is uniform from 5 to 20."""

    name: ClassVar[str]
    wording: ClassVar[str]
    """Plain words with `{}` for the level."""
    limits: ClassVar[tuple[float, float]]
    whole_levels: ClassVar[bool] = False

    def __post_init__(self) -> None:
        given = self.level if isinstance(self.level, list | tuple) else [self.level]
        if not 0 < len(given) <= MAX_QUANTILES:
            raise InputError(f"{self.name} needs from 1 to {MAX_QUANTILES} levels.")
        name = f"N in {self.wording.format('N')}"
        levels = tuple(sorted(checked_number(name, level, *self.limits, self.whole_levels) for level in given))
        object.__setattr__(self, "level", levels if levels[0] < levels[-1] else levels[0])
        check_settings(self)

    @property
    def varies(self) -> bool:
        return isinstance(self.level, tuple)

    def at(self: AnyStage, share: float) -> AnyStage:
        """The stage with the one level that this share of draws stays below."""
        if not self.varies:
            return self
        level = float(np.interp(share, np.linspace(0, 1, len(self.level)), self.level))
        return replace(self, level=round(level) if self.whole_levels else level)

    def options(self) -> dict[str, Any]:
        """Those that differ from their defaults."""
        return {f.name: getattr(self, f.name) for f in fields(self)[1:] if getattr(self, f.name) != f.default}

    def describe(self) -> str:
        level = f"{self.level[0]:g} to {self.level[-1]:g}" if self.varies else f"{self.level:g}"
        details = ", ".join(self.details())
        return self.wording.format(level) + (f" ({details})" if details else "")

    def details(self) -> list[str]:
        """The options, in plain words."""
        return []

    def reach(self, position: CropPosition) -> float:
        """How many pixels away a result's inputs may lie; infinity if it depends on the whole frame."""
        return 0

    @abstractmethod
    def __call__(self, image: np.ndarray, seed: int, position: CropPosition) -> np.ndarray:
        """For one level. Contiguous RGB uint8 H×W×3 in and out; the input is left alone."""
