"""The commands. Each imports what it needs when it runs, so that `--help` and `show` start quickly."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import pixel_adapt
from pixel_adapt import console
from pixel_adapt.cli.hosts import run_in_host
from pixel_adapt.errors import InputError
from pixel_adapt.files.adapter_file import read_adapter_file
from pixel_adapt.methods import DEFAULT_METHOD, METHODS
from pixel_adapt.runs.record import read_record

SPEC_HELP = "An adapter file, or a known distortion such as camera:F or blur:3+noise:10+jpeg:18."
MASK_HELP = "An image that is black where the target's pixels do not count, such as a fisheye's border."
PASS_THROUGH = {"allow_extra_args": True, "ignore_unknown_options": True, "help_option_names": []}

app = typer.Typer(
    help=pixel_adapt.__doc__,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.command()
def fit(
    source: Annotated[Path, Option(metavar="DIR", help="Images like those that you train on.")],
    target: Annotated[Path, Option(metavar="DIR", help="Unlabelled images from the target.")],
    output: Annotated[Path, Option(metavar="FILE", help="The adapter file to write.")],
    method: Annotated[str, Option(metavar="NAME", help=f"One of: {', '.join(METHODS)}.")] = DEFAULT_METHOD,
    seed: Annotated[int, Option(metavar="N")] = 0,
    source_labels: Annotated[
        Path | None, Option(metavar="DIR", help="The source's class masks, for color-plus.")
    ] = None,
    target_mask: Annotated[Path | None, Option(metavar="FILE", help=MASK_HELP)] = None,
    preset: Annotated[
        str, Option(metavar="NAME", help="default, style (color, color-plus) or paper (color).")
    ] = "default",
) -> None:
    """Learn the target's look from two unpaired folders."""
    if output.exists():
        try:
            read_adapter_file(output)
        except InputError:
            raise InputError(f"{output} exists and is not an adapter file. Give --output a new file name.") from None
    adapter = pixel_adapt.fit(
        source, target, method, seed=seed, source_labels=source_labels, target_mask=target_mask, preset=preset
    )
    adapter.save(output)
    print(adapter.describe())
    console.say(f"Saved to {output}")


@app.command()
def apply(
    adapter: Annotated[str, Option(metavar="SPEC", help=SPEC_HELP)],
    source: Annotated[Path, Option("--input", metavar="DIR|FILE", help="An image, or a folder of them.")],
    output: Annotated[Path, Option(metavar="DIR", help="Gets PNGs with the same stems and sub-folders.")],
    seed: Annotated[int, Option(metavar="N")] = 0,
) -> None:
    """Write adapted copies of images."""
    from pixel_adapt.applying import apply_to_files

    count = apply_to_files(pixel_adapt.load(adapter), source, output, seed)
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
        notes = ", ".join(
            f"{key.replace('_', ' ')} {value}" for key, value in adapter.fitting.items() if value is not None
        )
        print(f"Fitted by the {adapter.method} method: {notes}.")


@app.command()
def predict(
    run_dir: Annotated[Path, Argument(metavar="RUN_DIR", help="The output folder of a finished run.")],
    source: Annotated[Path, Option("--input", metavar="DIR|FILE", help="An image, or a folder of them.")],
    output: Annotated[Path, Option(metavar="DIR", help="Gets masks and overlays.")],
    target_mask: Annotated[Path | None, Option(metavar="FILE", help=MASK_HELP)] = None,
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
    seed: Annotated[int, Option(metavar="N")] = 0,
) -> None:
    """Render synthetic skies with exact cloud masks."""
    from pixel_adapt.synthetic.skies import write_skies

    write_skies(output, count, height, width, view, seed, visible_depth)
    console.say(f"{count} skies are in {output}")


@app.command()
def lut(
    adapter: Annotated[str, Option(metavar="FILE", help="A colour adapter.")],
    image: Annotated[Path, Option("--input", metavar="FILE", help="The image whose change is wanted.")],
    output: Annotated[Path, Option(metavar="FILE", help="The .cube file to write.")],
    seed: Annotated[int, Option(metavar="N")] = 0,
) -> None:
    """Export one image's colour change as a .cube LUT."""
    from pixel_adapt.color.cube_export import export_cube

    export_cube(pixel_adapt.load(adapter), image, output, seed)
    console.say(f"Saved to {output}")


def main() -> None:
    with console.command():
        app(prog_name="pixel-adapt")
