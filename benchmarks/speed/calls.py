"""The Python call, on one core."""

import warnings
from functools import partial

from benchmarks.speed import peers
from benchmarks.speed.material import SIZES, SLOW_SPECS, Material
from benchmarks.speed.measuring import added_megabytes, in_turns, milliseconds, once, one_thread, row, table, with_ratio
from pixel_adapt import load
from pixel_adapt.io.images import read_image
from pixel_adapt.loaders.adapter import LoaderAdapter
from pixel_adapt.metrics.fidelity import fidelity

COLOR_METHODS = ("color-plus", "color", "hsv", "histogram")
NOISY_HEIF = {"blur:1+noise:5+heif:32": 0, "blur:2+noise:4+heif:26": -1}  # with the effort that a fit chooses


def run(material: Material) -> None:
    adapters, frames = material.adapters, [material.frame(size) for size in SIZES]
    warnings.simplefilter("ignore")  # that a generator is slow
    with one_thread():
        table("The Python call: ms, and times as fast as the fastest other library", "", *SIZES, "MB added at 24 MP")
        row("PNG decode", *(milliseconds(partial(read_image, material.frame_file(size))) for size in SIZES), "")

        def compare(work: str, by_size: list[dict[str, peers.Work]], *names: str) -> None:
            # torchvision and Kornia trail far behind, and need several gigabytes for 24 MP.
            skipped = ("torchvision", "Kornia")
            by_size[-1] = {name: call for name, call in by_size[-1].items() if name not in skipped}
            ours = [{name: partial(adapters[name], frame, 0) for name in names} for frame in frames]
            times = [in_turns(theirs | own) for theirs, own in zip(by_size, ours, strict=True)]
            for name in by_size[0]:
                memory = added_megabytes(by_size[-1][name]) if name in by_size[-1] else ""
                row(f"{name}{work}", *(own.get(name, "") for own in times), memory)
            best = [min(own[name] for name in theirs) for own, theirs in zip(times, by_size, strict=True)]
            for name in names:
                row(
                    f"**{name}**", *map(with_ratio, (own[name] for own in times), best), added_megabytes(ours[-1][name])
                )

        compare(", as F", [peers.cameras(frame, 3, 10, 18) for frame in frames], "camera F")
        compare(", as C", [peers.cameras(frame, 1, 10, 34) for frame in frames], "camera C", "whole chain")
        compare(", Albumentations", [peers.colors(frame, frames[0]) for frame in frames], *COLOR_METHODS)
        resnet = [milliseconds(partial(material.resnet, frames[0], 0)), once(partial(material.resnet, frames[1], 0))]
        resnet.append(resnet[1] * frames[2].size / frames[1].size)
        row("ResNet-9; 24 MP is scaled, not run", *resnet, "")
        compact = [partial(adapters["compact"], frame, 0) for frame in frames]
        row("**compact**", *map(with_ratio, map(milliseconds, compact), resnet), added_megabytes(compact[-1]))
        _slow_codecs(material)


def _slow_codecs(material: Material) -> None:
    table("Slow codecs at 2048×1024: ms", "", "The codec", "In training", "Fidelity")
    frame = material.frame("2048×1024")
    for spec in SLOW_SPECS.values():
        codec, kept = partial(load(spec), frame, 0), partial(LoaderAdapter(spec, False), frame, 0, path="frame")
        whole, quick = in_turns({"whole": codec, "kept": kept}).values()
        row(f"`{spec}`, after the first epoch", whole, with_ratio(quick, whole), fidelity([frame], [kept()], [codec()]))
    for spec, effort in NOISY_HEIF.items():
        slow, fast = (partial(load(one), frame) for one in (spec, f"{spec},effort={effort}"))
        whole, quick = in_turns({"slow": slow, "fast": fast}).values()
        score = fidelity([frame], [fast(0)], [slow(1)], [slow(2)])
        row(f"`{spec}`, at effort {effort}", whole, with_ratio(quick, whole), score)
