"""From a config section with IMAGES, LABELS and MATCH to files and records."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from detectron2.config import CfgNode
from detectron2.data import DatasetCatalog

from d2_adapt.datasets.annotations import report_changes
from d2_adapt.datasets.cityscapes import MASK_ENDING, has_cityscapes_masks, load_cityscapes
from d2_adapt.datasets.coco import load_coco
from d2_adapt.datasets.dataset import Dataset
from d2_adapt.datasets.instance_masks import load_instance_masks
from d2_adapt.datasets.label_files import label_files, load_voc, load_yolo
from d2_adapt.datasets.registered import registered_dataset
from d2_adapt.tasks import PANOPTIC, SEMANTIC, task_of
from pixel_adapt import synthetic
from pixel_adapt.errors import InputError, unknown_name
from pixel_adapt.experiments.runs.plan import SAMPLE_PREFIX
from pixel_adapt.io.cache import cache_entry, cached, code_digest
from pixel_adapt.io.image_sets import find_images, find_photos, matching
from pixel_adapt.io.masks import pair_with_masks, pairing_key
from pixel_adapt.synthetic.streets.render import write_streets

SAMPLE_SPLITS = ("train", "val", "test")
_READERS = {".xml": load_voc, ".txt": load_yolo}


def image_paths(cfg: CfgNode, key: str) -> list[Path]:
    """The images of the section `key`, such as ADAPT.TARGET."""
    find = find_images if "LABELS" in _section(cfg, key) else find_photos
    paths = find(_folders(cfg, key)[0], f"{key}.IMAGES: the folder")
    return matching(paths, _section(cfg, key).MATCH, f"{key}.MATCH")


def image_location(cfg: CfgNode, key: str) -> str:
    name = _section(cfg, key).IMAGES
    return name if name.startswith(SAMPLE_PREFIX) else str(_folders(cfg, key)[0])


def is_registered(section: CfgNode) -> bool:
    """Whether IMAGES is the name of a dataset in Detectron2's catalogue."""
    return section.IMAGES in DatasetCatalog.list() and not (section.LABELS or section.MATCH)


def labeled_dataset(cfg: CfgNode, key: str) -> Dataset | None:
    """The section's dataset, or None if it is not set. Its labels tell its format."""
    section = _section(cfg, key)
    if not section.IMAGES:
        if section.LABELS:
            raise InputError(f"{key}.LABELS is set without {key}.IMAGES. Set both or neither.")
        return None
    if is_registered(section):
        return registered_dataset((section.IMAGES,), cfg)
    if task_of(cfg) in (SEMANTIC, PANOPTIC):
        raise InputError(
            f"A {cfg.MODEL.META_ARCHITECTURE} needs a registered dataset. Set {key}.IMAGES to its name, with no LABELS "
            "or MATCH, and name the module that registers it in ADAPT.IMPORTS."
        )
    image_dir, labels = _folders(cfg, key)
    images = image_paths(cfg, key)
    if labels is None or not labels.exists():
        problem = "is not set" if labels is None else f"is {labels}, which does not exist"
        raise InputError(
            f"{key}.LABELS {problem}. Give COCO JSON, a gtFine split, or a folder of masks, VOC or YOLO files."
        )
    if labels.is_file():
        dataset = load_coco(image_dir, labels, section.MATCH, key, cfg.MODEL.MASK_ON)
    elif has_cityscapes_masks(labels):
        dataset = load_cityscapes(images, image_dir, labels)
    elif load := _file_format(images, image_dir, labels):
        dataset = load(images, image_dir, labels, cfg.MODEL.MASK_ON)
    else:
        dataset = load_instance_masks(images, image_dir, labels, cfg.ADAPT.MASK_CLASS)
    if "instance_ids_file" in dataset.records[0] and not section.MATCH:
        _report_unpaired(dataset, labels)
    if not dataset.objects:
        raise InputError(f"{key}.LABELS: {labels} labels no object in these images. Check that it is the right one.")
    return replace(dataset, location=section.IMAGES) if section.IMAGES.startswith(SAMPLE_PREFIX) else dataset


def _file_format(images: list[Path], image_dir: Path, labels: Path) -> Callable[..., Dataset] | None:
    """The reader for the label files that are named as the images are. Masks go before files that lie beside them."""
    with suppress(InputError):
        pair_with_masks(images[:1], image_dir, labels)
        return None
    names = {pairing_key(image, image_dir) for image in images}
    return next((load for suffix, load in _READERS.items() if names & label_files(labels, suffix).keys()), None)


def _report_unpaired(dataset: Dataset, mask_dir: Path) -> None:
    used = {*dataset.paths, *(Path(record["instance_ids_file"]) for record in dataset.records)}
    ending = MASK_ENDING if dataset.is_cityscapes else ""
    masks = [path for path in find_images(mask_dir, "The mask folder") if path.name.endswith(ending)]
    report_changes(mask_dir, {"masks left out, since no image has their name": len(set(masks) - used)})


def _section(cfg: CfgNode, key: str) -> CfgNode:
    for name in key.split("."):
        cfg = cfg[name]
    return cfg


def _folders(cfg: CfgNode, key: str) -> tuple[Path, Path | None]:
    section = _section(cfg, key)
    if section.IMAGES.startswith(SAMPLE_PREFIX):
        split = section.IMAGES.removeprefix(SAMPLE_PREFIX)
        root = _sample_root(cfg.ADAPT.SAMPLE, split)
        return root / "leftImg8bit" / split, root / "gtFine" / split
    root = Path(cfg.ADAPT.DATA_ROOT).expanduser()
    labels = section.get("LABELS")
    return root / Path(section.IMAGES).expanduser(), root / Path(labels).expanduser() if labels else None


def _sample_root(sample: CfgNode, split: str) -> Path:
    if split not in SAMPLE_SPLITS:
        raise unknown_name("sample split", split, SAMPLE_SPLITS)
    count, height, width = sample[split.upper()], sample.HEIGHT, sample.WIDTH
    if not (1 <= count <= 100_000 and 64 <= height <= width <= 4096):
        raise InputError("ADAPT.SAMPLE needs 1 to 100,000 images in a split, and 64 ≤ HEIGHT ≤ WIDTH ≤ 4096.")
    entry = cache_entry("streets", [split, count, height, width, code_digest(synthetic)])
    return cached(entry, lambda root: write_streets(root, split, count, height, width))
