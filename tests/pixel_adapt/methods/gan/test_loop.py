import subprocess
import sys

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import pixel_adapt
from pixel_adapt import InputError, load
from pixel_adapt.errors import FitFailed
from pixel_adapt.methods.gan import loop
from pixel_adapt.methods.gan.accelerator import Accelerator
from pixel_adapt.methods.gan.content_checks import content_damage
from pixel_adapt.methods.gan.cut import patch_nce
from pixel_adapt.methods.gan.cyclegan import CycleGan, query_pool
from pixel_adapt.methods.gan.translation import translation_settings
from pixel_adapt.methods.task import FitTask
from pixel_adapt.metrics.fidelity import fidelity

TINY = {"steps": 50, "crop": 24, "width": 2, "blocks": 1, "discriminator_width": 0.05, "pool": 5, "reviews": 5}
SETTINGS = {
    "cyclegan": TINY,
    "cut": TINY,
    "compact": {"steps": 50, "batch": 2, "crop": 32, "imitation": 0, "reviews": 5},
    "color": {"steps": 40, "reviews": 5},
}


@pytest.fixture(scope="module")
def sets(scenes):
    small = [scene[64:, :128] for scene in scenes]
    return small[:6], [load("noise:30")(scene, seed) for seed, scene in enumerate(small[6:12])]


