"""The table that both hosts' loaders get."""

from collections.abc import Callable

from benchmarks.speed.material import Material
from benchmarks.speed.measuring import added_megabytes, one_thread, per_image, row, table, with_ratio
from pixel_adapt import Adapter

# Size, whether the pipeline crops, and how many images are timed
CASES = [("256×256", False, 60), ("2048×1024", False, 12), ("2048×1024", True, 12), ("24 MP", False, 2)]
ADAPTERS = ("camera C", "camera F", "whole chain", "HEIF", "color-plus", "compact")

Loader = Callable[[str, bool, Adapter | None], Callable[[int], object]]
"""From a size, whether to crop, and an adapter or None for the stock loader, to a function that loads one image."""


def compare_loaders(title: str, material: Material, loader: Loader) -> None:
    columns = [size + ", cropped" * crops for size, crops, _ in CASES]
    table(f"{title}: ms an image, and share of the stock throughput", "", *columns, "MB added at 24 MP")
    adapters = material.adapters

    def measured(adapter: Adapter | None) -> tuple[list[float], float]:
        times = []
        for size, crops, count in CASES:
            read = loader(size, crops, adapter)
            memory = added_megabytes(lambda read=read: read(0))
            read(0)
            times.append(per_image(read, count))
        return times, memory

    with one_thread():
        stock, memory = measured(None)
        row("stock", *stock, memory)
        for name in ADAPTERS:
            times, memory = measured(adapters[name])
            row(name, *(with_ratio(*pair, "{:.0%}") for pair in zip(times, stock, strict=True)), memory)
