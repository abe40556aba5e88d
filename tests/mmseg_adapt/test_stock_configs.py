"""MMSegmentation's own configs, with a few lines of ours."""

import json
from pathlib import Path

import mmseg
import numpy as np
import pytest
import torch
from mmengine.config import Config
from mmengine.device import get_device
from mmengine.model import BaseModel
from mmengine.runner import Runner
from mmseg.apis import inference_model, init_model

from mmseg_adapt.hooks import ChannelsLastHook
from mmseg_adapt.predict import predict
from mmseg_adapt.train import main
from pixel_adapt.experiments.reports.writing import write_report
from pixel_adapt.io.masks import read_mask

STOCK = Path(mmseg.__file__).parent / ".mim/configs"
QUICK = [
    "pidnet/pidnet-s_2xb6-120k_1024x1024-cityscapes",
    "ddrnet/ddrnet_23-slim_in1k-pre_2xb6-120k_cityscapes-1024x1024",
]
SLOW = [
    "bisenetv2/bisenetv2_fcn_4xb4-160k_cityscapes-1024x1024",
    "deeplabv3plus/deeplabv3plus_r18-d8_4xb2-80k_cityscapes-512x1024",
    "knet/knet-s3_r50-d8_fcn_8xb2-adamw-80k_ade20k-512x512",
    "ocrnet/ocrnet_hr18s_4xb2-40k_cityscapes-512x1024",
    "point_rend/pointrend_r50_4xb2-80k_cityscapes-512x1024",
    "pspnet/pspnet_r18-d8_4xb2-80k_cityscapes-512x1024",
    "segformer/segformer_mit-b0_8xb2-160k_ade20k-512x512",
    "segmenter/segmenter_vit-t_mask_8xb1-160k_ade20k-512x512",
    "stdc/stdc1_4xb12-80k_cityscapes-512x1024",
    "swin/swin-tiny-patch4-window7-in1k-pre_upernet_8xb2-160k_ade20k-512x512",
]
SCNN = "fastscnn/fast_scnn_8xb4-160k_cityscapes-512x1024"
EPOCHS = (
    "train_cfg = dict(_delete_=True, type='EpochBasedTrainLoop', max_epochs=3)\n"
    "train_dataloader['sampler'] = dict(type='DefaultSampler', shuffle=True)\n"
    "param_scheduler = [dict(type='PolyLR', power=1.0, end=3)]\n"
    "default_hooks = dict(checkpoint=dict(by_epoch=True, interval=1))\n"
)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch, scenes, save):
    monkeypatch.chdir(tmp_path)
    for number, scene in enumerate(scenes[:4]):
        save(Path(f"images/{number}.png"), scene)
        save(Path(f"masks/{number}.png"), (scene[..., 2] > 128).astype(np.uint8))


def shrunk(value):
    """With small images, and no download."""
    if isinstance(value, list | tuple):
        return type(value)(map(shrunk, value))
    if not isinstance(value, dict):
        return value
    small = {key: (128, 128) for key in ("scale", "crop_size", "size", "stride") if isinstance(value.get(key), tuple)}
    dropped = ("pretrained", "init_cfg", "reduce_zero_label")
    return {key: shrunk(item) for key, item in value.items() if key not in dropped} | small


def write_config(name, more=""):
    """A user's file, which inherits the stock one and names data with two classes."""
    stock = Config.fromfile(STOCK / f"{name}.py").to_dict()
    Config(shrunk(stock)).dump("stock.py")
    data = "type='BaseSegDataset', img_suffix='.png', metainfo=dict(classes=['a', 'b']), data_root=''"
    data += ", data_prefix=dict(img_path='images', seg_map_path='masks')"
    loaders = [
        f"{split}_dataloader = dict(dataset=data, num_workers=0, persistent_workers=False)"
        for split in ("train", "val", "test")
    ]
    Path("mine.py").write_text(
        "\n".join(["_base_ = ['stock.py']", f"data = dict({data})", *loaders, "train_dataloader['batch_size'] = 2"])
        + "\ntrain_cfg, work_dir, randomness = dict(max_iters=2), 'out', dict(seed=3)"
        + f"\nadapt = dict(adapter='blur:2', train_baseline=False)\n{more}"
    )


