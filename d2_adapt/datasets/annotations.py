"""Checking the annotations of COCO files and registered datasets, and counting what has to change."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
from detectron2.structures import BoxMode
from pycocotools import mask as mask_util

from d2_adapt.datasets.rle import run_lengths, to_rle
from pixel_adapt.errors import InputError
from pixel_adapt.runtime import console

NO_MASK = "annotations left out, since their mask is missing or covers no pixel"
NO_BOX = "annotations left out, since their box is missing, empty or outside the image"
NO_AREA = "polygons left out, since they have fewer than 3 points"
WRONG_BOX = "boxes replaced by their mask's box, which they contradict"
# Tools round boxes in different ways, and people draw them a little loosely.
BOX_SLACK_PIXELS, BOX_SLACK_SHARE = 1.0, 0.05


def report_changes(origin: object, counts: Mapping[str, int]) -> None:
    """Tell the user how many labels are left out or changed, for each reason."""
    for reason, count in counts.items():
        if count:
            console.warn(f"{origin}: {reason}: {count}")


def checked_records(records: list[dict[str, Any]], origin: object, needs_masks: bool) -> list[dict[str, Any]]:
    """The same records, where each annotation has a box with an area, and if needed a mask that agrees with it."""
    counts, checked, check = Counter[str](), [], _checked if needs_masks else _checked_box
    for record in records:
        try:
            items = [check(item, record["height"], record["width"], counts) for item in record["annotations"]]
        except (ValueError, TypeError, KeyError, OverflowError) as error:
            problem = error if isinstance(error, InputError) else f"is not valid ({error!r})"
            raise InputError(f"{origin}: an annotation of {record['file_name']} {problem}. Correct it.") from error
        checked.append(record | {"annotations": [item for item in items if item]})
    if counts[NO_MASK] > sum(len(record["annotations"]) for record in records) / 10:
        raise InputError(
            f"{origin}: {counts[NO_MASK]} annotations have no mask. Export masks, or polygons in pixels, and not "
            "boxes alone. For a box detector, set MODEL.MASK_ON False."
        )
    if counts[NO_BOX] > sum(len(record["annotations"]) for record in records) / 10:
        raise InputError(f"{origin}: {counts[NO_BOX]} annotations have no box in their image. Export boxes in pixels.")
    report_changes(origin, counts)
    return checked


def _checked(item: dict[str, Any], height: int, width: int, counts: Counter[str]) -> dict[str, Any] | None:
    given = item.get("segmentation") or []
    segmentation = _rle(given, height, width) if isinstance(given, dict) else _polygons(given, height, width, counts)
    if not (segmentation and (area := mask_util.area(rle := to_rle(segmentation, height, width)))):
        counts[NO_MASK] += 1
        return None
    box, tight = _given_box(item), mask_util.toBbox(rle).tolist()
    # A polygon's thin spike covers no pixel, but its box may include it.
    if box and not (_agrees(box, tight) or (isinstance(segmentation, list) and _agrees(box, _extent(segmentation)))):
        counts[WRONG_BOX] += 1
        box = tight
    given_area = float(item.get("area") or 0)
    return item | {
        "segmentation": segmentation,
        "bbox": box or tight,
        "bbox_mode": BoxMode.XYWH_ABS,
        "area": given_area if 0 < given_area < np.inf else float(area),
        "iscrowd": int(item.get("iscrowd") or 0),
    }


def _checked_box(item: dict[str, Any], height: int, width: int, counts: Counter[str]) -> dict[str, Any] | None:
    if not (box := _given_box(item)) and item.get("segmentation"):
        return _checked(item, height, width, counts)
    left, top, across, down = box or (0, 0, 0, 0)
    if not (min(left + across, width) > max(left, 0) and min(top + down, height) > max(top, 0)):
        counts[NO_BOX] += 1
        return None
    given_area = float(item.get("area") or 0)
    return {key: value for key, value in item.items() if key != "segmentation" or value} | {
        "bbox": box,
        "bbox_mode": BoxMode.XYWH_ABS,
        "area": given_area if 0 < given_area < np.inf else across * down,
        "iscrowd": int(item.get("iscrowd") or 0),
    }


def _rle(rle: dict[str, Any], height: int, width: int) -> dict[str, Any]:
    if list(rle["size"]) != [height, width]:
        raise InputError(f"has a mask of the size {rle['size']}, and the image is {[height, width]}")
    runs = run_lengths(rle)
    # pycocotools trusts the runs, and would write past the frame or leave a part of it unset.
    if runs.sum() != height * width or (runs < 0).any() or (runs % 1).any():
        raise InputError("has run lengths that do not add up to the image's size")
    return to_rle(rle | {"size": [height, width]}, height, width)


def _polygons(polygons: Any, height: int, width: int, counts: Counter[str]) -> list[list[float]]:
    polygons = [polygons] if polygons and np.isscalar(polygons[0]) else polygons
    outlines = [np.asarray(polygon, float).reshape(-1, 2) for polygon in polygons]
    # pycocotools needs memory in proportion to an outline's length.
    if not all((np.abs(outline) <= 10 * max(height, width)).all() for outline in outlines):
        raise InputError("has a polygon that lies far outside the image, or is not numbers")
    kept = [outline.ravel().tolist() for outline in outlines if len(outline) >= 3]
    counts[NO_AREA] += len(outlines) - len(kept) if kept else 0
    return kept


def _given_box(item: dict[str, Any]) -> list[float]:
    box = [] if item.get("bbox") is None else np.asarray(item["bbox"], float).tolist()
    return box and BoxMode.convert(box, BoxMode(item.get("bbox_mode", BoxMode.XYWH_ABS)), BoxMode.XYWH_ABS)


def _extent(polygons: list[list[float]]) -> list[float]:
    points = np.concatenate(polygons).reshape(-1, 2)
    return [*points.min(axis=0), *np.ptp(points, axis=0)]


def _agrees(box: list[float], true_box: list[float]) -> bool:
    if len(box) != 4 or not min(box[2:]) > 0:
        return False
    return all(
        abs(shift) <= BOX_SLACK_PIXELS + BOX_SLACK_SHARE * true_side
        for start, side, true_start, true_side in zip(box[:2], box[2:], true_box[:2], true_box[2:], strict=True)
        for shift in (start - true_start, start + side - true_start - true_side)
    )
