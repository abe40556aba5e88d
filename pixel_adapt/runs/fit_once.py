"""A fit that is repeated only when its inputs change."""

from collections.abc import Sequence
from pathlib import Path

from pixel_adapt import console, methods
from pixel_adapt.files.class_masks import MaskFiles
from pixel_adapt.files.digests import stamp
from pixel_adapt.files.image_sets import ImageFiles
from pixel_adapt.files.masks import read_valid_region
from pixel_adapt.fitting import fit
from pixel_adapt.loading import load
from pixel_adapt.runs.cache import cache_entry, cached, code_digest
from pixel_adapt.runs.scenario import Scenario


def fit_once(
    scenario: Scenario,
    source: Sequence[Path],
    target: Sequence[Path],
    seed: int,
    preset: str = "default",
    labels: MaskFiles | None = None,
    mask: Path | None = None,
) -> Path:
    """The adapter file for these images. A simulated camera distorts the target's pixels; the fit sees only those."""
    camera, method = None if scenario.has_target_images else load(scenario.distortion), scenario.method
    region = read_valid_region(mask) if mask else None

    def make(path: Path) -> None:
        console.say(f"Fitting the {method} method on {len(target)} unlabelled target images")
        images = ImageFiles(source), ImageFiles(target, camera)
        fit(*images, method, seed=seed, source_labels=labels, target_mask=region, preset=preset).save(path)

    files = [stamp(source), stamp(target), labels and [stamp(labels.paths), labels.values], mask and stamp([mask])]
    inputs = [files, method, preset, seed, camera and camera.fingerprint(), code_digest(methods)]
    return cached(cache_entry("adapters", inputs, ".safetensors"), make)
