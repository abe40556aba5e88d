import csv
import json
import shutil
import subprocess

import numpy as np
import pytest

from pixel_adapt import InputError
from pixel_adapt.experiments.reports.writing import write_report
from pixel_adapt.experiments.runs.record import RunRecord
from pixel_adapt.io.digests import digest
from pixel_adapt.metrics.bootstrap import image_weights
from pixel_adapt.metrics.segmentation import resampled_miou, segmentation_scores

WOBBLE = np.linspace(-1, 1, 200)


def scores(value, wobble=None):
    resampled = {} if wobble is None else {"resampled": (value + wobble * WOBBLE).tolist()}
    classes = {"car": {"AP": value + 1}, "<b>|bus": {"AP": value - 1}}
    return {"metric": "Cityscapes mAP", "main": "AP", "AP": value, "classes": classes, **resampled}


@pytest.fixture
def run(tmp_path):
    def run(row, value, seed=0, data="a", distortion="blur:3", wobble=5, version="0.2.0", location="val"):
        folder = tmp_path / "runs" / digest([row, seed, data, distortion, version])[:8]
        test = {"location": location, "images": 9, "digest": digest(data), "description": f"images under {distortion}"}
        RunRecord(
            host="detectron2",
            scenario="adapted",
            seed=seed,
            metrics={"target": scores(value, wobble), "clean": scores(47.0)},
            baseline_metrics={"target": scores(20.0, wobble and 5), "clean": scores(50.0)},
            adapter=None,
            weights={"file": "model_final.pth", "sha256": digest(folder)},
            baseline_weights={"file": "baseline.pth", "sha256": digest(seed)},
            data={
                "classes": ["car"],
                "train": test,
                "tests": {"target": test | {"distortion": distortion}, "clean": test},
            },
            versions={"pixel-adapt": version},
            timings={"training": 60.0},
        ).write(folder / "run.json")
        (folder / "row.json").write_text(json.dumps({"row": row}))

    return run


@pytest.fixture
def report(tmp_path):
    def report():
        write_report([tmp_path / "runs"], tmp_path)
        return json.loads((tmp_path / "report.json").read_text())["sections"]

    return report


def test_the_answer_by_hand(run, report, tmp_path):
    for seed, value in enumerate((34.0, 36.0)):
        run("ours", value, seed, wobble=7)
        run("oracle", 40.0, seed)
    baseline, ours, oracle = report()[0]["rows"]
    assert (baseline["value"], ours["value"], oracle["value"], baseline["runs"]) == (20, 35, 40, 2)
    assert (ours["gap_closed"], ours["clean_cost"], ours["seed_spread"]) == (0.75, 3, pytest.approx(2**0.5))
    # Paired: only the 2 by which the two models wobble differently is left.
    assert ours["over_oracle"]["interval"] == pytest.approx([-5 - 1.9, -5 + 1.9])
    assert "closes 75% of the gap and costs 3.0 on clean images" in (tmp_path / "report.md").read_text()


def test_folds_that_every_row_has_are_pooled(run, report):
    for data, value in (("a", 30.0), ("b", 36.0)):
        run("ours", value, data=data)
        run("oracle", 40.0, data=data)
    (section,) = report()
    assert (section["rows"][1]["value"], section["warnings"]) == (33, [])


@pytest.mark.parametrize("other", [{"data": "b"}, {"version": "0.1.0"}])
def test_runs_on_other_test_data_are_never_compared(run, report, other):
    run("ours", 30.0)
    run("oracle", 40.0, **other)
    sections = report()
    assert sorted([row["name"] for row in section["rows"]] for section in sections) == [
        ["baseline", "oracle"],
        ["baseline", "ours"],
    ]
    assert all("cannot be compared" in section["warnings"][0] for section in sections)


def test_titles_name_the_dataset_if_there_are_several(run, report):
    run("ours", 30.0, location="north")
    assert [section["title"] for section in report()] == ["Images under blur:3"]
    run("ours", 30.0, data="b", location="south")
    assert {section["title"] for section in report()} == {f"Images under blur:3, in {at}" for at in ("north", "south")}


def test_records_without_resamples_get_no_interval(run, report):
    run("ours", 30.0, wobble=None)
    assert report()[0]["rows"][1]["over_baseline"] == {"value": 10, "interval": None}


def test_names_stay_text_in_a_browser_and_a_spreadsheet(run, report, tmp_path):
    name = "=1+1<script>document.title='ran'</script>$\\x$"
    for level in (1, 3):
        run(name, 30.0 - level, distortion=f"blur:{level}")
    report()
    with (tmp_path / "report.csv").open(newline="") as file:
        assert {row["row"] for row in csv.DictReader(file)} == {"baseline", f"'{name}"}
    assert "\\<b\\>\\|bus" in (tmp_path / "report.md").read_text()
    if not (browser := shutil.which("chromium")):
        pytest.skip("needs chromium")
    quiet = "--headless --no-sandbox --disable-gpu --no-first-run"
    quiet += " --disable-background-networking --disable-component-update --disable-sync"
    command = [
        browser,
        *quiet.split(),
        f"--user-data-dir={tmp_path / 'profile'}",
        "--dump-dom",
        (tmp_path / "report.html").as_uri(),
    ]
    page = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    assert "<title>What adaptation won</title>" in page and "<script" not in page and "<b>" not in page
    assert "<td>=1+1&lt;script&gt;" in page and 'alt="The metric against the level' in page


@pytest.mark.parametrize("name", ["report.html", "report.md", "report.csv", "report.json"])
def test_a_users_file_is_not_overwritten_but_an_earlier_report_is(run, report, tmp_path, name):
    run("ours", 30.0)
    assert report() == report()
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="did not write it"):
        report()
    assert (tmp_path / name).read_text() == "mine"


def test_a_resampled_miou_is_that_of_the_redrawn_images():
    counts, weights = np.random.default_rng(0).integers(50, size=(6, 3, 3)), image_weights(6)[:5]
    expected = [segmentation_scores(np.tensordot(row, counts, 1), "abc")["mIoU"] for row in weights]
    assert resampled_miou(counts, weights) == pytest.approx(expected)


def test_the_mean_over_distortions_has_only_the_rows_that_were_run_under_all(run, tmp_path):
    for distortion, oracle, ours in (("blur:3", 40, 44), ("noise:9", 30, 28)):
        run("oracle", oracle, distortion=distortion)
        run("ours", ours, distortion=distortion, wobble=7)
    run("lucky", 49)
    write_report([tmp_path / "runs"], tmp_path)
    (mean,) = json.loads((tmp_path / "report.json").read_text())["means"]
    assert [(row["name"], row["value"]) for row in mean["rows"]] == [("baseline", 20), ("ours", 36), ("oracle", 35)]
    ours = mean["rows"][1]
    assert (ours["gap_closed"], ours["seed_spread"]) == (pytest.approx(16 / 15), None)
    assert ours["over_oracle"]["interval"] == pytest.approx([1 - 2 * 0.95, 1 + 2 * 0.95])
