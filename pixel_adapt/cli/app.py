"""The commands. Each imports what it needs when it runs, so that `--help` and `show` start quickly."""

import json
from collections import Counter
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option
from typer.core import TyperCommand

import pixel_adapt
from pixel_adapt.cli import calibrate, fit, predict, study
from pixel_adapt.cli.options import SPEC_HELP, Input, Seed
from pixel_adapt.errors import InputError
from pixel_adapt.experiments.runs.hosts import run_in_host
from pixel_adapt.io.cache import replace_missing_home
from pixel_adapt.runtime import console

PASS_THROUGH = {"allow_extra_args": True, "ignore_unknown_options": True, "help_option_names": []}
REPEATABLE_IN_HOSTS = ("--cfg-options", "--json-options")


class Command(TyperCommand):
    """Refuses an option that is given twice. Typer and the hosts' parsers would drop the first without a word."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, rest, given = self.make_parser(ctx).parse_args(list(args))
        names = [one.opts[0] for one in given if not one.multiple]
        names += [word.partition("=")[0] for word in rest if word.startswith("--") and ctx.ignore_unknown_options]
        for name, count in Counter(names).items():
            if count > 1 and name not in REPEATABLE_IN_HOSTS:
                raise InputError(f"{name} is given {count} times. Give it once.")
        return super().parse_args(ctx, args)


app = typer.Typer(
    help=pixel_adapt.__doc__,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
command = partial(app.command, cls=Command)

command()(calibrate.calibrate)
command()(fit.fit)
command()(fit.compare)
command("import")(fit.import_generator)
command()(predict.predict)
command()(predict.pick)
command()(study.study)
command()(study.report)


@command()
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


@command()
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


@command(context_settings=PASS_THROUGH)
def train_net(context: typer.Context) -> None:
    """Train or evaluate a detector in Detectron2."""
    run_in_host("detectron2", "train", context.args)


@command(context_settings=PASS_THROUGH)
def train_seg(context: typer.Context) -> None:
    """Train or evaluate a segmentation model in MMSegmentation."""
    run_in_host("mmsegmentation", "train", context.args)


@command()
def skies(
    output: Annotated[Path, Option(metavar="DIR", help="Gets images/, masks/ and masks_thin_thick/.")],
    count: Annotated[int, Option(metavar="N")] = 500,
    height: Annotated[int, Option(metavar="N")] = 256,
    width: Annotated[int, Option(metavar="N")] = 256,
    view: Annotated[str, Option(metavar="NAME", help="perspective, all-sky or mixed.")] = "perspective",
    visible_depth: Annotated[float, Option(metavar="X", help="The optical depth from which a pixel is cloud.")] = 0.1,
    night: Annotated[float, Option(metavar="X", help="The share of skies at twilight or at night, 0 to 1.")] = 0,
    seed: Seed = 0,
) -> None:
    """Render synthetic skies with exact cloud masks."""
    from pixel_adapt.synthetic.skies.render import write_skies

    write_skies(output, count, height, width, view, seed, visible_depth, night)
    console.say(f"{count} skies are in {output}")


@command()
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
        replace_missing_home()
        app(prog_name="pixel-adapt")
