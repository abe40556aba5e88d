import pickle

import albumentations as A
import numpy as np
import pytest
import torch
from PIL import Image
from torchvision import tv_tensors
from torchvision.transforms import v2

from pixel_adapt import InputError, load
from pixel_adapt.loaders import albumentations, torchvision

SPEC = "warmth:0.5+jpeg:10"
GRAY = np.full((8, 8, 3), 128, np.uint8)


def test_torchvision_gets_back_the_type_that_it_gave(scene):
    transform, expected = torchvision.AdaptImage(SPEC), load(SPEC)(scene)
    tensor = torch.from_numpy(scene).permute(2, 0, 1)
    assert np.array_equal(transform(Image.fromarray(scene)), expected)
    for image in (tensor, tv_tensors.Image(tensor), torch.stack([tensor] * 2)):
        adapted = transform(image)
        assert (type(adapted), adapted.shape) == (type(image), image.shape)
        assert (adapted.movedim(-3, -1).numpy() == expected).all()


def test_torchvision_leaves_labels_alone(scene):
    mask = tv_tensors.Mask(torch.from_numpy(scene).permute(2, 0, 1))
    target = {"masks": mask, "labels": torch.tensor([1, 2, 3])}
    _, after = v2.Compose([torchvision.AdaptImage(SPEC), v2.ToImage()])(Image.fromarray(scene), target)
    assert all(after[key] is target[key] for key in target)


@pytest.mark.parametrize("image", [torch.zeros(3, 8, 8), torch.zeros(8, 8).byte(), Image.new("P", (8, 8))])
def test_torchvision_refuses_what_is_not_an_rgb_image(image):
    with pytest.raises(InputError, match="AdaptImage"):
        torchvision.AdaptImage(SPEC)(image)


def test_albumentations_adapts_the_image_alone_and_a_seed_repeats_it(scene):
    result = A.Compose([albumentations.AdaptImage(SPEC)])(image=scene, mask=scene[..., 0])
    assert np.array_equal(result["image"], load(SPEC)(scene))
    assert np.array_equal(result["mask"], scene[..., 0])
    first, again = (A.Compose([albumentations.AdaptImage("noise:9")], seed=1)(image=scene)["image"] for _ in range(2))
    assert np.array_equal(first, again)


def test_albumentations_takes_float_and_gray_images(scene):
    adapt, gray = A.Compose([albumentations.AdaptImage("gamma:2")]), scene[..., 0]
    for image in (scene, gray, gray[..., None]):
        for given, white in ((image, 255), (image / np.float32(255), 1)):
            result = adapt(image=given)["image"]
            assert result.dtype == given.dtype and result.shape == given.shape
            assert np.allclose(result / white, (given / white) ** 2, atol=0.003)


@pytest.mark.parametrize("library", ["torchvision", "albumentations", "none"])
def test_workers_and_epochs_draw_different_noise(library):
    first, second = torchvision.AdaptImage("noise:9"), A.Compose([albumentations.AdaptImage("noise:9")])
    adapt = {
        "torchvision": lambda image: first(Image.fromarray(image)),
        "albumentations": lambda image: second(image=image)["image"],
        "none": load("noise:9"),
    }[library]
    # Forked workers start with equal states, which is the hard case.
    options = {"num_workers": 2, "multiprocessing_context": "fork", "collate_fn": lambda _: adapt(GRAY).tobytes()}
    loader = torch.utils.data.DataLoader([0] * 4, None, **options)
    assert len({*loader, *loader}) == 8


def test_the_transforms_reach_workers_that_are_not_forked():
    """As is the default from Python 3.14."""
    first, second = (pickle.loads(pickle.dumps(one.AdaptImage("gamma:2"))) for one in (torchvision, albumentations))
    assert np.array_equal(first(Image.fromarray(GRAY)), expected := load("gamma:2")(GRAY))
    assert np.array_equal(second(image=GRAY)["image"], expected)
