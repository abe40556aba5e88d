"""What the spectrum of a tile does not show: the direction of its detail, its edges and blocks, and colour fringes."""

import numpy as np

from pixel_adapt.metrics.texture import TILE
from pixel_adapt.runtime.jit import kernel

HALF, EDGE_REACH = TILE // 2, 6
DIRECTIONS, BLOCKS, FRINGES = np.s_[:12], np.s_[12:15], np.s_[15:]


@kernel
def tile_structure(planes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """From the planes luma, magenta and red less blue, and each tile's offset from the frame's center.

    DIRECTIONS: the power of second differences across, down and along both diagonals, at 2, 4 and 8 pixels.
    BLOCKS: the mean step at the edges of 8×8 blocks, in their middle, and elsewhere.
    FRINGES: the sums for regressing each colour plane's slope on luma's curvature, outwards.
    """
    result, small = np.zeros((planes.shape[1], 18), np.float32), np.empty((3, HALF, HALF), np.float32)
    for tile in range(len(result)):
        for channel in range(3):
            plane = planes[channel, tile]
            for y in range(HALF):
                for x in range(HALF):
                    above = plane[2 * y, 2 * x] + plane[2 * y, 2 * x + 1]
                    small[channel, y, x] = (above + plane[2 * y + 1, 2 * x] + plane[2 * y + 1, 2 * x + 1]) / 4
        _directions(small[0], result[tile, :12])
        _blocks(planes[0, tile], result[tile, 12:15])
        _fringes(small, offsets[tile, 0], offsets[tile, 1], result[tile, 15:])
    return result


@kernel
def _directions(luma: np.ndarray, powers: np.ndarray) -> None:
    for scale, lag in enumerate((1, 2, 4)):
        for direction, (down, across) in enumerate(((0, lag), (lag, 0), (-lag, lag), (lag, lag))):
            total = np.float32(0)
            for y in range(lag, HALF - lag):
                for x in range(lag, HALF - lag):
                    bend = luma[y + down, x + across] + luma[y - down, x - across] - np.float32(2) * luma[y, x]
                    total += bend * bend
            powers[4 * scale + direction] = total / (HALF - 2 * lag) ** 2


@kernel
def _blocks(luma: np.ndarray, steps: np.ndarray) -> None:
    for line in range(0, TILE, 2):
        for edge in (7, 15, 23):
            for kind, at in enumerate((edge, edge + 4, edge + 2)):
                step = abs(luma[line, at + 1] - luma[line, at]) + abs(luma[at + 1, line] - luma[at, line])
                steps[kind] += step / (3 * TILE)


@kernel
def _fringes(small: np.ndarray, down: float, across: float, sums: np.ndarray) -> None:
    luma, first, second, weight = small[0], np.float32(0), np.float32(0), np.float32(0)
    for y in range(2, HALF - 2):
        for x in range(2, HALF - 2):
            for dy, dx, offset in ((2, 0, down), (0, 2, across)):
                bend = offset * (luma[y + dy, x + dx] + luma[y - dy, x - dx] - np.float32(2) * luma[y, x])
                first += bend * (small[1, y + dy, x + dx] - small[1, y - dy, x - dx])
                second += bend * (small[2, y + dy, x + dx] - small[2, y - dy, x - dx])
                weight += bend * bend
    sums[0], sums[1], sums[2] = first, second, weight


@kernel
def edge_profile(tiles: np.ndarray) -> np.ndarray:
    """The slope at each distance from strong edges, over that at the edges. It shows their width, and halos."""
    sums, turned = np.zeros((EDGE_REACH + 1, TILE), np.float32), np.empty((TILE, TILE), np.float32)
    slopes, weights = np.zeros((TILE, TILE), np.float32), np.empty(TILE, np.float32)
    for tile in range(len(tiles)):
        for y in range(TILE):
            for x in range(TILE):
                turned[y, x] = tiles[tile, x, y]
        _edges(tiles[tile], slopes, weights, sums)
        _edges(turned, slopes, weights, sums)
    totals = sums.sum(axis=1)
    return totals[1:] / (totals[0] + np.float32(1))


@kernel
def _edges(luma: np.ndarray, slopes: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
    for y in range(TILE - 1):
        above, below, slope = luma[y], luma[y + 1], slopes[y]
        for x in range(TILE - 2):
            slope[x] = below[x] + below[x + 1] + below[x + 2] - above[x] - above[x + 1] - above[x + 2]
    for y in range(EDGE_REACH, TILE - 1 - EDGE_REACH):
        for x in range(TILE):
            weights[x] = slopes[y, x] * slopes[y, x] * slopes[y, x]
        for lag in range(EDGE_REACH + 1):
            above, below, total = slopes[y - lag], slopes[y + lag], sums[lag]
            for x in range(TILE):
                total[x] += weights[x] * (above[x] + below[x])
