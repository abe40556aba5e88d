"""Turn a SPEC, which is an adapter file or a known distortion, into an adapter."""

import os
import pkgutil
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pixel_adapt.adapters.base import Adapter
from pixel_adapt.adapters.spec import alternatives, parse_spec
from pixel_adapt.errors import InputError
from pixel_adapt.io.adapter_file import read_adapter_file

# Classes are named, not imported, so that loading a camera never imports what a network needs.
KINDS = {
    "chain": "pixel_adapt.adapters.chain:Chain",
    "color": "pixel_adapt.adapters.color.color_gan:ColorGanAdapter",
    "color-plus": "pixel_adapt.adapters.color.color_plus:ColorPlusAdapter",
    "compact": "pixel_adapt.adapters.networks.compact_adapter:CompactAdapter",
    "sequence": "pixel_adapt.adapters.sequence:Sequence",
    "mixture": "pixel_adapt.adapters.mixture:Mixture",
    "resnet": "pixel_adapt.adapters.networks.resnet_adapter:ResnetAdapter",
    "histogram": "pixel_adapt.adapters.color.histogram:HistogramAdapter",
    "hsv": "pixel_adapt.adapters.color.hsv:HsvAdapter",
}

_LOOKS_LIKE_A_PATH = re.compile(r"[/\\]|\.[A-Za-z]\w+$")


def load(spec: str | os.PathLike[str] | Adapter) -> Adapter:
    """Load an adapter file, or build a known distortion. No code in the file is run.

    Args:
        spec: The path of an adapter file, or stages such as `camera:F` or `blur:3+noise:10+jpeg:18`. Several of
            these, joined by `|`, give an adapter that draws one of them for each image.

    Returns:
        The adapter. One that is passed in comes back as it is.

    Raises:
        InputError: If the file is missing or damaged, or the text is not a valid spec.

    Example:
        >>> load("camera:F").describe()
        'blur σ 3 px, noise σ 10, JPEG quality 18'
        >>> load("exposure:-4 | identity").describe()
        '50% of the images: exposure -4 stops; 50% of the images: no change'
    """
    if isinstance(spec, Adapter):
        return spec
    if isinstance(spec, str) and len(parts := alternatives(spec)) > 1:
        # Named, as the kinds are, since a mixture restores its parts through this module.
        return pkgutil.resolve_name("pixel_adapt.adapters.mixture:mix")((load(part), 1) for part in parts)
    if isinstance(spec, str) and not os.path.isfile(spec) and not _LOOKS_LIKE_A_PATH.search(spec):
        return parse_spec(spec)
    return _load_file(Path(spec).expanduser())


def restore(kind: str, parameters: Mapping[str, Any], tensors: Mapping[str, np.ndarray]) -> Adapter:
    adapter_class: type[Adapter] = pkgutil.resolve_name(KINDS[kind])
    return adapter_class.restore(parameters, tensors)


def _load_file(path: Path) -> Adapter:
    contents = read_adapter_file(path)
    if contents.kind not in KINDS:
        raise InputError(f"{path} holds a '{contents.kind}' adapter, which this version lacks. Upgrade pixel-adapt.")
    try:
        adapter = restore(contents.kind, contents.parameters, contents.tensors)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} holds invalid parameters ({error}). Fit the adapter again.") from error
    adapter.method, adapter.fitting = contents.method, contents.fitting
    return adapter
