"""How a scenario trains. docs/training.md gives the reasons."""

from dataclasses import dataclass

from pixel_adapt.adapters.base import Adapter
from pixel_adapt.io.settings import checked_number
from pixel_adapt.models.calibration import CLEAN_SHARE


@dataclass(frozen=True)
class Recipe:
    """The defaults are the paper's fine-tuning: every image goes through the adapter, and nothing else changes."""

    name: str
    clean_share: float = 0
    """The share of images that skip the adapter."""
    max_blind_share: float = 0
    """The share of the gap that a fit leaves gets blind augmentation in place of the adapter, up to this."""
    calibration: bool = False
    """First calibrate the clean model, if there is one."""
    fine_tuning: bool = True
    weight_averaging: bool = False
    """End on a moving average of the weights, in MMSegmentation."""

    def blind_share(self, adapter: Adapter | None) -> float:
        left = ((adapter and adapter.fitting) or {}).get("gap_left", 0)
        return min(checked_number("The adapter's gap_left", left, 0, 1), self.max_blind_share)


PLAIN = Recipe("plain")
CALIBRATE = Recipe("calibrate", clean_share=CLEAN_SHARE, calibration=True, fine_tuning=False)
DEFAULT = Recipe("default", clean_share=0.15, max_blind_share=0.5, calibration=True, weight_averaging=True)
RECIPES = {recipe.name: recipe for recipe in (DEFAULT, CALIBRATE, PLAIN)}
