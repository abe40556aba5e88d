import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from d2_adapt.config_loading import load_config
from d2_adapt.datasets.from_config import labeled_dataset
from d2_adapt.predict import predict
from d2_adapt.train import main
from d2_adapt.trainer import AdaptTrainer
from pixel_adapt import InputError, load
from pixel_adapt.io.digests import file_digest
from pixel_adapt.synthetic.streets.render import render_street

TOOL = Path(__file__).parents[2] / "tools/train_net.py"


def record(folder, name="run.json"):
    return json.loads(next(Path(folder).glob(name)).read_text())


@pytest.fixture
def train(shrunk, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def train(line="", scenario="oracle"):
        arguments = [word.strip('"') for word in line.split()]
        folder = [] if "OUTPUT_DIR" in arguments else ["OUTPUT_DIR", "out"]
        main(["--config-file", f"{scenario}_mask_rcnn.yaml", *shrunk(*folder, *arguments)])

    return train


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """The sample config as a user runs it, from another folder, just long enough to learn something."""
    folder = tmp_path_factory.mktemp("story")
    short = (
        "ADAPT.CLEAN.MAX_ITER 200 SOLVER.MAX_ITER 100 ADAPT.SAMPLE.TRAIN 100 ADAPT.SAMPLE.VAL 25 ADAPT.SAMPLE.TEST 10"
    )
    command = [
        sys.executable,
        TOOL,
        "--config-file",
        "adapted_mask_rcnn.yaml",
        *short.split(),
        "TEST.EVAL_PERIOD",
        "60",
    ]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return folder / "output/adapted_mask_rcnn", done.stdout + done.stderr


@pytest.mark.skipif(torch.__version__ >= "2.2", reason="it works there")
def test_mixed_precision_on_a_cpu_is_refused_by_an_old_pytorch(train, capsys):
    with pytest.raises(SystemExit):
        train("SOLVER.AMP.ENABLED True")
    assert "needs PyTorch 2.2" in capsys.readouterr().err


@pytest.mark.skipif(torch.__version__ < "2.2", reason="it is refused there")
def test_mixed_precision_on_a_cpu_computes_in_bfloat16_and_keeps_full_weights(train):
    seen = set()
    hook = torch.nn.modules.module.register_module_forward_hook(
        lambda module, _, out: seen.add((module.training, out.dtype)) if isinstance(module, torch.nn.Linear) else None
    )
    with hook:
        train("SOLVER.AMP.ENABLED True ADAPT.ADAPTER blur:1 ADAPT.OPTIMIZER ADAMW", "adapted")
    assert seen == {(True, torch.bfloat16), (False, torch.float32)}
    weights = torch.load("out/model_final.pth", weights_only=True)["model"].values()
    assert {weight.dtype for weight in weights if weight.is_floating_point()} == {torch.float32}


def test_the_sample_run_fits_the_camera_and_wins_accuracy(story):
    folder, printed = story
    run = record(folder)
    assert [stage["level"] for stage in run["adapter"]["parameters"]["stages"]] == pytest.approx([3, 10, 18], rel=0.15)
    assert run["metrics"]["target"]["AP"] > run["baseline_metrics"]["target"]["AP"] + 2
    assert run["weights"]["sha256"] == file_digest(folder / "model_final.pth")
    assert run["data"]["fit_saw_test_images"] is False
    assert f"{run['metrics']['target']['AP']:.1f}" in printed
    assert all(words in printed for words in ("baseline", "sample data", "Iteration 60: Cityscapes mAP"))
    assert not any(noise in printed for noise in ("Traceback", "Warning"))
    assert list((folder / "previews").glob("*.png"))
    assert [path.name for path in folder.parents[1].iterdir()] == ["output"]


def test_predict_writes_masks_and_overlays_beside_the_baselines(story, tmp_path, save):
    image, truth = render_street(5, 256, 512)
    save(tmp_path / "in/day/a.jpg", load("camera:F")(image, 0), quality=100)
    command = [sys.executable, "-m", "pixel_adapt", "predict", story[0], "--input", "in", "--output", "out"]
    subprocess.run(command, cwd=tmp_path, check=True)
    ids = np.array(Image.open(tmp_path / "out/masks/day/a.png"))
    objects = json.loads((tmp_path / "out/masks/day/a.json").read_text())
    assert [item["id"] for item in objects] == np.unique(ids)[1:].tolist()
    assert (truth[ids > 0] >= 1000).mean() > 0.5
    assert Image.open(tmp_path / "out/baseline_masks/day/a.png").size == (512, 256)
    assert Image.open(tmp_path / "out/overlays/day/a.png").width > 2 * 512


def test_predict_goes_on_past_a_damaged_image(story, tmp_path, save, scene):
    save(tmp_path / "in/b.png", scene)
    (tmp_path / "in/a.png").touch()
    with pytest.raises(InputError, match=r"a\.png"):
        predict(story[0], tmp_path / "in", tmp_path / "out")
    assert (tmp_path / "out/masks/b.png").exists()


def test_an_option_given_twice_is_refused(train, capsys):
    with pytest.raises(SystemExit):
        train("--config-file other.yaml")
    assert "--config-file is given twice" in capsys.readouterr().err


def test_a_random_seed_is_kept_by_its_folder_and_repeats_the_run(train):
    train("SEED -1", "baseline")
    first = record("out")
    train("SEED -1", "baseline")
    train(f"SEED {first['seed']} OUTPUT_DIR again", "baseline")
    assert record("out") == first
    assert record("out", "settings.json")["SEED"] == first["seed"]
    assert record("again")["weights"] == first["weights"]


def test_a_seed_repeats_a_run_and_scenarios_share_the_clean_model(train):
    for line in ("OUTPUT_DIR a", "OUTPUT_DIR b", "OUTPUT_DIR c SEED 1"):
        train(line)
    train("OUTPUT_DIR base", "baseline")
    a, b, c = (torch.load(f"{name}/model_final.pth")["model"]["roi_heads.box_head.fc1.weight"] for name in "abc")
    assert torch.allclose(a, b, atol=1e-6)
    assert not torch.allclose(a, c, atol=1e-3)
    assert record("base")["weights"]["sha256"] == record("a")["baseline_weights"]["sha256"]
    assert record("base")["data"]["tests"] == record("a")["data"]["tests"]


def test_a_crash_leaves_no_record_and_the_same_command_carries_on_with_new_batches(train, monkeypatch):
    train("OUTPUT_DIR base", "baseline")
    step, seen = AdaptTrainer.run_step, []

    def step_and_crash_once(trainer):
        step(trainer)
        seen.append((trainer.iter, trainer.data_loader.latest[0]["image"].numpy().tobytes()))
        if len(seen) == 4:
            raise MemoryError

    monkeypatch.setattr(AdaptTrainer, "run_step", step_and_crash_once)
    with pytest.raises(MemoryError):
        train()
    assert not Path("out/run.json").exists()
    train()
    assert [iteration for iteration, _ in seen] == [0, 1, 2, 3, 2, 3]
    assert len({pixels for _, pixels in seen}) == 6
    assert record("out")["scenario"] == "oracle"


def test_a_finished_run_is_kept_and_only_resume_extends_it(train, refusal):
    train()
    first = record("out")
    train()
    assert "SOLVER.MAX_ITER" in refusal("SOLVER.MAX_ITER 6")
    assert "the adapter" in refusal("--resume ADAPT.TARGET.DISTORTION blur:1")
    assert "past SOLVER.MAX_ITER" in refusal("--resume SOLVER.MAX_ITER 2")
    assert record("out") == first
    train("--resume SOLVER.MAX_ITER 6")
    assert torch.load("out/model_final.pth")["iteration"] == 5
    assert record("out", "run-earlier-1.json") == first


def test_eval_only_scores_the_weights_that_the_user_means(train, refusal):
    def scored(line):
        train(line)
        weights = record("out", "eval-*.json")["weights"]["sha256"]
        next(Path("out").glob("eval-*.json")).unlink()
        return weights

    train("OUTPUT_DIR base", "baseline")
    start = "MODEL.WEIGHTS base/model_final.pth ADAPT.CLEAN.MAX_ITER 0"
    train(start)
    finished = record("out")
    assert scored("--eval-only") == scored(f"--eval-only --resume {start}") == finished["weights"]["sha256"]
    assert scored("--eval-only MODEL.WEIGHTS out/model_0000001.pth") == file_digest(Path("out/model_0000001.pth"))
    assert "Add --resume" in refusal(f"--eval-only {start}")
    assert record("out") == finished


@pytest.fixture
def real_camera(tmp_path, save):
    for index in range(3):
        image, ids = render_street(index, 128, 256)
        save(tmp_path / f"clean/{index}.png", image)
        save(tmp_path / f"masks/{index}.png", np.where(ids >= 1000, ids, 0).astype(np.uint16))
        save(tmp_path / f"camera/{index}.jpg", render_street(index, 128, 256)[0], quality=20)
    return (
        "ADAPT.SOURCE.TRAIN.IMAGES clean ADAPT.SOURCE.TRAIN.LABELS masks ADAPT.TARGET.IMAGES camera "
        'ADAPT.SOURCE.TEST.IMAGES "" ADAPT.TARGET.DISTORTION "" '
    )


def test_a_real_camera_needs_no_target_labels(train, real_camera, capsys):
    train(real_camera, "adapted")
    assert (record("out")["adapter"]["description"], record("out")["metrics"]) == ("JPEG quality 20", {})
    assert "was not measured" in capsys.readouterr().out


def test_a_real_cameras_oracle_trains_on_its_labelled_images(train, refusal, real_camera):
    assert "labelled target images" in refusal(real_camera)
    train(
        real_camera
        + " ".join(f"ADAPT.TARGET.{s}.IMAGES camera ADAPT.TARGET.{s}.LABELS masks" for s in ("TRAIN", "TEST"))
    )
    run = record("out")
    assert (run["adapter"], run["data"]["train"]["location"]) == (None, "camera")
    assert (run["metrics"]["target"]["metric"], run["data"]["tests"]["target"]["distortion"]) == ("COCO mask AP", None)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("ADAPT.SCENARIO orakel", "Did you mean oracle"),
        ("ADAPT.SOURCE.TRAIN.IMAGES gone", "ADAPT.SOURCE.TRAIN.IMAGES: the folder gone does not exist"),
        ("ADAPT.TARGET.IMAGES empty", "empty holds no images"),
        ("ADAPT.ADAPTER gone.safetensors", "ADAPT.ADAPTER: There is no adapter file"),
        ("ADAPT.TARGET.DISTORTION camera:Z", "Unknown camera"),
        ("ADAPT.TARGET.TEST.IMAGES empty", "both simulated"),
        ('ADAPT.SOURCE.SPARE.IMAGES ""', "needs images of the target"),
        ("MODEL.WEIGHTS gone.pth", "no file gone.pth"),
        ("MODEL.WEIGHTS junk.pth", "cannot be read"),
        ("MODEL.WEIGHTS other.pth", "does not fit this network"),
        ("ADAPT.CLEAN.MAX_ITER 0", "no clean model"),
        ("MODEL.RESNETS.NORM FrozenBN", "would stay random"),
        ("ADAPT.TRAIN_MAPPER Mine", "Unknown mapper"),
        ("--eval-only", "no checkpoint to score"),
        ("--num-gpus 99", "PyTorch finds"),
        ("SEED", "KEY VALUE pairs"),
        ("SEED 1 SEED 2", "sets SEED twice"),
        ("MODEL.ROI_HEADS.NUM_CLASSES 80", "need 8"),
        ("INPUT.MASK_FORMAT polygon", "need bitmask"),
        ("DATASETS.TRAIN coco_2017_train", "DATASETS.TRAIN has no effect"),
        ("DATASETS.TEST coco_2017_val", "DATASETS.TEST has no effect"),
        ("ADAPT.CLEAN.STEPS 2", "ADAPT.CLEAN.STEPS has no effect"),
        ("SOLVER.STEPS 2", "SOLVER.STEPS has no effect"),
        ("SOLVER.NESTEROV True", "ADAPT.OPTIMIZER is 'ADAMW'"),
        ("ADAPT.SOURCE.TEST.LABELS mine.json", "LABELS has no effect"),
        ("INPUT.RANDOM_FLIP Horizontal", "Did you mean horizontal"),
        ("MODEL.LOAD_PROPOSALS True", "does not support MODEL.LOAD_PROPOSALS"),
    ],
)
def test_a_mistake_stops_before_training_with_one_message(refusal, line, message):
    Path("empty").mkdir()
    Path("junk.pth").write_text("junk")
    torch.save({"model": {"weight": torch.zeros(1)}}, "other.pth")
    assert message in refusal(line, "adapted")
    assert not Path("out").exists()


