"""Resuming and mixed precision do not change the result."""

from pathlib import Path

import pytest
import torch
from mmengine.optim import OptimWrapper

from mmseg_adapt import PreviewHook
from mmseg_adapt.length import Length
from mmseg_adapt.schedules import stretched
from mmseg_adapt.train import main

needs_cpu_scaler = pytest.mark.skipif(torch.__version__ < "2.3", reason="no loss scaler for a CPU")
CONFIG = """
train_pipeline = [dict(type="LoadImageFromFile"), dict(type="LoadAnnotations"), dict(type="PackSegInputs")]
train_dataloader = dict(batch_size=2)
optim_wrapper = dict(optimizer=dict(lr=0.01), clip_grad=dict(max_norm=0.1))
param_scheduler = [dict(type="PolyLR", eta_min=0.0, power=1.0, begin=0, end=5, by_epoch=False)]
train_cfg = dict(max_iters=5)
work_dir = "out"
# One image and an adapter that draws nothing, so that every batch is the same
sky = dict(type="SyntheticSkyDataset", count=1, size=32)
adapt = dict(adapter="gamma:1.01", train_baseline=False, source=dict(train=sky))
"""
SMALL = "model.data_preprocessor.size=(32,32)"
AMP = "optim_wrapper.type=AmpOptimWrapper"


@pytest.fixture
def train(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("mmseg_adapt.transforms.stays_clean", lambda share: False)
    Path("mine.py").write_text(CONFIG)
    return lambda line="": main(["mine.py", "--cfg-options", *f"{SMALL} {line}".split()])


@pytest.fixture
def before_each_step(monkeypatch):
    return lambda call: monkeypatch.setattr(
        PreviewHook, "before_train_iter", lambda _, runner, batch_idx, data_batch: call(runner, data_batch)
    )


def final_weights(folder="out"):
    return torch.load(f"{folder}/model_final.pth")["state_dict"]


def test_a_longer_run_stretches_its_decay_and_a_new_schedule_is_used(train, before_each_step, capsys):
    rates = []
    before_each_step(lambda runner, _: rates.append(runner.optim_wrapper.get_lr()["lr"][0]))

    def rates_of(line):
        rates.clear()
        train(line)
        return pytest.approx([100 * rate for rate in rates])

    assert rates_of("") == [1, 3 / 4, 2 / 4, 1 / 4, 0]
    assert rates_of("train_cfg.max_iters=9 --resume") == [3 / 8, 2 / 8, 1 / 8, 0]
    assert rates_of("train_cfg.max_iters=9") == []
    assert rates_of("train_cfg.max_iters=11 resume=True") == [1 / 10, 0]
    assert rates_of("train_cfg.max_iters=13 param_scheduler.0.end=21 --resume") == [9 / 20, 8 / 20]


def test_only_a_final_decay_is_stretched():
    warm_up = {"type": "LinearLR", "start_factor": 0.1, "end": 10, "by_epoch": False}
    cosine = {"type": "CosineAnnealingLR", "begin": 2, "T_max": 8, "end": 10, "by_epoch": False}
    constant = {"type": "ConstantLR", "begin": 10, "by_epoch": False}
    assert stretched([warm_up, cosine], 10, Length(30, False)) == [warm_up, cosine | {"T_max": 28, "end": 30}]
    assert stretched([cosine, constant], 10, Length(30, False)) == [cosine, constant]


@pytest.mark.parametrize(
    "line", ["", pytest.param(f"{AMP} optim_wrapper.loss_scale.growth_interval=2", marks=needs_cpu_scaler)]
)
def test_a_resumed_run_ends_as_an_unbroken_one(train, before_each_step, line):
    def stop(runner, _):
        if runner.iter == 13:
            raise KeyboardInterrupt

    line += " train_cfg.max_iters=30 param_scheduler.0.end=30 default_hooks.checkpoint.interval=13"
    train(f"{line} work_dir=whole")
    before_each_step(stop)
    with pytest.raises(SystemExit, match="130"):
        train(line)
    steps = []
    before_each_step(lambda runner, _: steps.append(runner.iter))
    train(line)
    assert steps == list(range(13, 30))
    torch.testing.assert_close(final_weights(), final_weights("whole"))
    resumed, whole = (torch.load(f"{name}/iter_30.pth")["optimizer"] for name in ("out", "whole"))
    assert resumed.get("loss_scaler") == whole.get("loss_scaler")


@needs_cpu_scaler
def test_mixed_precision_clips_and_steps_on_the_gradients_of_fp32(train, monkeypatch):
    gradients, clip = [], OptimWrapper._clip_grad

    def watch(wrapper):
        clip(wrapper)
        weights = wrapper.optimizer.param_groups[0]["params"]
        gradients.append(torch.cat([one.grad.flatten() for one in weights]))

    monkeypatch.setattr(OptimWrapper, "_clip_grad", watch)
    train("train_cfg.max_iters=1")
    for dtype in ("float16", "bfloat16"):
        train(
            f"train_cfg.max_iters=1 {AMP} optim_wrapper.dtype={dtype} optim_wrapper.loss_scale=512.0 work_dir={dtype}"
        )
    full, *mixed = gradients
    errors = [float((one - full).norm() / full.norm()) for one in mixed]
    assert 0 < errors[0] < 0.1 and errors[0] < errors[1] < 0.4


@needs_cpu_scaler
def test_one_overflow_is_skipped_and_lasting_ones_stop_the_run(train, before_each_step, refusal):
    def overflow_in(steps):
        def spoil(runner, batch):
            batch["inputs"] = [image * (1e9 if runner.iter in steps else 1) for image in batch["inputs"]]

        before_each_step(spoil)

    overflow_in({1, 4})
    train(AMP)
    assert all(weights.isfinite().all() for weights in final_weights().values())
    overflow_in(range(2, 99))
    assert "diverged at iteration 4" in refusal(f"{AMP} work_dir=short")
    assert "diverged at iteration 21" in refusal(f"{AMP} work_dir=long train_cfg.max_iters=50 param_scheduler.0.end=50")


def test_a_run_that_diverges_in_fp32_stops_at_once(refusal):
    assert "diverged at iteration 1." in refusal("optim_wrapper.optimizer.lr=1e30")
