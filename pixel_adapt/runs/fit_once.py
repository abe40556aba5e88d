"""A fit that is repeated only when its inputs change."""

from collections.abc import Sequence
from pathlib import Path

from pixel_adapt import console, methods
from pixel_adapt.adapter import Adapter
from pixel_adapt.files.digests import stamp
from pixel_adapt.files.image_sets import ImageFiles
from pixel_adapt.fitting import fit
from pixel_adapt.runs.cache import cache_entry, cached, code_digest


def fit_once(
    source: Sequence[Path], target: Sequence[Path], method: str, seed: int, camera: Adapter | None = None
) -> Path:
    """The adapter file for these images. `camera` distorts the target's pixels; the fit sees only the result."""

    def make(path: Path) -> None:
        console.say(f"Fitting the {method} method on {len(target)} unlabelled target images")
        fit(ImageFiles(source), ImageFiles(target, camera), method, seed=seed).save(path)

    inputs = [stamp(source), stamp(target), method, seed, camera and camera.fingerprint(), code_digest(methods)]
    return cached(cache_entry("adapters", inputs, ".safetensors"), make)
