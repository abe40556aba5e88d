"""The Python call, on one core."""

import warnings
from functools import partial

from benchmarks.speed import peers
from benchmarks.speed.material import SIZES, SLOW_SPECS, Material
from benchmarks.speed.measuring import added_megabytes, milliseconds, once, one_thread, row, table, with_ratio
from pixel_adapt import load
from pixel_adapt.io.images import read_image
from pixel_adapt.loaders.adapter import LoaderAdapter
from pixel_adapt.metrics.fidelity import fidelity

NOISY_HEIF = "blur:1+noise:5+heif:32"


def run(material: Material) -> None:
    adapters, frames = material.adapters, [material.frame(size) for size in SIZES]
    warnings.simplefilter("ignore")  # that a generator is slow
    with one_thread():
        table("The Python call: ms, and times as fast as the fastest peer", "", *SIZES, "MB added at 24 MP")
        row("PNG decode", *(milliseconds(partial(read_image, material.frame_file(size))) for size in SIZES), "")

        def ours(name: str, references: list[float]) -> None:
            works = [partial(adapters[name], frame, 0) for frame in frames]
            cells = [with_ratio(milliseconds(work), best) for work, best in zip(works, references, strict=True)]
            row(f"**{name}**", *cells, added_megabytes(works[-1]))

        def fastest(work: str, by_size: list[dict[str, peers.Work]]) -> list[float]:
            # torchvision and Kornia trail far behind, and need several gigabytes for 24 MP.
            skipped = ("torchvision", "Kornia")
            by_size[-1] = {name: call for name, call in by_size[-1].items() if name not in skipped}
            times = [{name: milliseconds(call) for name, call in calls.items()} for calls in by_size]
            for name in times[0]:
                memory = added_megabytes(by_size[-1][name]) if name in by_size[-1] else ""
                row(f"{name}{work}", *(own.get(name, "") for own in times), memory)
            return [min(own.values()) for own in times]

        ours("camera F", fastest(", as F", [peers.cameras(frame, 3, 10, 18) for frame in frames]))
        ours("camera C", plain := fastest(", as C", [peers.cameras(frame, 1, 10, 34) for frame in frames]))
        ours("whole chain", plain)
        color = fastest(", Albumentations", [peers.colors(frame, frames[0]) for frame in frames])
        for name in ("color-plus", "color", "hsv", "histogram"):
            ours(name, color)
        resnet = [milliseconds(partial(material.resnet, frames[0], 0)), once(partial(material.resnet, frames[1], 0))]
        row("ResNet-9; 24 MP is scaled, not run", *resnet, scaled := resnet[1] * frames[2].size / frames[1].size, "")
        ours("compact", [*resnet, scaled])
        _slow_codecs(material)


def _slow_codecs(material: Material) -> None:
    table("Slow codecs at 2048×1024: ms", "", "The codec", "In training", "Fidelity")
    frame = material.frame("2048×1024")
    for spec in SLOW_SPECS.values():
        codec, kept = partial(load(spec), frame, 0), partial(LoaderAdapter(spec, False), frame, 0, path="frame")
        whole, score = milliseconds(codec), fidelity([frame], [kept()], [codec()])
        row(f"`{spec}`, after the first epoch", whole, with_ratio(milliseconds(kept), whole), score)
    slow, quick = (partial(load(spec), frame) for spec in (NOISY_HEIF, f"{NOISY_HEIF},effort=0"))
    whole, score = milliseconds(slow), fidelity([frame], [quick(0)], [slow(1)], [slow(2)])
    row(f"`{NOISY_HEIF}`, at effort 0", whole, with_ratio(milliseconds(quick), whole), score)
