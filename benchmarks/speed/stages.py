"""Each stage alone, and the cameras of the field against the nearest chains in Albumentations. On one core."""

from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.speed import peers
from benchmarks.speed.material import FIELD_SPECS, SIZES, Material
from benchmarks.speed.measuring import one_thread, per_image, row, table, with_ratio
from pixel_adapt import load

STAGES = "motion:10 veil:1,slope=0.5 gradient:1 exposure:-4 chroma:0 denoise:25 h264:36 h265:36 blind".split()  # noqa: SIM905
DRAWS = (40, 8, 2)  # at each size


def run(material: Material) -> None:
    frames = [material.frame(size) for size in SIZES]

    def means(*works: Callable[[np.ndarray, int], object]) -> list[list[float]]:
        """For each work and size, over several draws, since the levels vary."""
        for work in works:
            work(frames[0], 0)
        by_size = [
            per_image({str(number): partial(work, frame) for number, work in enumerate(works)}, count)
            for frame, count in zip(frames, DRAWS, strict=True)
        ]
        return [[times[name] for times in by_size] for name in by_size[0]]

    with one_thread():
        table("Field cameras: ms, and times as fast as Albumentations", "", *SIZES)
        for name in ("night", "fog", "motion"):
            chain = peers.field_camera(name)
            ours, theirs = means(load(FIELD_SPECS[name]), lambda frame, _, chain=chain: chain(image=frame))
            row(name, *map(with_ratio, ours, theirs))
        row("a mixture of these three", *means(load("|".join(list(FIELD_SPECS.values())[:3])))[0])
        row("noisy H.264", *means(load(FIELD_SPECS["H.264"]))[0])
        table("Stages: ms", "", *SIZES)
        for spec in STAGES:
            row(f"`{spec}`", *means(load(spec))[0])
