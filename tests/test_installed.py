"""The product away from its checkout, and on machines that lack a host."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
STREETS = (
    "train-net --config-file oracle_mask_rcnn.yaml ADAPT.SAMPLE.HEIGHT 128 ADAPT.SAMPLE.WIDTH 256 ADAPT.SAMPLE.TRAIN 8 "
    "ADAPT.SAMPLE.VAL 3 ADAPT.CLEAN.MAX_ITER 2 SOLVER.MAX_ITER 2 OUTPUT_DIR out/net"
)
SKIES = (
    "train-seg baseline_clouds.py --cfg-options adapt.source.train.count=8 adapt.source.test.count=3 "
    "train_cfg.max_iters=2 train_dataloader.batch_size=2 work_dir=out/seg"
)


def python(*arguments, **options):
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, **options)


def without(modules, program):
    """None in sys.modules makes an import fail, and a search find nothing."""
    return python("-c", f"import sys; sys.modules.update(dict.fromkeys({modules.split()})); {program}")


def test_a_wheel_trains_in_both_hosts_and_writes_a_report(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    skipped = shutil.ignore_patterns(".*", "output", "datasets", "build", "*.egg-info")
    shutil.copytree(ROOT, source, ignore=lambda folder, names: skipped(folder, names) if Path(folder) == ROOT else ())
    offline = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--disable-pip-version-check"]
    python("-m", "pip", "wheel", *offline, "--wheel-dir", tmp_path, source, check=True)
    python("-m", "pip", "install", *offline, "--target", site, *tmp_path.glob("*.whl"), check=True)
    shutil.rmtree(source)
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    found = python("-c", "from pixel_adapt.io.shipped_configs import SHIPPED; print(SHIPPED)", **options)
    assert site in Path(found.stdout.strip()).parents
    for line in (STREETS, SKIES, "report out --no-predictions"):
        done = python(site / "bin/pixel-adapt", *line.split(), **options)
        assert done.returncode == 0, done.stderr
    assert "Cityscapes mAP" in (page := (tmp_path / "out/report.html").read_text()) and "mIoU" in page


@pytest.mark.parametrize(
    ("missing", "program"),
    [
        ("mmseg mmcv mmengine", "import d2_adapt.train"),
        ("detectron2 cityscapesscripts pycocotools", "import mmseg_adapt.train"),
        (
            "detectron2 mmseg mmcv mmengine torch",
            "import pixel_adapt.cli.app, pixel_adapt.methods.auto.fit, pixel_adapt.experiments.reports.writing",
        ),
    ],
)
def test_each_part_imports_without_the_hosts_of_the_others(missing, program):
    done = without(missing, program)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("missing", "command", "advice"),
    [
        ("detectron2", "train-net", "conda install -c conda-forge detectron2"),
        ("cityscapesscripts", "train-net", "pip install '.[detectron2]'"),
        ("mmseg", "train-seg", "pip install '.[mmseg]'"),
        ("mmcv", "train-seg", "mmcv=2.1"),
    ],
)
def test_a_missing_host_is_one_line_that_says_how_to_install_it(missing, command, advice):
    done = without(missing, f"sys.argv[1:] = ['{command}']; import pixel_adapt.__main__")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert advice in done.stderr


def test_a_checkout_finds_a_configs_own_module_and_imports_nothing_else_from_the_working_folder(tmp_path):
    (tmp_path / "checkout").mkdir()
    for name in ("pixel_adapt", "mmseg_adapt", "configs"):
        shutil.copytree(ROOT / name, tmp_path / "checkout" / name)
    for name in ("mmengine", "mmdet", "mmseg_adapt", "argparse"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('imported from the working folder')")
    (tmp_path / "my_parts.py").write_text(
        "import mmseg_adapt, my_helper\nopen('seen', 'w').write(mmseg_adapt.__file__)"
    )
    (tmp_path / "my_helper.py").touch()
    (tmp_path / "mine.py").write_text("custom_imports = dict(imports=['my_parts'])")
    launcher = tmp_path / "checkout/pixel_adapt/experiments/runs/launcher.py"
    done = python(launcher, "-m", "mmseg_adapt.train", "mine.py", cwd=tmp_path, env=os.environ | {"PYTHONPATH": ""})
    assert "needs images of the target" in done.stderr
    assert (tmp_path / "seen").read_text() == str(tmp_path / "checkout/mmseg_adapt/__init__.py")


def test_a_camera_works_without_a_folder_for_numbas_cache():
    program = (
        "import os; os.environ['NUMBA_CACHE_LOCATOR_CLASSES'] = 'IPythonCacheLocator';"  # it finds no folder for a file
        "import numpy as np, pixel_adapt; image = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype='u1');"
        "print(pixel_adapt.load('blur:1')(image).shape)"
    )
    done = without("torch", program)
    assert done.stdout == "(64, 64, 3)\n", done.stderr
