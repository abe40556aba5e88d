"""A fit that is repeated only when its inputs change."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pixel_adapt
from pixel_adapt.adapters.base import Adapter
from pixel_adapt.adapters.loading import load
from pixel_adapt.experiments.runs.scenario import Scenario
from pixel_adapt.io.cache import cache_entry, cached, code_digest
from pixel_adapt.io.class_masks import MaskFiles
from pixel_adapt.io.digests import stamp
from pixel_adapt.io.image_sets import ImageFiles
from pixel_adapt.io.masks import read_valid_region
from pixel_adapt.methods.fitting import fit, resolve_preset
from pixel_adapt.runtime import console


def fit_once(
    scenario: Scenario,
    source: Sequence[Path],
    targets: Sequence[Sequence[Path]],
    seed: int,
    preset: str,
    settings: Mapping[str, Any],
    minutes: float,
    labels: MaskFiles | None = None,
    mask: Path | None = None,
) -> Path:
    """The adapter file for these images. A simulated camera distorts the target's pixels; the fit sees only those."""
    camera, method = None if scenario.has_target_images else load(scenario.distortion), scenario.method
    preset, settings = resolve_preset(preset, settings)
    options: dict[str, Any] = {"seed": seed, "preset": preset, "settings": settings, "minutes": minutes or None}
    region = read_valid_region(mask) if mask else None

    def make(path: Path) -> None:
        footage = [ImageFiles(target, camera) for target in targets]
        console.say(f"Fitting the {method} method on a sample of the {sum(map(len, footage))} unlabelled target images")
        adapter = fit(ImageFiles(source), footage, method, source_labels=labels, target_mask=region, **options)
        if minutes:  # a report tells runs apart by it
            adapter.fitting = {**(adapter.fitting or {}), "minutes": minutes}
        adapter.save(path)

    files = [
        stamp(source),
        *map(stamp, targets),
        labels and [stamp(labels.paths), labels.values],
        mask and stamp([mask]),
    ]
    inputs = [files, method, options, camera and camera.fingerprint(), code_digest(pixel_adapt)]
    return cached(cache_entry("adapters", inputs, ".safetensors"), make)


def as_file(adapter: Adapter) -> Path:
    """A copy in the cache, for configs and loader workers."""
    return cached(cache_entry("adapters", adapter.fingerprint(), ".safetensors"), adapter.save)