def stop_at(monkeypatch, step):
    """As a kill would, with a checkpoint at every chance."""
    progress = loop._TrainLoop._progress

    def stopping(self):
        if self.state.step == step:
            raise KeyboardInterrupt
        return progress(self)

    monkeypatch.setattr(loop, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    monkeypatch.setattr(loop._TrainLoop, "_progress", stopping)


@pytest.mark.parametrize("method", SETTINGS)
@pytest.mark.usefixtures("no_gpu")
def test_a_killed_fit_ends_as_an_unbroken_one(sets, tmp_path, monkeypatch, method):
    def fit(folder):
        return pixel_adapt.fit(*sets, method, settings=SETTINGS[method], work_dir=tmp_path / folder)

    whole = fit("whole")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        stop_at(patch, 33)
        fit("broken")
    (checkpoint,) = tmp_path.glob("broken/*/checkpoint.pt")
    assert 20 <= torch.load(checkpoint, weights_only=True)["state"]["step"] < 33
    with monkeypatch.context() as patch:
        stop_at(patch, 5)  # a fit that started anew would come by here
        assert fit("broken").fingerprint() == whole.fingerprint()
    assert not checkpoint.exists()


@pytest.mark.usefixtures("no_gpu")
def test_a_checkpoint_is_not_used_for_other_images(sets, tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        stop_at(patch, 33)
        pixel_adapt.fit(*sets, "cut", settings=TINY, work_dir=tmp_path)
    other = sets[0], sets[1][::-1]
    again = pixel_adapt.fit(*other, "cut", settings=TINY, work_dir=tmp_path)
    assert again.fingerprint() == pixel_adapt.fit(*other, "cut", settings=TINY).fingerprint()


def test_a_fit_leaves_pictures_and_tensorboard_logs(sets, tmp_path):
    pixel_adapt.fit(*sets, "cyclegan", settings=TINY, work_dir=tmp_path)
    (folder,) = tmp_path.iterdir()
    assert len(list(folder.glob("samples/*.png"))) == 5
    tags = EventAccumulator(str(folder / "tensorboard")).Reload().Tags()
    assert {"gan", "cycle", "identity", "discriminator", "gap"} == set(tags["scalars"])
    assert tags["images"] == ["samples"]


def test_a_time_budget_ends_a_fit_that_would_take_days(sets):
    adapter = pixel_adapt.fit(*sets, "cut", settings=TINY | {"steps": 10**8}, minutes=0.01)
    assert 0 < adapter.fitting["steps"] < 10**4


def test_mixed_precision_trains_and_stores_full_precision(sets):
    mixed, full = (
        pixel_adapt.fit(*sets, "cyclegan", settings=TINY | {"steps": 5, "precision": p}) for p in ("bf16", "fp32")
    )
    assert mixed.fingerprint() != full.fingerprint()
    assert mixed.weights["stem_weight"].dtype == np.float32
    assert np.abs(mixed.weights["stem_weight"] - full.weights["stem_weight"]).max() < 0.02


@pytest.mark.usefixtures("no_gpu")
def test_torchrun_shares_a_fit_between_processes(sets, tmp_path, save):
    for name, images in zip(("source", "target"), sets, strict=True):
        for number, image in enumerate(images):
            save(tmp_path / name / f"{number}.png", image)
    script = tmp_path / "fit.py"
    script.write_text(
        "import os, pixel_adapt\n"
        f"adapter = pixel_adapt.fit('source', 'target', 'cyclegan', settings={TINY | {'steps': 10}},"
        " distributed=True)\n"
        "adapter.save(os.environ['RANK'] + '.safetensors')\n"
    )
    launcher = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    subprocess.run([*launcher, script], cwd=tmp_path, check=True, timeout=300)
    first, second = (load(tmp_path / f"{rank}.safetensors").fingerprint() for rank in (0, 1))
    alone = pixel_adapt.fit(tmp_path / "source", tmp_path / "target", "cyclegan", settings=TINY | {"steps": 10})
    assert first == second != alone.fingerprint()


def test_a_diverged_fit_is_an_error(sets):
    with pytest.raises(FitFailed, match="diverged"):
        pixel_adapt.fit(*sets, "cut", settings=TINY | {"learning_rate": 1e5})


def test_a_fit_that_turns_bad_keeps_its_last_good_adapter(sets, tmp_path, monkeypatch):
    train_step = CycleGan.train_step

    def inverting_later(self, batch, progress):
        losses = train_step(self, batch, progress)
        if progress > 0.45:
            self.ema["head_bias"].data[:] = 30
            self.ema["skip_taps"].data[-1] = 30
        return losses

    monkeypatch.setattr(CycleGan, "train_step", inverting_later)
    with pytest.raises(FitFailed, match=r"went wrong.*from step 20") as failure:
        pixel_adapt.fit(*sets, "cyclegan", settings=TINY, work_dir=tmp_path)
    (kept,) = tmp_path.glob("*/last_good.safetensors")
    assert load(kept).fingerprint() == failure.value.last_good.fingerprint()


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda image: 255 - image, "inverts brightness"),
        (lambda image: image[..., ::-1], "inverts colours"),
        (lambda image: np.roll(image, 2, axis=1), "moves content"),
        (lambda image: np.roll(image, -3, axis=0), "moves content"),
        (lambda image: np.full_like(image, 90), "does not keep the scene"),
    ],
)
def test_damage_to_content_is_seen(scenes, change, expected):
    assert expected in content_damage(scenes[:8], [np.ascontiguousarray(change(scene)) for scene in scenes[:8]])


@pytest.mark.parametrize(
    "spec", ["camera:F", "blur:5", "noise:50", "jpeg:5", "saturation:-1+gamma:2", "vignette:0.5+fringe:2"]
)
def test_no_camera_counts_as_damage(scenes, spec):
    assert content_damage(scenes[:8], [load(spec)(scene, 0) for scene in scenes[:8]]) is None


def test_the_paper_preset_is_the_papers_recipe(scenes):
    task = FitTask(scenes[:3], scenes[:7], 0, preset="paper")
    settings = translation_settings(task)
    assert (settings.batch, settings.crop, settings.learning_rate, settings.pool) == (1, 256, 2e-4, 50)
    assert (settings.cycle_weight, settings.identity_weight, settings.nce_weight) == (10, 5, 1)
    assert (settings.width, settings.blocks, settings.skip, settings.discriminator) == (64, 9, False, "SD")
    assert settings.step_count(2975, 1) == 595_000


def test_the_learning_rate_is_constant_for_half_the_fit_then_falls_to_zero(sets):
    task = FitTask(*sets, 0, preset="paper", changes=TINY)
    trainer, rates = CycleGan(task, translation_settings(task), Accelerator("cpu", "fp32", False)), []
    for progress in (0, 0.5, 0.75, 1):
        trainer.train_step(trainer.sample_batch(0, np.random.default_rng(0)), progress)
        rates += [
            {step.param_groups[0]["lr"] for step in (trainer.generator_optimizer, trainer.discriminator_optimizer)}
        ]
    assert rates == [{2e-4}, {2e-4}, {1e-4}, {0}]


