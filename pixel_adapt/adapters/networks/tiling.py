"""Running a convolutional network over a frame of any size, in bounded memory."""

from collections.abc import Callable
from itertools import product

import cv2
import numpy as np
import torch

Network = Callable[[np.ndarray, int, int], torch.Tensor]
"""From a piece of a frame, and its top and left, to 3×H×W levels that are not yet rounded."""


def to_tensor(pixels: np.ndarray, device: str | torch.device) -> torch.Tensor:
    """From N×H×W×3 uint8 to N×3×H×W in [-1, 1], with the channels last in memory."""
    return torch.from_numpy(np.array(pixels)).to(device).permute(0, 3, 1, 2).float().div_(127.5).sub_(1)


def padded(image: np.ndarray, step: int, least: int) -> np.ndarray:
    """Mirrored at the bottom and the right, until each side is a multiple of `step` and at least `least`."""
    extra = [(0, max(least - side, -side % step)) for side in image.shape[:2]]
    return np.pad(image, [*extra, (0, 0)], "symmetric") if np.any(extra) else image


def run_in_tiles(network: Network, frame: np.ndarray, tile: tuple[int, int], reach: int) -> np.ndarray:
    """Equal to one pass over the frame, if no output depends on a pixel further away than `reach`.

    The frame's sides, the tile's and `reach` must be multiples of the network's total stride.
    """
    adapted = np.empty_like(frame)
    for top, left in product(range(0, frame.shape[0], tile[0]), range(0, frame.shape[1], tile[1])):
        above, before = min(top, reach), min(left, reach)
        piece = frame[top - above : top + tile[0] + reach, left - before : left + tile[1] + reach]
        levels = network(piece, top - above, left - before)[:, above : above + tile[0], before : before + tile[1]]
        planes = levels.add_(0.5).clamp_(0, 255).byte().cpu().numpy()
        adapted[top : top + tile[0], left : left + tile[1]] = cv2.merge(list(planes))
    return adapted
