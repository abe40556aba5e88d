import itertools

import numpy as np
import pytest
import torch
from detectron2.data import DatasetMapper
from detectron2.data import transforms as T
from detectron2.modeling import build_model
from detectron2.utils.events import EventStorage

import pixel_adapt
from d2_adapt import MAPPER_REGISTRY, AdaptTrainMapper, prepare
from d2_adapt.distillation import Distillation, relative_error
from d2_adapt.loader import TrainLoader
from d2_adapt.trainer import AdaptTrainer


def samples(cfg, count):
    np.random.seed(0)
    return [sample for batch in itertools.islice(TrainLoader(prepare(cfg)), count // 2) for sample in batch]


def test_the_clean_view_has_the_adapted_ones_geometry(tmp_path, scene, save):
    record = {"file_name": str(save(tmp_path / "a.png", scene))}
    steps = [T.RandomCrop("relative", (0.5, 0.5)), T.ResizeShortestEdge((60, 90)), T.RandomFlip()]
    options = {"is_train": True, "augmentations": steps, "image_format": "BGR"}
    ours = AdaptTrainMapper(adapter="camera:F", **options)
    ours.gives_clean_image = True
    for seed in range(5):
        np.random.seed(seed)
        sample = ours(record)
        np.random.seed(seed)
        ours.seed("")
        assert torch.equal(sample["clean_image"], DatasetMapper(**options)(record)["image"])
        assert not torch.equal(sample["clean_image"], sample["image"])


def test_about_one_image_in_seven_stays_clean(config, scenes, tmp_path):
    dark = [pixel_adapt.load("gamma:3")(scene) for scene in scenes[:3]]
    pixel_adapt.fit(scenes[:3], dark, "histogram").save(tmp_path / "look")
    drawn = samples(config("ADAPT.ADAPTER", tmp_path / "look", scenario="adapted"), 200)
    changes = np.array([(one["clean_image"].float() - one["image"]).mean() for one in drawn])
    assert 15 < (changes == 0).sum() < 45
    assert changes[changes != 0].min() > 20


@MAPPER_REGISTRY.register()
class Mirroring(AdaptTrainMapper):
    def __call__(self, record):
        sample = super().__call__(record)
        return sample | {"image": sample["image"].flip(2)}


@pytest.mark.parametrize("pairs", ["ADAPT.SCENARIO oracle", "ADAPT.RECIPE plain", "ADAPT.TRAIN_MAPPER Mirroring"])
def test_plain_training_adapts_every_image(config, pairs):
    dark = ["ADAPT.ADAPTER", "gamma:10", "ADAPT.TARGET.DISTORTION", "gamma:10"]
    drawn = samples(config(*dark, *pairs.split(), scenario="adapted"), 40)
    assert all("clean_image" not in one and one["image"].median() < 30 for one in drawn)


def test_the_error_is_relative_to_the_teachers_power_and_weighs_objects():
    theirs, ours, weights = torch.full((1, 3, 2, 2), 2.0), torch.full((1, 3, 2, 2), 2.0), torch.ones(1, 1, 8, 8)
    ours[..., 0, 0], weights[..., :4, :4] = 4, 5
    assert relative_error({"p2": ours}, {"p2": theirs}, weights) == pytest.approx(5 / (5 + 3))


def test_distillation_is_zero_for_the_clean_model_on_clean_images_and_leaves_the_checkpoint_alone(config):
    cfg = config("ADAPT.ADAPTER", "noise:60", "MODEL.RESNETS.NORM", "GN", scenario="adapted")
    cfg.MODEL.RESNETS.STEM_OUT_CHANNELS = cfg.MODEL.RESNETS.RES2_OUT_CHANNELS = 32
    model, batch = build_model(prepare(cfg)).train(), samples(cfg, 2)
    keys = set(model.state_dict())
    Distillation(model)
    with EventStorage():
        assert model([one | {"image": one["clean_image"]} for one in batch])["loss_distillation"] < 1e-6
        loss = model(batch)["loss_distillation"]
    loss.backward()
    assert loss > 0.1 and model.backbone.bottom_up.stem.conv1.weight.grad.abs().sum() > 0
    assert set(model.state_dict()) == keys


@pytest.mark.parametrize(
    ("pairs", "rates"),
    [
        ("ADAPT.OPTIMIZER SGD", [0.1]),
        ("ADAPT.OPTIMIZER ADAMW", [1.0]),
        ("ADAPT.RECIPE plain", []),
        ("MODEL.BACKBONE.FREEZE_AT 3", []),
    ],
)
def test_only_the_recipe_trains_the_layers_that_are_frozen_by_default(config, pairs, rates):
    given = ["ADAPT.ADAPTER", "blur:1", "SOLVER.BASE_LR", 0.5, *pairs.split()]
    given += [] if "FREEZE_AT" in pairs else ["MODEL.BACKBONE.FREEZE_AT", 2]
    model = build_model(cfg := config(*given, scenario="adapted"))
    groups, stem = AdaptTrainer.build_optimizer(cfg, model).param_groups, model.backbone.bottom_up.stem.conv1.weight
    assert [group["lr"] for group in groups if any(weight is stem for weight in group["params"])] == rates
    assert groups[0]["lr"] == 0.5
