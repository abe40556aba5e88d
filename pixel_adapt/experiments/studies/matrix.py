"""From a study's YAML file to its cells. docs/studies.md describes each key."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from pixel_adapt.adapters.loading import load
from pixel_adapt.errors import InputError, unknown_name
from pixel_adapt.experiments.runs.folder import flatten
from pixel_adapt.experiments.runs.hosts import HOSTS_BY_SUFFIX, config_host
from pixel_adapt.experiments.runs.recipe import RECIPES
from pixel_adapt.io.assignments import as_python
from pixel_adapt.io.digests import digest
from pixel_adapt.io.settings import checked_number, read_settings
from pixel_adapt.io.shipped_configs import find_config
from pixel_adapt.methods.registry import method_entry

MAX_CELLS = 20_000
_KEYS = (
    "configs",
    "options",
    "recipe_options",
    "distortions",
    "methods",
    "oracle",
    "controls",
    "seeds",
    "minutes_per_run",
)
_ROW_KEYS = ("method", "preset", "settings", "adapter", "recipe", "options")
# MMEngine's configs have no types, so only its key tells a folder 2024.10 from a number.
_TEXT_KEYS = ("data_root", "images", "masks", "mask", "match", "work_dir", "type", "name")


@dataclass(frozen=True)
class Cell:
    config: Path
    distortion: str | None
    """None leaves the target as the config has it."""
    row: str
    training: Mapping[str, Any]
    """`scenario`, and any of _ROW_KEYS."""
    seed: int
    options: Mapping[str, Any]

    @property
    def host(self) -> str:
        return config_host(self.config)

    @property
    def folder(self) -> Path:
        names = (self.config.stem, self.distortion or "target", f"{self.row} seed {self.seed}")
        return Path(*map(_as_file_name, names))

    @property
    def training_key(self) -> object:
        """Equal for cells that differ in their test images alone, as a row with a given adapter does."""
        return (self.config, self.row, self.seed) if "adapter" in self.training else self.folder

    def arguments(self, output: Path) -> list[str]:
        """For the host's training command."""
        is_detectron = self.host == "detectron2"
        adapt = {key: value for key, value in self.training.items() if key not in ("options", "settings")}
        adapt |= {} if self.distortion is None else {"target.distortion": self.distortion}
        adapt |= {} if "adapter" in adapt else {"adapter": ""}
        settings = self.training.get("settings", {})
        if is_detectron:
            values = {f"ADAPT.{key.upper()}": value for key, value in adapt.items()}
            values |= {"ADAPT.SETTINGS": [f"{key}={value}" for key, value in settings.items()]} if settings else {}
            values |= {"SEED": self.seed, "OUTPUT_DIR": output / self.folder}
        else:
            values = {f"adapt.{key}": value for key, value in adapt.items()} | {"adapt.train_baseline": True}
            values |= {"adapt.settings": dict(settings)} if settings else {}
            values |= {"randomness.seed": self.seed, "work_dir": str(output / self.folder)}
        values = {**self.options, **self.training.get("options", {}), **values}
        if is_detectron:
            return ["--config-file", str(self.config), *(str(text) for pair in values.items() for text in pair)]
        values = {key: _for_mmengine(key, value) for key, value in values.items()}
        return [str(self.config), "--json-options", json.dumps(values, default=str)]


@dataclass(frozen=True)
class Study:
    name: str
    cells: list[Cell]
    minutes_per_run: float | None


