"""Cityscapes mAP beside the stock evaluator, from the same predictions."""

import contextlib
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from detectron2.data import MetadataCatalog
from detectron2.evaluation import CityscapesInstanceEvaluator
from detectron2.structures import Instances
from pycocotools import mask as mask_util

from benchmarks.speed.material import Material
from benchmarks.speed.measuring import added_megabytes, once, one_thread, row, table, with_ratio
from d2_adapt import CityscapesMaskEvaluator
from d2_adapt.datasets.cityscapes import load_cityscapes
from d2_adapt.datasets.dataset import Dataset, Record
from pixel_adapt.io.image_sets import find_images
from pixel_adapt.synthetic.streets.render import write_streets

FRAMES, GUESSES = 6, 3  # for each object


def streets(root: Path, count: int, height: int, width: int) -> Dataset:
    write_streets(root, "val", count, height, width)
    images = root / "leftImg8bit/val"
    return load_cityscapes(find_images(images, "The folder"), images, root / "gtFine/val")


def predictions(records: list[Record]) -> Iterator[tuple[list[Record], list[dict[str, Instances]]]]:
    """Shifted copies of the truth."""
    rng = np.random.default_rng(0)
    for record in records:
        items, size = record["annotations"] * GUESSES, (record["height"], record["width"])
        shifts = rng.integers(-size[0] // 100, size[0] // 100 + 1, (len(items), 2))
        truths = (mask_util.decode(item["segmentation"]) for item in items)
        masks = np.array([np.roll(*pair, (0, 1)) for pair in zip(truths, shifts, strict=True)], bool, order="C")
        classes, scores = torch.tensor([item["category_id"] for item in items]), torch.tensor(rng.random(len(items)))
        found = Instances(size, pred_masks=torch.from_numpy(masks), pred_classes=classes, scores=scores)
        yield [record], [{"instances": found}]


def run(material: Material) -> None:
    root = material.folder / "evaluation"
    dataset = streets(root, FRAMES, 1024, 2048)
    name, batches, scores = dataset.register(), list(predictions(dataset.records)), []
    MetadataCatalog.get(name).gt_dir = str(root / "gtFine/val")

    def evaluate(evaluator: Any) -> None:
        # The stock one prints its tables, and writes into the working folder.
        with contextlib.chdir(root), contextlib.redirect_stdout(io.StringIO()):
            evaluator.reset()
            for batch in batches:
                evaluator.process(*batch)
            scores.append(evaluator.evaluate()["segm"]["AP"])

    def measured(evaluator: Any) -> tuple[float, float]:
        times: list[float] = []
        memory = added_megabytes(lambda: times.append(once(lambda: evaluate(evaluator)) / FRAMES))
        return times[0], memory

    masks = sum(len(outputs[0]["instances"]) for _, outputs in batches) / FRAMES
    table(f"Cityscapes evaluation at 2048×1024, {masks:.0f} masks a frame", "", "ms a frame", "MB added", "mAP")
    with one_thread():
        stock, ours = measured(CityscapesInstanceEvaluator(name)), measured(CityscapesMaskEvaluator(name))
    row("stock", *stock, f"{scores[0]:.6f}")
    row("ours", with_ratio(ours[0], stock[0]), ours[1], f"{scores[1]:.6f}")
