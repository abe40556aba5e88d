"""How a scenario trains. docs/training.md gives the reasons."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    """The defaults are the paper's fine-tuning: every image goes through the adapter, and nothing else changes."""

    name: str
    clean_share: float = 0
    """The share of training images that skip the adapter."""
    distillation: bool = False
    """Match the clean model's features of the clean image. Only Detectron2 starts from a clean model."""
    train_first_layers: bool = False
    """Train the layers that Detectron2 freezes by default."""
    weight_averaging: bool = False
    """End on a moving average of the weights, in MMSegmentation."""


PLAIN = Recipe("plain")
DEFAULT = Recipe("default", clean_share=0.15, distillation=True, train_first_layers=True, weight_averaging=True)
RECIPES = {recipe.name: recipe for recipe in (DEFAULT, PLAIN)}
