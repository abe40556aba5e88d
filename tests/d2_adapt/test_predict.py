import json
import shutil
from pathlib import Path

import pytest

from d2_adapt.predict import predict
from d2_adapt.run import DetectronRun
from d2_adapt.train import main
from pixel_adapt import InputError
from pixel_adapt.experiments.runs.prediction import PredictOptions
from pixel_adapt.io.images import read_image


def train(tiny, folder):
    main(["--config-file", "oracle_mask_rcnn.yaml", *tiny, "OUTPUT_DIR", str(folder)])
    return folder


@pytest.fixture(scope="module")
def trained(tiny, tmp_path_factory):
    return train(tiny, tmp_path_factory.mktemp("run"))


@pytest.fixture
def run(trained, tmp_path, monkeypatch, scenes, save):
    monkeypatch.chdir(tmp_path)
    save(Path("day/a.png"), scenes[0])
    save(Path("night/a.png"), scenes[1])
    return Path(shutil.copytree(trained, "sent"))


def test_a_run_stores_its_predictions_and_its_settings(trained):
    assert read_image(trained / "predictions_1.png").shape[1] > 2 * 256
    assert json.loads((trained / "run.json").read_bytes())["data"]["settings"]["SOLVER.MAX_ITER"] == 4


def test_a_run_finishes_although_its_example_predictions_fail(tiny, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(DetectronRun, "predict", staticmethod(lambda *paths: 1 / 0))
    assert (train(tiny, tmp_path) / "run.json").exists()
    assert "The run is complete" in capsys.readouterr().err


def test_outputs_are_replaced_only_from_the_same_input(run, scenes, save):
    predict(run, Path("day"), Path("out"))
    before = Path("out/overlays/a.png").read_bytes()
    with pytest.raises(InputError, match="another input"):
        predict(run, Path("night"), Path("out"))
    assert Path("out/overlays/a.png").read_bytes() == before
    save(Path("day/a.png"), scenes[2])
    predict(run, Path("day"), Path("out"))
    assert Path("out/overlays/a.png").read_bytes() != before


@pytest.mark.parametrize("text", ["[]\n", '{"shapes": []}'])
def test_a_users_json_is_kept(run, text):
    Path("out/masks").mkdir(parents=True)
    Path("out/masks/a.json").write_text(text)
    with pytest.raises(InputError, match=r"a\.json, which pixel-adapt did not write"):
        predict(run, Path("day"), Path("out"))
    assert [path.read_text() for path in Path("out").rglob("*.*")] == [text]


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new, 1))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda run: shutil.copy(run / "baseline.pth", run / "model_final.pth"), "digest differs"),
        (lambda run: edit(run / "run.json", "model_final.pth", "../model_final.pth"), "own folder"),
        (lambda run: edit(run / "run.json", "model_final.pth", "model.pkl"), "own folder"),
        (lambda run: (run / "baseline.pth").symlink_to((run / "baseline.pth").rename("b.pth").resolve()), "leads out"),
        (lambda run: edit(run / "config.yaml", "", "_BASE_: ../other.yaml\n"), "_BASE_"),
        (
            lambda run: edit(run / "config.yaml", "SEED: 0", "SEED: !!python/object/apply:eval ['id(0)']"),
            "not valid YAML",
        ),
        (lambda run: edit(run / "config.yaml", "build_small_resnet", "my"), "--import"),
    ],
)
def test_a_changed_run_is_refused(run, change, message):
    change(run)
    with pytest.raises(InputError, match=message):
        predict(run, Path("day"), Path("out"))
    assert not Path("out").exists()


def test_one_results_file_never_holds_two_models(run, scenes, save):
    save(Path("day/b.png"), scenes[2])
    predict(run, Path("day"), Path("out"), PredictOptions(min_score=0))
    before = Path("out/results.json").read_bytes()
    with pytest.raises(InputError, match=r"another model or --min-score, for b\.png"):
        predict(run, Path("day"), Path("out"), PredictOptions(min_score=0.001, match=["a"]))
    predict(run, Path("day"), Path("out"), PredictOptions(min_score=0, match=["a"]))
    assert Path("out/results.json").read_bytes() == before
    predict(run, Path("day"), Path("out"), PredictOptions(min_score=0.001))
