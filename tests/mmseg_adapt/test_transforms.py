import pickle
from functools import partial

import numpy as np
import pytest
import torch
from mmengine.config import Config
from mmengine.dataset import Compose, worker_init_fn
from mmseg.registry import DATASETS

from mmseg_adapt import PixelAdapt
from mmseg_adapt.pipelines import with_adapter, with_training_adapter
from pixel_adapt import load
from pixel_adapt.adapters import chain

USERS_CONFIG = """
custom_imports = dict(imports=["mmseg_adapt"])
dataset = dict(
    type="BaseSegDataset",
    metainfo=dict(classes=("a", "b")),
    img_suffix=".png",
    data_prefix=dict(img_path="images", seg_map_path="masks"),
    pipeline=[
        dict(type="LoadImageFromFile"),
        dict(type="PixelAdapt", adapter="warmth:0.5+jpeg:10"),
        dict(type="LoadAnnotations"),
        dict(type="PackSegInputs"),
    ],
)
"""


def test_one_line_in_a_users_config_adapts_rgb_and_leaves_labels(tmp_path, monkeypatch, scene, save):
    monkeypatch.chdir(tmp_path)
    labels = scene[..., 0] // 128
    save(tmp_path / "images/a.png", scene)
    save(tmp_path / "masks/a.png", labels)
    (tmp_path / "mine.py").write_text(USERS_CONFIG)
    sample = pickle.loads(pickle.dumps(DATASETS.build(Config.fromfile("mine.py").dataset)))[0]
    assert np.array_equal(sample["inputs"].numpy()[::-1].transpose(1, 2, 0), load("warmth:0.5+jpeg:10")(scene))
    assert np.array_equal(sample["data_samples"].gt_sem_seg.data[0], labels)


class Noisy(torch.utils.data.Dataset):
    transform = PixelAdapt("noise:10")

    def __len__(self):
        return 4

    def __getitem__(self, index):
        return self.transform({"img": np.full((8, 8, 3), 128, np.uint8)})["img"].tobytes()


@pytest.mark.parametrize("workers", [0, 2])
def test_workers_and_epochs_draw_different_noise_and_a_seed_repeats_it(workers):
    def two_epochs():
        torch.manual_seed(0)
        np.random.seed(0)
        start = partial(worker_init_fn, num_workers=workers, rank=0, seed=0)
        loader = torch.utils.data.DataLoader(Noisy(), None, num_workers=workers, worker_init_fn=start)
        return [*loader, *loader]

    assert len(set(two_epochs())) == 8
    assert two_epochs() == two_epochs()


def test_test_images_are_distorted_by_name_alone(scene):
    transform = PixelAdapt("noise:10", seed_by_name=True)
    here, moved, other = (transform({"img": scene, "img_path": name})["img"] for name in ("a.png", "x/a.png", "b.png"))
    assert np.array_equal(here, moved)
    assert not np.array_equal(here, other)


@pytest.mark.parametrize("device", ["workers", "cpu"])
def test_a_generator_gives_the_same_pixels_in_workers_and_on_the_training_device(scene, resnet, device):
    generator, samples = resnet(), [{"img": scene[..., ::-1].copy()} for _ in range(3)]
    transform = PixelAdapt(generator, device=device)
    for result in torch.utils.data.DataLoader(samples, None, num_workers=2, collate_fn=transform):
        assert np.abs(result["img"][..., ::-1].astype(int) - generator(scene)).max() <= 1


@pytest.mark.parametrize(
    "resize",
    [
        [],
        [{"type": "RandomResize", "scale": (256, 192), "ratio_range": (0.5, 2.0), "keep_ratio": True}],
        [{"type": "Resize", "scale": (150, 150), "backend": "pillow", "interpolation": "lanczos"}],
        [{"type": "RandomChoiceResize", "scales": [(300, 200), (500, 400)], "interpolation": "bicubic"}],
    ],
)
def test_a_crop_has_fewer_pixels_adapted_and_the_same_result(tmp_path, scene, save, monkeypatch, resize):
    paths = {"img_path": save(tmp_path / "a.png", scene), "seg_map_path": save(tmp_path / "b.png", scene[..., 0] // 99)}
    crop = {"type": "RandomCrop", "crop_size": (40, 60), "cat_max_ratio": 0.75}
    steps = [{"type": "LoadImageFromFile"}, {"type": "LoadAnnotations"}, *resize, crop]
    ours, whole = Compose(with_training_adapter(steps, "camera:F")), Compose(with_adapter(steps, "camera:F"))
    sizes, apply_stages = [], chain.apply_stages
    monkeypatch.setattr(chain, "apply_stages", lambda *given: sizes.append(given[0].size) or apply_stages(*given))
    for seed in range(10):
        results = []
        for pipeline in (ours, whole):
            np.random.seed(seed)
            results.append(pipeline(paths | {"seg_fields": [], "reduce_zero_label": False}))
        np.testing.assert_equal(*results)
    assert sum(sizes[::2]) < 0.7 * sum(sizes[1::2])
