import csv
import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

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
    def run(row, value, seed=0, data="a", distortion="blur:3", wobble=5, version="0.2.0", location="val", **more):
        folder = tmp_path / "runs" / digest([row, seed, data, distortion, version, location, more])[:8]
        test = {"location": location, "images": 9, "digest": digest(data), "description": f"images under {distortion}"}
        RunRecord(
            host="detectron2",
            scenario="adapted",
            seed=seed,
            metrics={"target": scores(value, wobble), "clean": scores(47.0)},
            baseline_metrics={"target": scores(more.get("baseline", 20.0), wobble and 5), "clean": scores(50.0)},
            adapter=more.get("adapter"),
            weights={"file": "model_final.pth", "sha256": digest(folder)},
            baseline_weights={"file": "baseline.pth", "sha256": digest([seed, more.get("baseline")])},
            data={
                "classes": ["car"],
                "train": test | more.get("train", {}),
                "settings": more.get("settings") and {"SEED": seed, "the test data": data, **more["settings"]},
                "tests": {"target": test | {"distortion": distortion}, "clean": test},
            },
            versions={"pixel-adapt": version},
            timings={"training": 60.0},
        ).write(folder / "run.json")
        (folder / "row.json").write_text(json.dumps({"row": row}))
        return folder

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
    assert "75% of what the oracle gains over the baseline. It is 3.0 below the" in (tmp_path / "report.md").read_text()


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


def table(report):
    (section,) = report()
    return {row["name"]: (row["runs"], row["value"]) for row in section["rows"]}


def test_only_runs_that_differ_in_the_seed_or_the_fold_alone_are_averaged(run, report):
    for seed in (0, 1):
        for fold, data in enumerate("ab"):
            for rate, value in ((0.1, 30), (0.2, 40)):
                run("ours", value + seed + fold, seed, data, settings={"SOLVER.BASE_LR": rate, "SOLVER.MAX_ITER": 9})
    assert table(report) == {
        "baseline": (4, 20),
        "ours [SOLVER.BASE_LR=0.1]": (4, 31),
        "ours [SOLVER.BASE_LR=0.2]": (4, 41),
    }


def test_each_run_is_compared_with_the_baseline_and_the_oracle_of_its_own_settings(run, report):
    for seed, (end, baseline) in enumerate(((30, 10.0), (60, 20.0))):
        for row, value in (("ours", 30.0), ("oracle", 50.0)):
            folder = run(row, value, seed, baseline=baseline)
            (folder / "settings.json").write_text(json.dumps({"schedule": [{"type": "LinearLR", "end": end}]}))
    rows = {row["name"]: row["gap_closed"] for row in report()[0]["rows"] if row["kind"] == "ours"}
    assert rows == {"ours [schedule.0.end=30]": 20 / 40, "ours [schedule.0.end=60]": 10 / 30}


def fitted(name, seed):
    return {"description": "blur", "fingerprint": digest(name), "method": "camera", "fitting": {"seed": seed}}


@pytest.mark.parametrize(
    ("other", "difference"),
    [
        ({"adapter": fitted("b", 1)}, None),
        ({"adapter": fitted("b", 0)}, "adapter=blur"),
        ({"train": {"images": 99}}, "training images=9"),
        ({"settings": {"lr": 1, "the starting weights": "c0ffee"}}, "the starting weights="),
    ],
)
def test_other_inputs_make_other_rows_but_a_fits_seed_does_not(run, report, other, difference):
    same = {"adapter": fitted("a", 0), "settings": {"lr": 1}}
    run("ours", 30.0, 0, **same)
    run("ours", 40.0, 1, **same | other)
    names = [name for name in table(report) if name.startswith("ours")]
    assert [difference in name for name in names] == [True, True] if difference else names == ["ours"]


def test_records_without_settings_are_not_averaged_under_one_seed(run, report):
    run("ours", 30.0)
    run("ours", 40.0, version="0.3.0")
    assert sorted(table(report).values()) == [(1, 20), (1, 30), (1, 40)]


def test_a_report_names_no_private_folder_and_keeps_datasets_apart(run, tmp_path):
    camera, cafe = "/home/Ann Lee/secret/cam.safetensors", os.fsdecode(b"caf\xe9")
    adapter = fitted("a", 0) | {"fitting": {"settings": {"start": "~ann/secret/g.pth"}}}
    for place in (f"/mnt/secret/day/{cafe}", f"../secret/night/{cafe}"):
        folder = run("ours", 30.0, data=place, distortion=camera, location=place, adapter=adapter)
        (folder / "row.json").unlink()
    failure = f"a/b: {tmp_path}/x.png cannot be read (status 1)"
    write_report([tmp_path / "runs"], tmp_path, [failure])
    for path in tmp_path.glob("report.*"):
        text = path.read_text(encoding="utf-8")
        assert not [word for word in ("Ann", "secret", tmp_path.name) if word in text]
        assert "cam.safetensors" in text and "xe9" in text
    assert len({section["title"] for section in json.loads((tmp_path / "report.json").read_text())["sections"]}) == 2


def test_a_report_shows_stored_pictures_and_follows_no_link_out_of_a_run(run, report, tmp_path, save, scene):
    folder, private = run("ours", 30.0), save(tmp_path / "private.png", scene)
    (tmp_path / "private.json").write_text('{"row": "secret"}')
    (folder / "row.json").unlink()
    (folder / "row.json").symlink_to(tmp_path / "private.json")
    (folder / "crops.png").symlink_to(private)
    shutil.copy(private, folder / "predictions_0.png")
    (folder / "predictions_1.png").write_text("damaged")
    for predict in (True, False):
        write_report([folder], tmp_path, predict=predict)
        page = (tmp_path / "report.html").read_text()
        assert (page.count("<img"), "secret" in page) == (predict, False)
    (folder / "run.json").symlink_to((folder / "run.json").rename(tmp_path / "elsewhere.json"))
    with pytest.raises(InputError, match="leads out of"):
        report()


def places(value, above=()):
    for key in value if isinstance(value, dict) else range(len(value))[:1] if isinstance(value, list) else ():
        yield (*above, key)
        yield from places(value[key], (*above, key))


STORED = Path(__file__).parents[2] / "stored/0.3.0"


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(list(places(json.loads((STORED / "run.json").read_bytes())))),
    st.sampled_from([None, "", "zz", 7, float("inf"), 10**400, [], [[]], {}, {"a": 1}, True, "\ud800", ...]),
)
def test_any_damage_to_a_record_gives_a_report_or_a_message_that_names_it(tmp_path, place, value):
    part = record = json.loads((STORED / "run.json").read_bytes())
    for key in place[:-1]:
        part = part[key]
    part[place[-1]] = value
    if value is ...:
        del part[place[-1]]
    (tmp_path / "run.json").write_text(json.dumps(record))
    try:
        assert write_report([STORED, tmp_path], tmp_path / "out")
    except InputError as error:
        assert str(tmp_path / "run.json") in str(error)