def read_study(name: str, options: Mapping[str, Any]) -> Study:
    """`options` go to every run, over the file's own."""
    path = find_config(name if Path(name).expanduser().is_file() or "/" in name else f"studies/{name}", ".yaml")
    values = read_settings(path)
    try:
        for key in values:
            if key not in _KEYS:
                raise unknown_name("key", key, _KEYS)
        minutes = values.get("minutes_per_run")
        minutes = None if minutes is None else checked_number("minutes_per_run", minutes, 0, 1e6)
        cells = _cells(values, path.parent, options)
        folder, count = Counter(str(cell.folder).casefold() for cell in cells).most_common(1)[0]
        if count > 1:
            raise InputError(f"Two runs would share the folder {folder}. Give configs and methods distinct names.")
        return Study(path.stem, cells, minutes)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _cells(values: Mapping[str, Any], beside: Path, options: Mapping[str, Any]) -> list[Cell]:
    names = [str(name) for name in _listed(values.get("configs"))]
    if not names or any(Path(name).suffix.lower() not in HOSTS_BY_SUFFIX for name in names):
        raise InputError("configs must name Detectron2 configs (.yaml) or MMSegmentation configs (.py).")
    configs = [(beside / name if (beside / name).is_file() else find_config(name, Path(name).suffix)) for name in names]
    distortions: list[str | None] = [spec for entry in _listed(values.get("distortions")) for spec in _specs(entry)]
    distortions = distortions or [None]
    seeds = [int(checked_number("A seed", seed, 0, 2**31 - 1, True)) for seed in _listed(values.get("seeds", 0))]
    shared = flatten(_section(values.get("options"), "options")) | dict(options)
    rows = _rows(values)
    if len(distortions) * len(seeds) * len(configs) * len(rows) > MAX_CELLS:
        raise InputError(f"A study may have up to {MAX_CELLS:,} runs. Split it.")
    return [
        Cell(config.absolute(), distortion, row, training, seed, shared)
        for seed, config, distortion in product(dict.fromkeys(seeds), configs, dict.fromkeys(distortions))
        for row, training in rows.items()
    ]


def _rows(values: Mapping[str, Any]) -> dict[str, Mapping[str, Any]]:
    """The baseline needs no run of its own: every run scores the model that it is compared with."""
    controls = {
        "blind augmentation": {"adapter": "blind"},
        "histogram matching": {"method": "histogram"},
        "clean fine-tuning": {"adapter": "identity"},
    }
    controls = {name: {**row, "recipe": "plain"} for name, row in controls.items()}
    controls["blind augmentation with the recipe"] = controls["blind augmentation"] | {"recipe": "default"}
    rows: dict[str, Any] = {}
    for entry in _listed(values.get("methods")):
        rows |= entry if isinstance(entry, Mapping) else {entry: {"method": entry}}
    rows = {str(name): _checked_row(str(name), row) for name, row in rows.items()} or {"adapted": {}}
    if taken := {"baseline", "oracle", *controls} & set(rows):
        raise InputError(f"methods: '{taken.pop()}' is a row that every study has. Choose another name.")
    rows |= controls if _flag(values, "controls") else {}
    with_recipe = flatten(_section(values.get("recipe_options"), "recipe_options"))
    for row in rows.values():
        row["options"] = ({} if row.get("recipe") == "plain" else with_recipe) | row.get("options", {})
    rows = {name: {"scenario": "adapted", **row} for name, row in rows.items()}
    return ({"oracle": {"scenario": "oracle"}} if _flag(values, "oracle") else {}) | rows


def _checked_row(name: str, row: Any) -> dict[str, Any]:
    row = dict(_section(row, f"methods: {name}"))
    for key in row:
        if key not in _ROW_KEYS:
            raise unknown_name(f"key in {name}:", key, _ROW_KEYS)
    if "method" in row:
        method_entry(str(row["method"]))
    if "adapter" in row:
        load(str(row["adapter"]))
    if row.get("recipe", "default") not in RECIPES:
        raise unknown_name(f"recipe in {name}:", row["recipe"], RECIPES)
    _section(row.get("settings"), f"{name}: settings")
    return row | {"options": flatten(_section(row.get("options"), f"{name}: options"))}


def _specs(entry: Any) -> list[str]:
    """A spec, or stages with their levels, as in `{blur: [1, 2]}`. YAML also reads `camera: F` that way."""
    levels = entry.items() if isinstance(entry, Mapping) else ()
    specs = [f"{name}:{level}" for name, listed in levels for level in _listed(listed)] or [str(entry)]
    for spec in specs:
        load(spec)
    return specs


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _section(value: Any, name: str) -> Mapping[str, Any]:
    if not isinstance(value, Mapping | None):
        raise InputError(f"{name} must hold KEY: VALUE lines.")
    return value or {}


def _flag(values: Mapping[str, Any], name: str) -> bool:
    if not isinstance(value := values.get(name, True), bool):
        raise InputError(f"{name} must be true or false.")
    return value


def _for_mmengine(key: str, value: Any) -> Any:
    if key.split(".")[-1] not in _TEXT_KEYS:
        return as_python(value)
    return str(value) if isinstance(value, int | float) else value


def _as_file_name(name: str) -> str:
    """Readable, with a digest in place of what a file name cannot hold."""
    plain = re.sub(r"[^\w+.-]", "_", name).lstrip(".")[:60]
    return plain if re.fullmatch(r"\w[\w :+.-]{0,59}", name) else f"{plain}-{digest(name)[:4]}"
