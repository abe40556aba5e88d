"""Both tools under torchrun, as two CPU processes over gloo."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from d2_adapt import train as detectron
from mmseg_adapt import train as segmentation

# Logs each fit, and each training draw of noise, to a file for the rank.
WATCHED = """
import os, sys
from pixel_adapt.loaders.adapter import LoaderAdapter
from pixel_adapt.experiments.runs import fit_once

def note(name, text):
    with open(f"{name}{os.environ['RANK']}", "a") as file:
        print(text, file=file)

fit, call = fit_once.fit, LoaderAdapter.__call__
fit_once.fit = lambda *given, **options: note("fits", "one") or fit(*given, **options)

def watched_call(self, image, seed, *rest, **options):
    if self.adapter.method:
        note("seeds", seed)
    return call(self, image, seed, *rest, **options)

LoaderAdapter.__call__ = watched_call
__import__(f"{sys.argv[1]}.train").train.main(sys.argv[2:])
"""
STREETS = (
    "--config-file adapted_mask_rcnn.yaml OUTPUT_DIR out MODEL.DEVICE cpu ADAPT.METHOD hsv ADAPT.CLEAN.MAX_ITER 60 "
    "SOLVER.MAX_ITER 4 ADAPT.SAMPLE.HEIGHT 128 ADAPT.SAMPLE.WIDTH 256 ADAPT.SAMPLE.TRAIN 8 ADAPT.SAMPLE.VAL 5 "
    "ADAPT.SAMPLE.TEST 4 ADAPT.SOURCE.TEST.IMAGES sample:train ADAPT.TARGET.DISTORTION noise:5"
)
SKIES = (
    "adapted_clouds.py --cfg-options work_dir=out adapt.source.train.count=8 adapt.source.test.count=5 "
    "adapt.source.spare.count=4 train_cfg.max_iters=12 train_dataloader.batch_size=2"
)


@pytest.mark.parametrize(("tool", "line"), [(detectron, STREETS), (segmentation, SKIES)], ids=["net", "seg"])
def test_two_processes_fit_once_draw_their_own_noise_and_score_as_one(tmp_path, monkeypatch, tool, line):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PIXEL_ADAPT_CACHE", str(tmp_path / "cache"))
    Path("watched.py").write_text(WATCHED)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1"]
    command = [*torchrun, "--nproc-per-node", "2", "watched.py", tool.__package__, *line.split()]
    root = {"PYTHONPATH": str(Path(__file__).parents[1])}
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | root)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Results are in") == 1
    assert [path.read_text() for path in Path().glob("fits?")] == ["one\n"]
    first, second = (set(Path(f"seeds{rank}").read_text().split()) for rank in (0, 1))
    assert first and second and not first & second

    tool.main([*line.split(), "--eval-only"])
    together, alone = (json.loads(next(Path("out").glob(name)).read_text()) for name in ("run.json", "eval-*.json"))
    for role, scores in together["metrics"].items():
        assert scores[scores["main"]] == pytest.approx(alone["metrics"][role][scores["main"]], abs=0.01)
        assert scores["resampled"] == pytest.approx(alone["metrics"][role]["resampled"], abs=0.02)
        assert scores[scores["main"]] > 0.1
