"""An adapter with one part of its camera left out, such as the lens or the codec."""

from dataclasses import replace

from pixel_adapt.adapters.base import Adapter
from pixel_adapt.adapters.chain import Chain
from pixel_adapt.adapters.color.base import ColorAdapter
from pixel_adapt.adapters.composite import Composite
from pixel_adapt.adapters.mixture import Mixture
from pixel_adapt.adapters.sequence import Sequence
from pixel_adapt.adapters.stages.base import TONE


def camera_parts(adapter: Adapter) -> list[str]:
    """A generator has no parts that can be named."""
    if isinstance(adapter, Composite):
        return list(dict.fromkeys(part for inner in adapter.parts for part in camera_parts(inner)))
    if isinstance(adapter, Chain):
        return list(dict.fromkeys(stage.part for stage in adapter.stages))
    return [TONE] if isinstance(adapter, ColorAdapter) else []


def without_part(adapter: Adapter, part: str) -> Adapter:
    """Every other stage keeps its place, and so draws the same levels and noise for a seed."""
    if isinstance(adapter, Composite):
        inner = [without_part(one, part) for one in adapter.parts]
        return Mixture(inner, adapter.weights) if isinstance(adapter, Mixture) else Sequence(inner)
    if isinstance(adapter, Chain):
        return Chain(replace(stage, p=0) if stage.part == part else stage for stage in adapter.stages)
    return Chain(()) if isinstance(adapter, ColorAdapter) and part == TONE else adapter
