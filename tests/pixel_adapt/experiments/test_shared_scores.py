from pathlib import Path
from types import SimpleNamespace

from pixel_adapt.experiments.runs import plan
from pixel_adapt.experiments.runs.shared_scores import STUDY_VARIABLE, score_once


def test_a_score_is_reused_only_in_one_study_for_the_same_weights_images_camera_and_settings(tmp_path, monkeypatch):
    def scored(weights="a", digest="a", camera="blur:1", settings=1):
        (file := tmp_path / "model.pth").write_text(weights)
        images, calls = SimpleNamespace(digest=digest, paths=[Path("a.png")]), []
        tests = {"clean": plan.TestSet(images, ""), "target": plan.TestSet(images, "", camera)}

        def score(tests):
            calls.extend(tests)
            return {role: {"AP": role} for role in tests}

        assert score_once(score, file, tests, {"size": settings}) == {role: {"AP": role} for role in tests}
        return len(calls)

    assert [scored(), scored()] == [2, 2]
    monkeypatch.setenv(STUDY_VARIABLE, "first")
    assert [scored(), scored(), scored(camera="blur:2")] == [2, 0, 1]
    assert [scored(weights="b"), scored(digest="b"), scored(settings=2)] == [2, 2, 2]
    monkeypatch.setenv(STUDY_VARIABLE, "second")
    assert scored() == 2