@pytest.mark.parametrize("name", ["model_final.pth", "adapter.safetensors", "config.yaml", "settings.json"])
def test_someone_elses_files_are_not_overwritten(refusal, name):
    Path("out").mkdir()
    shutil.copy(TOOL, f"out/{name}")
    assert "no run of ours wrote" in refusal()


def test_the_recipe_starts_from_the_calibrated_model_and_a_resumed_run_calibrates_no_more(train, refusal, capsys):
    train("OUTPUT_DIR base", "baseline")
    line = "ADAPT.ADAPTER exposure:-3 MODEL.WEIGHTS base/model_final.pth ADAPT.CLEAN.MAX_ITER 0"
    line += " MODEL.BACKBONE.FREEZE_AT 1"
    train(line, "adapted")
    assert "Calibration changed" in capsys.readouterr().err
    train(f"{line} --resume SOLVER.MAX_ITER 6", "adapted")
    assert "Calibration changed" not in capsys.readouterr().err
    clean, calibrated, final = (
        torch.load(f"out/{name}.pth")["model"]["backbone.bottom_up.stem.conv1.weight"]
        for name in ("baseline", "calibrated", "model_final")
    )
    assert torch.equal(final, calibrated) and not torch.equal(final, clean)
    assert record("out")["data"]["recipe"] == "default"
    assert "the recipe" in refusal(f"{line} ADAPT.RECIPE plain --resume", "adapted")
    assert "Did you mean plain" in refusal("ADAPT.RECIPE plane", "adapted")


