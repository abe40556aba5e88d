"""Which settings decide a run's result. They tell one run from another, and one cached baseline from another."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pixel_adapt.experiments.runs.folder import flatten

# These count by their contents, under names that fit into a message.
STARTING_WEIGHTS = "the starting weights"
TRAINING_DATA = "the training data"
ADAPTER = "the adapter"
TEST_DATA = "the test data"
BLIND_SHARE = "the share of blind augmentation"  # absent if it is 0
CAMERA_ONLY = "giving up clean images"  # absent unless the user does
RECIPE = "the recipe"  # absent if it is the plain one


@dataclass(frozen=True)
class ConfigKeys:
    """What a host's keys mean to a run. Every key counts unless it is listed. Lists hold the starts of dotted keys."""

    folder: str
    weights: str
    iterations: str
    ignored: tuple[str, ...]
    """They do not change the result, or they name files, an adapter or a recipe, which count by their contents."""
    testing: tuple[str, ...]
    """They change the scores, but not the weights."""
    schedule: tuple[str, ...]
    """They change with the length of training."""

    def deciding(self, config: Mapping[str, Any]) -> dict[str, Any]:
        ignored = (self.folder, self.weights, *self.ignored)
        return {key: value for key, value in flatten(config).items() if not key.startswith(ignored)}

    def deciding_the_weights(self, config: Mapping[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in self.deciding(config).items() if not key.startswith(self.testing)}

    def deciding_the_scores(self, config: Mapping[str, Any]) -> dict[str, Any]:
        """Of given weights"""
        length = (self.iterations, *self.schedule)
        return {key: value for key, value in self.deciding(config).items() if not key.startswith(length)}

    def may_change_on_resume(self, key: str) -> bool:
        return key.startswith((self.iterations, *self.schedule, *self.testing, TEST_DATA))
