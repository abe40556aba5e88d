"""From a config section with IMAGES, LABELS and MATCH to files and records."""

from dataclasses import replace
from pathlib import Path

from detectron2.config import CfgNode
from detectron2.data import DatasetCatalog, MetadataCatalog

from d2_adapt.datasets.cityscapes import has_cityscapes_masks, load_cityscapes
from d2_adapt.datasets.coco import load_coco
from d2_adapt.datasets.dataset import Dataset
from d2_adapt.datasets.instance_masks import load_instance_masks
from pixel_adapt import synthetic
from pixel_adapt.errors import InputError, unknown_name
from pixel_adapt.experiments.runs.plan import SAMPLE_PREFIX
from pixel_adapt.io.cache import cache_entry, cached, code_digest
from pixel_adapt.io.image_sets import find_images, matching
from pixel_adapt.synthetic.streets.render import write_streets

SAMPLE_SPLITS = ("train", "val", "test")


def image_paths(cfg: CfgNode, key: str) -> list[Path]:
    """The images of the section `key`, such as ADAPT.TARGET."""
    paths = find_images(_folders(cfg, key)[0], f"{key}.IMAGES: the folder")
    return matching(paths, _section(cfg, key).MATCH, f"{key}.MATCH")


def labeled_dataset(cfg: CfgNode, key: str) -> Dataset | None:
    """The section's dataset, or None if it is not set. Its labels tell its format."""
    section = _section(cfg, key)
    if not section.IMAGES:
        if section.LABELS:
            raise InputError(f"{key}.LABELS is set without {key}.IMAGES. Set both or neither.")
        return None
    image_dir, labels = _folders(cfg, key)
    images = image_paths(cfg, key)
    if labels is None or not labels.exists():
        problem = "is not set" if labels is None else f"is {labels}, which does not exist"
        raise InputError(f"{key}.LABELS {problem}. Give a COCO JSON file, a gtFine split or a folder of masks.")
    if labels.is_file():
        dataset = load_coco(image_dir, labels, section.MATCH, key)
    elif has_cityscapes_masks(labels):
        dataset = load_cityscapes(images, image_dir, labels)
    else:
        dataset = load_instance_masks(images, image_dir, labels, cfg.ADAPT.MASK_CLASS)
    if not dataset.objects:
        raise InputError(f"{key}.LABELS: {labels} labels no object in these images. Check that it is the right one.")
    return replace(dataset, location=section.IMAGES) if section.IMAGES.startswith(SAMPLE_PREFIX) else dataset


def registered_dataset(names: tuple[str, ...]) -> Dataset | None:
    """The datasets that DATASETS.TRAIN or .TEST name, as one."""
    parts = [_registered(name) for name in names]
    if not parts:
        return None
    records = [record for part in parts for record in part.with_classes(parts[0].classes).records]
    records = [record | {"image_id": index} for index, record in enumerate(records)]
    return Dataset(records, parts[0].classes, ", ".join(names), all(part.is_cityscapes for part in parts))


def _registered(name: str) -> Dataset:
    if name not in DatasetCatalog:
        raise unknown_name("dataset", name, DatasetCatalog.list())
    metadata = MetadataCatalog.get(name)
    if metadata.get("evaluator_type") == "cityscapes_instance":
        image_dir = Path(metadata.image_dir)
        return load_cityscapes(find_images(image_dir, f"{name}: the folder"), image_dir, Path(metadata.gt_dir))
    try:
        return Dataset(DatasetCatalog.get(name), metadata.thing_classes, name)
    except FileNotFoundError as error:
        raise InputError(f"The dataset {name} needs {error.filename}. Put it there, or set ADAPT.SOURCE.") from error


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
