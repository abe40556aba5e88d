"""The default fit on real pairs and on the field cameras, scored by feature fidelity on scenes that it never saw.

    python benchmarks/field.py DATA develop|report OUTPUT [SEED [CASE...]]

DATA holds LOL/, City100/, SIDD/ and PennFudanPed/, as docs/results.md describes. Choose settings on `develop`, and
quote `report`. OUTPUT gets each adapter, and a picture of source, adapted and true images.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from feature_fidelity import features, gap_closed
from field_cameras import CAMERAS
from photos import kept, through

import pixel_adapt
from pixel_adapt.adapters.stages.scale import resized
from pixel_adapt.io.images import read_image, write_png
from pixel_adapt.io.pictures import side_by_side

Images = list[np.ndarray]


@dataclass(frozen=True)
class Case:
    source: Images
    target: Images
    pristine: Images
    true: Images
    """The scenes of `pristine`, through the camera."""


def lol(data: Path, split: str) -> Case:
    """Neighbouring numbers repeat a scene, so the set is cut into blocks."""
    names = sorted((path.name for path in (data / "LOL/dataset/train/low").glob("*.png")), key=lambda n: int(n[:-4]))
    source, target, develop, report = np.array_split(names, 4)
    scored = (develop if split == "develop" else report)[::4]
    parts = (("normal", source), ("low", target), ("normal", scored), ("low", scored))
    return Case(*([read_image(data / "LOL/dataset/train" / side / name) for name in block] for side, block in parts))


def city100(data: Path, split: str) -> Case:
    scored = range(61, 81) if split == "develop" else range(81, 101)
    parts = (("H", range(1, 31)), ("L", range(31, 61)), ("H", scored), ("L", scored))
    folder = data / "City100/City100_NikonD5500"
    return Case(*([read_image(folder / f"{number:03}{side}.PNG") for number in block] for side, block in parts))


def sidd(data: Path, split: str) -> Case:
    scored = (19,) if split == "develop" else (24, 39)
    parts = (("GT", (14, 29, 34)), ("noisy", (2, 6)), ("GT", scored), ("noisy", scored))
    paths = (
        [path for n in block for path in sorted((data / "SIDD" / side).glob(f"{n}_*.png"))] for side, block in parts
    )
    return Case(*(list(map(read_image, part)) for part in paths))


def field_camera(name: str, data: Path, split: str) -> Case:
    """Penn-Fudan at 256 rows, in blocks of ten neighbouring numbers."""
    paths = sorted((data / "PennFudanPed/PNGImages").glob("*.png"))

    def block(tens: str) -> Images:
        images = (read_image(path) for path in paths if path.stem[-2] in tens)
        return [resized(image, 256, round(256 * image.shape[1] / image.shape[0])) for image in images]

    source, target, scored = map(block, ("3456", "079", "18") if split == "develop" else ("1568", "079", "234"))
    return Case(source, through(CAMERAS[name], target), scored, through(CAMERAS[name], scored, 1))


CASES: dict[str, Callable[[Path, str], Case]] = {"lol": lol, "city100": city100, "sidd": sidd}
CASES |= {name: partial(field_camera, name) for name in CAMERAS}


def main(data: str, split: str, output: str, seed: str = "0", *names: str) -> None:
    print("| Target | Found | Feature fidelity | Blind | Seconds |\n|---|---|---|---|---|")
    for name in names or CASES:
        case = CASES[name](Path(data), split)
        fit = partial(pixel_adapt.fit, case.source, case.target, seed=int(seed))
        adapter = kept(Path(output, f"{name}_{split}_{seed}.safetensors"), fit)
        adapted, blind = (through(one, case.pristine, 2 + int(seed)) for one in (adapter, "blind"))
        pristine, true = features(case.pristine), features(case.true)
        scores = " | ".join(f"{gap_closed(pristine, features(images), true):.2f}" for images in (adapted, blind))
        print(f"| {name} | {adapter.describe()} | {scores} | {(adapter.fitting or {})['seconds']:.0f} |", flush=True)
        columns = {"source": case.pristine, "adapted": adapted, "true": case.true}
        panels = {
            title: np.vstack([image[:200, :190] for image in images[::5][:4]]) for title, images in columns.items()
        }
        write_png(Path(output, f"{name}_{split}_{seed}.png"), side_by_side(panels))


if __name__ == "__main__":
    main(*sys.argv[1:])
