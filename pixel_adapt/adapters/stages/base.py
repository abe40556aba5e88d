"""What every step of an imaging chain has in common."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np

from pixel_adapt.adapters.stages.search_space import SPREAD_QUANTILES, Term
from pixel_adapt.errors import InputError
from pixel_adapt.io.settings import check_settings, checked_number

MAX_QUANTILES = 64
TONE = "light and colour"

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

    def heights(self, height: int) -> np.ndarray:
        """Of each row, from 1 at the top of the frame to -1 at its bottom."""
        return 1 - (2 * (self.top + np.arange(height)) + 1) / self.frame_height

    def offsets(self, height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
        """Of each row and each column from the frame's centre, in half diagonals."""
        half_diagonal = math.hypot(self.frame_height, self.frame_width) / 2
        rows = (self.top + np.arange(height) - (self.frame_height - 1) / 2) / half_diagonal
        columns = (self.left + np.arange(width) - (self.frame_width - 1) / 2) / half_diagonal
        return rows.astype(np.float32), columns.astype(np.float32)


@dataclass(frozen=True)
class Stage(ABC):
    """One operator. A subclass in a file of this folder is all that specs, files, loaders and the camera fit need.

    Its libraries are imported on first use, so that `show` starts quickly.
    """

    level: Any
    """A number, or evenly spaced quantiles of the level that each call draws: (5, 20) is uniform from 5 to 20."""
    p: float = field(default=1, kw_only=True, metadata={"limits": (0, 1)})
    """The probability that a call applies the stage."""

    name: ClassVar[str]
    wording: ClassVar[str]
    """Plain words with `{}` for the level."""
    limits: ClassVar[tuple[float, float]]
    whole_levels: ClassVar[bool] = False
    order: ClassVar[int]
    """Its place in a fitted camera. Stages with the same number exclude each other."""
    part: ClassVar[str] = TONE
    """What a user would call its cause. A forecast says what each part costs."""
    is_random: ClassVar[bool] = False
    """Whether the seed changes the result at one level."""
    follows_scene: ClassVar[bool] = False
    """Whether a few scenes cannot tell its effect from their own content. It is then not searched for."""
    is_tone: ClassVar[bool] = False
    """Whether it shows in a thumbnail. If not, it shows in the texture of full-size crops."""
    terms: ClassVar[tuple[Term, ...]] = ()
    """What the camera fit searches for."""
    statistics: ClassVar[tuple[str, ...]] = ()
    """Costly statistics that the fit measures only once it has found this stage."""
    cost: ClassVar[float] = 3
    """Rough milliseconds for a megapixel. The fit uses fewer pixels for a slow stage."""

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

    def for_frame(self: AnyStage, frame: np.ndarray) -> AnyStage:
        """For one level: the stage after it has metered the whole frame, as that enters the chain."""
        return self

    @property
    def is_deterministic(self) -> bool:
        return not (self.is_random or self.varies or self.p < 1)

    @property
    def noise_variance(self) -> float:
        """What the stage adds, in squared levels."""
        return 0

    @classmethod
    def from_search(cls: type[AnyStage], values: Mapping[str, float], before: Sequence["Stage"]) -> AnyStage:
        """The stage that a point of the search describes. `before` are the chain's earlier stages."""
        options = {name: _rounded(value) for name, value in values.items() if name not in ("level", "spread")}
        steps = values.get("spread", 0) * np.array(SPREAD_QUANTILES)
        levels = values["level"] * np.exp(steps) if cls.terms[0].parameters[0].log else values["level"] + steps
        return cls([round(one) if cls.whole_levels else _rounded(one) for one in levels.clip(*cls.limits)], **options)

    @classmethod
    def search_unit(cls, before: Sequence["Stage"]) -> float:
        """What the searched level is a multiple of, if that depends on the chain's earlier stages."""
        return 1

    def approximation(self: AnyStage) -> AnyStage:
        """A faster stage that is close enough for a slope."""
        return self

    def on_thumbnail(self, thumbnail: np.ndarray) -> np.ndarray:
        """What the stage does to a frame, after that is reduced to a thumbnail."""
        return self(thumbnail, 0, CropPosition.whole(thumbnail)) if self.is_tone else thumbnail

    def options(self) -> dict[str, Any]:
        """Those of this kind of stage that differ from their defaults."""
        return {f.name: getattr(self, f.name) for f in fields(self)[2:] if getattr(self, f.name) != f.default}

    def describe(self) -> str:
        level = f"{self.level[0]:g} to {self.level[-1]:g}" if self.varies else f"{self.level:g}"
        details = ", ".join(self.details() + ([f"on {self.p:.0%} of the images"] if self.p < 1 else []))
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


def _rounded(value: float) -> float:
    """To three digits, and at most three decimals."""
    return round(float(f"{value:.3g}"), 3) + 0.0
