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
) -> None:
    """Learn the target's look from two unpaired folders."""
    if output.exists():
        try:
            read_adapter_file(output)
        except InputError:
            raise InputError(f"{output} exists and is not an adapter file. Give --output a new file name.") from None
    adapter = pixel_adapt.fit(source, target, method, seed=seed)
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
) -> None:
    """Segment new images with a run's model, beside its baseline."""
    run_in_host(read_record(run_dir).host, "predict", [str(path) for path in (run_dir, source, output)])


@app.command(context_settings=PASS_THROUGH)
def train_net(context: typer.Context) -> None:
    """Train or evaluate Mask R-CNN in Detectron2."""
    run_in_host("detectron2", "train", context.args)


def main() -> None:
    with console.command():
        app(prog_name="pixel-adapt")
