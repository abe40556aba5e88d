"""A user's setting is used or refused."""

import json
import re
from pathlib import Path

import mmengine
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mmengine.config import Config
from mmengine.dataset import Compose
from mmseg.models.decode_heads import FCNHead
from mmseg.registry import DATASETS

from mmseg_adapt import PreviewHook
from mmseg_adapt.config import load_config
from mmseg_adapt.config_keys import KEYS, RUNNER_KEYS
from mmseg_adapt.heads import with_class_count
from mmseg_adapt.pipelines import with_adapter, with_our_readers
from mmseg_adapt.run import SegmentationRun
from mmseg_adapt.train import _parser, main
from pixel_adapt import InputError, load
from pixel_adapt.io.shipped_configs import SHIPPED

HEADER = """
def_steps = lambda side: [
    dict(type="LoadImageFromFile"), dict(type="LoadAnnotations"), dict(type="Resize", scale=(side, side)),
    dict(type="PackSegInputs"),
]
a, b = def_steps(32), def_steps(64)
del def_steps
one, two = (dict(type="SyntheticSkyDataset", count=count, size=48, _delete_=True) for count in (2, 3))
"""
STOCK = '_base_ = ["mmseg::fastscnn/fast_scnn_8xb4-160k_cityscapes-512x1024.py"]'
SAMPLE = f'_base_ = ["{SHIPPED}/sample_clouds.py"]'


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(text, base=""):
    Path("mine.py").write_text(f"{base}\n{HEADER}\n{text}\n")
    return "mine.py"


def side(pipeline):
    return next(step["scale"][0] for step in pipeline if "Resize" in step["type"])


def test_a_stock_config_trains_validates_and_scores_as_its_dataloaders_say(monkeypatch, capsys):
    shapes = []
    monkeypatch.setattr(PreviewHook, "before_train_iter", lambda *_, data_batch, **__: shapes.append(data_batch))
    text = """
model = dict(data_preprocessor=dict(size=(64, 64)))
train_cfg = dict(max_iters=1)
adapt = dict(scenario="baseline")
train_dataloader = dict(batch_size=2, num_workers=0, persistent_workers=False, dataset=dict(one, pipeline=b))
val_dataloader = dict(num_workers=0, persistent_workers=False, dataset=dict(one, pipeline=a))
test_dataloader = dict(dataset=dict(two, pipeline=b))
val_evaluator = dict(iou_metrics=["mDice"])
"""
    main([write(text, STOCK)])
    assert [tuple(image.shape) for image in shapes[0]["inputs"]] == [(3, 64, 64)] * 2
    assert re.search("Iteration 1: .*mDice", capsys.readouterr().err)
    run = json.loads(Path("output/mine/run.json").read_text())
    assert run["data"]["tests"]["clean"]["images"] == 3
    assert run["metrics"]["clean"]["test_evaluator"]["mIoU"] == pytest.approx(run["metrics"]["clean"]["mIoU"], abs=0.01)
    stored, ran = Config.fromfile("output/mine/config.py"), Config.fromfile("output/mine/mmengine_config.py")
    assert [side(one) for one in (stored.train_pipeline, stored.test_pipeline)] == [64, 64]
    assert (side(ran.val_dataloader.dataset.pipeline), ran.val_dataloader.dataset.count) == (32, 2)
    main(["output/mine/config.py"])
    assert "finished before" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("base", "text", "options", "expected"),
    [
        (STOCK, "train_pipeline = a", {}, (32, 2048)),
        (STOCK, "val_dataloader = dict(dataset=dict(pipeline=b))", {}, (2048, 64)),
        (STOCK, "train_pipeline = a; train_dataloader = dict(dataset=dict(pipeline=b))", {}, (64, 2048)),
        (STOCK, "train_dataloader = dict(dataset=dict(pipeline=b))", {"train_pipeline.2.scale": (9, 9)}, (9, 2048)),
        (STOCK, "", {"test_dataloader.dataset.pipeline.1.scale": (9, 9)}, (2048, 9)),
        (SAMPLE, "adapt = dict(source=dict(train=dict(pipeline=a), test=dict(pipeline=b)))", {}, (32, 64)),
        ("", "adapt = dict(source=dict(train=one), target=dict(test=dict(two, pipeline=a)))", {}, (128, 32)),
    ],
)
def test_the_pipeline_that_was_given_last_is_used(base, text, options, expected):
    cfg = load_config(write(text, base), options)
    assert (side(cfg.train_pipeline), side(cfg.test_pipeline)) == expected


