"""How much of the gap between two sets an adapter closes, and what that means for the user."""

from dataclasses import dataclass
from typing import Any

from pixel_adapt.metrics.gap import Gap
from pixel_adapt.metrics.set_statistics import SetStatistics

MOSTLY = 0.7  # of the gap is closed


@dataclass(frozen=True)
class Gaps:
    texture: Gap
    color: Gap

    @classmethod
    def between(cls, images: SetStatistics, target: SetStatistics) -> "Gaps":
        return cls(images.texture_gap(target), images.color_gap(target))

    @property
    def is_clear(self) -> bool:
        return self.texture.is_clear or self.color.is_clear

    def name_clear(self) -> str:
        return " and ".join(name for name, gap in (("texture", self.texture), ("colour", self.color)) if gap.is_clear)

    def share_of(self, before: "Gaps") -> float:
        """Of what chance does not explain. Each gap counts in units of its chance, so that the two can be added."""
        pairs = [
            (a, b) for a, b in ((self.texture, before.texture), (self.color, before.color)) if a.is_clear or b.is_clear
        ]
        left, whole = (sum(pair[n].excess / (pair[1].chance + 1e-6) for pair in pairs) for n in (0, 1))
        return min(left / whole, 1) if whole else float(left > 0)


def verdict(
    before: Gaps, after: Gaps, is_explained: bool, changes_images: bool, scenes: int, cleaner: str | None
) -> dict[str, Any]:
    """For an adapter's `fitting`. `cleaner` is what the source has and the target lacks, if that is the difference."""
    remains = after.is_clear and not is_explained
    left = round(after.share_of(before), 2) if remains and not cleaner else 0
    closed = f"The adapter closes {1 - after.share_of(before):.0%} of the measured gap between the two sets."
    if cleaner:
        note = f"The target is cleaner than the source, which has {cleaner}. No adapter can undo that."
    elif not (changes_images or after.is_clear):
        note = "Both sets look as if one camera took them, so the adapter changes nothing. Use your model as it is."
    elif not (changes_images or remains):
        note = (
            f"The sets differ in {after.name_clear()}, but their scenes can explain that. The adapter changes nothing."
        )
    elif not (before.is_clear or remains):
        note = "The gap between the sets is small enough to be chance, but the fit found these effects. Use them."
    elif not remains and after.share_of(before) > 1 - MOSTLY:
        note = f"{closed} The scenes of the two sets can explain the rest. Calibrate or train with it."
    elif left <= 1 - MOSTLY:
        note = f"{closed} It is ready for calibration and training."
    else:
        note = (
            f"{closed} The sets still differ in {after.name_clear()}. The cause may be their scenes, or an effect that "
            "no stage models. The default recipe adds blind augmentation for it. Look at the crops of "
            "`pixel-adapt compare` before you train."
        )
    if scenes == 1:
        note += (
            " The target shows only one scene. That hides weak effects, and a plain view with nothing in it can look "
            "like fog. Add footage in which objects pass, or other views."
        )
    return {"gap_left": left, "note": note}
