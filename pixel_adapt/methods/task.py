"""The input of a fitting method."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from pixel_adapt.errors import unknown_name
from pixel_adapt.io.settings import with_changes

Settings = TypeVar("Settings")


@dataclass(frozen=True)
class FitTask:
    """All that a method may see. The sequences decode an image each time that it is indexed."""

    source: Sequence[np.ndarray]
    target: Sequence[np.ndarray]
    seed: int
    source_labels: Sequence[np.ndarray] | None = None
    """For each source image, H×W class numbers with 255 for none."""
    target_region: np.ndarray | None = None
    """H×W booleans: the pixels of each target image that count."""
    preset: str = "default"
    changes: Mapping[str, Any] = field(default_factory=dict)
    """The user's settings, laid over the preset."""
    minutes: float | None = None
    device: str = "auto"
    distributed: bool = False
    work_dir: Path | None = None

    def settings(self, presets: Mapping[str, Settings]) -> Settings:
        if self.preset not in presets:
            raise unknown_name("preset for this method", self.preset, presets)
        return with_changes(presets[self.preset], self.changes)

    def work_folder(self, settings: object) -> Path:
        """A folder that only a fit of these images with these JSON settings gets."""
        from pixel_adapt.io.cache import cache_entry
        from pixel_adapt.io.image_sets import images_digest

        region = [] if self.target_region is None else [self.target_region]
        entry = cache_entry("fits", [*map(images_digest, (self.source, self.target, region)), self.seed, settings])
        return self.work_dir / f"fit-{entry.name}" if self.work_dir else entry


@dataclass(frozen=True)
class NoSettings:
    """For a method that has none."""
