"""From a YAML file and KEY VALUE pairs to a checked config."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import torch
from detectron2.config import CfgNode

from d2_adapt.config import FROM_THE_DATA, default_config, with_values
from d2_adapt.conflicts import find_conflicts
from pixel_adapt.adapters.spec import joined
from pixel_adapt.errors import InputError, unknown_name
from pixel_adapt.experiments.runs.folder import flatten
from pixel_adapt.io.shipped_configs import find_config
from pixel_adapt.io.yaml_files import parse_yaml
from pixel_adapt.runtime import console

Layer = tuple[str, dict[str, Any]]
"""A file or the command line, and the dotted keys that it sets."""

MAY_BE_LISTS = ("ADAPT.ADAPTER", "ADAPT.TARGET.IMAGES")


def load_config(name: str, pairs: Sequence[str] = ()) -> CfgNode:
    path = find_config(name, ".yaml")
    if len(pairs) % 2:
        raise InputError(
            f"Settings come as KEY VALUE pairs after all options, and these do not pair up: {' '.join(pairs)}"
        )
    layers = [*_read_with_bases(path, ()), _layer(zip(pairs[::2], pairs[1::2], strict=True), "The command line")]
    cfg = with_values(default_config(), {"OUTPUT_DIR": str(Path("output", path.stem))})
    for origin, values in layers:
        cfg = _merged(cfg, values, origin)
    cfg = _without_superseded(cfg, layers)
    if cfg.MODEL.DEVICE == "auto":
        cfg.MODEL.DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
    if cfg.MODEL.DEVICE.startswith("cuda") and not torch.cuda.is_available():
        raise InputError("MODEL.DEVICE is cuda, but PyTorch finds no GPU. Set MODEL.DEVICE to auto or cpu.")
    return cfg


def _read_with_bases(path: Path, children: tuple[Path, ...]) -> list[Layer]:
    """The file's bases, then the file. A `_BASE_` lies beside the file or is the name of a shipped config."""
    if path.resolve() in children:
        raise InputError(f"{path} inherits from itself. Change its _BASE_.")
    own = parse_yaml(path.read_bytes(), path)
    if not isinstance(own, dict):
        raise InputError(f"{path} must hold KEY: VALUE lines, as the shipped configs do.")
    bases = own.pop("_BASE_", [])
    layers: list[Layer] = []
    for base in map(str, bases if isinstance(bases, list) else [bases]):
        beside = path.parent / base
        is_beside = beside.is_file() and beside.resolve() != path.resolve()
        layers += _read_with_bases(beside if is_beside else find_config(base, ".yaml"), (*children, path.resolve()))
    return [*layers, _layer(_dotted(own), str(path))]


def _dotted(section: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in section.items():
        is_section = isinstance(value, Mapping)
        yield from _dotted(value, f"{prefix}{key}.") if is_section else flatten({key: value}, prefix).items()


def _layer(pairs: Iterable[tuple[str, Any]], origin: str) -> Layer:
    values: dict[str, Any] = {}
    for key, value in pairs:
        if key in values and values[key] != value:
            raise InputError(f"{origin} sets {key} twice, to {values[key]} and to {value}. Keep one.")
        values[key] = value
    return origin, values


def _without_superseded(cfg: CfgNode, layers: Sequence[Layer]) -> CfgNode:
    """A base's DATASETS do not go with a training set that its child names, nor its STEPS with another schedule."""
    depth = {key: number for number, (_, values) in enumerate(layers) for key in values}
    values, defaults = flatten(cfg), flatten(default_config())
    pairs = [(conflict.key, conflict.winner) for conflict in find_conflicts(cfg)]
    pairs += product(FROM_THE_DATA, ("ADAPT.SOURCE.TRAIN.IMAGES", "DATASETS.TRAIN"))
    reset = {}
    for key, winner in pairs:
        # Any data can train as bit masks.
        if key in reset or values[key] in (defaults[key], "bitmask") or depth[key] >= depth.get(winner, -1):
            continue
        origin = layers[depth[key]][0]
        if key in FROM_THE_DATA:
            console.say(f"{key} now follows the labels of {winner}, and not {origin}.")
        else:
            console.say(f"{key} from {origin} is not used, since {winner} is set after it.")
        reset[key] = defaults[key]
    return with_values(cfg, reset)


def _merged(cfg: CfgNode, values: Mapping[str, Any], origin: str) -> CfgNode:
    defaults = flatten(cfg)
    typed = {}
    for key, value in values.items():
        if key in defaults:
            typed[key] = _like(defaults[key], value, f"{origin}: {key}")
        elif not any(known.startswith(f"{key}.") for known in defaults):
            raise InputError(f"{origin}: {unknown_name('key', key, defaults)}")
        elif value is not None:
            inner = [known for known in defaults if known.startswith(f"{key}.")]
            raise InputError(f"{origin}: {key} is a section. Set the keys in it, such as {inner[0]}.")
    return with_values(cfg, typed)


def _like(default: object, value: Any, where: str) -> object:
    """`value` in the type of the key's default, so that 1 serves as 1.0, a folder 2024 as text and x as [x]."""
    if where.endswith(MAY_BE_LISTS) and isinstance(listed := _parsed(value) if isinstance(value, str) else value, list):
        return joined(listed)
    if isinstance(default, str) and isinstance(value, bool | float):
        raise InputError(f"{where} must be text, but YAML reads it as {value}. Put it in quotes.")
    if isinstance(default, str) and not isinstance(value, list):
        return "" if value is None else str(value)
    if isinstance(value, str):
        value = _parsed(value)
    if isinstance(default, list):
        return tuple(value) if isinstance(value, list | tuple) else () if value in (None, "") else (value,)
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if is_number and isinstance(default, float):
        return float(value)
    if is_number and type(default) is int and float(value).is_integer():
        return int(value)
    if default is None or type(value) is type(default):
        return value
    expected = {bool: "True or False", int: "a whole number", float: "a number", str: "text"}[type(default)]
    raise InputError(f"{where} must be {expected}, not {value!r}.")


def _parsed(text: str) -> object:
    try:
        return ast.literal_eval(text.capitalize() if text.lower() in ("true", "false") else text)
    except (ValueError, SyntaxError):
        # A list as in the YAML files, whose words need no quotes
        listed = re.fullmatch(r"\[([^\[\]]*)\]", text.strip())
        return [word.strip() for word in listed[1].split(",") if word.strip()] if listed else text
