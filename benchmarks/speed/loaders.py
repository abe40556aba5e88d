"""The table that both hosts' loaders get."""

from collections.abc import Callable
from functools import partial

from benchmarks.speed.material import Material
from benchmarks.speed.measuring import added_megabytes, one_thread, per_image, row, table, with_ratio
from pixel_adapt import Adapter

# Size, whether the pipeline crops, and how many images are timed
CASES = [("256×256", False, 60), ("2048×1024", False, 14), ("2048×1024", True, 28), ("24 MP", False, 2)]
ADAPTERS = ("camera F", "whole chain", "night", "fog", "motion", "H.264", "HEIF", "noisy HEIF", "color-plus", "compact")

Loader = Callable[[str, bool, Adapter | None, bool], Callable[[int], object]]
"""From a size, whether to crop, an adapter or None, and whether to follow the recipe, to what loads one image."""


def compare_loaders(title: str, material: Material, loader: Loader) -> None:
    columns = [size + ", cropped" * crops for size, crops, _ in CASES]
    table(f"{title}: ms an image, and share of the stock throughput", "", *columns, "MB added at 24 MP")
    rows = {"stock": (None, False), "camera F, default recipe": (material.adapters["camera F"], True)}
    rows |= {name: (material.adapters[name], False) for name in ADAPTERS}
    times = []
    with one_thread():
        for size, crops, count in CASES:
            reads = {name: loader(size, crops, *arguments) for name, arguments in rows.items()}
            memory = {name: added_megabytes(partial(read, 0)) for name, read in reads.items()}
            times.append(per_image(reads, count))
    for name in rows:
        cells = (own[name] if name == "stock" else with_ratio(own[name], own["stock"], "{:.0%}") for own in times)
        row(name, *cells, memory[name])
