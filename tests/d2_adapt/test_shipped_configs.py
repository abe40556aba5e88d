"""Every shipped config takes a training step, on stand-in files at the paths that it names."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import torch
import torchvision
from detectron2.utils.events import EventStorage

from d2_adapt.clean_model import check_start
from d2_adapt.config import with_values
from d2_adapt.config_loading import load_config
from d2_adapt.datasets.cityscapes import MASK_ENDING
from d2_adapt.run import DetectronRun
from d2_adapt.settings import check_settings
from d2_adapt.timm_weights import renamed
from d2_adapt.trainer import AdaptTrainer
from d2_adapt.weights import find_weights
from pixel_adapt.io.cache import cache_entry
from pixel_adapt.io.shipped_configs import SHIPPED
from pixel_adapt.io.torch_files import save_torch

PATHS = (path.relative_to(SHIPPED) for path in SHIPPED.rglob("*.yaml"))
CONFIGS = sorted(path.as_posix() for path in PATHS if path.parts[0] not in ("studies", "fit"))
SMALL = "INPUT.MIN_SIZE_TRAIN 64 SOLVER.IMS_PER_BATCH 1 DATALOADER.NUM_WORKERS 0 MODEL.ROI_HEADS.BATCH_SIZE_PER_IMAGE 4"
IDS = np.pad(np.full((30, 30), 26000, np.uint16), 17)


@pytest.fixture(scope="module")
def imagenet_stand_in():
    weights = {"model": renamed(torchvision.models.resnet18().state_dict())}
    save_torch(entry := cache_entry("backbones", "resnet18.a1_in1k", ".pth"), weights)
    yield
    entry.unlink()


def write_stand_ins(sections, root, image, save):
    """An image for each MATCH pattern, and labels for all images, since sections may share a folder."""
    for section in sections:
        for pattern in section.MATCH or ["a"]:
            stem = re.sub(r"\[(.).*?]", r"\1", pattern).replace("?", "0").replace("*", "0")
            save(root / section.IMAGES / f"{stem}.png", image)
    for section in (section for section in sections if section.get("LABELS")):
        labels, names = root / section.LABELS, [path.name for path in (root / section.IMAGES).iterdir()]
        if labels.suffix == ".json":
            triangle = {"category_id": 1, "segmentation": [[17, 17, 47, 17, 47, 47]]}
            coco = {
                "images": [{"id": name, "file_name": name, "height": 64, "width": 64} for name in names],
                "categories": [{"id": 1, "name": "thing"}],
                "annotations": [triangle | {"image_id": name} for name in names],
            }
            labels.write_text(json.dumps(coco))
        else:
            for name in names:
                save(labels / (name.replace(".png", MASK_ENDING) if "gtFine" in labels.parts else name), IDS)


@pytest.mark.parametrize("name", CONFIGS)
def test_a_shipped_config_takes_a_training_step(name, shrunk, imagenet_stand_in, tmp_path, monkeypatch, scene, save):
    monkeypatch.chdir(tmp_path)
    cfg = load_config(name, shrunk(*SMALL.split(), "OUTPUT_DIR", "."))
    if not cfg.ADAPT.SOURCE.TRAIN.IMAGES:
        cfg = with_values(cfg, {"ADAPT.SOURCE.TRAIN.IMAGES": "sample:train", "ADAPT.TARGET.IMAGES": "camera"})
    source, target = cfg.ADAPT.SOURCE, cfg.ADAPT.TARGET
    sections = (source.TRAIN, source.TEST, source.SPARE, target, target.TRAIN, target.TEST)
    on_disk = [section for section in sections if section.IMAGES and not section.IMAGES.startswith("sample:")]
    write_stand_ins(on_disk, Path(cfg.ADAPT.DATA_ROOT), scene[:64, :64], save)
    check_settings(cfg)
    run = DetectronRun(cfg)
    # The model zoo's weights have no stand-in, and a spec stands in for the fit.
    if weights := find_weights(cfg) if cfg.MODEL.WEIGHTS.startswith("timm://") else None:
        check_start(run.cfg, weights)
    values = {"MODEL.WEIGHTS": str(weights or ""), "ADAPT.ADAPTER": "blur:1", "ADAPT.TARGET.IMAGES": ""}
    trainer = AdaptTrainer(with_values(run.cfg, values), "Training", 0, {})
    before = (weight := trainer.model.roi_heads.mask_head.predictor.weight).detach().clone()
    with EventStorage():
        trainer.run_step()
    assert weight.isfinite().all() and not torch.equal(weight, before)
