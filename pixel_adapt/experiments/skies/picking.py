"""`pixel-adapt pick`: the frames most worth labelling, with the model's labels as a start."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

from pixel_adapt.errors import InputError
from pixel_adapt.experiments.runs.plan import evenly_spaced
from pixel_adapt.experiments.runs.prediction import InputFrame
from pixel_adapt.experiments.skies.cover import read_sky
from pixel_adapt.io.atomic import atomic_path
from pixel_adapt.io.class_masks import write_classes
from pixel_adapt.io.image_sets import ImageFiles, find_footage
from pixel_adapt.io.images import write_png
from pixel_adapt.io.labelme import write_labelme
from pixel_adapt.metrics.sky_frames import SkyFrame
from pixel_adapt.runtime import console
from pixel_adapt.runtime.threads import map_in_threads

MAX_CANDIDATES = 1000


def medoids(descriptors: np.ndarray, count: int) -> list[int]:
    """The rows that leave the others closest to a chosen one: a greedy start, and then swaps."""
    distances, chosen = cdist(descriptors, descriptors), list[int]()
    for turn in range(4 * count):
        others = chosen[1:] if turn >= count else chosen
        nearest = distances[others].min(axis=0, initial=np.inf)
        costs = np.minimum(distances, nearest).sum(axis=1)
        costs[others] = np.inf
        chosen = [*others, int(costs.argmin())]
    return sorted(chosen)


def pick_frames(
    source: Path,
    output: Path,
    count: int,
    region: np.ndarray | None,
    classes: list[str],
    classify: Callable[[SkyFrame], np.ndarray],
) -> None:
    """Write `images/`, with a LabelMe file beside each image, and `masks/`."""
    if output.exists() and not (output.is_dir() and not any(output.iterdir())):
        raise InputError(f"{output} exists, and may hold your corrections. Choose a new folder.")
    paths = find_footage(source, "The input")
    images = ImageFiles(evenly_spaced(paths, MAX_CANDIDATES))

    def frame_at(index: int) -> InputFrame:
        path, number, total = images.frames[index]
        stem = "_".join(path.relative_to(source.parent if path == source else source).with_suffix("").parts)
        return InputFrame(
            path, None, stem, Path(f"{stem}_{number:03d}.png" if total else f"{stem}.png"), lambda: images[index]
        )

    def describe(frame: InputFrame) -> np.ndarray | None:
        sky, flag = read_sky(frame, region)
        return None if flag else sky.descriptor

    frames = list(
        {one.output_name: one for one in map(frame_at, evenly_spaced(range(len(images)), MAX_CANDIDATES))}.values()
    )
    described = zip(frames, console.track(map_in_threads(describe, frames), "Reading", len(frames)), strict=True)
    usable = [(frame, descriptor) for frame, descriptor in described if descriptor is not None]
    if not 1 <= count <= len(usable):
        raise InputError(f"--count is {count}, and {source} has {len(usable)} frames that can be measured.")
    with atomic_path(output) as folder:
        for index in medoids(np.array([descriptor for _, descriptor in usable]), count):
            sky, name = read_sky(usable[index][0], region)[0], usable[index][0].output_name
            labels = classify(sky)
            write_png(folder / "images" / name, sky.brightened())
            write_classes(folder / "masks" / name, labels, len(classes))
            write_labelme((folder / "images" / name).with_suffix(".json"), name.name, labels, classes)
    console.say(
        f"{count} model-labelled frames are in {output}. Correct the JSON files in LabelMe, or the masks in an image "
        "editor. For the JSON files, then set adapt.target.few_shot to "
        f"dict(type='LabelMeDataset', folder={str(output / 'images')!r}, classes={classes})"
    )
