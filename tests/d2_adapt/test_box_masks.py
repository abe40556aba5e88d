import pickle

import numpy as np
import pytest
import torch
from detectron2.data import DatasetMapper
from detectron2.data import transforms as T
from detectron2.structures import BitMasks, BoxMode
from hypothesis import given
from hypothesis import strategies as st
from pycocotools import mask as mask_util

from d2_adapt import AdaptTrainMapper
from d2_adapt.box_masks import transform_masks

SHAPE = (61, 83)
FLIPS = [T.RandomFlip(), T.RandomFlip(horizontal=False, vertical=True)]
PIPELINES = [
    [],
    [T.ResizeShortestEdge((20, 150)), *FLIPS],
    [T.RandomCrop("relative_range", (0.3, 0.3)), *FLIPS, T.ResizeShortestEdge((20, 150)), T.RandomBrightness(0.5, 1)],
    [T.ResizeScale(0.5, 2, 64, 64), T.FixedSizeCrop((64, 64), pad_value=0)],
    [T.RandomRotation((-40, 40))],
]


def random_masks(rng):
    """Overlapping shapes with holes and lone pixels, a line one pixel wide, the whole frame, and nothing."""
    masks = np.zeros((7, *SHAPE), np.uint8)
    for mask in masks[:4]:
        top, left = rng.integers(SHAPE)
        region = mask[top : top + rng.integers(1, 50), left : left + rng.integers(1, 50)]
        region[:] = rng.random(region.shape) < rng.random()
    masks[4, :, rng.integers(SHAPE[1])] = masks[5] = 1
    return masks


def encoded(masks):
    return [mask_util.encode(np.asfortranarray(mask)) for mask in masks]


@given(st.integers(0, 2**31), st.sampled_from(PIPELINES))
def test_masks_equal_detectron2s_after_any_augmentation(seed, steps):
    np.random.seed(seed)
    masks, view = random_masks(np.random.default_rng(seed)), T.AugInput(np.zeros((*SHAPE, 3), np.uint8))
    geometry = T.AugmentationList(steps)(view)
    stock = BitMasks(np.stack([geometry.apply_segmentation(mask) for mask in masks]))
    ours = pickle.loads(pickle.dumps(transform_masks(encoded(masks), geometry, view.image.shape[:2])))
    assert torch.equal(ours.tensor, stock.tensor)
    assert torch.equal(ours.nonempty(), stock.nonempty())
    assert torch.equal(ours.get_bounding_boxes().tensor, stock.get_bounding_boxes().tensor)


@given(st.integers(0, 2**31))
def test_the_mask_heads_targets_equal_detectron2s(seed):
    rng = np.random.default_rng(seed)
    masks, matched = random_masks(rng), torch.from_numpy(rng.integers(7, size=30))
    ours, stock = transform_masks(encoded(masks), T.TransformList([]), SHAPE)[matched], BitMasks(masks)[matched]
    boxes = stock.get_bounding_boxes().tensor + torch.from_numpy(rng.uniform(0, 5, (30, 4)) * [-1, -1, 1, 1]).float()
    # A value of exactly one half may round either way.
    assert (ours.crop_and_resize(boxes, 28) != stock.crop_and_resize(boxes, 28)).float().mean() < 0.001


def test_masks_for_512_proposals_are_smaller_than_one_frame():
    frame = np.zeros((1024, 2048), np.uint8)
    frame[100:300, 500:900] = 1
    masks = transform_masks(encoded([frame]), T.TransformList([]), frame.shape)
    assert len(pickle.dumps(masks.to("cpu")[torch.zeros(512, dtype=torch.int64)])) < frame.size / 10


@pytest.fixture
def mapped(tmp_path, scene, save):
    def mapped(kind, annotations, **options):
        steps = [T.Resize((96, 100)), T.HFlipTransform(100)]
        mapper = kind(True, augmentations=steps, image_format="RGB", use_instance_mask=True, **options)
        return mapper({"file_name": str(save(tmp_path / "a.png", scene)), "annotations": annotations})["instances"]

    return mapped


def test_polygons_as_bit_masks_equal_the_stock_mappers(mapped):
    shapes = [[[5, 5, 90, 20, 40, 80], [100, 50, 110, 50, 110, 70]], [[300, 150, 320, 150, 320, 180]]]
    common = {"bbox": [5, 5, 110, 80], "bbox_mode": BoxMode.XYXY_ABS, "category_id": 0}
    objects, options = [common | {"segmentation": shape} for shape in shapes], {"instance_mask_format": "bitmask"}
    ours, stock = (
        mapped(AdaptTrainMapper, objects, adapter="blur:1", **options),
        mapped(DatasetMapper, objects, **options),
    )
    assert len(ours) == 1
    assert torch.equal(ours.gt_masks.tensor, stock.gt_masks.tensor)


@pytest.mark.parametrize("mask_format", ["polygon", "bitmask"])
def test_an_image_without_objects_needs_no_boxes_recomputed(mapped, mask_format):
    options = {"instance_mask_format": mask_format, "recompute_boxes": True}
    assert len(mapped(AdaptTrainMapper, [], adapter="blur:1", **options)) == 0
