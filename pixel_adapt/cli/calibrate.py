"""The command that goes from a trained model and footage to a model for that camera."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from pixel_adapt.adapters.spec import joined
from pixel_adapt.cli.options import SPEC_HELP, Settings, TargetMask
from pixel_adapt.errors import InputError
from pixel_adapt.experiments.runs.hosts import config_host, run_in_host

CAMERA_ONLY_HELP = "Slightly higher accuracy on this camera, and lower accuracy on clean images."


def calibrate(
    config: Annotated[
        str, Option(metavar="FILE", help="The model's config: .yaml for Detectron2, .py for MMSegmentation.")
    ],
    weights: Annotated[str, Option(metavar="FILE", help="The trained model.")],
    source: Annotated[Path, Option(metavar="DIR", help="Clean images like those that it was trained on. No labels.")],
    output: Annotated[Path, Option(metavar="DIR", help="Gets model_final.pth, run.json and report.html.")],
    targets: Annotated[
        list[Path] | None,
        Option("--target", metavar="DIR|VIDEO", help="Unlabelled images or videos. Repeat it for each camera."),
    ] = None,
    adapter: Annotated[str | None, Option(metavar="SPEC", help=f"In place of a fit. {SPEC_HELP}")] = None,
    camera_only: Annotated[bool, Option("--camera-only", help=CAMERA_ONLY_HELP)] = False,
    target_mask: TargetMask = None,
    settings: Settings = None,
) -> None:
    """Adapt a trained model to a camera with no labels, and forecast its accuracy there."""
    if not (targets or adapter):
        raise InputError("Give the camera's footage with --target, or an adapter with --adapter.")
    if malformed := [one for one in settings or [] if "=" not in one]:
        raise InputError(f"--set cannot read '{malformed[0]}'. Write KEY=VALUE.")
    host, pairs = config_host(config), [one.split("=", 1) for one in settings or []]
    adapt: dict[str, Any] = {
        "scenario": "adapted",
        "recipe": "calibrate",
        "adapter": adapter or "",
        "source.images": _full(source),
        **({"target.images": joined(list(map(_full, targets))), "target.match": []} if targets else {}),
        **({"target.mask": _full(target_mask)} if target_mask else {}),
        **({"keep_clean": False} if camera_only else {}),
    }
    if host == "detectron2":
        values = {f"ADAPT.{key.upper()}": value for key, value in adapt.items()}
        values |= {"ADAPT.CLEAN.MAX_ITER": 0, "MODEL.WEIGHTS": weights, "OUTPUT_DIR": _full(output)}
        words = [str(word) for pair in (*values.items(), *pairs) for word in pair]
        run_in_host(host, "train", [f"--config-file={config}", *words])
    values = {f"adapt.{key}": value for key, value in adapt.items()} | {"load_from": weights, "work_dir": _full(output)}
    typed = ["--cfg-options", *settings] if settings else []
    run_in_host(host, "train", [config, "--json-options", json.dumps(values), *typed])


def _full(path: Path) -> str:
    """A config takes a relative path to lie under its own data root."""
    return str(path.expanduser().absolute())
