import csv
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from mmengine.runner import Runner
from mmseg.apis import inference_model, init_model
from PIL import Image

import pixel_adapt
from mmseg_adapt import LoadUprightImage, ProgressHook
from mmseg_adapt.config import load_config
from mmseg_adapt.predict import predict
from mmseg_adapt.train import main
from pixel_adapt import load
from pixel_adapt.io.digests import file_digest
from pixel_adapt.synthetic.skies.render import cloud_classes, render_sky, write_skies

TOOL = Path(__file__).parents[2] / "tools/train_seg.py"
TINY = (
    "adapt.source.train.count=8 adapt.source.test.count=3 adapt.source.spare.count=4 adapt.train_baseline=False "
    "train_cfg.max_iters=4 train_dataloader.batch_size=2 default_hooks.checkpoint.interval=2 work_dir=out"
)


def record(folder, name="run.json"):
    return json.loads(next(Path(folder).glob(name)).read_text())


@pytest.fixture
def train(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def train(line="", scenario="adapted"):
        words = {word.partition("=")[0]: word for word in f"{TINY} {line}".split()}
        main([f"{scenario}_clouds.py", "--cfg-options", *words.values()])

    return train


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """The sample config as a user runs it, from another folder, just long enough to learn something."""
    folder = tmp_path_factory.mktemp("story")
    short = "train_cfg.max_iters=100 train_cfg.val_interval=60 adapt.source.train.count=100 adapt.source.test.count=30"
    done = subprocess.run(
        [sys.executable, TOOL, "adapted_clouds.py", "--cfg-options", *short.split()],
        cwd=folder,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return folder / "output/adapted_clouds", done.stdout + done.stderr


def test_the_sample_run_wins_accuracy_and_records_each_class(story):
    folder, printed = story
    run = record(folder)
    assert run["metrics"]["target"]["mIoU"] > run["baseline_metrics"]["target"]["mIoU"] + 10
    assert list(run["metrics"]["target"]["classes"]["cloud"]) == ["IoU", "precision", "recall", "F-score"]
    assert (run["host"], run["adapter"]["method"]) == ("mmsegmentation", "auto")
    assert all(words in printed for words in ("baseline", "sample data", "Iteration 60: mIoU"))
    assert not any(noise in printed for noise in ("Traceback", "Warning", "mmengine"))
    assert list((folder / "previews").glob("*.png"))
    assert torch.load(folder / "iter_100.pth", weights_only=True)["meta"]["iter"] == 100


def test_predict_gives_masks_and_the_cover_of_the_valid_region(story, tmp_path, save):
    camera, valid = load(record(story[0])["data"]["tests"]["target"]["distortion"]), np.ones((150, 200), bool)
    valid[:40] = False
    truth = []
    for seed in range(8):
        image, depth = render_sky(seed, 150, 200)
        save(tmp_path / f"in/={seed}.png", camera(image))
        truth.append(cloud_classes(depth, False)[valid].mean())
    options = ["--input", "in", "--output", "out", "--target-mask", save(tmp_path / "valid.png", valid)]
    subprocess.run([sys.executable, "-m", "pixel_adapt", "predict", story[0], *options], cwd=tmp_path, check=True)
    rows = list(csv.DictReader((tmp_path / "out/cloud_cover.csv").read_text().splitlines()))
    mask = np.array(Image.open(tmp_path / "out/masks/=0.png"))
    assert np.array_equal(mask != 255, valid)
    assert list(rows[0].values())[:5] == ["'=0.png", f"{mask[valid].mean():.4f}", "22000", "", ""]
    assert np.corrcoef([float(row["cloud_cover"]) for row in rows], truth)[0, 1] > 0.7
    assert Image.open(tmp_path / "out/overlays/=0.png").width > 400


def test_a_crash_leaves_no_record_and_resuming_loads_only_new_batches(train, monkeypatch):
    seen, reads, read = [], [], LoadUprightImage.transform

    def crash_once(hook, runner, batch_idx, data_batch=None, outputs=None):
        seen.append((runner.iter, len(reads), data_batch["inputs"][0].numpy().tobytes()))
        if len(seen) == 4:
            raise MemoryError

    monkeypatch.setattr(ProgressHook, "after_train_iter", crash_once)
    monkeypatch.setattr(LoadUprightImage, "transform", lambda step, results: reads.append(1) or read(step, results))
    with pytest.raises(MemoryError):
        train()
    assert not Path("out/run.json").exists()
    train()
    assert [step[:2] for step in seen] == [(0, 2), (1, 4), (2, 6), (3, 8), (2, 10), (3, 12)]
    assert len({step[2] for step in seen}) == 6
    assert record("out")["scenario"] == "adapted"


def test_a_seed_repeats_a_run_and_only_resume_extends_it(train, refusal):
    train()
    train("work_dir=again")
    first, again = (torch.load(f"{name}/model_final.pth")["state_dict"] for name in ("out", "again"))
    assert all(torch.allclose(first[name], again[name], atol=1e-6) for name in first)
    assert "train_cfg.max_iters" in refusal("train_cfg.max_iters=6")
    assert "the scenario" in refusal("--resume", "oracle")
    train("train_cfg.max_iters=6 --resume")
    longer = torch.load("out/model_final.pth")["state_dict"]
    assert not torch.equal(longer["decode_head.conv_seg.weight"], first["decode_head.conv_seg.weight"])
    train("--eval-only")
    assert record("out", "eval-*.json")["metrics"] == record("out")["metrics"]


def test_a_checkpoint_from_stock_training_can_be_scored_and_trained_on(train):
    cfg = load_config("base_clouds.py", {"work_dir": "stock", "train_cfg.max_iters": 2})
    cfg.train_dataloader.dataset = {
        "type": "SyntheticSkyDataset",
        "count": 8,
        "size": 192,
        "pipeline": cfg.train_pipeline,
    }
    Runner.from_cfg(cfg).train()
    train("load_from=stock/iter_2.pth --eval-only")
    assert record("out", "eval-*.json")["weights"]["sha256"] == file_digest(Path("stock/iter_2.pth"))
    train("load_from=stock/iter_2.pth adapt.recipe=plain")
    assert torch.load("out/model_final.pth")["state_dict"]["decode_head.convs.0.bn.num_batches_tracked"] == 2 + 4


def test_a_users_short_config_runs_with_real_labels_for_the_oracle(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_skies(Path("mine"), 4, 64, 64, "perspective", 9)
    real = "dict(images='mine/images', masks='mine/masks')"
    Path("mine.py").write_text(
        "train_cfg = dict(max_iters=2)\n"
        "visualizer = dict(type='SegLocalVisualizer', name='visualizer', vis_backends=[dict(type='LocalVisBackend')])\n"
        "adapt = dict(scenario='oracle', source=dict(train=dict(type='SyntheticSkyDataset', count=8, size=192)),"
        f" target=dict(train={real}, test={real}))"
    )
    main(["mine.py"])
    run = record("output/mine")
    assert (run["adapter"], run["data"]["train"]["location"], run["data"]["sample"]) == (None, "mine/images", False)
    assert run["baseline_metrics"]["target"]["mIoU"] > 0


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("adapt.scenario=orakel", "Did you mean oracle"),
        ("adapt.senario=oracle", "Did you mean scenario"),
        ("workdir=x", "Did you mean work_dir"),
        ("adapt.target.images=gone", "gone does not exist"),
        ("adapt.adapter=gone.safetensors", "no adapter file"),
        ("adapt.target.mask=gone.png", "gone.png does not exist"),
        ("adapt.source.train.type=SyntheticSkiesDataset", "Did you mean SyntheticSkyDataset"),
        ("adapt.source.train.thin_thick=True", "Make them equal"),
        ("adapt.scenario=oracle adapt.target.distortion=None", "labelled target images"),
        ("load_from=gone.pth", "no file gone.pth"),
        ("load_from=junk.pth", "cannot be read"),
        ("load_from=other.pth", "does not fit"),
        ("--eval-only", "no checkpoint to score"),
    ],
)
def test_a_mistake_stops_before_training_with_one_message(refusal, line, message):
    Path("junk.pth").write_text("junk")
    torch.save({"state_dict": {"weight": torch.zeros(1)}}, "other.pth")
    assert message in refusal(line)
    assert not Path("out").exists()


def test_a_stock_dataset_with_0_255_masks_is_refused(refusal, scene, save):
    save(Path("images/a.jpg"), scene)
    save(Path("masks/a.png"), scene[..., 0] // 128 * 255)
    stock = "type=BaseSegDataset data_prefix.img_path=images data_prefix.seg_map_path=masks metainfo.classes=sky,cloud"
    line = " ".join(f"adapt.target.test.{pair}" for pair in stock.split())
    assert "MaskFolderDataset" in refusal(f"{line} adapt.target.distortion=None adapt.target.images=images")


def test_the_recipe_keeps_some_images_clean_and_ends_on_averaged_weights(train, monkeypatch, scenes):
    pixel_adapt.fit(scenes[:2], [scene // 8 for scene in scenes[:2]], "histogram").save("dark")
    bright, weights = [], []

    def watch(hook, runner, batch_idx, data_batch=None, outputs=None):
        bright.extend(image.float().mean() > 60 for image in data_batch["inputs"])
        weights.append(runner.model.decode_head.conv_seg.weight.detach().clone())

    monkeypatch.setattr(ProgressHook, "after_train_iter", watch)
    line = "adapt.adapter=dark train_cfg.max_iters=40 default_hooks.checkpoint.interval=40"
    for recipe, least, most, is_last in (("default", 4, 24, False), ("plain", 0, 0, True)):
        bright.clear()
        train(f"{line} adapt.recipe={recipe} work_dir={recipe}")
        final = torch.load(f"{recipe}/model_final.pth")["state_dict"]["decode_head.conv_seg.weight"]
        assert least <= sum(bright) <= most
        assert (torch.equal(final, weights[-1]), record(recipe)["data"]["recipe"]) == (is_last, recipe)
        assert (final - weights[-1]).norm() < (final - weights[-15]).norm()


def test_a_video_is_a_target_and_a_list_of_adapters_is_a_mixture(train, save_video):
    save_video(Path("clip.mp4"), [render_sky(seed, 192, 192)[0] for seed in range(20, 24)], qp="38")
    train("adapt.target.images=clip.mp4")
    assert "H.264" in record("out")["adapter"]["description"]
    train("adapt.adapter=[blur:1,noise:5] work_dir=both")
    assert record("both")["adapter"]["fingerprint"] == load("blur:1|noise:5").fingerprint()


def test_calibrate_needs_only_a_model_and_a_test_pipeline(story, tmp_path, save):
    distortion = record(story[0])["data"]["tests"]["target"]["distortion"]
    for seed in range(12):
        save(tmp_path / f"clean/{seed}.png", render_sky(seed, 192, 192)[0])
    cfg = load_config("adapted_clouds.py").to_dict()
    adapt = {"source": {"test": cfg["adapt"]["source"]["test"] | {"count": 30}}}
    (tmp_path / "mine.py").write_text(f"model = {cfg['model']}\ntest_pipeline = {cfg['test_pipeline']}\n{adapt = }")
    command = [sys.executable, "-m", "pixel_adapt", "calibrate", "--config=mine.py", "--source=clean", "--output=out"]
    subprocess.run(
        [*command, f"--weights={story[0]}/baseline.pth", f"--adapter={distortion}"], cwd=tmp_path, check=True
    )
    run = record(tmp_path / "out")
    measured = record(story[0])["baseline_metrics"]["target"]["mIoU"]
    assert run["forecast"]["baseline"] == pytest.approx(measured, abs=0.1)
    assert run["forecast"]["adapted"] > measured + 10 and "assumes that the adapter" in run["forecast_note"]
    assert run["data"]["classes"] == ["sky", "cloud"] and (tmp_path / "out/report.html").exists()


def test_a_model_with_its_classes_in_another_order_is_refused(story, refusal):
    weights = torch.load(story[0] / "baseline.pth")
    weights["meta"]["dataset_meta"]["classes"].reverse()
    torch.save(weights, "reversed.pth")
    assert "in the order ['cloud', 'sky']" in refusal("load_from=reversed.pth adapt.adapter=gamma:2")


def test_the_default_recipe_starts_from_the_calibrated_model(story, train):
    train(f"load_from={story[0]}/baseline.pth adapt.adapter=gamma:2 optim_wrapper.optimizer.lr=0")
    clean, calibrated, final = (
        torch.load(path)["state_dict"]["backbone.encoder.0.0.convs.0.conv.weight"]
        for path in (story[0] / "baseline.pth", "out/calibrated.pth", "out/model_final.pth")
    )
    assert torch.allclose(final, calibrated) and not torch.allclose(final, clean)


def test_stock_mmsegmentation_repeats_a_runs_predictions(story, tmp_path, save):
    image = save(tmp_path / "sky.png", render_sky(3, 150, 200)[0])
    predict(story[0], image, tmp_path / "out")
    assert "mmseg_adapt" not in (story[0] / "inference.py").read_text()
    stock = inference_model(init_model(story[0] / "inference.py", str(story[0] / "model_final.pth"), "cpu"), str(image))
    assert np.array_equal(stock.pred_sem_seg.data[0], Image.open(tmp_path / "out/masks/sky.png"))


def test_wrapped_sets_and_a_few_target_labels_train_from_a_bare_state_dict(story, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.save(torch.load(story[0] / "baseline.pth")["state_dict"], "bare.pth")
    Path("mine.py").write_text(
        "one, two, few = (dict(type='SyntheticSkyDataset', count=3, size=64, seed=n) for n in range(3))\n"
        "both = dict(type='ConcatDataset', datasets=[one, dict(type='RepeatDataset', times=2, dataset=two)])\n"
        "train_dataloader, train_cfg, load_from = dict(dataset=both, batch_size=12), dict(max_iters=1), 'bare.pth'\n"
        "adapt = dict(adapter='exposure:-9', recipe='plain', train_baseline=False, target=dict(few_shot=few))"
    )
    batches = []
    monkeypatch.setattr(ProgressHook, "after_train_iter", lambda *_, data_batch, **__: batches.append(data_batch))
    main(["mine.py"])
    assert sorted(bool(image.max() > 50) for image in batches[0]["inputs"]) == [False] * 9 + [True] * 3
    assert record("output/mine")["data"]["few_shot"]["images"] == 3
