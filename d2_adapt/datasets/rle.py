"""COCO's run-length code (RLE): the lengths of a mask's runs of 0 and of 1 in turn, column by column."""

from typing import Any

import numpy as np
from pycocotools import mask as mask_util


def to_rle(segmentation: Any, height: int, width: int) -> dict[str, Any]:
    """Polygons or either kind of run-length code, as a compressed run-length code."""
    if isinstance(segmentation, list):
        rle = mask_util.merge(mask_util.frPyObjects([list(polygon) for polygon in segmentation], height, width))
    elif isinstance(segmentation["counts"], list):
        rle = mask_util.frPyObjects(segmentation, height, width)
    else:
        return segmentation
    return {"size": rle["size"], "counts": rle["counts"].decode()}


def run_lengths(rle: dict[str, Any]) -> np.ndarray:
    """The runs of either kind of code. pycocotools only decodes to a whole frame."""
    counts = rle["counts"]
    if isinstance(counts, list) or not counts:
        return np.array(counts or [], float)
    # A character holds 5 bits of a signed number, lowest first. Its sixth bit says that another follows.
    codes = np.frombuffer(counts.encode() if isinstance(counts, str) else counts, np.uint8).astype(np.int64) - 48
    starts = np.flatnonzero(np.append(True, codes[:-1] < 32))
    sizes = np.diff(starts, append=len(codes))
    digits = np.where(codes < 32, (codes ^ 16) - 16, codes & 31)
    runs = np.add.reduceat(digits << 5 * (np.arange(len(codes)) - starts.repeat(sizes)), starts)
    # From the fourth on, a number is the difference from the run before the last.
    runs[1::2], runs[2::2] = runs[1::2].cumsum(), runs[2::2].cumsum()
    return runs


def decode_box(rle: dict[str, Any]) -> tuple[np.ndarray, int, int]:
    """The pixels in a mask's box, and the box's top and left."""
    height, runs = rle["size"][0], run_lengths(rle).astype(np.int64)
    left, top, box_width, box_height = mask_util.toBbox(to_rle(rle, *rle["size"])).astype(int).tolist()
    ends = runs.cumsum().clip(left * height, (left + box_width) * height)
    columns = (np.arange(len(runs)) % 2 == 1).repeat(np.diff(ends, prepend=left * height))
    return columns.reshape(box_width, height)[:, top : top + box_height].T, top, left
