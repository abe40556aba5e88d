"""The commands. Each imports what it needs when it runs, so that `--help` and `show` start quickly."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import pixel_adapt
from pixel_adapt.cli import fit, study
from pixel_adapt.cli.options import SPEC_HELP, Input, Seed, TargetMask
from pixel_adapt.errors import InputError
from pixel_adapt.experiments.runs.hosts import run_in_host
from pixel_adapt.experiments.runs.record import read_record
from pixel_adapt.runtime import console

PASS_THROUGH = {"allow_extra_args": True, "ignore_unknown_options": True, "help_option_names": []}

app = typer.Typer(
    help=pixel_adapt.__doc__,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


app.command()(fit.fit)
app.command()(fit.compare)
app.command("import")(fit.import_generator)
app.command()(study.study)
app.command()(study.report)


@app.command()
def apply(
    adapter: Annotated[str, Option(metavar="SPEC", help=SPEC_HELP)],
    source: Input,
    output: Annotated[Path, Option(metavar="DIR", help="Gets PNGs with the same stems and sub-folders.")],
    seed: Seed = 0,
    device: Annotated[str, Option(metavar="NAME", help="For generators: auto, cpu, cuda or cuda:N.")] = "auto",
) -> None:
    """Write adapted copies of images."""
    from pixel_adapt.cli.apply_folder import apply_to_files

    count = apply_to_files(pixel_adapt.load(adapter), source, output, seed, device)
    console.say(f"{count} adapted {'image is' if count == 1 else 'images are'} in {output}")


@app.command()
def show(
    spec: Annotated[str, Argument(metavar="SPEC", help=SPEC_HELP)],
    as_json: Annotated[bool, Option("--json", help="Print the parameters and the fit's record as JSON.")] = False,
) -> None:
    """Say what an adapter does."""
    adapter = pixel_adapt.load(spec)
    print(json.dumps(adapter.summary(), indent=2) if as_json else adapter.describe())
    if adapter.fitting and not as_json:
        facts = {key: value for key, value in adapter.fitting.items() if value is not None and key != "note"}
        print(f"Fitted by the {adapter.method} method: {_in_words(facts)}.")
        if note := adapter.fitting.get("note"):
            print(note)


def _in_words(facts: Mapping[str, object]) -> str:
    values = (f"({_in_words(value)})" if isinstance(value, Mapping) else value for value in facts.values())
    return ", ".join(f"{key.replace('_', ' ')} {value}" for key, value in zip(facts, values, strict=True))


@app.command()
def predict(
    run_dir: Annotated[Path, Argument(metavar="RUN_DIR", help="The output folder of a finished run.")],
    source: Input,
    output: Annotated[Path, Option(metavar="DIR", help="Gets masks and overlays.")],
    target_mask: TargetMask = None,
) -> None:
    """Segment new images with a run's model, beside its baseline."""
    host = read_record(run_dir).host
    if target_mask and host != "mmsegmentation":
        raise InputError("--target-mask serves cloud cover, and this is a Mask R-CNN run. Leave it out.")
    run_in_host(host, "predict", [str(path) for path in (run_dir, source, output, target_mask) if path])


@app.command(context_settings=PASS_THROUGH)
def train_net(context: typer.Context) -> None:
    """Train or evaluate Mask R-CNN in Detectron2."""
    run_in_host("detectron2", "train", context.args)


@app.command(context_settings=PASS_THROUGH)
def train_seg(context: typer.Context) -> None:
    """Train or evaluate cloud segmentation in MMSegmentation."""
    run_in_host("mmsegmentation", "train", context.args)


@app.command()
def skies(
    output: Annotated[Path, Option(metavar="DIR", help="Gets images/, masks/ and masks_thin_thick/.")],
    count: Annotated[int, Option(metavar="N")] = 500,
    height: Annotated[int, Option(metavar="N")] = 256,
    width: Annotated[int, Option(metavar="N")] = 256,
    view: Annotated[str, Option(metavar="NAME", help="perspective, all-sky or mixed.")] = "perspective",
    visible_depth: Annotated[float, Option(metavar="X", help="The optical depth from which a pixel is cloud.")] = 0.1,
    seed: Seed = 0,
) -> None:
    """Render synthetic skies with exact cloud masks."""
    from pixel_adapt.synthetic.skies.render import write_skies

    write_skies(output, count, height, width, view, seed, visible_depth)
    console.say(f"{count} skies are in {output}")


@app.command()
def lut(
    adapter: Annotated[str, Option(metavar="FILE", help="A colour adapter.")],
    image: Annotated[Path, Option("--input", metavar="FILE", help="The image whose change is wanted.")],
    output: Annotated[Path, Option(metavar="FILE", help="The .cube file to write.")],
    seed: Seed = 0,
) -> None:
    """Export one image's colour change as a .cube LUT."""
    from pixel_adapt.adapters.color.cube_export import export_cube

    export_cube(pixel_adapt.load(adapter), image, output, seed)
    console.say(f"Saved to {output}")


def main() -> None:
    with console.command():
        app(prog_name="pixel-adapt")
