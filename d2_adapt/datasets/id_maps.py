"""Images whose pixels number the instances."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from detectron2.structures import BoxMode
from pycocotools import mask as mask_util

from d2_adapt.datasets.dataset import Record
from pixel_adapt.errors import InputError
from pixel_adapt.io.images import image_size
from pixel_adapt.io.masks import read_mask, run_starts
from pixel_adapt.runtime import console
from pixel_adapt.runtime.threads import map_in_threads

MAX_INSTANCES = 5000

Annotate = Callable[[dict[int, dict[str, Any]], Path], list[dict[str, Any]]]
"""From the regions of a mask file, by pixel value, to its annotations."""


def read_records(pairs: Sequence[tuple[Path, Path]], annotate: Annotate) -> list[Record]:
    """A record for each pair of an image and its mask."""

    def read(index: int) -> Record:
        image, mask = pairs[index]
        ids, is_jpeg = read_mask(mask)
        if is_jpeg:
            raise InputError(f"{mask} is a JPEG, whose coding blurs instance numbers. Export the masks as PNG.")
        if ids.shape != (size := image_size(image)):
            raise InputError(
                f"{mask} is {ids.shape[1]}×{ids.shape[0]}, but {image} is {size[1]}×{size[0]} when upright. "
                "Export the mask at the image's size."
            )
        annotations = annotate(dict(_regions(ids, mask)), mask)
        record = {"file_name": str(image), "height": size[0], "width": size[1], "instance_ids_file": str(mask)}
        return record | {"image_id": index, "annotations": annotations}

    return list(console.track(map_in_threads(read, range(len(pairs))), "Reading labels", len(pairs)))


def _regions(ids: np.ndarray, path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each value's run-length mask, box and area, from one pass over the pixels."""
    pixels = ids.ravel(order="F")
    starts = run_starts(pixels)
    ends, values = np.append(starts[1:], pixels.size), pixels[starts]
    distinct = np.unique(values)
    if len(distinct) > MAX_INSTANCES:
        raise InputError(
            f"{path} has {len(distinct)} values, over the limit of {MAX_INSTANCES}. Is it an instance mask?"
        )
    for value in distinct:
        edges = np.stack([starts[values == value], ends[values == value]], axis=1).ravel()
        counts = np.trim_zeros(np.diff(edges, prepend=0, append=pixels.size), "b")
        rle = mask_util.frPyObjects({"size": list(ids.shape), "counts": counts.tolist()}, *ids.shape)
        region = {
            "bbox": mask_util.toBbox(rle).tolist(),
            "bbox_mode": BoxMode.XYWH_ABS,
            "area": int(counts[1::2].sum()),
        }
        yield int(value), region | {"segmentation": {"size": rle["size"], "counts": rle["counts"].decode()}}
