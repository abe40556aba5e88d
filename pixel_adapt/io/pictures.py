"""Pictures for people: label overlays and labelled panels."""

import colorsys
from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from pixel_adapt.io.class_masks import IGNORE
from pixel_adapt.io.images import write_png

CAPTION_HEIGHT = 20
GAP = 4


def overlay(image: np.ndarray, labels: np.ndarray, opacity: float = 0.35) -> np.ndarray:
    """Tint and outline each non-zero label in its own colour."""
    # Golden-ratio steps keep neighbouring labels' hues apart.
    hues = (np.arange(int(labels.max()) + 1) * 0.618 + 0.47) % 1
    colors = (np.array([colorsys.hsv_to_rgb(hue, 0.85, 1) for hue in hues]) * 255).astype(np.uint8)[labels]
    border = cv2.morphologyEx(labels.astype(np.uint16), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0
    tinted = np.where(border[..., None], colors, cv2.addWeighted(image, 1 - opacity, colors, opacity, 0))
    return np.where(labels[..., None] > 0, tinted, image)


def class_overlay(image: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The first class and ignored pixels stay as they are."""
    return overlay(image, np.where(labels == IGNORE, 0, labels), opacity=0.25)


def save_preview(folder: Path, iteration: int, index: int, pixels: np.ndarray, labels: np.ndarray) -> None:
    """An RGB image as the network gets it, beside its labels."""
    sheet = side_by_side({"network input": pixels, "labels": overlay(pixels, labels)})
    write_png(folder / f"iteration_{iteration:06d}_{index}.png", sheet)


def side_by_side(panels: Mapping[str, np.ndarray]) -> np.ndarray:
    """RGB panels in a row, each under its caption, never resampled."""
    height = CAPTION_HEIGHT + max(panel.shape[0] for panel in panels.values())
    sheet = Image.new("RGB", (sum(panel.shape[1] + GAP for panel in panels.values()) - GAP, height), "white")
    left = 0
    for caption, panel in panels.items():
        sheet.paste(Image.fromarray(panel), (left, CAPTION_HEIGHT))
        ImageDraw.Draw(sheet).text((left + 2, 2), caption, "black", ImageFont.load_default(13))
        left += panel.shape[1] + GAP
    return np.asarray(sheet)
