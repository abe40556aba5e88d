"""An adapter as a Detectron2 augmentation, for users' own mappers and LazyConfigs."""

import os

import numpy as np
from detectron2.data import transforms as T

from pixel_adapt import Adapter
from pixel_adapt.errors import unknown_name
from pixel_adapt.io.settings import checked_number
from pixel_adapt.loaders.adapter import LoaderAdapter, draw_seed, stays_clean


def is_bgr(image_format: str) -> bool:
    if image_format not in ("RGB", "BGR"):
        raise unknown_name("image format", image_format, ("RGB", "BGR"))
    return image_format == "BGR"


class AdaptTransform(T.ColorTransform):
    """One draw of an adapter, as `AdaptAugmentation` makes it. Masks, boxes and points pass through untouched.

    Args:
        adapter: The adapter, with the channel order of the images.
        seed: Decides the noise, so the transform gives the same pixels each time.

    Example:
        >>> image = np.full((16, 16, 3), 128, np.uint8)
        >>> transform = AdaptAugmentation("noise:10", "RGB").get_transform(image)
        >>> np.array_equal(transform.apply_image(image), transform.apply_image(image))
        True
        >>> transform.apply_box(np.array([[1, 2, 8, 9]])).tolist()
        [[1, 2, 8, 9]]
    """

    def __init__(self, adapter: LoaderAdapter, seed: int) -> None:
        super().__init__(self._adapt)
        self.adapter, self.seed = adapter, seed

    def _adapt(self, image: np.ndarray) -> np.ndarray:
        return self.adapter(image, self.seed)


class AdaptAugmentation(T.Augmentation):
    """Adapts each image with new noise. Put it first: a resize before it would move a codec's blocks.

    Args:
        adapter: An adapter, its file, or a spec such as "blur:1+noise:5".
        image_format: The channel order of the mapper that uses it, "RGB" or "BGR".
        device: Where a generator runs: "auto", "workers", or a torch device of the training process.
        clean_share: The share of images that skip the adapter, from 0 to 1. The default recipe has 0.15.

    Raises:
        InputError: If the adapter cannot be loaded, or the image format is another one.

    Example:
        >>> augmentations = T.AugmentationList([AdaptAugmentation("noise:10", "BGR"), T.Resize((8, 8))])
        >>> sample = T.AugInput(np.full((16, 16, 3), 128, np.uint8))
        >>> transforms = augmentations(sample)
        >>> sample.image.shape, bool(sample.image.std() > 0)
        ((8, 8, 3), True)
    """

    def __init__(
        self, adapter: str | os.PathLike[str] | Adapter, image_format: str, device: str = "auto", clean_share: float = 0
    ) -> None:
        self.image_format, self.clean_share = image_format, checked_number("clean_share", clean_share, 0, 1)
        self._loader_adapter = LoaderAdapter(adapter, is_bgr(image_format), device)
        self.adapter = self._loader_adapter.adapter

    def get_transform(self, image: np.ndarray) -> T.Transform:
        """Draw a seed from NumPy's global generator, which Detectron2 seeds for each worker."""
        return T.NoOpTransform() if stays_clean(self.clean_share) else AdaptTransform(self._loader_adapter, draw_seed())
