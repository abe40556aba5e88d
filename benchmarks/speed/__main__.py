"""python -m benchmarks.speed [--photos SOURCE TARGET] [PART]..."""

import argparse
import os
import pkgutil
import platform
import tempfile
from pathlib import Path

from benchmarks.speed.material import Material
from pixel_adapt.experiments.runs.host_log import log_to_file

PARTS = ("calls", "stages", "commands", "footage", "calibration", "prediction", "detectron", "segmentation")
PARTS += ("evaluation", "scale", "device")


def main() -> None:
    parser = argparse.ArgumentParser(description="Print the tables of docs/speed.md.")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"by default all of: {', '.join(PARTS)}")
    parser.add_argument("--photos", nargs=2, type=Path, metavar="DIR", help="two folders of different photographs")
    args = parser.parse_intermixed_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"unknown part {unknown.pop()}")
    os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
    images = "photographs" if args.photos else "generated streets; pass PHOTOS='A B' to time real ones"
    print(f"{platform.machine()}, {len(os.sched_getaffinity(0))} cores, {images}")
    with tempfile.TemporaryDirectory() as folder, log_to_file(None):
        os.environ["PIXEL_ADAPT_CACHE"] = f"{folder}/cache"
        material = Material(Path(folder), args.photos)
        for part in args.parts or PARTS:
            pkgutil.resolve_name(f"benchmarks.speed.{part}:run")(material)


if __name__ == "__main__":
    main()
