"""Frozen dataclasses of settings: their limits, and users' changes to them from a file or the command line."""

import dataclasses
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from pixel_adapt.errors import InputError, unknown_name
from pixel_adapt.io.assignments import parse_value, split_assignments

MAX_FILE_BYTES = 100_000
_SWITCHES = {"yes": True, "on": True, "no": False, "off": False}

Settings = TypeVar("Settings")


def setting(default: Any, low: float = 0, high: float = 0, choices: tuple[str, ...] = ()) -> Any:
    """A dataclass field with the limits that `check_settings` enforces."""
    return dataclasses.field(default=default, metadata={"limits": (low, high), "choices": choices})


@dataclasses.dataclass(frozen=True)
class Checked:
    """A base for settings whose fields keep to their types and limits."""

    def __post_init__(self) -> None:
        check_settings(self)


def check_settings(settings: Any) -> None:
    """Also turns a number of the other type, or a number or a switch that is still text, into the field's."""
    for field in dataclasses.fields(settings):
        value, choices = getattr(settings, field.name), field.metadata.get("choices")
        if field.type in (int, float):
            low, high = field.metadata["limits"]
            number = checked_number(field.name, value, low, high, field.type is int)
            object.__setattr__(settings, field.name, number)
        elif field.type is bool and str(value).lower() in _SWITCHES:
            object.__setattr__(settings, field.name, _SWITCHES[value.lower()])
        elif field.type in (str, bool) and not isinstance(value, field.type):
            raise InputError(f"{field.name} must be {'text' if field.type is str else 'true or false'}, not {value!r}.")
        elif choices and value not in choices:
            raise unknown_name(field.name, value, choices)


def checked_number(name: str, value: Any, low: float, high: float, whole: bool = False) -> float:
    with suppress(TypeError, ValueError, OverflowError):
        if not isinstance(value, bool) and low <= (number := float(value)) <= high and not (whole and number % 1):
            return int(number) if whole else number
    kind = "a whole number" if whole else "a number"
    raise InputError(f"{name} must be {kind} from {low:g} to {high:g}, not {str(value)[:40]}.")


def with_changes(settings: Settings, changes: Mapping[str, Any]) -> Settings:
    known = [field.name for field in dataclasses.fields(settings)]  # type: ignore[arg-type]
    for name in changes:
        if name not in known:
            raise unknown_name("setting for this method", name, known)
    return dataclasses.replace(settings, **changes)  # type: ignore[type-var]


def read_settings(path: Path) -> dict[str, Any]:
    """A YAML file of `key: value` lines."""
    from pixel_adapt.io.yaml_files import parse_yaml

    if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is not a settings file: it is missing, or over {MAX_FILE_BYTES // 1000} kB.")
    values = parse_yaml(path.read_bytes(), path) or {}
    if not isinstance(values, dict):
        raise InputError(f"{path} must hold lines such as `steps: 1000`, with a space after the colon.")
    return values


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """From texts such as `steps=1000`."""
    return {name: parse_value(text) for name, text in split_assignments(assignments).items()}
