"""From a decoder's planes to RGB."""

import numpy as np

from pixel_adapt.runtime.jit import kernel


@kernel
def to_rgb(luma: np.ndarray, blues: np.ndarray, reds: np.ndarray, height: int, width: int) -> np.ndarray:
    """Full-range BT.601 with 4:2:0 chroma, rounded as libheif rounds. The planes may be larger than the image."""
    pairs = (width + 1) // 2
    out, offsets = np.empty((height, 3 * width), np.uint8), np.empty((3, 2 * pairs), np.int16)
    to_red, to_green, to_blue = offsets[0], offsets[1], offsets[2]
    for row in range(height):
        if row % 2 == 0:
            blue_row, red_row = blues[row // 2], reds[row // 2]
            for x in range(pairs):
                blue, red = np.int32(blue_row[x]) - 128, np.int32(red_row[x]) - 128
                to_red[2 * x] = to_red[2 * x + 1] = (359 * red + 128) >> 8
                to_green[2 * x] = to_green[2 * x + 1] = (128 - 88 * blue - 183 * red) >> 8
                to_blue[2 * x] = to_blue[2 * x + 1] = (454 * blue + 128) >> 8
        source, result = luma[row], out[row]
        for x in range(width):
            result[3 * x] = min(max(np.int16(source[x] + to_red[x]), np.int16(0)), np.int16(255))
            result[3 * x + 1] = min(max(np.int16(source[x] + to_green[x]), np.int16(0)), np.int16(255))
            result[3 * x + 2] = min(max(np.int16(source[x] + to_blue[x]), np.int16(0)), np.int16(255))
    return out.reshape(height, width, 3)
