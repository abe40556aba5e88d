"""A comparison as a page: crops, spectra, and noise against brightness."""

from itertools import pairwise
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from pixel_adapt.adapters.jpeg_transforms import RGB_TO_YCC
from pixel_adapt.experiments.comparison.comparison import Comparison
from pixel_adapt.experiments.html.page import embedded, plain_text, write_page
from pixel_adapt.io.privacy import shareable
from pixel_adapt.methods.camera.statistics.texture import ImageTexture
from pixel_adapt.metrics.set_statistics import SetStatistics
from pixel_adapt.metrics.texture import BAND_EDGES, TILE, band_powers, tile_planes

CROPS, CROP_SIDE = 6, 64
BRIGHTNESS_EDGES = np.linspace(0, 256, 9)
MIN_TILES = 20


def write_comparison(path: Path, comparison: Comparison, source: Path, target: Path) -> None:
    names = shareable([*(row.name for row in comparison.rows), "target"])
    *ours, theirs = comparison.statistics
    strips = [_strip(statistics, ours[0]) for statistics in ours] + [_strip(theirs, theirs)]
    write_page(
        path,
        "compare.html",
        comparison=comparison,
        source=source,
        target=target,
        crops=list(zip(names, map(embedded, strips), strict=True)),
        plots=_plots(names, comparison.statistics),
        percent=lambda share: "" if share is None else f"{share:.0%}",
    )


def _strip(statistics: SetStatistics, chosen_by: SetStatistics) -> np.ndarray:
    """Corners of crops, at even ranks of their contrast."""
    ours, theirs = (
        [crop[:CROP_SIDE, :CROP_SIDE] for sample in one.samples for crop in sample.crops.pixels]
        for one in (statistics, chosen_by)
    )
    usable = [index for index, crop in enumerate(theirs) if crop.shape[:2] == (CROP_SIDE, CROP_SIDE)]
    ranked = sorted(usable, key=lambda index: theirs[index].mean(axis=2).std())
    picks = [ranked[int(share * (len(ranked) - 1))] for share in np.linspace(0.2, 0.9, CROPS)] if ranked else []
    return np.hstack(
        [np.pad(ours[index], [(0, 0), (0, 2), (0, 0)], constant_values=255) for index in picks] or ours[:1]
    )


@plain_text
def _plots(names: list[str], statistics: list[SetStatistics]) -> str:
    figure = Figure((10.5, 3.6), layout="constrained")
    detailed, flat, noise = figure.subplots(1, 3)
    frequencies = np.convolve(BAND_EDGES, [0.5, 0.5], "valid") / TILE
    for number, (name, one) in enumerate(zip(names, statistics, strict=True)):
        power = np.exp(np.median([ImageTexture.of(sample.crops).rows["spectra"] for sample in one.samples], axis=0))
        style = {"color": "black", "linestyle": "--"} if number == len(names) - 1 else {"color": f"C{number}"}
        detailed.semilogy(frequencies, power[: len(frequencies)], label=f" {name[-40:]}", **style)
        flat.semilogy(frequencies, power[len(frequencies) : 2 * len(frequencies)], **style)
        noise.plot(*_noise_by_brightness(one), marker="o", **style)
    for axes in (detailed, flat):
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter("")
    detailed.set(title="Detailed tiles show blur", xlabel="cycles per pixel", ylabel="luma power")
    flat.set(title="Flat tiles show noise", xlabel="cycles per pixel")
    noise.set(title="Noise against brightness", xlabel="brightness", ylabel="luma σ in the flattest tiles", ylim=0)
    figure.legend(loc="outside lower center", ncols=min(len(names), 4), frameon=False)
    return embedded(figure)


def _noise_by_brightness(statistics: SetStatistics) -> tuple[list[float], list[float]]:
    crops = [crop for sample in statistics.samples for crop in sample.crops.pixels]
    brightness, bands = band_powers(tile_planes(crops, RGB_TO_YCC[:1])[0])
    power = bands[:, 4:9].mean(axis=1)
    bins = [
        ((low + high) / 2, power[(brightness >= low) & (brightness < high)]) for low, high in pairwise(BRIGHTNESS_EDGES)
    ]
    seen = [(middle, float(np.quantile(values, 0.03)) ** 0.5) for middle, values in bins if len(values) >= MIN_TILES]
    return [middle for middle, _ in seen], [sigma for _, sigma in seen]
