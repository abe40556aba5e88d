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
from pixel_adapt.io.digests import stamp
from pixel_adapt.io.image_sets import find_images, matching
from pixel_adapt.io.images import write_png
from pixel_adapt.io.labelme import IGNORED_LABEL, check_labels, label_key, labelme_digest, read_labelme
from pixel_adapt.io.masks import pair_with_masks
from pixel_adapt.runtime import console
from pixel_adapt.runtime.threads import map_in_threads
from pixel_adapt.synthetic.skies.render import VISIBLE_DEPTH, write_skies

BINARY, THIN_THICK = ("sky", "cloud"), ("sky", "thin cloud", "thick cloud")
_STOCK_FILE_KEYS = ("ann_file", "data_prefix", "img_suffix", "seg_map_suffix", "backend_args")


@DATASETS.register_module()
class MaskFolderDataset(BaseSegDataset):
    """A folder of images, and a folder of masks with the same file stems.

    In its pipeline, LoadUprightImage and LoadClassMask replace the stock readers, which take a 0/255 mask for one class
    and "ignore". A LoadImageFromFile with options that ours lacks, such as another ``color_type``, stays.

    Args:
        images: The folder of images.
        masks: The folder of masks.
        data_root: Where relative folders start.
        classes: The class names. The default is those of ``metainfo``, or else sky and cloud.
        label_values: From a stored value to a class number, or to 255 to ignore it. Without it, the masks must have
            only one sensible reading.
        match: Shell patterns that choose images by name.
        pipeline: The transforms.
        **kwargs: Arguments of BaseSegDataset, except those that find files or change labels.

    Raises:
        InputError: If an image has no mask, or the masks' values do not fit the classes.

    Example:
        >>> import tempfile, numpy as np
        >>> from pixel_adapt.io.images import write_png
        >>> with tempfile.TemporaryDirectory() as root:
        ...     write_png(Path(root, "images/a.png"), np.zeros((1, 3, 3), np.uint8))
        ...     write_png(Path(root, "masks/a.png"), np.array([[0, 255, 255]], np.uint8))
        ...     dataset = MaskFolderDataset("images", "masks", root, pipeline=[dict(type="LoadAnnotations")])
        ...     dataset[0]["gt_seg_map"].tolist()
        [[0, 1, 1]]
    """

    def __init__(
        self,
        images: str | Path,
        masks: str | Path,
        data_root: str | Path = "",
        classes: Sequence[str] | None = None,
        label_values: Mapping[int, int] | None = None,
        match: Sequence[str] = (),
        pipeline: Pipeline = (),
        **kwargs: Any,
    ) -> None:
        if unused := [key for key in _STOCK_FILE_KEYS if kwargs.get(key)]:
            raise InputError(
                f"{type(self).__name__} finds its files itself, and cannot use {unused[0]}. Remove that, or add "
                "_delete_=True if it is inherited."
            )
        metainfo = dict(kwargs.pop("metainfo", None) or {})
        classes = classes or metainfo.get("classes", BINARY)
        if len(metainfo.setdefault("classes", tuple(classes))) != len(classes):
            raise InputError(f"metainfo names {list(metainfo['classes'])}, but the classes are {list(classes)}.")
        image_dir, mask_dir = (Path(data_root or "").expanduser() / Path(name).expanduser() for name in (images, masks))
        chosen = matching(find_images(image_dir, "The image folder"), match, "match")
        self.pairs, self.location = pair_with_masks(chosen, image_dir, mask_dir), str(image_dir)
        values = {int(stored): number for stored, number in (label_values or {}).items()}
        if not set(values.values()) <= {*range(len(classes)), IGNORE}:
            raise InputError(f"label_values must map to 0…{len(classes) - 1} for {list(classes)}, or to 255 to ignore.")
        self.label_values = values or infer_label_values([mask for _, mask in self.pairs], len(classes))
        if kwargs.pop("reduce_zero_label", False):
            raise InputError("reduce_zero_label would drop the first class. Remove it, and use label_values.")
        super().__init__(metainfo=metainfo, pipeline=with_our_readers(pipeline), **kwargs)

    def load_data_list(self) -> list[dict[str, Any]]:
        shared = {"label_values": self.label_values, "reduce_zero_label": False}
        return [
            {"img_path": str(image), "seg_map_path": str(mask), "seg_fields": []} | shared for image, mask in self.pairs
        ]


