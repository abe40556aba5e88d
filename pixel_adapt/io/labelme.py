"""LabelMe's JSON files as class masks. A pixel that no shape covers is ignored."""

import base64
import io
import json
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from pixel_adapt.errors import InputError, first_few
from pixel_adapt.io.atomic import write_json
from pixel_adapt.io.class_masks import IGNORE
from pixel_adapt.io.digests import file_digest
from pixel_adapt.io.images import read_image

IGNORED_LABEL = "__ignore__"  # LabelMe's own name for it
_LINES = ("line", "linestrip", "point", "points")
_DAMAGE = (ValueError, KeyError, TypeError, AttributeError, OverflowError, OSError)


def label_key(name: object) -> str:
    """People type a label in any case, and with stray spaces."""
    return str(name).strip().casefold()


def check_labels(paths: Sequence[Path], numbers: Mapping[str, int]) -> None:
    """Name all unknown labels at once, since a set with one typo has more. `read_labelme` names a damaged file."""
    unknown: dict[str, Path] = {}
    for path in paths:
        with suppress(*_DAMAGE):
            labels = (label_key(shape["label"]) for shape in json.loads(path.read_bytes())["shapes"])
            unknown = {label: path for label in labels if label not in numbers} | unknown
    if unknown:
        found = first_few([f"'{label}' in {path}" for label, path in sorted(unknown.items())], 10)
        raise InputError(f"There are unknown labels: {found}. Correct them, or add them to classes or to ignore.")


def read_labelme(path: Path, numbers: Mapping[str, int]) -> tuple[np.ndarray, np.ndarray, int]:
    """The RGB image, its mask, and how many shapes have no area. `numbers` has the class of each `label_key`."""
    try:
        fields = json.loads(path.read_bytes())
        beside = _image_file(path, fields)
        image = read_image(beside) if beside else read_image(path, base64.b64decode(fields["imageData"]))
        size, stated = image.shape[:2], (fields.get("imageHeight"), fields.get("imageWidth"))
        if any(side and int(side) != own for side, own in zip(stated, size, strict=True)):
            raise InputError(f"{path} was drawn on an image of another size. Open it in LabelMe, and correct it.")
        mask, without_area = Image.new("L", size[::-1], IGNORE), 0
        for shape in fields["shapes"]:
            without_area += not _draw(mask, shape, numbers[label_key(shape["label"])])
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{path} cannot be read as a LabelMe file ({error!r}). Replace or remove it.") from error
    return image, np.asarray(mask), without_area


def labelme_digest(path: Path) -> str:
    """Changes with the labels and with their image. `read_labelme` names what is wrong with a file."""
    with suppress(*_DAMAGE):
        return file_digest(path) + file_digest(_image_file(path, json.loads(path.read_bytes())) or path)
    return "damaged"


def _image_file(path: Path, fields: dict[str, Any]) -> Path | None:
    """None if the image is embedded. The path may have been saved on Windows."""
    return None if fields.get("imageData") else path.parent.joinpath(*PureWindowsPath(fields["imagePath"]).parts)


def _draw(mask: Image.Image, shape: dict[str, Any], value: int) -> bool:
    """Later shapes cover earlier ones."""
    kind, pen = shape.get("shape_type") or "polygon", ImageDraw.Draw(mask)
    points = [(float(x), float(y)) for x, y in shape["points"]]
    if not np.isfinite(points).all():
        raise ValueError("a point is not a finite number")
    if kind in _LINES or len(points) < (3 if kind == "polygon" else 2):
        return False
    corners = [*np.min(points, axis=0).tolist(), *np.max(points, axis=0).tolist()]
    if kind == "rectangle":
        pen.rectangle(corners, value)
    elif kind == "circle":
        pen.circle(points[0], math.dist(*points), value)
    elif kind == "mask":
        patch = Image.open(io.BytesIO(base64.b64decode(shape["mask"])))
        mask.paste(value, (int(corners[0]), int(corners[1])), Image.fromarray(np.asarray(patch.convert("L")) > 0))
    else:
        pen.polygon(points, value)
    return True


def write_labelme(path: Path, image_name: str, labels: np.ndarray, classes: Sequence[str]) -> None:
    """Each region's outline, with the enclosing ones first."""
    import cv2

    outlines = []
    for number in np.unique(labels).tolist():
        contours, tree = cv2.findContours((labels == number).astype(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
        for contour, (*_, parent) in zip(contours, tree[0], strict=True):
            touches_edge = contour.min() == 0 or (contour[:, 0] + 1 == labels.shape[::-1]).any()
            if (
                parent < 0
                and len(points := cv2.approxPolyDP(contour, 1, True)) > 2
                and not (number == IGNORE and touches_edge)
            ):
                outlines.append(
                    (cv2.contourArea(contour), IGNORED_LABEL if number == IGNORE else classes[number], points)
                )
    shapes = [
        {"label": label, "points": points[:, 0].tolist(), "group_id": None, "shape_type": "polygon", "flags": {}}
        for _, label, points in sorted(outlines, key=lambda outline: -outline[0])
    ]
    size = {"imageHeight": labels.shape[0], "imageWidth": labels.shape[1]}
    write_json(
        path, {"version": "5.0.0", "flags": {}, "shapes": shapes, "imagePath": image_name, "imageData": None} | size
    )
