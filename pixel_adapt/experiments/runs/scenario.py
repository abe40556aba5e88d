"""What each scenario needs from a config, and what it trains through. Both hosts name the keys alike."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from pixel_adapt.adapters.loading import load
from pixel_adapt.errors import InputError, unknown_name
from pixel_adapt.experiments.runs.recipe import PLAIN, RECIPES, Recipe
from pixel_adapt.methods.registry import method_entry

SCENARIOS = ("baseline", "oracle", "adapted")


@dataclass(frozen=True)
class Scenario:
    name: str
    adapter: str
    method: str
    distortion: str
    """A simulated target. It applies to the source's sets alone; the target's own are real."""
    has_spare_source: bool
    has_target_images: bool
    has_target_train: bool
    has_target_test: bool
    spell: Callable[[str], str]
    """From a lower-case key to the host's spelling."""
    recipe_name: str = "default"
    keeps_clean: bool = True

    @property
    def recipe(self) -> Recipe:
        """The baseline and the oracle always train plainly."""
        recipe = RECIPES[self.recipe_name] if self.name == "adapted" else PLAIN
        return recipe if self.keeps_clean else replace(recipe, clean_share=0)

    @property
    def needs_fit(self) -> bool:
        return self.name == "adapted" and not self.adapter

    @property
    def reads_footage(self) -> bool:
        """Beside a given adapter, the target's images serve to check the forecast."""
        return self.name == "adapted" and self.has_target_images

    @property
    def training_spec(self) -> str | None:
        """The SPEC that training images go through; None until the adapter is fitted."""
        specs = {"baseline": "identity", "oracle": self.distortion or "identity", "adapted": self.adapter or None}
        return specs[self.name]

    def check(self) -> None:
        """Raise for settings that are missing or contradict each other, without reading a dataset."""
        scenario, adapter, images, distortion, train, test = (
            self.spell(f"adapt.{key}")
            for key in ("scenario", "adapter", "target.images", "target.distortion", "target.train", "target.test")
        )
        if self.name not in SCENARIOS:
            raise unknown_name(scenario, self.name, SCENARIOS)
        if self.recipe_name not in RECIPES:
            raise unknown_name(self.spell("adapt.recipe"), self.recipe_name, RECIPES)
        method_entry(self.method)
        for key, spec in ((adapter, self.adapter), (distortion, self.distortion)):
            try:
                load(spec or "identity")
            except InputError as error:
                raise InputError(f"{key}: {error}") from error
        if self.distortion and (self.has_target_train or self.has_target_test):
            raise InputError(
                f"The target is both simulated ({distortion}) and real ({train} or {test}). "
                f'For a real camera, set {distortion} to "".'
            )
        if self.name == "oracle" and not (self.distortion or self.has_target_train):
            raise InputError(
                f"The oracle of a real camera trains on labelled target images, and there are none. Set {train}, "
                f"or set {scenario} to adapted, which needs no target labels."
            )
        if self.needs_fit and not (self.has_target_images or (self.distortion and self.has_spare_source)):
            raise InputError(
                f"The adapted scenario needs images of the target. Set {images} to a folder of its unlabelled "
                f"images, or {adapter} to a file from `pixel-adapt fit`."
            )
