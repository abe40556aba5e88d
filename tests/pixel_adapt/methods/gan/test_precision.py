import numpy as np
import pytest
import torch

import pixel_adapt
from pixel_adapt import load
from pixel_adapt.errors import FitFailed
from pixel_adapt.methods.color import color_gan
from pixel_adapt.methods.gan import compact, loop
from pixel_adapt.methods.gan.accelerator import Accelerator
from pixel_adapt.methods.gan.cut import Cut
from pixel_adapt.methods.gan.cyclegan import CycleGan, query_pool
from pixel_adapt.methods.gan.patchgan import HighPass
from pixel_adapt.methods.gan.translation import translation_settings
from pixel_adapt.methods.task import FitTask

needs_cpu_scaler = pytest.mark.skipif(torch.__version__ < "2.3", reason="no loss scaler for a CPU")
TINY = {"steps": 20, "crop": 24, "width": 4, "blocks": 1, "discriminator_width": 0.1, "reviews": 2}
# Before a norm, a bias has no gradient but rounding errors.
TINY |= {"discriminator_norm": "none"}
METHODS = {
    "cyclegan": (CycleGan, translation_settings, TINY),
    "cut": (Cut, translation_settings, TINY | {"nce_weight": 100}),
    "compact": (compact._CompactGan, lambda task: task.settings(compact.PRESETS), {"imitation": 0, "batch": 2}),
    "color": (color_gan._ColorGan, lambda task: task.settings(color_gan.PRESETS), {}),
}


@pytest.fixture(scope="module")
def sets(scenes):
    small = [scene[64:, :128] for scene in scenes]
    return small[:4], [load("warmth:0.3+noise:30")(scene, seed) for seed, scene in enumerate(small[4:8])]


def build(method, sets, precision):
    make_trainer, settings, changes = METHODS[method]
    task = FitTask(*sets, 0, changes=changes | {"learning_rate": 1e-9})
    return make_trainer(task, settings(task), Accelerator("cpu", precision, False))


def gradients(trainer):
    """Those that each optimizer gets for its first step. A scaler may skip some steps until its scale fits."""
    found = {}

    def keep(optimizer, *_):
        weights = optimizer.param_groups[0]["params"]
        found[names[optimizer]] = [one.grad.clone() for one in weights if one.grad is not None]

    names = {part: name for name, part in trainer.checkpointables.items() if isinstance(part, torch.optim.Adam)}
    for optimizer in names:
        optimizer.register_step_pre_hook(keep)
    while len(found) < len(names):
        trainer.rng = np.random.default_rng(0)
        trainer.train_step(trainer.sample_batch(0, np.random.default_rng(0)), 0.4)
    return {(name, number): one for name in found for number, one in enumerate(found[name])}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("precision", "tolerance"), [("bf16", 0.4), pytest.param("fp16", 0.2, marks=needs_cpu_scaler)])
def test_mixed_precision_gives_the_gradients_of_fp32(sets, method, precision, tolerance):
    full, mixed = (gradients(build(method, sets, one)) for one in ("fp32", precision))
    errors = {name: float((mixed[name] - full[name]).norm() / full[name].norm()) for name in full if full[name].any()}
    assert 0 < max(errors.values()) < tolerance, errors


@needs_cpu_scaler
def test_an_overflow_in_one_network_leaves_the_others_scale(sets):
    trainer = build("cut", sets, "fp16")
    weight = next(trainer.discriminator.parameters())
    trainer.accelerator.optimizer_step(trainer.discriminator_optimizer, weight.sum() * torch.inf)
    scales = [
        trainer.checkpointables[f"{name}_scaler"].get_scale() for name in ("generator", "discriminator_optimizer")
    ]
    assert scales == [2**16, 2**15]
    assert weight.isfinite().all()


@needs_cpu_scaler
def test_one_overflow_does_not_end_a_fit_but_lasting_ones_do(sets, monkeypatch):
    update = CycleGan.update

    def fit(overflowing):
        steps = iter(range(1, 21))
        monkeypatch.setattr(
            CycleGan, "update", lambda own, x, *rest: update(own, x * (1e9 if next(steps) in overflowing else 1), *rest)
        )
        return pixel_adapt.fit(*sets, "cyclegan", settings=TINY | {"precision": "fp16", "pool": 1})

    assert fit({10, 20}).fitting["steps"] == 20
    with pytest.raises(FitFailed, match="no longer finite"):
        fit(range(15, 21))


@needs_cpu_scaler
@pytest.mark.usefixtures("no_gpu")
def test_a_killed_fp16_fit_ends_as_an_unbroken_one(sets, tmp_path, monkeypatch):
    def fit():
        return pixel_adapt.fit(*sets, "cut", settings=TINY | {"precision": "fp16"}, work_dir=tmp_path).fingerprint()

    def save_and_stop(own):
        save(own)
        raise KeyboardInterrupt

    whole, save = fit(), loop._TrainLoop._save
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "SECONDS_BETWEEN_CHECKPOINTS", 0)
        patch.setattr(loop._TrainLoop, "_save", save_and_stop)
        fit()
    assert fit() == whole


def test_the_pool_keeps_no_fake_that_overflowed():
    pool = []
    query_pool(pool, torch.tensor([torch.nan, torch.inf, 0.5]), 3, np.random.default_rng(0))
    assert torch.cat(pool).tolist() == [0, 0, 0.5]


def test_the_high_pass_adds_no_rounding_of_its_own():
    images = (0.8 + 0.01 * torch.randn(1, 3, 8, 8, generator=torch.Generator().manual_seed(0))).bfloat16()
    with torch.autocast("cpu", torch.bfloat16):
        mixed = HighPass()(images)
    assert torch.allclose(mixed.float(), HighPass()(images.float()), atol=1e-4)
