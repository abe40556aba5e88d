import copy
import itertools

import pytest
import torch
from detectron2 import solver
from torch.nn.utils import parameters_to_vector

from d2_adapt import prepare, trainer
from d2_adapt.optimizer import build_optimizer, clip_gradients
from d2_adapt.trainer import AdaptTrainer

needs_cpu_scaler = pytest.mark.skipif(torch.__version__ < "2.3", reason="it has no gradient scaler for CPUs")
CLIPPED = "SOLVER.CLIP_GRADIENTS.ENABLED True SOLVER.CLIP_GRADIENTS.CLIP_VALUE 0.01 SOLVER.CLIP_GRADIENTS.CLIP_TYPE"


class Regression(torch.nn.Module):
    """A model that ignores its batch. Mask R-CNN samples proposals, so rounding would change what it trains on."""

    def __init__(self):
        super().__init__()
        self.layers = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.Tanh(), torch.nn.Linear(8, 1))
        self.unused = torch.nn.Linear(1, 1)
        self.register_buffer("inputs", torch.randn(32, 8))

    def forward(self, batch):
        self.output = self.layers(self.inputs)
        return {"loss": (self.output.float() - self.inputs[:, :1]).square().mean() / 10}


class RegressionTrainer(AdaptTrainer):
    build_model = staticmethod(lambda cfg: Regression())
    build_train_loader = staticmethod(lambda cfg: itertools.repeat([]))


@pytest.fixture
def build(config, tmp_path):
    def build(line, folder, kind=RegressionTrainer, scenario="oracle"):
        (tmp_path / folder).mkdir(exist_ok=True)
        cfg = config(*line.split(), "OUTPUT_DIR", tmp_path / folder, "ADAPT.PREVIEW_PERIOD", 0, scenario=scenario)
        return kind(prepare(cfg) if kind is AdaptTrainer else cfg, "Training", 0, {})

    return build


def trained(run):
    run.train()
    return run


def weights(run):
    return parameters_to_vector(run.model.parameters()).detach()


def gradients(module):
    return torch.cat([weight.grad.ravel() for weight in module.parameters() if weight.grad is not None])


def distance(ours, reference):
    return (ours - reference).norm() / reference.norm()


@needs_cpu_scaler
@pytest.mark.parametrize("precision", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("clipping", ["", f"{CLIPPED} value", f"{CLIPPED} norm"])
@pytest.mark.parametrize("optimizer", ["SGD", "ADAMW"])
def test_mixed_precision_gives_the_gradients_and_updates_of_fp32(build, monkeypatch, optimizer, clipping, precision):
    monkeypatch.setitem(trainer.AUTOCAST_TYPES, "cpu", precision)
    line = f"ADAPT.OPTIMIZER {optimizer} {clipping}"
    full, mixed = build(line, "full"), build(f"{line} SOLVER.AMP.ENABLED True", "mixed")
    start = weights(full)
    full.train()
    mixed.train()
    assert (mixed.model.output.dtype, mixed.scaler.get_scale()) == (precision, 2**16)
    assert distance(gradients(mixed.model), gradients(full.model)) < 0.02
    assert distance(weights(mixed) - start, weights(full) - start) < 0.05


@needs_cpu_scaler
def test_an_overflow_skips_the_step_and_a_resumed_run_keeps_the_lower_scale(build, monkeypatch):
    monkeypatch.setitem(trainer.AUTOCAST_TYPES, "cpu", torch.float16)
    line = f"SOLVER.AMP.ENABLED True {CLIPPED} value"
    run = build(line, "out")
    start = weights(run)
    run.scaler.load_state_dict(run.scaler.state_dict() | {"scale": 2.0**40})
    assert torch.equal(weights(trained(run)), start)
    assert build(f"{line} SOLVER.MAX_ITER 6", "out").scaler.get_scale() == 2**36


@needs_cpu_scaler
def test_mask_rcnn_has_the_gradients_of_fp32_in_float16(build, monkeypatch):
    monkeypatch.setitem(trainer.AUTOCAST_TYPES, "cpu", torch.float16)
    # With the labelled boxes as the only proposals, both precisions train on the same regions.
    line = "SOLVER.MAX_ITER 1 ADAPT.ADAPTER noise:20 MODEL.RPN.POST_NMS_TOPK_TRAIN 0 INPUT.MIN_SIZE_TRAIN 64"
    full = trained(build(line, "full", AdaptTrainer, "adapted"))
    mixed = build(f"{line} SOLVER.AMP.ENABLED True", "mixed", AdaptTrainer, "adapted")
    mixed.scaler.load_state_dict(mixed.scaler.state_dict() | {"scale": 2.0**10})
    mixed.train()
    for part in ("backbone", "proposal_generator", "roi_heads.box_head", "roi_heads.mask_head"):
        assert distance(*(gradients(run.model.get_submodule(part)) for run in (mixed, full))) < 0.1


@pytest.mark.parametrize("optimizer", ["SGD", "ADAMW"])
def test_a_resumed_run_ends_on_the_weights_of_an_unbroken_one(build, tmp_path, optimizer):
    line = f"ADAPT.OPTIMIZER {optimizer} SOLVER.BASE_LR 0.1 SOLVER.MAX_ITER 6"
    whole = trained(build(line, "out"))
    (tmp_path / "out/last_checkpoint").write_text("model_0000001.pth")
    resumed = build(line, "out")
    assert resumed.start_iter == 2
    assert torch.equal(weights(trained(resumed)), weights(whole))


def test_a_longer_run_carries_on_at_the_rate_of_the_longer_schedule(build):
    trained(build("SOLVER.BASE_LR 0.1", "out"))
    halfway_down_the_cosine = pytest.approx(0.05)
    assert (
        build("SOLVER.BASE_LR 0.1 SOLVER.MAX_ITER 8", "out").optimizer.param_groups[0]["lr"] == halfway_down_the_cosine
    )


def test_adamw_takes_the_solvers_momentum_and_bias_settings(config):
    line = "SOLVER.BASE_LR 0.1 SOLVER.BIAS_LR_FACTOR 2 SOLVER.WEIGHT_DECAY_BIAS 0.3 SOLVER.MOMENTUM 0.8"
    groups = build_optimizer(config(*line.split()), torch.nn.Linear(1, 1)).param_groups
    assert [(one["lr"], one["weight_decay"], one["betas"][0]) for one in groups] == [(0.1, 0.05, 0.8), (0.2, 0.3, 0.8)]


@pytest.mark.parametrize("kind", ["value", "norm"])
def test_a_clipped_step_equals_detectron2s(config, kind):
    cfg = config(*f"ADAPT.OPTIMIZER SGD SOLVER.NESTEROV True SOLVER.BASE_LR 1 {CLIPPED} {kind}".split())
    ours, stock = (copy.deepcopy(layer) for layer in [torch.nn.Linear(3, 2)] * 2)
    for layer in (ours, stock):
        layer(torch.arange(3.0)).sum().backward()
    clip_gradients(cfg, ours)
    build_optimizer(cfg, ours).step()
    solver.build_optimizer(cfg, stock).step()
    torch.testing.assert_close(ours.state_dict(), stock.state_dict())
