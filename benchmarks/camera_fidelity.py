"""The camera method's fidelity, time and memory, through the command as users run it.

python benchmarks/camera_fidelity.py SOURCE_PHOTOS TARGET_PHOTOS UNSEEN_PHOTOS [RANDOM_MIXES] [METHOD]
"""

import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from photos import Photos

import pixel_adapt
from pixel_adapt.cli.apply_folder import apply_to_files

NAMED = [*(f"camera:{name}" for name in "ABCDEF"), "blur:1", "blur:5", "noise:10", "noise:50", "jpeg:34", "jpeg:5"]


def random_mixes(count: int) -> Iterator[str]:
    """Two or three stages each."""
    rng = np.random.default_rng(2027)
    for _ in range(count):
        stages = [f"blur:{rng.uniform(0.5, 5):.1f}", f"noise:{rng.uniform(2, 40):.0f}", f"jpeg:{rng.integers(5, 96)}"]
        left_out = rng.integers(6)
        yield "+".join(stage for index, stage in enumerate(stages) if index != left_out)


def main(source: str, target: str, unseen: str, mixes: str = "10", method: str = "camera") -> None:
    photos = Photos.read(source, target, unseen)
    print("| True camera | Found | Fidelity | Seconds |\n|---|---|---|---|")
    for spec in (*NAMED, *random_mixes(int(mixes))):
        camera = pixel_adapt.load(spec)
        with tempfile.TemporaryDirectory() as folder:
            apply_to_files(camera, Path(target), Path(folder, "target"), seed=0)
            command = ["fit", "--source", source, "--target", f"{folder}/target", "--output", f"{folder}/adapter"]
            command += ["--method", method]
            started = time.perf_counter()
            subprocess.run([sys.executable, "-m", "pixel_adapt", *command], check=True, capture_output=True)
            seconds, adapter = time.perf_counter() - started, pixel_adapt.load(Path(folder, "adapter"))
        score = photos.fidelity(adapter, camera)
        print(f"| `{spec}` | {adapter.describe()} | {score:.3f} | {seconds:.0f} |", flush=True)
    print(f"\nPeak memory of a fit: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
