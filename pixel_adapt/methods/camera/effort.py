"""A codec's fastest setting can be 10 times quicker. Under some blur and mild noise, it is as good as another draw."""

from collections.abc import Sequence

import numpy as np

from pixel_adapt.adapters.stages.codec import Codec
from pixel_adapt.methods.camera.simulation import Stages, on_crops
from pixel_adapt.metrics.gap import texture
from pixel_adapt.metrics.image_samples import ImageSample
from pixel_adapt.runtime.threads import map_in_threads

IMAGES = 6
ALLOWED_LOSS = 0.07  # as a share of all that the camera changes; fidelity stays above 0.95 up to here
MAX_NOISE = 10  # σ; stronger noise is most of that change, and hides a loss of up to 0.06 in fidelity


def with_least_effort(stages: Stages, source: Sequence[ImageSample], seed: int) -> Stages:
    """A chain with no noise keeps its effort, since loaders code each of its images only once."""
    faster = stages[-1].faster() if stages and isinstance(stages[-1], Codec) else None
    if not faster or not 0 < sum(stage.at(1).noise_variance for stage in stages) <= MAX_NOISE**2:
        return stages

    def textures(chain: Stages, draw: int) -> np.ndarray:
        def of_image(index: int) -> np.ndarray:
            return texture(on_crops(chain, source[index].crops[:2], index, seed + draw).pixels)

        return np.vstack(list(map_in_threads(of_image, range(len(source))[:IMAGES])))

    def distance(chain: Stages) -> float:
        return np.abs(textures(chain, 1) - reference).mean()

    reference = textures(stages, 0)
    floor, nothing = distance(stages), distance(())
    while faster and distance(quick := (*stages[:-1], faster)) - floor < ALLOWED_LOSS * (nothing - floor):
        stages, faster = quick, faster.faster()
    return stages
