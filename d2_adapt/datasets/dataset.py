"""A loaded dataset, and its entry in Detectron2's catalogues."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from detectron2.data import DatasetCatalog, MetadataCatalog

from pixel_adapt.errors import InputError, first_few
from pixel_adapt.experiments.runs.plan import content_digest
from pixel_adapt.io.digests import digest

Record = dict[str, Any]
"""One image in Detectron2's dataset format."""


@dataclass(frozen=True)
class Dataset:
    records: list[Record]
    classes: list[str]
    location: str
    is_cityscapes: bool = False

    @property
    def paths(self) -> list[Path]:
        return [Path(record["file_name"]) for record in self.records]

    @property
    def objects(self) -> list[dict[str, Any]]:
        """The annotations that training uses."""
        return [item for record in self.records for item in record["annotations"] if not item.get("iscrowd")]

    @cached_property
    def digest(self) -> str:
        def parts(record: Record) -> tuple[list[Path], object]:
            return [Path(record[key]) for key in ("file_name", "instance_ids_file") if key in record], record[
                "annotations"
            ]

        return digest([self.classes, content_digest(self.records, parts)])

    def with_classes(self, classes: list[str]) -> "Dataset":
        """The same labels, numbered as in the training set."""
        if classes == self.classes:
            return self
        used = {self.classes[item["category_id"]] for record in self.records for item in record["annotations"]}
        if unknown := sorted(used - set(classes)):
            raise InputError(
                f"{self.location} has classes that the source's training set lacks: {first_few(unknown)}. It has "
                f"{first_few(classes)}. Use the same names; for mask PNGs, the name is ADAPT.MASK_CLASS."
            )

        def renumbered(item: dict[str, Any]) -> dict[str, Any]:
            return item | {"category_id": classes.index(self.classes[item["category_id"]])}

        records = [record | {"annotations": list(map(renumbered, record["annotations"]))} for record in self.records]
        return replace(self, records=records, classes=classes)

    def register(self) -> str:
        """Make it known to Detectron2, and return its name there."""
        name = f"pixel_adapt_{digest([self.digest, self.paths])[:12]}"
        if name not in DatasetCatalog:
            DatasetCatalog.register(name, lambda: self.records)
            MetadataCatalog.get(name).set(thing_classes=self.classes)
        return name
