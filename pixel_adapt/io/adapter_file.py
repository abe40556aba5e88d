"""The adapter file: safetensors weights, if any, and one JSON metadata entry."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from pixel_adapt.errors import InputError
from pixel_adapt.io.atomic import atomic_path

FORMAT_VERSION = 3  # each format only adds kinds, stages and options, so earlier files read as they are
MAX_BYTES = 2**30
_METADATA_KEY = "pixel_adapt"
_FIELD_TYPES: dict[str, Any] = {"kind": str, "method": str | None, "parameters": dict, "fitting": dict | None}


@dataclass(frozen=True)
class AdapterFile:
    kind: str
    method: str | None
    parameters: Mapping[str, Any]
    fitting: Mapping[str, Any] | None
    tensors: Mapping[str, np.ndarray]


def write_adapter_file(path: Path, contents: AdapterFile) -> None:
    header = {"format": FORMAT_VERSION} | {field: getattr(contents, field) for field in _FIELD_TYPES}
    tensors = {name: np.ascontiguousarray(value) for name, value in contents.tensors.items()}
    with atomic_path(path) as partial:
        partial.write_bytes(save(tensors, {_METADATA_KEY: json.dumps(header, allow_nan=False)}))


def read_adapter_file(path: Path) -> AdapterFile:
    if not path.is_file():
        raise InputError(f"There is no adapter file at {path}. Check the path, or make one with `pixel-adapt fit`.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the {MAX_BYTES >> 30} GiB limit for adapter files. Check the path.")
    not_an_adapter = InputError(f"{path} is damaged or is not an adapter file. Make one with `pixel-adapt fit`.")
    try:
        with safe_open(path, framework="numpy") as file:
            header = json.loads(file.metadata()[_METADATA_KEY])
            is_newer = header["format"] > FORMAT_VERSION
            tensors = {} if is_newer else {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, KeyError, TypeError, ValueError, RecursionError) as error:
        raise not_an_adapter from error
    if is_newer:
        raise InputError(
            f"{path} has adapter format {header['format']}, and this version reads up to {FORMAT_VERSION}. "
            "Upgrade pixel-adapt."
        )
    if not all(field in header and isinstance(header[field], kind) for field, kind in _FIELD_TYPES.items()):
        raise not_an_adapter
    return AdapterFile(tensors=tensors, **{field: header[field] for field in _FIELD_TYPES})


def checked(tensors: Mapping[str, np.ndarray], name: str, *shape: int, limit: float = 100) -> np.ndarray:
    """A file's tensor as float32, if it has that shape and no value beyond ±`limit`."""
    value = tensors[name]
    if not (value.shape == shape and value.size and (np.abs(value) <= limit).all()):
        raise InputError(f"{name} has the wrong shape or impossible values")
    return value.astype(np.float32)
