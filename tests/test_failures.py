"""A full disk or a kill leaves nothing that later counts as whole, and the same command carries on."""

import json
import os
import resource
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
import torch
from filelock import FileLock

from d2_adapt import train as detectron
from mmseg_adapt import train as segmentation
from pixel_adapt import load
from pixel_adapt.cli.apply_folder import apply_to_files
from pixel_adapt.experiments.runs.folder import last_checkpoint
from pixel_adapt.io.images import read_image

STREETS = (
    "--config-file oracle_mask_rcnn.yaml ADAPT.SAMPLE.HEIGHT 128 ADAPT.SAMPLE.WIDTH 256 ADAPT.SAMPLE.TRAIN 8 "
    "ADAPT.SAMPLE.VAL 3 ADAPT.CLEAN.MAX_ITER 2 SOLVER.MAX_ITER 2 OUTPUT_DIR out"
)
SKIES = (
    "oracle_clouds.py --cfg-options adapt.source.train.count=8 adapt.source.test.count=3 adapt.train_baseline=False "
    "train_cfg.max_iters=2 train_dataloader.batch_size=2 work_dir=out"
)
STUDY = """
configs: sample_mask_rcnn.yaml
options:
  ADAPT: {SAMPLE: {HEIGHT: 128, WIDTH: 256, TRAIN: 8, VAL: 3}, CLEAN.MAX_ITER: 2}
  SOLVER: {MAX_ITER: 30, CHECKPOINT_PERIOD: 3}
  DATALOADER.NUM_WORKERS: 1
controls: false
oracle: false
methods: {mine: {adapter: "noise:5"}}
"""


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@contextmanager
def full_disk(at_bytes):
    """Any write that takes a file past this size fails."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (at_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def started(line, once_there_is):
    """Runs the command in a process group of its own, until a file matches the pattern."""
    process = subprocess.Popen([sys.executable, "-m", "pixel_adapt", *line.split()], start_new_session=True)
    while not any(Path().glob(once_there_is)):
        assert process.poll() is None
        time.sleep(0.01)
    return process


def killed(line, once_there_is):
    process = started(line, once_there_is)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def test_a_full_disk_keeps_the_earlier_adapter():
    load("camera:A").save("a")
    with pytest.raises(OSError, match="too large"), full_disk(50):
        load("camera:F").save("a")
    assert (os.listdir(), load(Path("a")).describe()) == (["a"], load("camera:A").describe())


def test_apply_carries_on_after_a_full_disk_and_a_kill(scenes, save):
    for number in range(150):
        save(Path(f"in/{number}.bmp"), scenes[number % 36])
    with pytest.raises(OSError, match="too large"), full_disk(5000):
        apply_to_files(load("jpeg2000:30"), Path("in"), Path("out"), 0)
    assert os.listdir("out") == []
    killed("apply --adapter jpeg2000:30 --input in --output out", "out/1.png")
    written = {path: path.stat().st_mtime_ns for path in Path("out").glob("[!.]*")}
    assert 0 < len(written) < 150
    apply_to_files(load("jpeg2000:30"), Path("in"), Path("out"), 0)
    assert written == {path: path.stat().st_mtime_ns for path in written}
    assert [read_image(path).shape for path in Path("out").glob("[!.]*")] == [scenes[0].shape] * 150


@pytest.mark.parametrize(("tool", "line"), [(detectron, STREETS), (segmentation, SKIES)], ids=["net", "seg"])
def test_training_carries_on_after_a_full_disk(tool, line, capsys):
    tool.main(line.replace("out", "earlier").split())
    with pytest.raises(SystemExit, match="1"), full_disk(300_000):
        tool.main(line.split())
    assert "Make room" in capsys.readouterr().err.splitlines()[-1]
    assert not [*Path("out").glob("*.pth"), *Path("out").glob("run.json")]
    tool.main(line.split())
    assert json.loads(Path("out/run.json").read_bytes())["scenario"] == "oracle"


def test_an_emptied_tag_does_not_lose_the_checkpoints():
    for name in ("last_checkpoint", "iter_900.pth", "iter_1000.pth"):
        Path(name).touch()
    assert last_checkpoint(Path()) == Path("iter_1000.pth")


def test_a_study_ends_its_training_on_sigterm_and_carries_on_from_the_checkpoint():
    Path("mine.yaml").write_text(STUDY)
    process = started("study mine.yaml --output out", "out/*/*/*/last_checkpoint")
    process.terminate()
    assert process.wait() == 128 + signal.SIGTERM
    with FileLock(next(Path("out").rglob(".lock")), timeout=0):  # no trainer or loader worker is left to hold it
        pass
    assert not list(Path("out").rglob("run.json"))
    done = subprocess.run([sys.executable, "-m", "pixel_adapt", "study", "mine.yaml", "--output", "out"], stderr=-1)
    assert (done.returncode, b"Carrying on from iteration" in done.stderr) == (0, True)
    assert torch.load(next(Path("out").rglob("model_final.pth")))["iteration"] == 29
