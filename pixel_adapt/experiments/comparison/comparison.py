"""The gap between two folders, and how much of it each adapter closes."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from pixel_adapt.adapters.base import Adapter
from pixel_adapt.methods.task import FitTask
from pixel_adapt.metrics.gap import Gap
from pixel_adapt.metrics.resolution import Resolution, ResolutionSettings
from pixel_adapt.metrics.set_statistics import SetStatistics, set_statistics


@dataclass(frozen=True)
class Row:
    name: str
    description: str
    texture: Gap
    color: Gap
    texture_closed: float | None
    color_closed: float | None
    """Shares of what chance does not explain; None for the source itself, or where it has no clear gap."""


@dataclass(frozen=True)
class Comparison:
    rows: list[Row]
    """The source, then each adapter."""
    statistics: list[SetStatistics]
    """For each row, then for the target."""
    sizes: Resolution

    @classmethod
    def of(cls, task: FitTask, adapters: Mapping[str, Adapter]) -> "Comparison":
        sizes = Resolution.of(task.source, task.target, task.settings({"default": ResolutionSettings()}))
        (target,) = set_statistics(task.target, "target", task.seed, sizes.target_scale, region=task.target_region)
        views = set_statistics(task.source, "source", task.seed, sizes.source_scale, [None, *adapters.values()])
        gaps = [(view.texture_gap(target), view.color_gap(target)) for view in views]
        rows = [Row("source", "", *gaps[0], None, None)]
        for (name, adapter), (texture, color) in zip(adapters.items(), gaps[1:], strict=True):
            closed = _closed(gaps[0][0], texture), _closed(gaps[0][1], color)
            rows.append(Row(name, adapter.describe(), texture, color, *closed))
        return cls(rows, [*views, target], sizes)

    def sentences(self) -> list[str]:
        source, *adapted = self.rows
        sentences = [
            _verdict("texture (blur, noise and compression)", source.texture),
            _verdict("colour", source.color),
        ]
        if self.sizes.source_scale * self.sizes.target_scale != 1:
            sizes = self.sizes.summary()
            sentences.append(
                f"Frames are {sizes['source_size']} and {sizes['target_size']}, and are compared at the smaller size."
            )
        for row in adapted:
            shares = {"texture": row.texture_closed, "colour": row.color_closed}
            effects = [_effect(kind, share) for kind, share in shares.items() if share is not None]
            widens = (row.texture.is_clear and not source.texture.is_clear) or (
                row.color.is_clear and not source.color.is_clear
            )
            effects += ["opens a gap where there was none"] if widens else []
            sentences.append(f"{row.name} {' and '.join(effects) or 'has no gap to close'}.")
        return sentences

    def summary(self) -> dict[str, Any]:
        # The JSON keys are spelled as the manual is.
        rows = [{key.replace("color", "colour"): value for key, value in asdict(row).items()} for row in self.rows]
        return {"sentences": self.sentences(), "rows": rows, **self.sizes.summary()}


def _closed(before: Gap, after: Gap) -> float | None:
    return 1 - after.excess / before.excess if before.is_clear else None


def _verdict(kind: str, gap: Gap) -> str:
    figures = f"{gap.size:.2f}, and chance alone would give {gap.chance:.2f}"
    return f"The folders {'differ' if gap.is_clear else 'do not clearly differ'} in {kind}: the gap is {figures}."


def _effect(kind: str, share: float) -> str:
    return f"closes {share:.0%} of the gap in {kind}" if share >= 0 else f"widens the gap in {kind} by {-share:.0%}"
