"""A loaded dataset, and its entry in Detectron2's catalogues."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any
from unicodedata import normalize

from detectron2.data import DatasetCatalog, MetadataCatalog

from d2_adapt.datasets.annotations import report_changes
from pixel_adapt.errors import InputError, first_few
from pixel_adapt.experiments.runs.plan import content_digest
from pixel_adapt.io.digests import digest

Record = dict[str, Any]
"""One image in Detectron2's dataset format."""
_FILES = ("file_name", "instance_ids_file", "sem_seg_file_name", "pan_seg_file_name")


@dataclass(frozen=True)
class Dataset:
    records: list[Record]
    classes: list[str]
    location: str
    is_cityscapes: bool = False
    metadata: dict[str, Any] = field(default_factory=dict)
    """The names of keypoints and how a flip swaps them; the names of stuff classes and the label to ignore."""
    category_ids: Sequence[int] = ()
    """Each class's id in its COCO file."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "classes", normalized_names(self.classes))

    @property
    def paths(self) -> list[Path]:
        return [Path(record["file_name"]) for record in self.records]

    @property
    def objects(self) -> list[dict[str, Any]]:
        """The annotations that training uses."""
        return [item for record in self.records for item in record["annotations"] if not item.get("iscrowd")]

    @property
    def used_classes(self) -> set[str]:
        """Those that have a label."""
        return {self.classes[item["category_id"]] for record in self.records for item in record["annotations"]}

    @property
    def stuff(self) -> list[str]:
        """The classes of its semantic masks, if it has any."""
        return self.metadata.get("stuff_classes", [])

    @cached_property
    def digest(self) -> str:
        def parts(record: Record) -> tuple[list[Path], object]:
            return [Path(record[key]) for key in _FILES if key in record], record["annotations"] + record.get(
                "segments_info", []
            )

        return digest([self.classes, content_digest(self.records, parts)])

    def with_classes(self, classes: list[str]) -> "Dataset":
        """The same labels, numbered as in the training set."""
        if classes == self.classes:
            return self
        if self.stuff:
            raise InputError(f"{self.location} must list the classes of the training set, in the same order.")
        if unknown := sorted(self.used_classes - set(classes)):
            raise InputError(
                f"{self.location} has classes that the source's training set lacks: {first_few(unknown)}. It has "
                f"{first_few(classes)}. Use the same names; for mask PNGs, the name is ADAPT.MASK_CLASS."
            )
        ids = dict(zip(self.classes, self.category_ids, strict=False))
        kept = [ids[name] for name in classes] if ids.keys() >= set(classes) else ()
        return replace(self.renumbered(self.classes, classes), category_ids=kept)

    def renumbered(self, names: list[str], classes: list[str]) -> "Dataset":
        """With these `classes`, where the labels of class number n go to the class called `names[n]`."""
        numbers = {name: number for number, name in enumerate(classes)}

        def renumbered(item: dict[str, Any]) -> dict[str, Any]:
            return item | {"category_id": numbers[names[item["category_id"]]]}

        records = [record | {"annotations": list(map(renumbered, record["annotations"]))} for record in self.records]
        return replace(self, records=records, classes=classes)

    def register(self) -> str:
        """Make it known to Detectron2, and return its name there."""
        name = f"pixel_adapt_{digest([self.digest, self.paths, self.metadata])[:12]}"
        if name not in DatasetCatalog:
            # Detectron2 drops a record with an empty list of annotations.
            left_out = "annotations" if self.stuff == self.classes else ""
            records = [{key: value for key, value in one.items() if key != left_out} for one in self.records]
            DatasetCatalog.register(name, lambda: records)
            MetadataCatalog.get(name).set(thing_classes=self.classes, **self.metadata)
        return name


def normalized_names(names: Sequence[object]) -> list[str]:
    """Names that look the same must match, however a tool or a system stored them."""
    return [normalize("NFC", str(name)).strip() for name in names]


def with_distinct_names(dataset: Dataset) -> Dataset:
    """Sets are matched by class name, but Roboflow adds an empty parent category that may have its child's name.

    Of equal names, the one with the most labels gets the name and all their labels. The others keep their place, so
    that a model that stock Detectron2 trained on the file still fits.
    """
    names = dataset.classes
    if len(set(names)) == len(names):
        return dataset
    counts = Counter(item["category_id"] for record in dataset.records for item in record["annotations"])
    owners = {names[number]: number for number in sorted(range(len(names)), key=counts.__getitem__)}
    moved = sum(count for number, count in counts.items() if owners[names[number]] != number)
    report_changes(dataset.location, {"annotations moved to another category of the same name": moved})
    classes = [name if owners[name] == number else f"{name} (unused {number})" for number, name in enumerate(names)]
    return dataset.renumbered(names, classes)
