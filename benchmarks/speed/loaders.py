"""The table that both hosts' loaders get."""

from collections.abc import Callable

from benchmarks.speed.material import Material
from benchmarks.speed.measuring import added_megabytes, one_thread, per_image, row, table, with_ratio
from pixel_adapt import Adapter

# Size, whether the pipeline crops, and how many images are timed
CASES = [("256×256", False, 60), ("2048×1024", False, 14), ("2048×1024", True, 14), ("24 MP", False, 1)]
ADAPTERS = ("camera F", "whole chain", "night", "fog", "motion", "H.264", "HEIF", "color-plus", "compact")

Loader = Callable[[str, bool, Adapter | None, bool], Callable[[int], object]]
"""From a size, whether to crop, an adapter or None, and whether to follow the recipe, to what loads one image."""


def compare_loaders(title: str, material: Material, loader: Loader) -> None:
    columns = [size + ", cropped" * crops for size, crops, _ in CASES]
    table(f"{title}: ms an image, and share of the stock throughput", "", *columns, "MB added at 24 MP")
    adapters = material.adapters

    def measured(adapter: Adapter | None, recipe: bool = False) -> tuple[list[float], float]:
        times = []
        for size, crops, count in CASES:
            read = loader(size, crops, adapter, recipe)
            memory = added_megabytes(lambda read=read: read(0))
            times.append(per_image(read, count))
        return times, memory

    with one_thread():
        stock, memory = measured(None)
        row("stock", *stock, memory)
        for name, recipe in [("camera F", True), *((name, False) for name in ADAPTERS)]:
            times, memory = measured(adapters[name], recipe)
            cells = (with_ratio(*pair, "{:.0%}") for pair in zip(times, stock, strict=True))
            row(name + ", default recipe" * recipe, *cells, memory)