def test_a_list_of_a_folder_and_a_video_gives_a_mixture(train, real_camera, save_video):
    save_video(Path("clip.mp4"), [render_street(seed, 128, 256)[0] for seed in range(4, 8)], qp="38")
    train(real_camera.replace("IMAGES camera", "IMAGES ['camera','clip.mp4']"), "adapted")
    parts = record("out")["adapter"]["parameters"]["parts"]
    assert [part["parameters"]["stages"][-1]["name"] for part in parts] == ["jpeg", "h264"]


@pytest.mark.parametrize(("recipe", "shares"), [("default", (0.7, 0.3)), ("plain", None)])
def test_the_gap_that_a_fit_leaves_gets_blind_augmentation(train, monkeypatch, recipe, shares):
    adapter, used, start = load("blur:1"), [], AdaptTrainer.__init__
    adapter.fitting = {"gap_left": 0.3}
    adapter.save("fitted")
    monkeypatch.setattr(AdaptTrainer, "__init__", lambda self, cfg, *rest: used.append(cfg) or start(self, cfg, *rest))
    train(f"ADAPT.ADAPTER fitted ADAPT.RECIPE {recipe}", "adapted")
    trained_through = load(used[-1].ADAPT.ADAPTER)
    assert getattr(trained_through, "weights", None) == shares
    assert (load("blind").describe() in trained_through.describe()) == bool(shares)
    assert record("out")["adapter"]["description"] == "blur σ 1 px"


