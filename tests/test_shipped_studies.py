"""Each kind of run in the shipped studies trains in its host, on tiny stand-ins for the datasets."""

import json
from dataclasses import replace
from importlib import import_module

import numpy as np
import pytest

from pixel_adapt.experiments.runs.folder import flatten
from pixel_adapt.experiments.runs.hosts import HOSTS
from pixel_adapt.experiments.studies.matrix import read_study
from pixel_adapt.io.shipped_configs import SHIPPED
from pixel_adapt.synthetic.skies.render import cloud_classes, render_sky
from pixel_adapt.synthetic.streets.render import render_street

GAN = {"steps": 1, "crop": 64, "width": 2, "blocks": 1, "skip": True, "discriminator_width": 0.02, "reviews": 1}
FITS = {
    "cyclegan": GAN,
    "cut": GAN,
    "compact": {"steps": 1, "batch": 1, "reviews": 1},
    "color": {"steps": 1, "reviews": 1},
}
NET = {
    "ADAPT": {"SAMPLE": {"HEIGHT": 128, "WIDTH": 128, "TRAIN": 2, "VAL": 1, "TEST": 2}, "CLEAN.MAX_ITER": 1},
    "MODEL": {
        "WEIGHTS": "",
        "DEVICE": "cpu",
        "RESNETS": {"NORM": "BN", "WIDTH_PER_GROUP": 4, "STEM_OUT_CHANNELS": 8},
        "BACKBONE.FREEZE_AT": 0,
        "FPN.OUT_CHANNELS": 8,
        "RPN": {"POST_NMS_TOPK_TRAIN": 8, "POST_NMS_TOPK_TEST": 2},
        "ROI_BOX_HEAD.FC_DIM": 8,
        "ROI_MASK_HEAD.CONV_DIM": 8,
    },
    "INPUT": {"MIN_SIZE_TRAIN": [64], "MIN_SIZE_TEST": 64},
    "SOLVER": {"MAX_ITER": 1, "IMS_PER_BATCH": 2},
    "DATALOADER.NUM_WORKERS": 0,
}
SEG = {"adapt.source.train": {"count": 2, "size": 64}, "train_cfg.max_iters": 1, "train_dataloader.batch_size": 2}
SEG |= {"model.backbone.init_cfg": None}  # no download


def kinds():
    """A run for each adapter and each recipe in each host, and one at least for each study and dataset."""
    seen = set()
    for path in sorted((SHIPPED / "studies").iterdir(), reverse=True):
        for cell in reversed(read_study(path.name, {}).cells):
            adapter = tuple(cell.training.get(key) for key in ("method", "preset", "adapter"))
            recipe = cell.training["scenario"], cell.training.get("recipe", "default")
            if not seen >= (own := {(cell.host, adapter), (cell.host, recipe), (path.name, dataset_of(cell))}):
                seen |= own
                yield pytest.param(cell, id=f"{path.stem}, {cell.config.stem}, {cell.row}")


def dataset_of(cell):
    return cell.config.parent.name if cell.host == "detectron2" else cell.config.stem


@pytest.fixture(scope="module")
def datasets(tmp_path_factory, save):
    root = tmp_path_factory.mktemp("datasets")
    for seed, (split, name) in enumerate(
        [("train", "FudanPed00011"), ("val", "FudanPed00051"), ("test", "FudanPed00001")]
    ):
        image, ids = render_street(seed, 128, 192)
        save(root / f"cityscapes/leftImg8bit/{split}/berlin_{seed}_leftImg8bit.png", image)
        save(root / f"cityscapes/gtFine/{split}/berlin_{seed}_gtFine_instanceIds.png", ids)
        save(root / f"penn_fudan/PNGImages/{name}.png", image)
        save(root / f"penn_fudan/PedMasks/{name}_mask.png", np.pad(np.ones((64, 64), np.uint8), [(32, 32), (64, 64)]))
    for seed, (hyta, wsiseg) in enumerate([("B1", "ASC_001"), ("B2", "ASC_002"), ("B8", "ASC_051")]):
        image, depth = render_sky(seed, 64, 64)
        is_cloud = cloud_classes(depth, False) == 1
        save(root / f"hyta/images/{hyta}.png", image)
        save(root / f"hyta/2GT/{hyta}_GT.png", np.where(is_cloud, 255, 0).astype(np.uint8))
        save(root / f"wsiseg/images/{wsiseg}.png", image)
        save(root / f"wsiseg/annotation/{wsiseg}.png", np.where(is_cloud, 255, 100).astype(np.uint8))
    return root


@pytest.mark.parametrize("cell", list(kinds()))
def test_a_run_takes_a_step(cell, datasets, few_crops, tmp_path):
    root = str(datasets / dataset_of(cell))
    tiny = NET | {"ADAPT.DATA_ROOT": root} if cell.host == "detectron2" else SEG | {"adapt.data_root": root}
    settings = cell.training.get("settings", {}) | FITS.get(cell.training.get("method"), {})
    cell = replace(cell, training={**cell.training, "settings": settings, "options": flatten(tiny)})
    # In MMSegmentation the baseline is one more training, and tells nothing of this row.
    arguments = [word.replace('train_baseline": true', 'train_baseline": false') for word in cell.arguments(tmp_path)]
    import_module(f"{HOSTS[cell.host].plugin}.train").main(arguments)
    record = json.loads((tmp_path / cell.folder / "run.json").read_bytes())
    assert record["scenario"] == cell.training["scenario"]
    assert record["weights"]["sha256"] != (record["baseline_weights"] or {}).get("sha256")
    assert (tmp_path / cell.folder / "predictions_0.png").exists()
