"""Whether two sets of image files share an image."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path

import numpy as np

from pixel_adapt.errors import InputError
from pixel_adapt.io.digests import digest, file_digest
from pixel_adapt.io.images import image_size, read_image

MAX_PAIRS = 4
Key = Callable[[Path], Hashable]


def share_an_image(ours: Iterable[Path], theirs: Iterable[Path]) -> bool:
    """True for the same bytes under any name, and for the same pixels, perhaps brightened, under the same stem."""
    sets = [list(ours), list(theirs)]
    if any(_alike(sets, [lambda path: path.stat().st_size, _middle, file_digest])):
        return True
    namesakes = _alike(sets, [lambda path: path.stem, image_size])
    return any(_share_pixels(group) for group in namesakes)


def _share_pixels(sets: Sequence[list[Path]]) -> bool:
    """Where many folders repeat one name, comparing all pairs would take too long, so only equal pixels count."""
    if len(sets[0]) * len(sets[1]) > MAX_PAIRS:
        return any(_alike(sets, [lambda path: digest(read_image(path).tobytes())]))
    return any(_differ_by_a_curve(*pair) for pair in product(*sets))


def _alike(sets: Sequence[list[Path]], keys: Sequence[Key]) -> Iterator[Sequence[list[Path]]]:
    """Groups with files of each set that agree in all keys. Each key is read only where the cheaper ones agree."""
    if not all(sets):
        return
    if not keys:
        yield sets
        return
    groups: dict[Hashable, list[list[Path]]] = defaultdict(lambda: [[] for _ in sets])
    for side, paths in enumerate(sets):
        for path in paths:
            with suppress(OSError, InputError):  # a damaged file is a copy of nothing
                key = keys[0](path)
                groups[key][side].append(path)
    for group in groups.values():
        yield from _alike(group, keys[1:])


def _differ_by_a_curve(first: Path, second: Path) -> bool:
    """Whether one image's levels decide the other's, as after `pick`. A blank image follows from any other."""
    with suppress(OSError, InputError):
        ours, theirs = (read_image(path).ravel() for path in (first, second))
        pairs = np.bincount(256 * ours.astype(np.uint16) + theirs, minlength=256**2).reshape(256, 256) > 0
        levels = sorted(pairs.any(axis=side).sum() for side in (0, 1))
        return bool(pairs.sum() == levels[1] and (levels[0] > 2 or np.array_equal(ours, theirs)))
    return False


def _middle(path: Path) -> bytes:
    """Uncompressed images all have one size, and the same header."""
    with path.open("rb") as file:
        file.seek(path.stat().st_size // 2)
        return file.read(1024)
