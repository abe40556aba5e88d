import re
from pathlib import Path

import pytest
import torch

from mmseg_adapt.config import load_config
from mmseg_adapt.train import main
from pixel_adapt.io.shipped_configs import SHIPPED
from pixel_adapt.synthetic.skies.render import cloud_classes, render_sky

SIDE = 64
# A mask's path for an image's stem, and the values of sky and cloud
LAYOUTS = {
    "HYTADataset": ("2GT/{}_GT.png", 0, 255),
    "WSISEGDataset": ("annotation/{}.png", 100, 255),
    "SWIMSEGDataset": ("GTmaps/{}_GT.png", 0, 255),
}


def write_stand_ins(adapt, save):
    root, target = Path(adapt.data_root), adapt.target
    if folder := (adapt.source.train or {}).get("masks"):
        for seed in (0, 1):
            image, depth = render_sky(seed, 3 * SIDE, 3 * SIDE)
            save(root / adapt.source.train.images / f"{seed}.png", image)
            save(root / folder / f"{seed}.png", cloud_classes(depth, False))
    for dataset in [one for one in (target.train, target.test) if one] or [{}] * bool(target.images):
        for seed in (0, 1):
            # A name that the first pattern matches
            stem = re.sub(r"\[(.).*?]", r"\1", dataset.get("match", ["*"])[0])
            stem = re.sub(r"[*?]", str(seed), stem)
            image, depth = render_sky(seed, 3 * SIDE, 3 * SIDE)
            save(root / target.images / f"{stem}.png", image)
            if dataset:
                name, sky, cloud = LAYOUTS[dataset["type"]]
                save(root / name.format(stem), sky + (cloud - sky) * cloud_classes(depth, False))


def shrunk(cfg):
    options = {"train_cfg.max_iters": 1, "train_dataloader.batch_size": 2, "work_dir": "out", "model.pretrained": None}
    options |= {"model.data_preprocessor.size": (SIDE, SIDE), "adapt.train_baseline": False}
    options |= {"train_dataloader.num_workers": min(cfg.train_dataloader.num_workers, 1)}
    options |= {"model.backbone.init_cfg": None, "adapt.method": "color-plus"}  # no download, and a quick fit
    for name in ("train_pipeline", "test_pipeline"):
        for number, step in enumerate(cfg[name]):
            options |= {f"{name}.{number}.{key}": (SIDE, SIDE) for key in ("scale", "crop_size") if key in step}
    for name in (name for name, dataset in cfg.adapt.source.items() if dataset and "type" in dataset):
        options |= {f"adapt.source.{name}.count": 3, f"adapt.source.{name}.size": 3 * SIDE}
    if not cfg.adapt.source.train:
        options |= {"adapt.scenario": "baseline", "adapt.source.train.type": "SyntheticSkyDataset"}
        options |= {"adapt.source.train.count": 3, "adapt.source.train.size": SIDE}
    return options


@pytest.mark.parametrize("path", sorted(SHIPPED.rglob("*.py")), ids=lambda path: str(path.relative_to(SHIPPED)))
def test_every_shipped_config_takes_a_training_step(path, tmp_path, monkeypatch, save):
    monkeypatch.chdir(tmp_path)
    cfg = load_config(str(path))
    write_stand_ins(cfg.adapt, save)
    main([str(path), "--cfg-options", *(f"{key}={value}" for key, value in shrunk(cfg).items())])
    checkpoint = torch.load("out/iter_1.pth", weights_only=True)
    assert checkpoint["optimizer"]["state"]
    assert all(weights.isfinite().all() for weights in checkpoint["state_dict"].values())
    assert Path("out/run.json").exists()
