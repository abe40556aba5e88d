"""Every stage in this folder, by name and in the order of a camera."""

import importlib
import inspect
import pkgutil
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from pixel_adapt.adapters.stages.base import Stage
from pixel_adapt.errors import InputError, unknown_name


def _declared_stages() -> dict[str, type[Stage]]:
    names = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]) if module.name != "registry"]
    modules = [importlib.import_module(f"{__package__}.{name}") for name in names]
    classes = {one for module in modules for _, one in inspect.getmembers(module, inspect.isclass)}
    # Python 3.10 counts type aliases as classes, and `issubclass` refuses them. They have no name.
    stages = [one for one in classes if hasattr(one, "name") and issubclass(one, Stage)]
    return {stage.name: stage for stage in sorted(stages, key=lambda stage: (stage.order, stage.name))}


STAGES = _declared_stages()


def make_stage(name: str, level: Any, options: Mapping[str, Any]) -> Stage:
    if name not in STAGES:
        raise unknown_name("stage", name, STAGES)
    known = [field.name for field in fields(STAGES[name])[1:]]
    for option in options:
        if option not in known:
            raise unknown_name(f"option of {name}", option, known) if known else InputError(f"{name} has no options.")
    return STAGES[name](level, **options)
