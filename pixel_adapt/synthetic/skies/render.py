"""Skies with cirrus and thicker cloud, and exact masks from their optical depth."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pixel_adapt.errors import InputError, unknown_name
from pixel_adapt.io.batches import refuse_to_overwrite
from pixel_adapt.io.class_masks import IGNORE
from pixel_adapt.io.digests import seed_for
from pixel_adapt.io.images import write_png
from pixel_adapt.runtime import console
from pixel_adapt.runtime.threads import libraries_on_one_thread, map_in_threads
from pixel_adapt.synthetic.skies.clouds import Layer, cirrus, cumulus, far_clouds, stratus
from pixel_adapt.synthetic.skies.daylight import Daylight, airglow, daylight, twilight
from pixel_adapt.synthetic.skies.dome import glare, skyline, with_dirt
from pixel_adapt.synthetic.skies.stars import starlight
from pixel_adapt.synthetic.skies.views import VIEWS, view_directions

SKY, THIN, THICK = 0, 1, 2
VISIBLE_DEPTH = 0.1  # optical depth from which a pixel is cloud
THICK_DEPTH = 3.0  # from which it hides the sun's disc
PALETTE = {SKY: (40, 90, 200), THIN: (170, 190, 220), THICK: (255, 255, 255)}
# The light, the strength of the stars, and the sensor's noise against that by day
LIGHTS = {"day": (daylight, 0, 1), "twilight": (twilight, 0, 1.5), "moon": (daylight, 0.3, 2), "dark": (airglow, 1, 3)}
MAX_COUNT, MIN_SIDE, MAX_SIDE = 1_000_000, 32, 4096


def render_sky(
    seed: int, height: int = 256, width: int = 256, view: str = "perspective", night: float = 0
) -> tuple[np.ndarray, np.ndarray]:
    """An RGB uint8 image, and the cloud's optical depth in each pixel: NaN where it shows no sky.

    `night` is the chance of twilight, moonlight or a dark night.
    """
    rng = np.random.default_rng(seed)
    directions, inside = view_directions(view, rng, height, width)
    hour = rng.choice(list(LIGHTS), p=[1 - night, 0.25 * night, 0.3 * night, 0.45 * night])
    make_light, star_strength, noise = LIGHTS[hour]
    light = make_light(rng, directions)
    radiance = light.sky + light.disc * 40 * np.exp((light.cos_to_sun - 1) / 0.0004)
    if star_strength:
        radiance += light.sky.mean() * starlight(rng, directions, star_strength)
    # Low cloud far away is seen through blue air.
    clearness, depth = np.exp(-0.02 / (directions[2] + 0.04)), np.zeros((height, width), np.float32)
    for layer in _weather(rng, directions, light):
        radiance += -np.expm1(-layer.depth) * (layer.radiance * clearness + light.sky * (1 - clearness) - radiance)
        depth += layer.depth
    is_ground = np.zeros_like(inside)
    if view == "all-sky":
        is_ground = skyline(rng, directions)
        radiance *= np.where(is_ground, np.float32(rng.uniform(0.02, 0.3)), 1)
        # A fisheye loses light towards its rim.
        radiance *= np.exp(-rng.uniform(0.1, 2.8) * (1 - directions[2]) ** 2)
    # Cloud before the sun dims the glare everywhere.
    radiance += glare(rng, light) * np.exp(-0.7 * depth.flat[light.cos_to_sun.argmax()] - 0.1 * depth)
    image = _photograph(rng, with_dirt(rng, radiance), inside, noise)
    return image, np.where(inside & ~is_ground, depth, np.nan)


def cloud_classes(depth: np.ndarray, thin_and_thick: bool, visible_depth: float = VISIBLE_DEPTH) -> np.ndarray:
    """0 sky and 1 cloud, or 0 sky, 1 thin and 2 thick; 255 where there is no sky to see."""
    classes = (depth >= visible_depth).astype(np.uint8) + (thin_and_thick & (depth >= THICK_DEPTH))
    return np.where(np.isnan(depth), np.uint8(IGNORE), classes)


@libraries_on_one_thread()
def write_skies(
    root: Path,
    count: int,
    height: int,
    width: int,
    view: str,
    seed: int,
    visible_depth: float = VISIBLE_DEPTH,
    night: float = 0,
) -> None:
    """Write `images/`, `masks/` and `masks_thin_thick/`. The view "mixed" alternates between the two."""
    if view not in (*VIEWS, "mixed"):
        raise unknown_name("view", view, (*VIEWS, "mixed"))
    if not (1 <= count <= MAX_COUNT and MIN_SIDE <= min(height, width) <= max(height, width) <= MAX_SIDE):
        raise InputError(f"Ask for 1 to {MAX_COUNT:,} skies with sides of {MIN_SIDE} to {MAX_SIDE} pixels.")
    if not 0 < visible_depth < THICK_DEPTH:
        raise InputError(f"The optical depth from which a pixel is cloud must lie between 0 and {THICK_DEPTH}.")
    if not 0 <= night <= 1:
        raise InputError("The share of night skies must be from 0 to 1.")

    stamp = f"skies {height} {width} {view} {visible_depth}" + f" {night}" * bool(night)

    def paths(index: int) -> list[Path]:
        return [root / folder / f"sky_{seed}_{index:06d}.png" for folder in ("images", "masks", "masks_thin_thick")]

    def write(index: int) -> None:
        own_view = VIEWS[index % 2] if view == "mixed" else view
        image, depth = render_sky(seed_for(seed, index), height, width, own_view, night)
        image_path, binary_path, graded_path = paths(index)
        write_png(binary_path, cloud_classes(depth, False, visible_depth), stamp, palette=PALETTE)
        write_png(graded_path, cloud_classes(depth, True, visible_depth), stamp, palette=PALETTE)
        write_png(image_path, image, stamp)

    refuse_to_overwrite((path for index in range(count) for path in paths(index)), stamp)
    for _ in console.track(map_in_threads(write, range(count)), "Rendering skies", count):
        pass


def _weather(rng: np.random.Generator, directions: np.ndarray, light: Daylight) -> Iterator[Layer]:
    """The layers of one day, the highest first."""
    day = rng.choice(["clear", "cirrus", "both", "cumulus", "overcast"], p=[0.14, 0.28, 0.15, 0.28, 0.15])
    if day in ("cirrus", "both"):
        yield cirrus(rng, directions, light, cover=rng.uniform(0.12, 0.75))
    if day in ("both", "cumulus"):
        yield cumulus(rng, directions, light, cover=rng.uniform(0.05, 0.4 if day == "both" else 0.8))
    if day == "overcast":
        yield cumulus(rng, directions, light, cover=1 - 10 ** rng.uniform(-3, -1))
    if rng.random() < 0.8:
        yield far_clouds(rng, directions, light)
    if rng.random() < 0.3:
        yield stratus(rng, directions, light)


def _photograph(rng: np.random.Generator, radiance: np.ndarray, inside: np.ndarray, noise: float) -> np.ndarray:
    """Automatic exposure, a camera's usual lift of colour, a shoulder for highlights, gamma and faint noise."""
    gray = radiance.mean(axis=0)
    level = float(np.exp(np.log(gray[::8, ::8][inside[::8, ::8]]).mean()))
    exposed = (radiance / gray) ** rng.uniform(0.8, 1.8) * gray * (float(np.exp(rng.normal(-1.15, 0.3))) / level)
    coded = 255 * np.tanh(exposed) ** (1 / 2.2) + rng.standard_normal(gray.shape, np.float32) * (
        noise * rng.uniform(0.3, 1.2)
    )
    return np.ascontiguousarray((np.rint(coded * inside).clip(0, 255)).astype(np.uint8).transpose(1, 2, 0))
