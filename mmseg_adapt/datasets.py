"""Registered datasets: any folder of images and masks, the public sky sets, and the synthetic one."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mmseg.datasets import BaseSegDataset
from mmseg.registry import DATASETS

from mmseg_adapt.pipelines import Pipeline, with_our_readers
from pixel_adapt import InputError, synthetic
from pixel_adapt.experiments.runs.plan import SAMPLE_PREFIX
from pixel_adapt.io.cache import cache_entry, cached, code_digest
from pixel_adapt.io.class_masks import IGNORE, infer_label_values
from pixel_adapt.io.image_sets import find_images, matching
from pixel_adapt.io.masks import pair_with_masks
from pixel_adapt.synthetic.skies.render import VISIBLE_DEPTH, write_skies

BINARY, THIN_THICK = ("sky", "cloud"), ("sky", "thin cloud", "thick cloud")


@DATASETS.register_module()
class MaskFolderDataset(BaseSegDataset):
    """Images, and masks of the same stems. Its pipeline's stock readers are replaced by ours.

    `label_values` maps a stored value to a class number, or to 255 to ignore it. Without it, the masks must have
    only one sensible reading. `match` holds shell patterns that choose images by name.
    """

    def __init__(
        self,
        images: str | Path,
        masks: str | Path,
        data_root: str | Path = "",
        classes: Sequence[str] = BINARY,
        label_values: Mapping[int, int] | None = None,
        match: Sequence[str] = (),
        pipeline: Pipeline = (),
        **kwargs: Any,
    ) -> None:
        image_dir, mask_dir = (Path(data_root).expanduser() / Path(name).expanduser() for name in (images, masks))
        chosen = matching(find_images(image_dir, "The image folder"), match, "match")
        self.pairs, self.location = pair_with_masks(chosen, image_dir, mask_dir), str(image_dir)
        values = {int(stored): number for stored, number in (label_values or {}).items()}
        if not set(values.values()) <= {*range(len(classes)), IGNORE}:
            raise InputError(f"label_values must map to 0…{len(classes) - 1} for {list(classes)}, or to 255 to ignore.")
        self.label_values = values or infer_label_values([mask for _, mask in self.pairs], len(classes))
        if kwargs.pop("reduce_zero_label", False):
            raise InputError("reduce_zero_label would drop the first class. Remove it, and use label_values.")
        metainfo = {"classes": tuple(classes)} | kwargs.pop("metainfo", {})
        super().__init__(metainfo=metainfo, pipeline=with_our_readers(pipeline), **kwargs)

    def load_data_list(self) -> list[dict[str, Any]]:
        shared = {"label_values": self.label_values, "reduce_zero_label": False}
        return [
            {"img_path": str(image), "seg_map_path": str(mask), "seg_fields": []} | shared for image, mask in self.pairs
        ]


@DATASETS.register_module()
class HYTADataset(MaskFolderDataset):
    """`images/` with `2GT/` or, for thin and thick cloud, `3GT/`."""

    def __init__(self, data_root: str, thin_thick: bool = False, **kwargs: Any) -> None:
        if thin_thick:
            super().__init__("images", "3GT", data_root, THIN_THICK, {0: 0, 126: 1, 255: 2}, **kwargs)
        else:
            super().__init__("images", "2GT", data_root, BINARY, {0: 0, 255: 1}, **kwargs)


@DATASETS.register_module()
class WSISEGDataset(MaskFolderDataset):
    """`images/` and `annotation/`, in which 0 marks the border and the sun."""

    def __init__(self, data_root: str, images: str = "images", **kwargs: Any) -> None:
        super().__init__(images, "annotation", data_root, BINARY, {0: IGNORE, 100: 0, 255: 1}, **kwargs)


@DATASETS.register_module()
class SWIMSEGDataset(MaskFolderDataset):
    """`images/0001.png` and `GTmaps/0001_GT.png`, with cloud in white."""

    def __init__(self, data_root: str, **kwargs: Any) -> None:
        super().__init__("images", "GTmaps", data_root, BINARY, **kwargs)


@DATASETS.register_module()
class SyntheticSkyDataset(MaskFolderDataset):
    """Skies that are rendered once and kept in the cache. Different seeds share no scene."""

    def __init__(
        self,
        count: int = 500,
        size: int = 256,
        view: str = "perspective",
        seed: int = 0,
        thin_thick: bool = False,
        visible_depth: float = VISIBLE_DEPTH,
        **kwargs: Any,
    ) -> None:
        entry = cache_entry("skies", [count, size, view, seed, visible_depth, code_digest(synthetic)])
        root = cached(entry, lambda folder: write_skies(folder, count, size, size, view, seed, visible_depth))
        masks, classes = ("masks_thin_thick", THIN_THICK) if thin_thick else ("masks", BINARY)
        super().__init__("images", masks, root, classes, {n: n for n in (*range(len(classes)), IGNORE)}, **kwargs)
        self.location = f"{SAMPLE_PREFIX}{view} skies, seed {seed}"
