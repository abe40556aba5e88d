"""Perfect predictions score 100, from the files on disk to the metric."""

import json

import numpy as np
import pytest
import torch
from detectron2.data import DatasetCatalog, MetadataCatalog
from detectron2.data.datasets import register_coco_instances
from detectron2.structures import BitMasks, BoxMode, Instances
from hypothesis import example, given, settings
from hypothesis import strategies as st
from PIL import Image
from pycocotools import mask as mask_util

from d2_adapt.config import default_config, with_values
from d2_adapt.evaluation.scoring import score_model
from d2_adapt.plan import make_plan, with_datasets

CELL, SIDE = 12, 144  # each object is a square of 10 pixels, in a cell of its own
CITYSCAPES_IDS = {"person": 24, "car": 26, "bicycle": 33}
FORMATS = ["polygons", "rle", "uncompressed rle", "registered coco", "registered function", "cityscapes", "pngs"]


def corner(cell):
    return [CELL * number for number in divmod(cell, SIDE // CELL)]


def square(cell):
    (top, left), mask = corner(cell), np.zeros((SIDE, SIDE), np.uint8, order="F")
    mask[top : top + 10, left : left + 10] = 1
    return mask


def annotation(cell, is_crowd, form):
    top, left = corner(cell)
    if form == "uncompressed rle":
        edges = np.flatnonzero(np.diff(square(cell).ravel("F"), prepend=0))
        shape = {"size": [SIDE, SIDE], "counts": np.diff(edges, prepend=0, append=SIDE**2).tolist()}
    elif form == "rle" or is_crowd:
        shape = {"size": [SIDE, SIDE], "counts": mask_util.encode(square(cell))["counts"].decode()}
    else:
        shape = [[left, top, left + 10, top, left + 10, top + 10, left, top + 10]]
    return {"segmentation": shape, "bbox": [left, top, 10, 10], "iscrowd": int(is_crowd)}


def write_masks(folder, images, form, rng):
    for index, objects in enumerate(images):
        ids, values = np.zeros((SIDE, SIDE), np.uint16), 256 + rng.choice(60000, len(objects), replace=False)
        for cell, (name, is_crowd) in enumerate(objects):
            label = CITYSCAPES_IDS[name] if is_crowd else 1000 * CITYSCAPES_IDS[name] + cell
            ids[square(cell) > 0] = label if form == "cityscapes" else values[cell]
        Image.fromarray(ids).save(folder / f"{index}{'_gtFine_instanceIds' if form == 'cityscapes' else ''}.png")


def write_set(folder, images, form, rng):
    """Settings that name the set. Its categories have random ids, and twins that are used or not."""
    (folder / "images").mkdir()
    for index in range(len(images)):
        Image.new("RGB", (SIDE, SIDE)).save(folder / f"images/{index}.png")
    if form in ("cityscapes", "pngs"):
        (labels := folder / "masks").mkdir()
        write_masks(labels, images, form, rng)
        return {"IMAGES": str(folder / "images"), "LABELS": str(labels)}
    names = rng.permutation([*CITYSCAPES_IDS, *rng.choice([*CITYSCAPES_IDS, "parent"], rng.integers(3))]).tolist()
    ids = range(len(names)) if form == "registered function" else rng.choice(20, len(names), replace=False).tolist()
    usable = {name: [ids[n] for n in range(len(names)) if names[n] == name][: rng.integers(1, 3)] for name in names}
    items = [
        annotation(cell, is_crowd, form) | {"image_id": index, "category_id": int(rng.choice(usable[name]))}
        for index, objects in enumerate(images)
        for cell, (name, is_crowd) in enumerate(objects)
    ]
    coco = {
        "images": [{"id": n, "file_name": f"{n}.png", "height": SIDE, "width": SIDE} for n in range(len(images))],
        "categories": [{"id": number, "name": name} for number, name in zip(ids, names, strict=True)],
        "annotations": [item | {"id": number} for number, item in enumerate(items)],
    }
    (labels := folder / "labels.json").write_text(json.dumps(coco))
    if form == "registered coco":
        register_coco_instances(folder.name, {}, str(labels), str(folder / "images"))
    elif form == "registered function":
        records = [{"file_name": str(folder / f"images/{n}.png")} for n in range(len(images))]
        for item in items:
            records[item["image_id"]].setdefault("annotations", []).append(item | {"bbox_mode": BoxMode.XYWH_ABS})
        DatasetCatalog.register(folder.name, lambda: records)
        MetadataCatalog.get(folder.name).thing_classes = names
    else:
        return {"IMAGES": str(folder / "images"), "LABELS": str(labels)}
    return folder.name


class Perfect(torch.nn.Module):
    """Finds each object, under the number that its class has in the training labels."""

    def __init__(self, images, numbers, rng):
        super().__init__()
        self.images, self.numbers, self.rng = images, numbers, rng

    def forward(self, inputs):
        objects = self.images[inputs[0]["image_id"]]
        found = {cell: self.numbers[name] for cell, (name, is_crowd) in enumerate(objects) if not is_crowd}
        fields = {
            "pred_masks": torch.from_numpy(np.array(list(map(square, found)), bool).reshape(-1, SIDE, SIDE)),
            "pred_classes": torch.tensor(list(found.values()), dtype=torch.int64),
            "scores": torch.from_numpy(self.rng.random(len(found)).round(1)),
        }
        boxes = BitMasks(fields["pred_masks"]).get_bounding_boxes()
        return [{"instances": Instances((SIDE, SIDE), pred_boxes=boxes, **fields)}]


OBJECT = st.tuples(st.sampled_from(list(CITYSCAPES_IDS)), st.booleans())


@pytest.mark.parametrize("form", FORMATS)
@settings(max_examples=8)
@given(images=st.lists(st.lists(OBJECT, max_size=6), max_size=3), seed=st.integers(0, 2**31))
@example(images=[[("car", False)] * 120, []], seed=0)
def test_perfect_predictions_score_100(tmp_path_factory, form, images, seed):
    rng, training = np.random.default_rng(seed), [[(name, False) for name in CITYSCAPES_IDS]]
    images = [[(name, is_crowd and form != "pngs") for name, is_crowd in one] for one in [*images, [("car", False)]]]
    values = {"ADAPT.SCENARIO": "baseline", "DATALOADER.NUM_WORKERS": 0, "INPUT.MIN_SIZE_TEST": 0}
    for split, labels in {"TRAIN": training, "TEST": images}.items():
        named = write_set(tmp_path_factory.mktemp("set"), labels, form, rng)
        if isinstance(named, str):
            values[f"DATASETS.{split}"] = [named]
        else:
            values |= {f"ADAPT.SOURCE.{split}.{key}": value for key, value in named.items()}
    plan = make_plan(cfg := with_values(default_config(), values | {"MODEL.MASK_ON": True}))
    in_order = sorted(plan.train.objects, key=lambda item: item["bbox"])
    numbers = {name: item["category_id"] for name, item in zip(CITYSCAPES_IDS, in_order, strict=True)}
    scores = score_model(with_datasets(cfg, plan), Perfect(images, numbers, rng), plan.tests, "")["clean"]
    assert scores["AP"] == pytest.approx(100) == scores["box AP"]
    present = {"object" if form == "pngs" else name for one in images for name, is_crowd in one if not is_crowd}
    assert set(scores["classes"]) == present
