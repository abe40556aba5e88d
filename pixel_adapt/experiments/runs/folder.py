"""A run's output folder, which never mixes two different runs."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pixel_adapt.errors import InputError, first_few
from pixel_adapt.experiments.runs.record import RECORD_NAME
from pixel_adapt.io.atomic import copy_file, write_json, write_text
from pixel_adapt.io.digests import seed_for
from pixel_adapt.io.ownership import lock_folder

SETTINGS_NAME = "settings.json"
SCENARIO = "the scenario"  # a key that every run's settings have
ADAPTER_NAME = "adapter.safetensors"
BASELINE_WEIGHTS = "baseline.pth"
CALIBRATED_WEIGHTS = "calibrated.pth"
FINAL_WEIGHTS = "model_final.pth"
# What a run writes over or deletes
_REPLACED = (
    *(RECORD_NAME, ADAPTER_NAME, "config.yaml", "config.py", "mmengine_config.py", "[!.]*.pth", "last_checkpoint"),
    *("crops.png", "examples/[01].png", "predictions_[01].png", "valid_region.png", "inference.yaml", "inference.py"),
    "known_skies.json",
)


def flatten(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings as JSON values under dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, Mapping):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = json.loads(json.dumps(value, default=str))
    return flat


def stored_settings(folder: Path) -> dict[str, Any] | None:
    path = folder / SETTINGS_NAME
    if not path.is_file():
        return None
    with suppress(ValueError, TypeError):
        if SCENARIO in (settings := json.loads(path.read_bytes())):
            return settings
    raise InputError(f"{path} is damaged, or no run of ours wrote it. Choose another output folder.")


def last_checkpoint(folder: Path) -> Path | None:
    """The checkpoint that either host saved last, also if the folder has moved since."""
    tag = folder / "last_checkpoint"
    path = folder / (Path(tag.read_text().strip()).name if tag.is_file() else FINAL_WEIGHTS)
    if path.is_file():
        return path
    # MMEngine empties the tag before it writes to it, and may be stopped in between.
    return max(folder.glob("iter_*.pth"), key=lambda one: (len(one.name), one.name), default=None)


def resume_point(
    folder: Path, read_iterations: Callable[[Path], int], planned: int, key: str, unit: str = "iteration"
) -> tuple[Path | None, int]:
    """The folder's last checkpoint and its finished iterations. `key` is the host's name for the `planned` number."""
    checkpoint = last_checkpoint(folder)
    done = read_iterations(checkpoint) if checkpoint else 0
    if done > planned:
        raise InputError(f"{checkpoint} is at {unit} {done}, past {key}. Raise that, or use --eval-only.")
    return checkpoint if done else None, done


def seed_from(seed: int, done: int) -> int:
    """A new run draws what the stock trainer would. A resumed one does not repeat its start."""
    return (seed_for(seed, done) if done else seed) % 2**31


def copy_training(finished: Path, folder: Path) -> None:
    """So that --resume in `folder` finds the training done. A folder that has a checkpoint of its own keeps it."""
    if (checkpoint := last_checkpoint(finished)) and not last_checkpoint(folder):
        for name in (SETTINGS_NAME, BASELINE_WEIGHTS, checkpoint.name):
            if (finished / name).exists():
                copy_file(finished / name, folder / name)
        write_text(folder / "last_checkpoint", checkpoint.name)


def has_results(folder: Path) -> bool:
    weights = {path.name for path in folder.glob("[!.]*.pth")} - {BASELINE_WEIGHTS, CALIBRATED_WEIGHTS}
    return (folder / RECORD_NAME).exists() or bool(weights)


def check_folder(folder: Path, settings: Mapping[str, Any], may_change: Callable[[str], bool], option: str) -> None:
    """Raise if the folder holds results of other settings. `option` is how the user names the folder."""
    stored = stored_settings(folder)
    if stored is None and (taken := [path.name for pattern in _REPLACED for path in folder.glob(pattern)]):
        raise InputError(f"{folder} holds {first_few(taken, 3)}, which no run of ours wrote. Choose another {option}.")
    if stored is None or not has_results(folder):
        return
    changed = [key for key in sorted({*stored, *settings}) if stored.get(key) != settings.get(key)]
    if blocking := [key for key in changed if not may_change(key)]:
        raise InputError(
            f"{folder} holds a run that differs in {first_few(blocking)}. Choose another {option}, or delete "
            "that folder. With --resume, only the run's length and its test sets may change."
        )


@contextmanager
def claim_folder(folder: Path, settings: Mapping[str, Any], option: str) -> Iterator[None]:
    """Hold a checked folder for one process. A record of earlier settings is set aside: it is no longer the result."""
    with lock_folder(folder, f"Another run is writing to {folder}. Wait for it, or choose another {option}."):
        if stored_settings(folder) != settings and (folder / RECORD_NAME).exists():
            (folder / RECORD_NAME).rename(folder / f"run-earlier-{len(list(folder.glob('run-earlier-*'))) + 1}.json")
        write_json(folder / SETTINGS_NAME, settings)
        yield
