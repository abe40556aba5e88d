"""A run's config.py as data. MMEngine would run the file, and import or load whatever it names."""

import ast
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from mmcv.transforms import BaseTransform
from mmengine.config import Config
from mmengine.config.utils import MODULE2PACKAGE
from mmengine.registry import registry

from pixel_adapt.errors import InputError

_NEEDED, _PREPROCESSOR = ("model", "test_pipeline"), "data_preprocessor"
# Predicting needs none of these, and each can name a file to unpickle or an address to fetch.
_DROPPED = ("init_cfg", "checkpoint_path", "backend_args", "file_client_args", "decode_backend")
_ADDRESS = re.compile(r"://|^(hf[-_]hub|local-dir):")
# They find functions by name, outside the registries.
_UNSAFE_TYPES = ("VPD", "Albu", "Albumentations")


def read_stored_config(path: Path) -> Config:
    """The model and the test pipeline, from literal values alone."""
    try:
        values = {}
        for statement in ast.parse(path.read_bytes()).body:
            match statement:
                case ast.Assign(targets=[ast.Name(id=name)], value=value) if name != "_base_":
                    values[name] = value
                case _:
                    raise ValueError(f"line {statement.lineno} is not a plain setting")
        if missing := [name for name in _NEEDED if name not in values]:
            raise ValueError(f"it has no {missing[0]}")
        cfg = {name: _without_loading(_literal(values[name])) for name in values if name in (*_NEEDED, _PREPROCESSOR)}
        if preprocessor := cfg.pop(_PREPROCESSOR, None):  # as the Runner took it in training
            cfg["model"] = {_PREPROCESSOR: preprocessor, **cfg["model"]}
        return Config(cfg)
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError) as error:
        raise InputError(
            f"{path} cannot be read as data: {error}. A run's config is never run. Restore the file that the run wrote."
        ) from error


@contextmanager
def no_imports_by_name() -> Iterator[None]:
    """A registry imports and calls any name that it does not hold, such as `type="os.system"`."""
    with patch.multiple(registry, get_object_from_string=_imported_part, import_module=_import_registry):
        yield


def _literal(node: ast.expr) -> Any:
    match node:
        case ast.Call(func=ast.Name(id="dict"), args=arguments, keywords=keywords) if all(k.arg for k in keywords):
            return dict(*map(_literal, arguments)) | {keyword.arg: _literal(keyword.value) for keyword in keywords}
        case ast.Dict(keys=keys, values=values) if all(keys):
            return {_literal(key): _literal(value) for key, value in zip(keys, values, strict=True) if key}
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return (list if isinstance(node, ast.List) else tuple)(map(_literal, items))
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_literal(operand)
        case ast.Name(id="inf" | "nan" as name):
            return float(name)
        case ast.Constant(value=value) if not isinstance(value, bytes):
            return value
    raise ValueError(f"line {node.lineno} holds code, not a value")


def _without_loading(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(map(_without_loading, value))
    if isinstance(value, str) and (_ADDRESS.search(value) or value.rpartition(".")[2] in _UNSAFE_TYPES):
        raise ValueError(f"{value} would load files or code from elsewhere")
    if not isinstance(value, dict):
        return value
    kept = {key: item for key, item in value.items() if key not in _DROPPED}
    if isinstance(kept.get("class_weight"), str):
        del kept["class_weight"]
    if "pretrained" in kept or str(kept.get("type")).endswith("TIMMBackbone"):  # which downloads by default
        kept["pretrained"] = None
    return {key: _without_loading(item) for key, item in kept.items()}


def _imported_part(name: str) -> type | None:
    """A layer or a transform under its full name, as configs with imports are stored, if it is imported already."""
    module, _, attribute = name.rpartition(".")
    part = getattr(sys.modules.get(module), "__dict__", {}).get(attribute)
    if not (isinstance(part, type) and issubclass(part, torch.nn.Module | BaseTransform)):
        return None
    # torch's other modules compile or load code.
    return part if not part.__module__.startswith("torch.") or part.__module__.startswith("torch.nn.") else None


def _import_registry(name: str) -> Any:
    package = name.partition(".")[0]
    if package not in sys.modules and package not in MODULE2PACKAGE:
        raise ModuleNotFoundError(name)
    return import_module(name)
