"""Random training crops from a set of any size, in bounded memory."""

from collections.abc import Callable, Sequence

import numpy as np

from pixel_adapt.errors import InputError
from pixel_adapt.io.arrays import check_image
from pixel_adapt.io.masks import region_for

CACHE_BYTES = 600_000_000  # of decoded images; the others are decoded each time
ATTEMPTS = 200


class CropSampler:
    def __init__(
        self,
        images: Sequence[np.ndarray],
        role: str,
        side: int,
        grid: int = 1,
        region: np.ndarray | None = None,
        prepare: Callable[[np.ndarray, int], np.ndarray] | None = None,
    ) -> None:
        """Crops start on multiples of `grid`, inside the region. `prepare` gets each decoded image and its index."""
        self._images, self._role, self._side, self._grid = images, role, side, grid
        self._region, self._prepare = region, prepare
        self._cache: dict[int, np.ndarray] = {}
        self._bytes = 0

    def batch(self, count: int, rng: np.random.Generator, flip: bool) -> np.ndarray:
        crops = [self._crop(rng) for _ in range(count)]
        return np.stack([crop[:, ::-1] if flip and rng.random() < 0.5 else crop for crop in crops])

    def _crop(self, rng: np.random.Generator) -> np.ndarray:
        for _ in range(ATTEMPTS):
            image = self._image(int(rng.integers(len(self._images))))
            if (room := np.array(image.shape[:2]) - self._side).min() < 0:
                continue
            top, left = rng.integers(room // self._grid + 1) * self._grid
            if self._is_valid(image, top, left):
                return image[top : top + self._side, left : left + self._side]
        raise InputError(
            f"Few or no {self._role} images have {self._side}×{self._side} valid pixels. Lower the setting crop."
        )

    def _is_valid(self, image: np.ndarray, top: int, left: int) -> bool:
        if self._region is None:
            return True
        down, across = np.divide(self._region.shape, image.shape[:2])
        rows, columns = (
            slice(int(a * s), int(np.ceil((a + self._side) * s))) for a, s in ((top, down), (left, across))
        )
        return bool(self._region[rows, columns].all())

    def _image(self, index: int) -> np.ndarray:
        if (image := self._cache.get(index)) is None:
            image = check_image(self._images[index])
            if self._region is not None:
                region_for(self._region, image, f"a {self._role} image")
            image = self._prepare(image, index) if self._prepare else image
            if self._bytes + image.nbytes <= CACHE_BYTES:
                self._cache[index], self._bytes = image, self._bytes + image.nbytes
        return image


def resize_to_square(side: int) -> Callable[[np.ndarray, int], np.ndarray]:
    from PIL import Image

    return lambda image, _: np.asarray(Image.fromarray(image).resize((side, side), Image.Resampling.BICUBIC))