@DATASETS.register_module()
class LabelMeDataset(MaskFolderDataset):
    """A folder of LabelMe's JSON files. Pixels that no shape covers are ignored, so labels may be partial.

    The files are turned into images and masks once, in the cache.

    Args:
        folder: The folder. Each file holds its image, or names it.
        data_root: Where a relative folder starts.
        classes: The class names. Their case does not matter.
        ignore: Labels whose pixels are ignored. Any other unknown label is an error.
        match: Shell patterns that choose files by name.
        **kwargs: ``pipeline`` and other arguments of MaskFolderDataset.

    Example:
        >>> import json, os, tempfile, unittest.mock, numpy as np
        >>> shape = dict(label="Cloud", shape_type="rectangle", points=[[1, 0], [2, 0]])
        >>> with tempfile.TemporaryDirectory() as root, unittest.mock.patch.dict(os.environ, PIXEL_ADAPT_CACHE=root):
        ...     write_png(Path(root, "labels/a.png"), np.zeros((1, 3, 3), np.uint8))
        ...     _ = Path(root, "labels/a.json").write_text(json.dumps(dict(imagePath="a.png", shapes=[shape])))
        ...     LabelMeDataset("labels", root, pipeline=[dict(type="LoadAnnotations")])[0]["gt_seg_map"].tolist()
        [[255, 1, 1]]
    """

    def __init__(
        self,
        folder: str | Path,
        data_root: str | Path = "",
        classes: Sequence[str] = BINARY,
        ignore: Sequence[str] = (),
        match: Sequence[str] = (),
        **kwargs: Any,
    ) -> None:
        folder = Path(data_root or "").expanduser() / Path(folder).expanduser()
        if not (folder.is_dir() and any(path.suffix.lower() == ".json" for path in folder.rglob("*"))):
            raise InputError(f"{folder} is not a folder with LabelMe's JSON files. Check the path.")
        files = matching(find_images(folder, "The folder", frozenset({".json"})), match, "match")
        ignored = [IGNORED_LABEL, *([ignore] if isinstance(ignore, str) else ignore)]
        numbers = {label_key(name): IGNORE for name in ignored} | {label_key(name): n for n, name in enumerate(classes)}

        def convert(root: Path) -> None:
            def write(path: Path) -> int:
                image, mask, without_area = read_labelme(path, numbers)
                for name, pixels in (("images", image), ("masks", mask)):
                    write_png(root / name / path.relative_to(folder).with_suffix(".png"), pixels)
                return without_area

            check_labels(files, numbers)
            if count := sum(console.track(map_in_threads(write, files), "Reading LabelMe files", len(files))):
                console.warn(f"{folder}: lines and points left out, since they cover no area: {count}")

        root = cached(cache_entry("labelme", [numbers, list(map(labelme_digest, files)), stamp(files)]), convert)
        values = {number: number for number in (*range(len(classes)), IGNORE)}
        super().__init__("images", "masks", root, classes, values, **kwargs)
        self.location = str(folder)


@DATASETS.register_module()
class HYTADataset(MaskFolderDataset):
    """HYTA's sky photos: ``images/``, with the masks in ``2GT/`` or ``3GT/``.

    Args:
        data_root: The dataset's folder.
        thin_thick: Read the three classes of ``3GT/``: sky, thin cloud and thick cloud.
        **kwargs: ``match``, ``pipeline`` and other arguments of MaskFolderDataset.

    Example:
        >>> import tempfile, numpy as np
        >>> from pixel_adapt.io.images import write_png
        >>> with tempfile.TemporaryDirectory() as root:
        ...     write_png(Path(root, "images/a.png"), np.zeros((1, 3, 3), np.uint8))
        ...     write_png(Path(root, "3GT/a_3GT.png"), np.array([[0, 126, 255]], np.uint8))
        ...     dataset = HYTADataset(root, thin_thick=True, pipeline=[dict(type="LoadAnnotations")])
        ...     dataset[0]["gt_seg_map"].tolist()
        [[0, 1, 2]]
    """

    def __init__(self, data_root: str, thin_thick: bool = False, **kwargs: Any) -> None:
        if thin_thick:
            super().__init__("images", "3GT", data_root, THIN_THICK, {0: 0, 126: 1, 255: 2}, **kwargs)
        else:
            super().__init__("images", "2GT", data_root, BINARY, {0: 0, 255: 1}, **kwargs)