@pytest.mark.parametrize(
    ("base", "text", "expected"),
    [
        (STOCK, "adapt = dict(source=dict(train=one))", [2, None, None]),
        (STOCK, "adapt = dict(source=dict(train=one, test=two))", [2, None, 3]),
        (STOCK, "adapt = dict(source=dict(train=one)); val_dataloader = dict(dataset=two)", [2, 3, 3]),
        (STOCK, "train_dataloader = dict(dataset=one); val_dataloader = dict(dataset=two)", [2, 3, 3]),
        (STOCK, "train_dataloader = dict(dataset=one); val_dataloader = test_dataloader = None", [2, None, None]),
        (SAMPLE, "train_dataloader = dict(dataset=one); test_dataloader = dict(dataset=two)", [2, None, 3]),
        (SAMPLE, "val_dataloader = dict(dataset=two)", [500, 3, 100]),
        ("", "val_dataloader = dict(dataset=two); adapt = dict(source=dict(train=one, test=one))", [2, 3, 2]),
    ],
)
def test_the_datasets_that_were_given_last_are_used(base, text, expected):
    cfg = load_config(write(text, base), {})
    datasets = cfg.adapt.source.train, (cfg.get("val_dataloader") or {}).get("dataset"), cfg.adapt.source.test
    assert [dataset and dataset["count"] for dataset in datasets] == expected


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("train_dataloader = dict(dataset=two)", "", "name different datasets"),
        ("adapt['target'] = dict(train=dict(two, pipeline=a))", "", "Give it once, as train_pipeline"),
        ("val_dataloader = dict(dataset=dict(images='gone', masks='gone'))", "", "val_dataloader.dataset: "),
        (
            "test_dataloader = dict(dataset=dict(type='MultiImageMixDataset', dataset=two, pipeline=[{}]))",
            "",
            "several pipelines",
        ),
        ("test_dataloader = dict(dataset=dict(two, ann_file='a.txt'))", "", "cannot use ann_file"),
        ("train_pipeline = a; a[1]['reduce_zero_label'] = True", "", "cannot take reduce_zero_label"),
        ("train_pipeline = a; a[2]['type'] = 'Resise'", "", "train_pipeline cannot be built"),
        ("test_pipeline = [a[0], dict(type='PixelAdapt'), *a[1:]]", "", "set adapt.target.distortion"),
        ("model = dict(decode_head=dict(num_classes=5))", "", "is 5, but the data has 2"),
        ("test_evaluator = dict(type='IoUMetric', ignore_index=0)", "", "must be 255"),
        ("resume = True; load_from = 'mine.py'", "", "resumes from its own work_dir"),
        ("default_hooks = dict(checkpoint=dict(out_dir='x'))", "", "out_dir"),
        ("param_scheduler = [dict(type='PolyLR', by_epoch=False, end=9)]", "", "to 0 at iteration 9"),
        ("launcher = 'mpi'", "", "OMPI_COMM_WORLD_RANK is not set"),
        ("", "--cfg-options one.count=5", "only a variable"),
        ("", "--cfg-options work_dir=a --cfg-options work_dir=b", "given twice"),
        ("", '--cfg-options adapt.scenario=oracle --json-options {"adapt":{}}', "its part adapt.scenario"),
        ("", "--cfg-options work_dir", "KEY=VALUE"),
    ],
)
def test_a_setting_that_cannot_be_used_is_refused_before_training(capsys, text, line, message):
    text = f"adapt = dict(scenario='baseline', source=dict(train=one))\n{text}"
    with pytest.raises(SystemExit, match="1"):
        main([write(text, f'_base_ = ["{SHIPPED}/base_clouds.py"]'), *line.split()])
    assert message in capsys.readouterr().err
    assert not Path("output").exists()


