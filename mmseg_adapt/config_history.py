"""Which of two settings a user gave later, in a config, its bases and the command line's options."""

import copy
import os
from collections.abc import Mapping
from typing import Any

from mmengine.config import Config


class ConfigHistory:
    """The config as it stood after each file and after the options, oldest first. Keys are dotted."""

    def __init__(self) -> None:
        self._versions: list[dict[str, Any]] = []

    def add_bases(self, cfg: Config) -> None:
        # A config's text holds the path and the text of each base, and last its own.
        *bases, _ = [line for line in cfg.text.splitlines() if os.path.isabs(line) and os.path.isfile(line)] or [""]
        for base in bases:
            self.add(Config.fromfile(base, import_custom_modules=False))

    def add(self, cfg: Config) -> None:
        self._versions.append(copy.deepcopy(cfg.to_dict()))

    def __len__(self) -> int:
        return len(self._versions)

    def value(self, key: str, version: int = -1) -> Any:
        """In the form of `comparable`."""
        return comparable(lookup(self._versions[version], key))

    def set_in(self, key: str) -> int:
        """The version that gave the key its final value. Bases that lie side by side lack each other's keys."""
        found = len(self) - 1
        for version in reversed(range(len(self))):
            if value := self.value(key, version):
                if value != self.value(key):
                    break
                found = version
        return found

    def overrides(self, later: str, earlier: str) -> bool:
        """Whether `later` was set by a file or option that inherited `earlier` and left it as it was."""
        version = self.set_in(later)
        is_inherited = self.set_in(earlier) < version and self.value(earlier, version) == self.value(earlier)
        return bool(self.value(later) and self.value(earlier)) and is_inherited


def lookup(config: Any, key: str) -> Any:
    """The value of a dotted key, or None."""
    for part in key.split("."):
        if isinstance(config, list) and part.isdigit() and int(part) < len(config):
            config = config[int(part)]
        else:
            config = config.get(part) if isinstance(config, Mapping | Config) else None
    return config


def comparable(value: Any) -> Any:
    """Without the marks that inheriting leaves, and a dataset without its pipeline."""
    if isinstance(value, Mapping):
        return {key: comparable(item) for key, item in value.items() if key not in ("_scope_", "_delete_", "pipeline")}
    return [comparable(item) for item in value] if isinstance(value, list | tuple) else value
