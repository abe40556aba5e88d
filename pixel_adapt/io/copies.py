"""Whether two sets of image files share an image."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from pixel_adapt.errors import InputError
from pixel_adapt.io.digests import digest, file_digest
from pixel_adapt.io.images import image_size, read_image

Key = Callable[[Path], Hashable]


def share_an_image(ours: Iterable[Path], theirs: Iterable[Path]) -> bool:
    """True for the same bytes under any name, and for the same pixels under the same stem in any format."""
    sets = [list(ours), list(theirs)]
    by_bytes: list[Key] = [lambda path: path.stat().st_size, _middle, file_digest]
    by_pixels: list[Key] = [lambda path: path.stem, image_size, lambda path: digest(read_image(path).tobytes())]
    return _agree(sets, by_bytes) or _agree(sets, by_pixels)


def _agree(sets: Sequence[list[Path]], keys: Sequence[Key]) -> bool:
    """Whether a file of each set agrees in all keys. Each key is read only where the cheaper ones agree."""
    if not all(sets) or not keys:
        return all(sets)
    groups: dict[Hashable, list[list[Path]]] = defaultdict(lambda: [[] for _ in sets])
    for side, paths in enumerate(sets):
        for path in paths:
            with suppress(OSError, InputError):  # a damaged file is a copy of nothing
                key = keys[0](path)
                groups[key][side].append(path)
    return any(_agree(group, keys[1:]) for group in groups.values())


def _middle(path: Path) -> bytes:
    """Uncompressed images all have one size, and the same header."""
    with path.open("rb") as file:
        file.seek(path.stat().st_size // 2)
        return file.read(1024)
