"""x265's fastest preset is up to 5 times quicker. Under some blur and mild noise, it is as good as another draw."""

from dataclasses import replace

import numpy as np

from pixel_adapt.adapters.chain import Chain
from pixel_adapt.adapters.stages.codecs import Heif
from pixel_adapt.adapters.stages.sensor import Noise
from pixel_adapt.methods.camera.simulation import Simulation
from pixel_adapt.metrics.gap import texture
from pixel_adapt.runtime.threads import map_in_threads

IMAGES = 6
ALLOWED_LOSS = 0.07  # as a share of all that the camera changes; fidelity stays near 0.98 up to here
MAX_NOISE = 10  # σ; stronger noise is most of that change, and hides a loss of up to 0.06 in fidelity


def with_least_effort(camera: Chain, simulation: Simulation) -> Chain:
    """A chain with no noise keeps its effort, since loaders code each of its images only once."""
    *before, codec = camera.stages or [None]
    noise = max((stage.at(1).level for stage in before if isinstance(stage, Noise)), default=0)
    if not isinstance(codec, Heif) or not 0 < noise <= MAX_NOISE:
        return camera
    quick = Chain([*camera.stages[:-1], replace(codec, effort=0)])

    def textures(chain: Chain, redrawn: bool) -> np.ndarray:
        indices = range(len(simulation.source))[:IMAGES]
        return np.vstack(list(map_in_threads(lambda n: texture(simulation.crops(chain, n, redrawn)), indices)))

    reference = textures(camera, False)
    floor, ours, nothing = (np.abs(textures(chain, True) - reference).mean() for chain in (camera, quick, Chain([])))
    return quick if ours - floor < ALLOWED_LOSS * (nothing - floor) else camera
