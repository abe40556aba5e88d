"""What every step of an imaging chain has in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pixel_adapt.errors import InputError


@dataclass(frozen=True)
class Stage(ABC):
    """One operator at one strength. Its libraries are imported on first use, so that `show` starts quickly."""

    level: float

    name: ClassVar[str]
    wording: ClassVar[str]
    """Plain words with `{}` for the level."""
    limits: ClassVar[tuple[float, float]]
    whole_levels: ClassVar[bool] = False

    def __post_init__(self) -> None:
        low, high = self.limits
        is_number = isinstance(self.level, int | float) and not isinstance(self.level, bool)
        if not (is_number and low <= self.level <= high) or (self.whole_levels and self.level % 1):
            kind = "a whole number" if self.whole_levels else "a number"
            raise InputError(f"{self.wording.format('N')} needs N to be {kind} from {low} to {high}, not {self.level}.")
        object.__setattr__(self, "level", int(self.level) if self.whole_levels else float(self.level))

    def describe(self) -> str:
        return self.wording.format(f"{self.level:g}")

    @abstractmethod
    def __call__(self, image: np.ndarray, seed: int) -> np.ndarray:
        """Contiguous RGB uint8 H×W×3 in and out; the input is left alone."""