@given(st.dictionaries(st.sampled_from("abcdef"), st.tuples(st.integers(), st.booleans())))
def test_repeated_options_all_count(options):
    words = []
    for key, (value, as_json) in options.items():
        words += ["--json-options", json.dumps({key: value})] if as_json else ["--cfg-options", f"{key}={value}"]
    assert _parser().parse_args(["mine.py", *words]).cfg_options == {key: one[0] for key, one in options.items()}


def test_every_key_that_the_runner_reads_is_known():
    source = Path(mmengine.__file__).with_name("runner").joinpath("runner.py").read_text()
    assert set(re.findall(r"\b(?:self\.)?cfg\.get\(\s*'(\w+)'", source)) - {"gpu_ids"} <= set(RUNNER_KEYS)


def test_each_key_that_changes_the_weights_makes_another_run():
    def identity(options):
        cfg = load_config(write("adapt = dict(scenario='baseline', source=dict(train=one))"), options)
        return json.dumps(KEYS.deciding_the_weights(SegmentationRun(cfg).config()), sort_keys=True)

    changes = {
        "compile": True,
        "sync_bn": "torch",
        "model_wrapper_cfg.broadcast_buffers": True,
        "default_hooks.param_scheduler": None,
        "default_hooks.ema.type": "EMAHook",
        "train_pipeline.2.scale": (9, 9),
        "adapt.source.train.pipeline": [{"type": "LoadImageFromFile"}],
    }
    assert len({identity({}), *(identity({key: value}) for key, value in changes.items())}) == 1 + len(changes)
    assert identity({"default_hooks.logger.interval": 1, "default_hooks.visualization": None}) == identity({})


@pytest.mark.parametrize("count", [2, 3, 19])
def test_heads_that_learn_boundaries_keep_their_two_classes(count):
    class EdgeHead(FCNHead):
        def loss_by_feat(self, seg_logits, batch_data_samples):
            raise NotImplementedError

    model = Config.fromfile(write("", '_base_ = ["mmseg::_base_/models/stdc.py"]')).model
    model.auxiliary_head.append({"type": EdgeHead, "num_classes": 2})
    fitted = with_class_count(model, count)
    assert [head["num_classes"] for head in (fitted["decode_head"], *fitted["auxiliary_head"])] == [count] * 3 + [2, 2]


@pytest.mark.parametrize(("before", "after"), [(19, 2), (1, 1), (256, 256)])
def test_out_channels_follows_only_if_it_was_the_class_count(before, after):
    model = {"decode_head": {"type": "FCNHead", "num_classes": 19, "out_channels": before}}
    assert with_class_count(model, 2)["decode_head"]["out_channels"] == after


def test_a_readers_options_are_used(scene, save):
    def read(spec="", **options):
        steps = with_our_readers(with_adapter([{"type": "LoadImageFromFile", **options}], spec))
        return Compose(steps)({"img_path": str(save(Path("a.png"), scene))})["img"]

    floats = read("jpeg:10", to_float32=True)
    assert floats.dtype == np.float32
    assert np.array_equal(floats[..., ::-1], load("jpeg:10")(scene))
    assert read(color_type="grayscale").shape == scene.shape[:2]
    with pytest.raises(InputError, match="RGB uint8"):
        read("jpeg:10", color_type="grayscale")


def test_metainfo_can_name_a_mask_folders_classes(scene, save):
    save(Path("images/a.png"), scene)
    save(Path("masks/a.png"), scene[..., 0] % 3)
    settings = {"type": "MaskFolderDataset", "images": "images", "masks": "masks", "metainfo": {"classes": list("abc")}}
    assert DATASETS.build(settings).label_values == {0: 0, 1: 1, 2: 2, 255: 255}