def test_the_sample_run_is_calibrated_first_and_forecasts_its_scores(story):
    run = record(story[0])
    assert "Calibration changed" in story[1] and "This camera should cost your model" in story[1]
    for name, metrics in (("baseline", "baseline_metrics"), ("adapted", "metrics")):
        assert run["forecast"][name] == pytest.approx(run[metrics]["target"]["AP"], abs=4)
    assert set(run["forecast"]["part_costs"]) == {"lens", "noise", "codec"}


def test_calibrate_goes_from_unlabelled_folders_to_a_model_a_forecast_and_a_report(story, tmp_path, save, save_video):
    camera = load("exposure:-3")
    for seed in range(12):
        save(tmp_path / f"clean/{seed}.png", render_street(seed, 256, 512)[0])
    save_video(tmp_path / "dark.mkv", [camera(render_street(50 + seed, 256, 512)[0]) for seed in range(12)], g="1")
    (tmp_path / "mine.yaml").write_text(
        "_BASE_: sample_mask_rcnn.yaml\n"
        "ADAPT: {SOURCE: {TRAIN: {IMAGES: gone, LABELS: gone.json}}, TARGET: {DISTORTION: ''}, SAMPLE: {VAL: 25}}"
    )
    command = [sys.executable, "-m", "pixel_adapt", "calibrate", "--config=mine.yaml", "--source=clean", "--output=out"]
    command += [f"--weights={story[0]}/baseline.pth", "--target=dark.mkv", "--adapter=exposure:-3", "--camera-only"]
    subprocess.run(command, cwd=tmp_path, check=True)
    run, page = record(tmp_path / "out"), (tmp_path / "out/report.html").read_text()
    forecast = run["forecast"]
    assert forecast["baseline_clean"] == pytest.approx(record(story[0])["baseline_metrics"]["clean"]["AP"], abs=0.1)
    assert forecast["adapted"] > (forecast["baseline"] + forecast["baseline_clean"]) / 2 > forecast["baseline"] + 1
    assert forecast["adapted_clean"] < forecast["adapted"]
    assert page.index("Forecast, not a measurement") < page.index("before and after") < page.index("Clean test images")
    before, after = (torch.load(tmp_path / "out" / name)["model"] for name in ("baseline.pth", "model_final.pth"))
    changed = {key.partition(".")[0] for key in before if not torch.equal(before[key], after[key])}
    assert set(before) == set(after) and changed == {"backbone"}


