"""The usual count of files and ten times as many. Images are small, so that what grows with the count shows."""

import shutil
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from benchmarks.speed.evaluation import predictions, streets
from benchmarks.speed.material import Material
from benchmarks.speed.measuring import added_megabytes, command, row, table
from d2_adapt import CityscapesMaskEvaluator, CocoMaskEvaluator
from d2_adapt.datasets.instance_masks import load_instance_masks
from mmseg_adapt.plan import Dataset
from pixel_adapt import load
from pixel_adapt.io.image_sets import find_images
from pixel_adapt.synthetic.streets.render import render_street

FILES, SCORED = (3_000, 30_000), (500, 5_000)


def run(material: Material) -> None:
    table("Scale: seconds, MB", "", "3,000 files, or 500 scored", "30,000, or 5,000", "Growth in time")
    scenes = [render_street(seed, 64, 128) for seed in range(30)]
    originals = {
        "images": [image for image, _ in scenes],
        "camera": [load("camera:F")(image, 0) for image, _ in scenes],
        "instances": [ids * (ids >= 1000) for _, ids in scenes],
        "classes": [ids >= 1000 for _, ids in scenes],
    }
    for name, images in originals.items():
        saved = material.save(f"scale/{name}", images)
        for count in FILES:
            (saved.parent / f"{count}/{name}").mkdir(parents=True)
            for number in range(count):
                (saved.parent / f"{count}/{name}/{number}.png").hardlink_to(saved / f"{number % len(images)}.png")
    roots = [material.folder / f"scale/{count}" for count in FILES]

    def apply(root: Path) -> tuple[float, float]:
        return command("apply", "--adapter", "camera:F", "--input", root / "images", "--output", root / "out")

    def fit(root: Path) -> tuple[float, float]:
        return command("fit", "--source", root / "images", "--target", root / "camera", "--output", root / "a")

    def instances(root: Path) -> str:
        return load_instance_masks(find_images(root / "images", ""), root / "images", root / "instances", "a").digest

    def classes(root: Path) -> str:
        return Dataset({"images": "images", "masks": "classes"}, "", str(root)).digest

    for name, work in {"`fit`": fit, "`apply`": apply, "`apply` again, with nothing to do": apply}.items():
        _row(name, [work(root) for root in roots])
    for name, read in {"Reading a Detectron2 set": instances, "Reading an MMSegmentation set": classes}.items():
        _row(name, [_measured(read, root) for root in roots])
    shutil.rmtree(material.folder / "scale")

    few = streets(material.folder / "scored", 50, 64, 128)
    outputs = [output for _, output in predictions(few.records)]
    for name, kind in {"Cityscapes mAP": CityscapesMaskEvaluator, "COCO mask AP": CocoMaskEvaluator}.items():

        def score(count: int, kind: type = kind) -> None:
            records = [few.records[number % 50] | {"image_id": number} for number in range(count)]
            evaluator = kind(replace(few, records=records).register())
            for number, record in enumerate(records):
                evaluator.process([record], outputs[number % 50])
            evaluator.evaluate()

        _row(name, [_measured(score, count) for count in SCORED])


def _measured(work: Callable[..., object], argument: object) -> tuple[float, float]:
    started = time.perf_counter()
    memory = added_megabytes(lambda: work(argument))
    return time.perf_counter() - started, memory


def _row(name: str, results: list[tuple[float, float]]) -> None:
    row(name, *("{:.1f}, {:.0f}".format(*result) for result in results), f"{results[1][0] / results[0][0]:.1f}×")