@DATASETS.register_module()
class WSISEGDataset(MaskFolderDataset):
    """WSISEG's all-sky photos, with the masks in ``annotation/``. The border and the sun, stored as 0, are ignored.

    Args:
        data_root: The dataset's folder.
        images: The folder of images inside it.
        **kwargs: ``match``, ``pipeline`` and other arguments of MaskFolderDataset.

    Example:
        >>> import tempfile, numpy as np
        >>> from pixel_adapt.io.images import write_png
        >>> with tempfile.TemporaryDirectory() as root:
        ...     write_png(Path(root, "images/a.png"), np.zeros((1, 3, 3), np.uint8))
        ...     write_png(Path(root, "annotation/a.png"), np.array([[0, 100, 255]], np.uint8))
        ...     dataset = WSISEGDataset(root, pipeline=[dict(type="LoadAnnotations")])
        ...     dataset[0]["gt_seg_map"].tolist()
        [[255, 0, 1]]
    """

    def __init__(self, data_root: str, images: str = "images", **kwargs: Any) -> None:
        super().__init__(images, "annotation", data_root, BINARY, {0: IGNORE, 100: 0, 255: 1}, **kwargs)


@DATASETS.register_module()
class SWIMSEGDataset(MaskFolderDataset):
    """SWIMSEG's sky patches: ``images/0001.png`` and ``GTmaps/0001_GT.png``, with cloud in white.

    Args:
        data_root: The dataset's folder.
        **kwargs: ``match``, ``pipeline`` and other arguments of MaskFolderDataset.

    Example:
        >>> import tempfile, numpy as np
        >>> from pixel_adapt.io.images import write_png
        >>> with tempfile.TemporaryDirectory() as root:
        ...     write_png(Path(root, "images/a.png"), np.zeros((1, 3, 3), np.uint8))
        ...     write_png(Path(root, "GTmaps/a_GT.png"), np.array([[0, 255, 0]], np.uint8))
        ...     dataset = SWIMSEGDataset(root, pipeline=[dict(type="LoadAnnotations")])
        ...     dataset[0]["gt_seg_map"].tolist()
        [[0, 1, 0]]
    """

    def __init__(self, data_root: str, **kwargs: Any) -> None:
        super().__init__("images", "GTmaps", data_root, BINARY, **kwargs)


@DATASETS.register_module()
class SyntheticSkyDataset(MaskFolderDataset):
    """Rendered skies with exact masks. They are rendered once and kept in the cache.

    Args:
        count: The number of images.
        size: Their side in pixels.
        view: ``"perspective"``, or ``"all-sky"`` for a fisheye whose border is ignored.
        seed: Different seeds share no scene.
        thin_thick: Use three classes: sky, thin cloud and thick cloud.
        visible_depth: The optical depth from which a pixel counts as cloud.
        night: The share of skies at twilight, under the moon or on a dark night.
        **kwargs: ``match``, ``pipeline`` and other arguments of MaskFolderDataset.

    Example:
        >>> import os, tempfile, unittest.mock
        >>> with tempfile.TemporaryDirectory() as cache, unittest.mock.patch.dict(os.environ, PIXEL_ADAPT_CACHE=cache):
        ...     dataset = SyntheticSkyDataset(count=2, size=32)
        >>> len(dataset), dataset.metainfo["classes"]
        (2, ('sky', 'cloud'))
    """

    def __init__(
        self,
        count: int = 500,
        size: int = 256,
        view: str = "perspective",
        seed: int = 0,
        thin_thick: bool = False,
        visible_depth: float = VISIBLE_DEPTH,
        night: float = 0,
        **kwargs: Any,
    ) -> None:
        entry = cache_entry("skies", [count, size, view, seed, visible_depth, night, code_digest(synthetic)])
        root = cached(entry, lambda folder: write_skies(folder, count, size, size, view, seed, visible_depth, night))
        masks, classes = ("masks_thin_thick", THIN_THICK) if thin_thick else ("masks", BINARY)
        super().__init__("images", masks, root, classes, {n: n for n in (*range(len(classes)), IGNORE)}, **kwargs)
        self.location = f"{SAMPLE_PREFIX}{view} skies, seed {seed}"
