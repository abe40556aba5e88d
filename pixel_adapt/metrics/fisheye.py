"""Finding a fisheye's image circle in a frame."""

import cv2
import numpy as np

SIDE = 256  # a frame is searched at about this size
LIT = 0.3  # of the way from the corners' level to the centre's
INSIDE_RIM = 0.965  # of the radius. The last 3° above the horizon show the ground and the lens's housing.


def fisheye_disc(image: np.ndarray) -> np.ndarray | None:
    """The lit disc without its rim, if the frame has dark corners around one. Any exposure or black level will do."""
    step = max(1, min(image.shape[:2]) // SIDE)
    levels = cv2.medianBlur(cv2.max(cv2.max(*cv2.split(image[::step, ::step])[:2]), image[::step, ::step, 2].copy()), 5)
    height, width = levels.shape
    rows, columns = max(1, height // 16), max(1, width // 16)
    corners = np.array(
        [
            levels[down, across]
            for down in (np.s_[:rows], np.s_[-rows:])
            for across in (np.s_[:columns], np.s_[-columns:])
        ]
    )
    black, center = np.median(corners.astype(float)), np.median(_middle(levels))
    threshold = black + LIT * (center - black)
    if black >= 0.6 * center or np.mean(corners > threshold) > 0.15:
        return None
    # Opening cuts off glare on the lens's housing, which touches the disc in thin arcs.
    side = max(3, min(height, width) // 20) | 1
    lit = cv2.morphologyEx((levels > threshold).astype(np.uint8), cv2.MORPH_OPEN, np.ones((side, side)))
    if not (contours := cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]):
        return None
    hull = cv2.convexHull(max(contours, key=cv2.contourArea))
    area, (middle, radius) = cv2.contourArea(hull), cv2.minEnclosingCircle(hull)
    # A bright cloud on a dark sky has dark corners too, but is neither this large nor this round.
    if area < 0.35 * min(height, width) ** 2 or area < 0.65 * np.pi * radius**2:
        return None
    inner = np.rint(step * (middle + INSIDE_RIM * (hull - np.array(middle)))).astype(np.int32)
    return cv2.fillConvexPoly(np.zeros(image.shape[:2], np.uint8), inner, (1,)).astype(bool)


def _middle(image: np.ndarray) -> np.ndarray:
    """A central square that lies inside any fisheye's disc."""
    half = min(image.shape[:2]) // 4 + 1
    return image[tuple(slice(max(0, side // 2 - half), side // 2 + half) for side in image.shape[:2])]
