"""KEY=VALUE texts from a command line. YAML would read 10:00:00 as 36000, 010 as 8 and no as false."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from pixel_adapt.errors import InputError

_FLOAT = re.compile(r"[-+]?(\d+\.\d*|\.\d+|\d+(?=e))(e[-+]?\d+)?", re.IGNORECASE)


def split_assignments(assignments: Iterable[str]) -> dict[str, str]:
    """Each key's text."""
    texts = {}
    for assignment in assignments:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if not (name and equals):
            raise InputError(f"'{assignment}' is not a setting. Write it as KEY=VALUE, such as steps=1000.")
        if name in texts:
            raise InputError(f"{name} is set twice. Give it once.")
        texts[name] = text
    return texts


def parse_value(text: str) -> Any:
    """A [list], a {mapping}, a 'quoted' text, or else what `parse_scalar` gives."""
    if text.startswith(("[", "{", "'", '"')):
        import yaml

        with suppress(yaml.YAMLError, RecursionError):  # a shell pattern may start with a bracket too
            return _from_node(yaml.compose(text, yaml.BaseLoader))
    return parse_scalar(text)


def parse_scalar(text: str) -> Any:
    """True, false, or a number that prints as it was typed. All else stays text, for its reader to convert."""
    for kind in (int, float):
        with suppress(ValueError):
            if str(number := kind(text)) == text and text[-1].isdigit():
                return number
    return {"true": True, "false": False}.get(text.lower(), text)


def as_python(value: Any) -> Any:
    """For a reader that converts no text: 1e-3 and 0.50 as numbers, and None or null as None."""
    if not isinstance(value, str):
        return value
    return float(value) if _FLOAT.fullmatch(value) else None if value in ("None", "null") else value


def _from_node(node: Any) -> Any:
    if node.id == "mapping":
        return {_from_node(key) if key.id == "scalar" else "": _from_node(value) for key, value in node.value}
    if node.id == "sequence":
        return [_from_node(item) for item in node.value]
    return node.value if node.style else as_python(parse_scalar(node.value))