@pytest.fixture
def train():
    return lambda line="": main(["mine.py", *["--cfg-options"] * bool(line), *line.split()])


@pytest.fixture
def steps(monkeypatch):
    """The loss and the learning rate of each training step."""
    steps, step = [], BaseModel.train_step

    def watched(model, data, optim_wrapper):
        rate, losses = optim_wrapper.get_lr()["lr"][0], step(model, data, optim_wrapper)
        steps.append((float(losses["loss"].detach()), rate))
        return losses

    monkeypatch.setattr(BaseModel, "train_step", watched)
    return steps


@pytest.mark.parametrize("name", [*QUICK, *(pytest.param(name, marks=pytest.mark.slow) for name in SLOW)])
def test_an_architecture_trains_calibrates_predicts_and_reports(name, train, steps):
    write_config(name)
    train()
    assert len(steps) == 2 and np.isfinite(steps).all()
    train("load_from=out/model_final.pth work_dir=calibrated adapt.recipe=calibrate")
    assert json.loads(Path("calibrated/run.json").read_bytes())["forecast"]["metric"] == "mIoU"
    assert "mIoU" in write_report([Path("out")], Path("report"))[-1]
    predict(Path("out"), Path("images/0.png"), Path("found"))
    stock = inference_model(init_model("out/inference.py", "out/model_final.pth", "cpu"), "images/0.png")
    assert (read_mask(Path("found/masks/0.png"))[0] == stock.pred_sem_seg.data[0].numpy()).mean() > 0.99


@pytest.mark.parametrize("more", ["", EPOCHS], ids=["iterations", "epochs"])
def test_the_identity_and_the_plain_recipe_give_the_stock_runners_losses(more, train, steps):
    write_config(SCNN, f"{more}val_cfg = val_dataloader = val_evaluator = None")
    cfg = Config.fromfile("mine.py")
    for head in (cfg.model.decode_head, *cfg.model.auxiliary_head):
        head.num_classes = 2
    cfg.work_dir = "stock"
    stock = Runner.from_cfg(cfg)
    if get_device() == "cpu":
        stock.register_hook(ChannelsLastHook())  # as ours does; another layout rounds differently, and that grows
    stock.train()
    count = len(steps)
    train("adapt.adapter=identity adapt.recipe=plain")
    assert count > 1 and np.allclose(steps[:count], steps[count:], rtol=1e-4)


def test_an_epoch_loop_resumes_on_a_longer_schedule(train, steps):
    write_config(SCNN, EPOCHS)
    train()
    train("train_cfg.max_epochs=5 --resume")
    assert [rate / steps[0][1] for _, rate in steps] == pytest.approx([1, 1, 0.5, 0.5, 0, 0, 0.25, 0.25, 0, 0])
    assert torch.load("out/epoch_5.pth")["meta"]["iter"] == 10


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("model = dict(decode_head=dict(loss_decode=dict(class_weight=[1, 2, 3])))", "has 3 values, but there are 2"),
        (EPOCHS.splitlines()[0], "InfiniteSampler never ends"),
        ("data['seg_map_suffix'] = '_gt.png'", "lacks the masks"),
    ],
)
def test_a_setting_that_cannot_train_is_refused(more, message, refusal):
    write_config(SCNN, more)
    assert message in refusal()


def test_a_label_outside_the_classes_is_named_before_or_during_training(refusal, save, monkeypatch, steps):
    write_config(SCNN, "val_cfg = val_dataloader = val_evaluator = test_dataloader = None")
    save(Path("masks/2.png"), np.full((192, 256), 26, np.uint8))
    assert "2.png has the labels 26, but the classes are 0 to 1" in refusal() and not Path("out").exists()
    monkeypatch.setattr("mmseg_adapt.checks.CHECKED_SAMPLES", 1)
    assert "2.png has the labels 26" in refusal()
