"""The settings that are typed on the command line."""

import argparse
import json
from itertools import permutations
from typing import Any

from mmengine.config import DictAction

from pixel_adapt.errors import InputError


class AddOptions(argparse.Action):
    """Collects KEY=VALUE words, or one JSON object, into a dict. No setting may undo another."""

    def __call__(self, parser: Any, namespace: argparse.Namespace, values: Any, option_string: Any = None) -> None:
        new = _read_object(values).items() if isinstance(values, str) else map(_read_pair, values)
        setattr(namespace, self.dest, _as_dict([*getattr(namespace, self.dest).items(), *new]))


def _read_pair(pair: str) -> tuple[str, Any]:
    key, equals, text = pair.partition("=")
    if not (key and equals) or text.count("(") != text.count(")") or text.count("[") != text.count("]"):
        raise InputError(f"--cfg-options cannot read '{pair}'. Write KEY=VALUE, in quotes if it has spaces.")
    return key, DictAction._parse_iterable(text)


def _read_object(text: str) -> dict[str, Any]:
    try:
        options = json.loads(text, object_pairs_hook=_as_dict)
    except json.JSONDecodeError as error:
        raise InputError(f"--json-options is not valid JSON ({error}). Correct it.") from error
    if not isinstance(options, dict):
        raise InputError('--json-options takes one object, such as {"randomness.seed": 1}.')
    return options


def _as_dict(items: list[tuple[str, Any]]) -> dict[str, Any]:
    for (key, value), (other, other_value) in permutations(items, 2):
        if key == other and value != other_value:
            raise InputError(f"{key} is given twice, as {value} and as {other_value}. Give it once.")
        if other.startswith(f"{key}."):
            raise InputError(f"Both {key} and its part {other} are given. Give only one of them.")
    return dict(items)