def test_cdod_trains_on_images_resized_to_572(sets):
    task = FitTask(*sets, 0, changes=TINY | {"discriminator": "CDOD", "crop": 572})
    trainer = CycleGan(task, translation_settings(task), Accelerator("cpu", "fp32", False))
    assert [crops.shape for crops in trainer.sample_batch(0, np.random.default_rng(0))[0]] == [(1, 572, 572, 3)] * 2


def test_a_full_pool_shows_an_earlier_fake_half_of_the_time():
    pool, rng = [], np.random.default_rng(0)
    shown = torch.cat([query_pool(pool, torch.tensor([float(number)]), 50, rng) for number in range(2050)])
    assert len(pool) == 50
    assert torch.equal(shown[:50], torch.arange(50.0))
    assert (shown[50:] < torch.arange(50, 2050)).float().mean() == pytest.approx(0.5, abs=0.04)


def test_patch_nce_is_the_cross_entropy_of_picking_the_own_place():
    queries, keys = torch.nn.functional.normalize(torch.randn(2, 1, 9, 4), dim=-1)
    expected = torch.nn.functional.cross_entropy(queries[0] @ keys[0].T / 0.07, torch.arange(9))
    assert patch_nce(queries, keys, 0.07).item() == pytest.approx(expected.item(), rel=1e-5)


@pytest.mark.parametrize("method", ["cyclegan", "cut"])
def test_the_papers_methods_learn_a_blur(scenes, method):
    camera, unseen = load("blur:2"), scenes[32:]
    settings = {
        "steps": 250,
        "crop": 32,
        "width": 4,
        "blocks": 1,
        "reviews": 1,
        "learning_rate": 0.002,
        "discriminator": "ESD",
    }
    adapter = pixel_adapt.fit(scenes[:16], [camera(scene) for scene in scenes[16:32]], method, settings=settings)
    assert fidelity(unseen, *([who(scene) for scene in unseen] for who in (adapter, camera))) > 0.25


def test_compact_learns_a_camera(scenes):
    camera, unseen = load("camera:C"), scenes[32:]
    target = [camera(scene, seed) for seed, scene in enumerate(scenes[16:32])]
    adapter = pixel_adapt.fit(scenes[:16], target, "compact", settings={"steps": 60, "reviews": 5})
    draws = ([who(scene, draw) for scene in unseen] for draw, who in enumerate((adapter, camera, camera)))
    assert fidelity(unseen, *draws) > 0.85


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"settings": {"stepz": 1}}, "Did you mean steps"),
        ({"settings": {"steps": -1}}, "whole number"),
        ({"settings": {"crop": 1000}}, "Lower the setting crop"),
        ({"settings": {"flip": "maybe"}}, "true or false"),
        ({"device": "cuda:99"}, "no device"),
        ({"device": "gpu"}, "Unknown device"),
        ({"minutes": 0}, "minutes"),
        ({"preset": "missing.yaml"}, "missing.yaml"),
    ],
)
def test_bad_settings_are_named(sets, options, message):
    with pytest.raises(InputError, match=message):
        pixel_adapt.fit(*sets, "cyclegan", **options)


@pytest.mark.usefixtures("no_gpu")
def test_a_settings_file_as_windows_saves_it(sets, tmp_path):
    text = "".join(f"{key}: {value}\r\n" for key, value in (TINY | {"steps": 2, "learning_rate": "1e-4"}).items())
    (tmp_path / "mine.yaml").write_text(text, encoding="utf-8-sig", newline="")
    typed = pixel_adapt.fit(*sets, "cut", settings=TINY | {"steps": 2, "learning_rate": 0.0001})
    assert pixel_adapt.fit(*sets, "cut", preset=tmp_path / "mine.yaml").fingerprint() == typed.fingerprint()
