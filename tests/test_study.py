import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from pixel_adapt import InputError
from pixel_adapt.experiments.studies.matrix import read_study
from pixel_adapt.experiments.studies.running import describe_work, plan_work, run_cells
from pixel_adapt.experiments.studies.slurm import submitit_parameters
from pixel_adapt.io.settings import parse_assignments
from pixel_adapt.io.shipped_configs import SHIPPED

STREETS = """
configs: sample_mask_rcnn.yaml
options:
  ADAPT: {SAMPLE: {HEIGHT: 128, WIDTH: 256, TRAIN: 8, VAL: 3, TEST: 4}, CLEAN.MAX_ITER: 3}
  SOLVER.MAX_ITER: 2
distortions: {noise: 20}
controls: false
methods:
  broken: {method: cut, settings: {crop: 1000}}
  mine: {adapter: "noise:15", recipe: plain}
"""
SKIES = """
configs: sample_clouds.py
options: {adapt.source: {train.count: 8, test.count: 3, spare.count: 4}, train_cfg.max_iters: 2}
oracle: false
controls: false
methods: {histogram: {method: histogram, recipe: plain}}
"""


def study(folder, *arguments):
    command = [sys.executable, "-m", "pixel_adapt", "study", "mine.yaml", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_a_study_goes_on_past_a_failed_cell_and_keeps_finished_ones(tmp_path):
    (tmp_path / "mine.yaml").write_text(STREETS)
    first = study(tmp_path, "--devices", "cpu,cpu")
    assert (first.returncode, first.stderr.splitlines()[-1][:27]) == (1, "Error: 1 of 3 runs failed. ")
    output = tmp_path / "output/mine"
    report = json.loads((output / "report.json").read_text())
    (section,) = report["sections"]
    assert [(row["name"], row["runs"]) for row in section["rows"]] == [("baseline", 1), ("mine", 1), ("oracle", 1)]
    assert section["test_sets"][0]["psnr"] == pytest.approx(22.1, abs=0.5)  # 20 log10(255 / 20)
    assert "Lower the setting crop" in report["failures"][0]
    assert "predictions before and after" in (output / "report.html").read_text()
    assert "1 of 3 runs are left" in study(tmp_path, "--dry-run").stdout

    (record,) = output.glob("*/*/oracle*/run.json")
    written = record.stat().st_mtime_ns
    (tmp_path / "mine.yaml").write_text(re.sub(r"  broken.*\n", "", STREETS))
    assert study(tmp_path, "--devices", "cpu,cpu").returncode == 0
    assert record.stat().st_mtime_ns == written


def test_a_segmentation_study_through_submitit(tmp_path):
    (tmp_path / "mine.yaml").write_text(SKIES)
    for name in ("submitit", "mmengine", "mmdet", "cloudpickle"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('imported from the working folder')")
    result = study(tmp_path, "--slurm", "cluster=local", "--slurm", "timeout_min=5", "--output", "out")
    assert result.returncode == 0, result.stderr
    (section,) = json.loads((tmp_path / "out/report.json").read_text())["sections"]
    assert [row["name"] for row in section["rows"]] == ["baseline", "histogram"]
    low, high = section["rows"][1]["over_baseline"]["interval"]
    assert low <= section["rows"][1]["over_baseline"]["value"] <= high
    assert list((tmp_path / "out/slurm").glob("*_log.out"))


@pytest.mark.parametrize("path", sorted((SHIPPED / "studies").iterdir()), ids=lambda path: path.name)
def test_shipped_studies_name_distinct_runs_that_their_host_accepts(path, tmp_path):
    from d2_adapt.config_loading import load_config
    from d2_adapt.settings import check_settings
    from mmseg_adapt import config

    planned = read_study(path.name, {})
    assert len({str(cell.folder).lower() for cell in planned.cells}) == len(planned.cells)
    assert path.stem == "demo" or {"blind augmentation", "histogram matching"} < {cell.row for cell in planned.cells}
    for cell in {cell.row: cell for cell in planned.cells}.values():
        arguments = cell.arguments(tmp_path)
        if cell.host == "detectron2":
            check_settings(load_config(arguments[1], arguments[2:]))
        else:
            config.checked_scenario(config.load_config(arguments[0], json.loads(arguments[2])))


def test_a_dry_run_estimates_from_the_studys_guess(tmp_path):
    *cells, estimate = describe_work(read_study("demo.yaml", {}), tmp_path, workers=1)
    assert (len(cells), estimate) == (3, "3 of 3 runs are left: about 0:04:30, by the study's minutes_per_run.")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 1", "Did you mean seeds"),
        ("methods: camra", "Did you mean camera"),
        ("methods: {a: {metod: cut}}", "Did you mean method"),
        ("methods: {oracle: {method: cut}}", "every study has"),
        ("distortions: {blur: [1, x]}", "needs one number"),
        ("seeds: [1.5]", "whole number"),
        ("controls: maybe", "true or false"),
        ("options: 3", "KEY: VALUE"),
        ("configs: b.yaml", "set twice"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(f"configs: sample_mask_rcnn.yaml\n{text}\n")
    with pytest.raises(InputError, match=f"mine.yaml.*{message}"):
        read_study(str(tmp_path / "mine.yaml"), {})


def test_a_given_adapter_is_trained_through_once_for_all_distortions(tmp_path):
    text = re.sub(r"  broken.*\n", "", STREETS).replace("{noise: 20}", "{noise: [20, 40]}\noracle: false")
    (tmp_path / "mine.yaml").write_text(text)
    done = study(tmp_path, "--devices", "cpu,cpu")
    assert done.returncode == 0, done.stderr
    report = json.loads((tmp_path / "output/mine/report.json").read_text())
    assert [run["data"]["tests"]["target"]["distortion"] for run in report["runs"]] == ["noise:20", "noise:40"]
    assert len({run["weights"]["sha256"] for run in report["runs"]}) == 1
    assert sum("Carrying on from iteration 2" in path.read_text() for path in tmp_path.rglob("output.txt")) == 1
    assert [mean["title"] for mean in report["means"]] == ["Mean over noise:20, noise:40"]


def test_only_rows_with_the_recipe_get_its_options():
    cells = read_study("penn_fudan.yaml", {}).cells
    shorter = {cell.row for cell in cells if "SOLVER.MAX_ITER" in cell.arguments(Path())}
    assert shorter == {"camera", "blind augmentation with the recipe"}


def test_both_hosts_have_the_same_controls(tmp_path):
    (tmp_path / "mine.yaml").write_text("configs: [sample_mask_rcnn.yaml, sample_clouds.py]\ndistortions: camera:F")
    cells = read_study(str(tmp_path / "mine.yaml"), {}).cells
    net, seg = ({c.row: c.training for c in cells if c.host == host} for host in ("detectron2", "mmsegmentation"))
    assert net == seg
    assert seg["blind augmentation"]["adapter"] == "blind"


def test_each_host_gets_a_setting_as_it_was_typed(tmp_path):
    (tmp_path / "mine.yaml").write_text("configs: [sample_mask_rcnn.yaml, sample_clouds.py]")
    typed = {"a.data_root": "2024.10", "a.lr": "1e-3", "a.class": "no", "a.id": "010", "a.on": "True", "a.n": "3"}
    cells = read_study(str(tmp_path / "mine.yaml"), parse_assignments(map("=".join, typed.items()))).cells
    net, seg = cells[0].arguments(tmp_path), json.loads(cells[-1].arguments(tmp_path)[-1])
    assert dict(zip(net[::2], net[1::2], strict=True)).items() > typed.items()
    assert [seg[key] for key in typed] == ["2024.10", 0.001, "no", "010", True, 3]


def test_all_scorings_of_a_control_are_one_task(tmp_path):
    work = plan_work(read_study("penn_fudan.yaml", {}).cells, tmp_path)
    assert [len(series) for series in work if series[0].row == "blind augmentation"] == [10] * 3
    assert {len(series) for series in work if series[0].row == "camera"} == {1}


@pytest.mark.parametrize(
    ("texts", "lines"),
    [
        ({}, ["time=1440", "cpus-per-task=8", "array=0-2%3"]),
        ({"timeout_min": "010", "cpus_per_task": "3", "mem_gb": "16"}, ["time=10", "cpus-per-task=3", "mem=16GB"]),
        (
            {"slurm_time": "10:00:00", "slurm_account": "010", "slurm_qos": "no", "slurm_comment": "1e3"},
            ["time=10:00:00", "account=010", "qos=no", "comment=1e3"],
        ),
        (
            {"slurm_constraint": "[a|b]", "slurm_additional_parameters": "{begin: 16:00}"},
            ["constraint='[a|b]'", "begin=16:00"],
        ),
    ],
)
def test_slurm_gets_its_parameters_as_they_were_typed(tmp_path, monkeypatch, texts, lines):
    for name in ("sbatch", "srun"):
        (tmp_path / name).write_text(f'#!/bin/sh\ncp "$1" {tmp_path}/script; exit 1')
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    with pytest.raises(InputError, match="--slurm"):
        run_cells(read_study("demo.yaml", {}).cells, tmp_path, [], texts)
    script = (tmp_path / "script").read_text()
    assert {f"#SBATCH --{line}" for line in lines} < set(script.splitlines())
    assert "launcher.py -u -m submitit" in script


@pytest.mark.parametrize(
    ("time", "minutes"), [("90", 90), ("5:30", 6), ("10:00:00", 600), ("2-12", 3600), ("1-0:30", 1470)]
)
def test_a_slurm_time_is_read_as_sbatch_reads_it(time, minutes):
    assert submitit_parameters({"slurm_time": time})["timeout_min"] == minutes
