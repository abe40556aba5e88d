"""Dataset configs that hold others, such as RepeatDataset and ConcatDataset."""

from collections.abc import Callable, Mapping
from typing import Any

Settings = dict[str, Any]


def inner_datasets(settings: Mapping[str, Any]) -> list[Any]:
    return [settings["dataset"]] if settings.get("dataset") else list(settings.get("datasets") or ())


def leaves(settings: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """The datasets that read files."""
    return [leaf for inner in inner_datasets(settings) for leaf in leaves(inner)] or [settings]


def map_leaves(settings: Mapping[str, Any], change: Callable[[Mapping[str, Any]], Settings]) -> Settings:
    """The same wrappers around changed datasets."""
    if not (inner := [map_leaves(one, change) for one in inner_datasets(settings)]):
        return change(settings)
    return {**settings, **({"dataset": inner[0]} if settings.get("dataset") else {"datasets": inner})}
