"""The share of the visible sky that is cloud."""

import csv
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from pixel_adapt.errors import InputError
from pixel_adapt.io.spreadsheets import as_text, write_csv

BORDER_LEVEL = 40  # a fisheye's border has no channel above this, apart from glare


def are_clouds(classes: Sequence[str]) -> bool:
    """Whether a model's classes are clear sky and then kinds of cloud, to judge by their names."""
    first, *others = (name.lower() for name in classes)
    return any("cloud" in name for name in others) or (first in ("sky", "clear", "clear sky") and len(others) <= 2)


def fisheye_circle(image: np.ndarray) -> np.ndarray:
    """The pixels that see sky: a fisheye's lit disc if the frame has black corners around one, or else all."""
    lit = (cv2.medianBlur(image.max(axis=2), 5) > BORDER_LEVEL).astype(np.uint8)
    everything, (height, width) = np.ones(lit.shape, bool), lit.shape
    rows, columns = max(1, height // 16), max(1, width // 16)
    corners = [
        lit[down, across] for down in (np.s_[:rows], np.s_[-rows:]) for across in (np.s_[:columns], np.s_[-columns:])
    ]
    if np.mean(corners) > 0.15:
        return everything
    # Opening cuts off glare on the lens's housing, which touches the disc in thin arcs.
    side = max(3, min(height, width) // 20)
    contours = cv2.findContours(
        cv2.morphologyEx(lit, cv2.MORPH_OPEN, np.ones((side, side))), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )[0]
    if not contours:
        return everything
    hull = cv2.convexHull(max(contours, key=cv2.contourArea))
    area, radius = cv2.contourArea(hull), cv2.minEnclosingCircle(hull)[1]
    # A bright cloud on a dark sky has black corners too, but is neither this large nor this round.
    if area < 0.55 * min(height, width) ** 2 or area < 0.75 * np.pi * radius**2:
        return everything
    return cv2.fillConvexPoly(np.zeros_like(lit), hull, (1,)).astype(bool)


class CoverTable:
    """A CSV with a row for each image, as shares of its valid pixels. Rows of other images in it are kept."""

    def __init__(self, path: Path, classes: Sequence[str]) -> None:
        self._path, self._class_count = path, len(classes)
        self._header = [
            "image",
            "cloud_cover",
            *(map(as_text, classes[1:]) if len(classes) > 2 else ()),
            "valid_pixels",
        ]
        self._rows: dict[str, list[str]] = {}
        if path.exists():
            with path.open(newline="", encoding="utf-8-sig", errors="surrogateescape") as file:
                rows = list(filter(None, csv.reader(file)))
            if rows[:1] != [self._header]:
                raise InputError(f"{path} exists and has other columns than ours. Choose another output folder.")
            self._rows = {as_text(row[0]): row for row in rows[1:]}

    def __contains__(self, name: str) -> bool:
        return as_text(name) in self._rows

    def add(self, name: str, labels: np.ndarray) -> None:
        counts = np.bincount(labels.ravel(), minlength=self._class_count)[: self._class_count]
        clouds = counts[1:] / counts.sum()
        shares = [clouds.sum(), *(clouds if len(clouds) > 1 else ())]
        self._rows[as_text(name)] = [as_text(name), *(f"{share:.4f}" for share in shares), str(counts.sum())]

    def save(self) -> None:
        if self._rows:
            write_csv(self._path, [self._header, *self._rows.values()])
