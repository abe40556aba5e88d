"""Turn a SPEC, which is an adapter file or a known distortion, into an adapter."""

import os
import pkgutil
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pixel_adapt.adapters.base import Adapter
from pixel_adapt.adapters.spec import parse_spec
from pixel_adapt.errors import InputError
from pixel_adapt.io.adapter_file import read_adapter_file

# Classes are named, not imported, so that loading a camera never imports what a network needs.
KINDS = {
    "chain": "pixel_adapt.adapters.chain:Chain",
    "color": "pixel_adapt.adapters.color.color_gan:ColorGanAdapter",
    "color-plus": "pixel_adapt.adapters.color.color_plus:ColorPlusAdapter",
    "compact": "pixel_adapt.adapters.networks.compact_adapter:CompactAdapter",
    "sequence": "pixel_adapt.adapters.sequence:Sequence",
    "resnet": "pixel_adapt.adapters.networks.resnet_adapter:ResnetAdapter",
    "histogram": "pixel_adapt.adapters.color.histogram:HistogramAdapter",
    "hsv": "pixel_adapt.adapters.color.hsv:HsvAdapter",
}

_LOOKS_LIKE_A_PATH = re.compile(r"[/\\]|\.[A-Za-z]\w+$")


def load(spec: str | os.PathLike[str] | Adapter) -> Adapter:
    """Load an adapter file, or build a known distortion such as `camera:F` or `blur:3+noise:10+jpeg:18`."""
    if isinstance(spec, Adapter):
        return spec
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