def test_a_wrong_adapter_gets_no_forecast(story, train, capsys):
    weights = f"MODEL.WEIGHTS {story[0]}/baseline.pth ADAPT.CLEAN.MAX_ITER 0"
    train(f"{weights} ADAPT.RECIPE calibrate ADAPT.ADAPTER exposure:-3 ADAPT.SAMPLE.VAL 12", "adapted")
    assert record("out")["forecast"] is None and "reacts differently" in record("out")["forecast_note"]
    assert "should cost" not in capsys.readouterr().out


def test_unlabelled_source_images_cannot_be_trained_on(refusal):
    assert "serves only ADAPT.RECIPE calibrate" in refusal("ADAPT.SOURCE.IMAGES sample:train", "adapted")


def test_labels_in_another_order_than_the_models_are_renumbered_or_refused(story, train, refusal):
    classes = record(story[0])["data"]["classes"]
    streets = labeled_dataset(load_config("oracle_mask_rcnn.yaml", ["ADAPT.SAMPLE.TRAIN", "12"]), "ADAPT.SOURCE.TRAIN")
    coco = {
        "images": [one | {"id": one["image_id"], "annotations": None} for one in streets.records],
        "annotations": [
            item | {"image_id": one["image_id"], "category_id": 100 - item["category_id"]}
            for one in streets.records
            for item in one["annotations"]
        ],
        "categories": [{"id": 100 - number, "name": name} for number, name in enumerate(classes)],
    }
    Path("reversed.json").write_text(json.dumps(coco))
    shutil.copy(story[0] / "baseline.pth", "alone.pth")
    line = f"ADAPT.SOURCE.TRAIN.IMAGES {streets.paths[0].parent} ADAPT.SOURCE.TRAIN.LABELS reversed.json "
    line += "ADAPT.CLEAN.MAX_ITER 0 ADAPT.SAMPLE.HEIGHT 256 ADAPT.SAMPLE.WIDTH 512 MODEL.WEIGHTS "
    assert "Set ADAPT.CLASSES" in refusal(f"{line} alone.pth", "baseline")
    for number, known in enumerate([f"alone.pth ADAPT.CLASSES [{','.join(classes)}]", story[0] / "baseline.pth"]):
        train(f"{line} {known} OUTPUT_DIR out{number}", "baseline")
        run = record(f"out{number}")
        assert run["data"]["classes"] == classes and run["data"]["category_ids"][:2] == [100, 99]
        assert run["metrics"]["clean"]["AP"] > 10
