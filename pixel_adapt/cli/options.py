"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Option

SPEC_HELP = "An adapter file, or a known distortion such as camera:F or blur:3+noise:10+jpeg:18."
MASK_HELP = "An image that is black where the target's pixels do not count, such as a fisheye's border."

Source = Annotated[Path, Option(metavar="DIR", help="Images like those that you train on.")]
Target = Annotated[Path, Option(metavar="DIR|VIDEO", help="Unlabelled images or videos from the target.")]
Targets = Annotated[
    list[Path], Option("--target", metavar="DIR|VIDEO", help="Unlabelled images or videos. Repeat it for each camera.")
]
Output = Annotated[Path, Option(metavar="FILE", help="The adapter file to write.")]
Input = Annotated[Path, Option("--input", metavar="DIR|FILE", help="An image, or a folder of them.")]
Seed = Annotated[int, Option(metavar="N")]
TargetMask = Annotated[Path | None, Option(metavar="FILE", help=MASK_HELP)]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Changes one setting. May be repeated.")
]
