"""The commands that make an adapter file, and the one that measures it before any training."""

import json
import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import pixel_adapt
from pixel_adapt.cli.options import Output, Seed, Settings, Source, Target, TargetMask, Targets
from pixel_adapt.errors import InputError
from pixel_adapt.io.adapter_file import read_adapter_file
from pixel_adapt.io.privacy import shareable
from pixel_adapt.io.settings import parse_assignments
from pixel_adapt.methods.registry import DEFAULT_METHOD, METHODS
from pixel_adapt.methods.task import FitTask
from pixel_adapt.runtime import console

PRESET_HELP = "default, paper (cyclegan, cut, color), style (color, color-plus), or a YAML file of settings."
DISCRIMINATOR_HELP = "SD, ESD, DAIS, CDOD, large, SD-A, ESD-A, BD-A, or layers such as '64/2, 128/1, 1/1'."


def fit(
    source: Source,
    targets: Targets,
    output: Output,
    method: Annotated[str, Option(metavar="NAME", help=f"One of: {', '.join(METHODS)}.")] = DEFAULT_METHOD,
    seed: Seed = 0,
    source_labels: Annotated[
        Path | None, Option(metavar="DIR", help="The source's class masks, for color-plus.")
    ] = None,
    target_mask: TargetMask = None,
    preset: Annotated[str, Option(metavar="NAME|FILE", help=PRESET_HELP)] = "default",
    settings: Settings = None,
    discriminator: Annotated[str | None, Option(metavar="NAME", help=DISCRIMINATOR_HELP)] = None,
    minutes: Annotated[float | None, Option(metavar="X", help="A time budget for training.")] = None,
    device: Annotated[str, Option(metavar="NAME", help="For training: auto, cpu, cuda or cuda:N.")] = "auto",
    work_dir: Annotated[
        Path | None, Option(metavar="DIR", help="For checkpoints and pictures, in place of the cache.")
    ] = None,
) -> None:
    """Learn what a camera does from two unpaired folders. A stopped training carries on under the same command."""
    _check_output(output)
    # torchrun sets these. All its processes train, and the first speaks and saves.
    is_shared = "TORCHELASTIC_RUN_ID" in os.environ
    is_first = not is_shared or os.environ["RANK"] == "0"
    console.set_visible(is_first)
    adapter = pixel_adapt.fit(
        source,
        targets,
        method,
        seed=seed,
        source_labels=source_labels,
        target_mask=target_mask,
        preset=preset,
        settings=parse_assignments(settings or []) | ({"discriminator": discriminator} if discriminator else {}),
        minutes=minutes,
        device=device,
        work_dir=work_dir,
        distributed=is_shared,
    )
    if is_first:
        _save(adapter, output)


def import_generator(
    weights: Annotated[Path, Argument(metavar="FILE", help="Such as latest_net_G_A.pth.")], output: Output
) -> None:
    """Make an adapter of a generator from the reference CycleGAN or CUT code."""
    from pixel_adapt.adapters.networks.reference_import import import_generator as read

    _check_output(output)
    _save(read(weights), output)


def compare(
    source: Source,
    target: Target,
    adapters: Annotated[
        list[str] | None, Option("--adapter", metavar="SPEC", help="May be given several times.")
    ] = None,
    output: Annotated[Path, Option(metavar="FILE", help="The page to write.")] = Path("compare.html"),
    seed: Seed = 0,
    target_mask: TargetMask = None,
    settings: Settings = None,
    as_json: Annotated[bool, Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Say how large the gap between two folders is, and how much of it adapters close."""
    from pixel_adapt.experiments.comparison.comparison import Comparison
    from pixel_adapt.experiments.comparison.page import write_comparison
    from pixel_adapt.experiments.html.page import check_free
    from pixel_adapt.methods.fitting import as_images, as_region

    page = output / "compare.html" if output.is_dir() or not output.suffix else output
    check_free(page)
    loaded = {spec: pixel_adapt.load(spec) for spec in adapters or []}
    images, changes = (as_images(source, "source"), as_images(target, "target")), parse_assignments(settings or [])
    comparison = Comparison.of(FitTask(*images, seed % 2**64, None, as_region(target_mask), changes=changes), loaded)
    write_comparison(page, comparison, source, target)
    summary = shareable(comparison.summary())
    print(json.dumps(summary, indent=2) if as_json else "\n".join(summary["sentences"]))
    console.say(f"Crops and spectra are in {page}")


def _check_output(output: Path) -> None:
    if output.exists():
        try:
            read_adapter_file(output)
        except InputError:
            raise InputError(f"{output} exists and is not an adapter file. Give --output a new file name.") from None


def _save(adapter: pixel_adapt.Adapter, output: Path) -> None:
    adapter.save(output)
    print(adapter.describe())
    console.say(f"Saved to {output}")
    if note := (adapter.fitting or {}).get("note"):
        console.say(note)
