import json
import shutil
from types import SimpleNamespace

import pytest

from pixel_adapt import InputError, load
from pixel_adapt.experiments.runs import plan
from pixel_adapt.experiments.runs.fit_once import fit_once
from pixel_adapt.experiments.runs.folder import check_folder, claim_folder
from pixel_adapt.experiments.runs.record import read_record
from pixel_adapt.experiments.runs.scenario import Scenario
from pixel_adapt.io import copies

# Written out by hand, so that a change to the writer cannot hide a change to the format.
FORMAT_1 = {
    "host": "detectron2",
    "scenario": "baseline",
    "seed": 0,
    "metrics": {"target": {"metric": "COCO mask AP", "main": "AP", "AP": 1.5, "classes": {"person": {"AP": 1.5}}}},
    "baseline_metrics": {},
    "adapter": None,
    "weights": {"file": "model_final.pth", "sha256": "00"},
    "baseline_weights": None,
    "data": {"classes": ["person"]},
    "versions": {"pixel-adapt": "0.1.0"},
    "timings": {"evaluation": 1.0},
}


def test_record_format_1_opens_whole(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps(FORMAT_1 | {"format": 1}))
    assert vars(read_record(tmp_path)) == FORMAT_1 | {"forecast": None, "forecast_note": None}


@pytest.mark.parametrize(("text", "message"), [('{"format": 9}', "Upgrade"), ("{", "damaged"), ("[]", "damaged")])
def test_other_records_are_refused(tmp_path, text, message):
    (tmp_path / "run.json").write_text(text)
    with pytest.raises(InputError, match=message):
        read_record(tmp_path)


def test_two_runs_cannot_share_a_folder(tmp_path):
    with claim_folder(tmp_path, {}, "OUT"), pytest.raises(InputError, match="Another run"):
        claim_folder(tmp_path, {}, "OUT").__enter__()


@pytest.mark.parametrize("name", ["valid_region.png", "predictions_0.png", "config.py"])
def test_a_run_does_not_start_where_it_would_replace_a_users_file(tmp_path, name):
    (tmp_path / name).touch()
    with pytest.raises(InputError, match=name):
        check_folder(tmp_path, {}, bool, "OUT")


def test_a_fit_saw_test_images_if_it_had_copies_of_them(tmp_path, scenes, save, monkeypatch):
    paths = [save(tmp_path / f"test/{number}.bmp", scenes[number]) for number in range(3)]
    dataset = SimpleNamespace(paths=paths, classes=[], location="test", digest="0")
    others = [save(tmp_path / f"camera/{number}.bmp", scenes[9 + number]) for number in range(2, 6)]

    def saw(*more, clean=()):
        tests, source = {"target": plan.TestSet(dataset, "")}, SimpleNamespace(**vars(dataset) | {"paths": [*clean]})
        return plan.Plan(source, source, tests, [[*others, *more]], True).summary()["fit_saw_test_images"]

    assert saw(shutil.copy(paths[1], tmp_path / "renamed.bmp")) is True
    assert saw(clean=paths[:1]) is True
    assert saw(save(tmp_path / "converted/1.png", scenes[1])) is True
    assert saw(save(tmp_path / "darker/1.png", scenes[1] // 3)) is True
    assert saw(save(tmp_path / "blank/1.png", scenes[1] * 0), save(tmp_path / "other/1.png", scenes[8])) is False
    monkeypatch.setattr(copies, "file_digest", lambda path: pytest.fail(f"{path} was read whole"))
    assert saw(tmp_path / "gone.png") is False


def test_a_fit_is_cached_until_an_image_changes(tmp_path, scenes, save):
    source, target = [save(tmp_path / "s.png", scenes[0])], [save(tmp_path / "t.png", load("noise:10")(scenes[1], 0))]
    real = Scenario("adapted", "", "camera", "", False, True, False, False, str)
    first = fit_once(real, source, [target], 0, "default", {}, 0)
    written = first.stat().st_mtime_ns
    assert fit_once(real, source, [target], 0, "default", {}, 0).stat().st_mtime_ns == written
    save(target[0], load("noise:30")(scenes[1], 0))
    assert (
        load(fit_once(real, source, [target], 0, "default", {}, 0)).stages[-1].level > 2 * load(first).stages[-1].level
    )
