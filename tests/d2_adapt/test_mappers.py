import itertools
import pickle

import numpy as np
import pytest
import torch
from detectron2.config import LazyCall, instantiate
from detectron2.data import DatasetCatalog, DatasetMapper, build_detection_train_loader
from detectron2.data import transforms as T
from detectron2.utils.env import seed_all_rng

from d2_adapt import MAPPER_REGISTRY, AdaptAugmentation, AdaptTestMapper, AdaptTrainMapper, build_mapper, prepare
from pixel_adapt import load
from pixel_adapt.adapters import chain


def pixels(sample):
    return sample["image"].numpy().transpose(1, 2, 0)


def test_labels_equal_the_stock_mappers(config):
    cfg = prepare(config("INPUT.MIN_SIZE_TRAIN", "(80, 100)", "INPUT.CROP.ENABLED", True))
    ours, stock = build_mapper(cfg, True), DatasetMapper(cfg, True)
    for seed, record in enumerate(DatasetCatalog.get(cfg.DATASETS.TRAIN[0])):
        np.random.seed(seed)
        adapted = ours(record)
        np.random.seed(seed)
        ours.seed("")  # takes the draw that the adapter takes, so that both get one geometry
        clean = stock(record)
        assert not torch.equal(adapted["image"], clean["image"])
        assert torch.equal(adapted["instances"].gt_masks.tensor, clean["instances"].gt_masks.tensor)
        assert torch.equal(adapted["instances"].gt_boxes.tensor, clean["instances"].gt_boxes.tensor)
        assert torch.equal(adapted["instances"].gt_classes, clean["instances"].gt_classes)


@pytest.mark.parametrize("image_format", ["RGB", "BGR"])
def test_the_adapter_sees_rgb_at_native_size_and_the_network_its_own_format(tmp_path, scene, save, image_format):
    record = {"file_name": str(save(tmp_path / "a.png", scene))}
    expected = {"file_name": str(save(tmp_path / "coded.png", load("jpeg:10")(scene)))}
    resize, common = T.Resize((96, 128)), {"is_train": True, "image_format": image_format}
    expected = pixels(DatasetMapper(augmentations=[resize], **common)(expected))
    lazy = LazyCall(DatasetMapper)(
        augmentations=[LazyCall(AdaptAugmentation)(adapter="jpeg:10", image_format=image_format), resize], **common
    )
    for mapper in (AdaptTrainMapper(adapter="jpeg:10", augmentations=[resize], **common), instantiate(lazy)):
        assert np.array_equal(pixels(pickle.loads(pickle.dumps(mapper))(record)), expected)


def test_the_augmentation_leaves_masks_and_boxes_alone_and_draws_new_noise(scene):
    mask, boxes = scene[..., 0] // 64, np.array([[1, 2, 30, 40]], np.float32)
    views = [T.AugInput(scene, sem_seg=mask.copy(), boxes=boxes.copy()) for _ in range(2)]
    for view in views:
        AdaptAugmentation("camera:F", "RGB")(view)
        assert np.array_equal(view.sem_seg, mask)
        assert np.array_equal(view.boxes, boxes)
    assert not np.array_equal(views[0].image, views[1].image)


@pytest.mark.parametrize("workers", [0, 2])
def test_workers_and_epochs_draw_different_noise_and_a_seed_repeats_it(tmp_path, scene, save, workers):
    records = [{"file_name": str(save(tmp_path / "a.png", scene)), "height": 192, "width": 256}]
    mapper = AdaptTrainMapper(True, adapter="camera:F", augmentations=[], image_format="BGR")

    def epochs(seed):
        seed_all_rng(seed)
        loader = build_detection_train_loader(records, mapper=mapper, total_batch_size=1, num_workers=workers)
        return [pixels(batch[0]).tobytes() for batch in itertools.islice(loader, 6)]

    assert len({*epochs(1), *epochs(2)}) == 12
    assert epochs(1) == epochs(1)


def test_test_images_are_distorted_by_name_alone(tmp_path, scene, save):
    mapper = AdaptTestMapper(False, adapter="noise:10", augmentations=[], image_format="RGB")
    here, moved, other = (mapper({"file_name": str(save(tmp_path / n, scene))}) for n in ("a.png", "x/a.png", "b.png"))
    assert torch.equal(here["image"], moved["image"])
    assert not torch.equal(here["image"], other["image"])


def test_16_bit_grey_does_not_turn_white(tmp_path, save):
    record = {"file_name": str(save(tmp_path / "a.png", np.full((8, 8), 257 * 60, np.uint16)))}
    assert (
        AdaptTestMapper(False, adapter="identity", augmentations=[], image_format="BGR")(record)["image"] == 60
    ).all()


def test_a_users_mapper_is_chosen_by_name(config):
    @MAPPER_REGISTRY.register()
    class MyMapper(AdaptTrainMapper):
        pass

    assert type(build_mapper(config("ADAPT.TRAIN_MAPPER", "MyMapper"), True)) is MyMapper


@pytest.mark.parametrize(("scenario", "stages"), [("baseline", 0), ("oracle", 3), ("adapted", 1)])
def test_each_scenario_trains_through_its_own_adapter_and_tests_on_the_same(config, scenario, stages):
    cfg = config("ADAPT.ADAPTER", "blur:1", scenario=scenario)
    assert len(build_mapper(cfg, True).adapter.adapter.stages) == stages
    assert build_mapper(cfg, False).adapter.adapter.describe() == load("camera:F").describe()


@pytest.mark.parametrize("device", ["workers", "cpu"])
def test_a_generator_gives_the_same_pixels_in_workers_and_on_the_training_device(tmp_path, scene, save, resnet, device):
    records, generator = [{"file_name": str(save(tmp_path / "a.png", scene)), "height": 192, "width": 256}], resnet()
    mapper = AdaptTrainMapper(True, adapter=generator, device=device, augmentations=[], image_format="RGB")
    loader = build_detection_train_loader(records, mapper=mapper, total_batch_size=1, num_workers=2)
    for (sample,) in itertools.islice(loader, 3):
        assert np.abs(pixels(sample).astype(int) - generator(scene)).max() <= 1


@pytest.mark.parametrize(
    "steps",
    [
        [T.RandomCrop("relative", (0.3, 0.4)), T.Resize((90, 90)), T.RandomFlip()],
        [T.RandomFlip(), T.ResizeScale(0.7, 2, 192, 256), T.FixedSizeCrop((64, 200))],
        [T.Resize((97, 131)), T.RandomFlip(vertical=True, horizontal=False), T.RandomCrop("absolute", (30, 30))],
    ],
)
def test_a_crop_has_fewer_pixels_adapted_and_the_same_result(tmp_path, scene, save, monkeypatch, steps):
    record, common = {"file_name": str(save(tmp_path / "a.png", scene))}, {"is_train": True, "image_format": "BGR"}
    ours = AdaptTrainMapper(adapter="camera:F", augmentations=steps, **common)
    whole = DatasetMapper(augmentations=[AdaptAugmentation("camera:F", "BGR"), *steps], **common)
    sizes, apply_stages = [], chain.apply_stages
    monkeypatch.setattr(chain, "apply_stages", lambda *given: sizes.append(given[0].size) or apply_stages(*given))
    for seed in range(10):
        results = []
        for mapper in (ours, whole):
            np.random.seed(seed)
            results.append(pixels(mapper(record)))
        assert np.array_equal(*results)
    assert sum(sizes[::2]) < 0.7 * sum(sizes[1::2])
