import json

import numpy as np
import pytest
from detectron2.data.datasets import load_coco_json, register_coco_instances
from detectron2.data.datasets.cityscapes import _cityscapes_files_to_dict
from pycocotools import mask as mask_util

from d2_adapt.config_loading import load_config
from d2_adapt.datasets.from_config import labeled_dataset
from d2_adapt.datasets.registered import registered_dataset
from d2_adapt.plan import make_plan, with_datasets
from pixel_adapt import InputError
from pixel_adapt.runtime import console

IDS = np.zeros((192, 256), np.uint8)
IDS[:50, :30], IDS[100:, 200:] = 1, 2


def coco():
    square = [[10.0, 10.0, 60.0, 10.0, 60.0, 40.0, 10.0, 40.0]]
    crowd = {"size": [192, 256], "counts": [5, 20, 192 * 256 - 25]}
    return {
        "images": [{"id": 7, "file_name": "sub/a.png", "height": 192, "width": 256}],
        "categories": [{"id": 9, "name": "café"}, {"id": 3, "name": "dog"}],
        "annotations": [
            {"id": 1, "image_id": 7, "category_id": 9, "segmentation": square, "bbox": [10, 10, 50, 30], "iscrowd": 0},
            {"id": 2, "image_id": 7, "category_id": 3, "segmentation": crowd, "bbox": [0, 5, 1, 20], "iscrowd": 1},
        ],
    }


@pytest.fixture
def read(config, tmp_path, scene, save):
    save(tmp_path / "images/sub/a.png", scene)

    def read(labels, encoding="utf-8"):
        if isinstance(labels, dict):
            (path := tmp_path / "labels.json").write_text(json.dumps(labels, ensure_ascii=False), encoding)
        else:
            path = save(tmp_path / "masks/sub/a_mask.png", labels).parents[1]
        key = "ADAPT.SOURCE.TRAIN"
        return labeled_dataset(config(f"{key}.IMAGES", tmp_path / "images", f"{key}.LABELS", path), key)

    return read


def test_cityscapes_masks_equal_detectron2s(config):
    for record in labeled_dataset(config(), "ADAPT.SOURCE.TRAIN").records:
        files = (record["file_name"], record["instance_ids_file"], None, None)
        stock = _cityscapes_files_to_dict(files, from_json=False, to_polygons=False)["annotations"]
        ours = {(item["segmentation"]["counts"], item["category_id"]) for item in record["annotations"]}
        numbers = {24: 0, 26: 2, 28: 4}
        assert stock
        assert {(item["segmentation"]["counts"].decode(), numbers[item["category_id"]]) for item in stock} <= ours


def test_instance_masks_give_exact_masks_and_boxes(read):
    first, second = read(IDS).objects
    assert np.array_equal(mask_util.decode(first["segmentation"]), IDS == 1)
    assert np.array_equal(mask_util.decode(second["segmentation"]), IDS == 2)
    assert (first["bbox"], second["bbox"]) == ([0, 0, 30, 50], [200, 100, 56, 92])


def test_coloured_masks_and_voc_outlines_give_the_same_instances(read):
    outlined = IDS.copy()
    outlined[50, :31] = 255
    for labels in (np.array([[0, 0, 0], [0, 0, 90], [90, 0, 0]], np.uint8)[IDS], outlined):
        assert [item["area"] for item in read(labels).objects] == [1500, 92 * 56]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (IDS[:100], "256×100"),
        ((IDS > 0).astype(np.uint8) * 255, "one value for several separate objects"),
        (IDS * 0, "labels no object"),
        (IDS + 1, "has no 0"),
        (np.random.default_rng(0).integers(0, 200, IDS.shape, np.uint8), "without smoothing"),
    ],
)
def test_masks_that_are_not_instances_are_refused(read, labels, message):
    with pytest.raises(InputError, match=message):
        read(labels)


def test_coco_records_equal_detectron2s(read, tmp_path):
    ours = read(coco())
    stock = load_coco_json(str(tmp_path / "labels.json"), str(tmp_path / "images"), "stock_coco")[0]["annotations"]
    assert ours.classes == ["dog", "café"]
    for mine, theirs in zip(ours.records[0]["annotations"], stock, strict=True):
        assert all(mine[key] == theirs[key] for key in ("bbox", "bbox_mode", "category_id", "iscrowd"))
    assert ours.objects[0]["segmentation"] == stock[0]["segmentation"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_coco_as_other_tools_write_it_gives_the_same_objects(read, encoding):
    odd = coco()
    odd["categories"][0]["name"] = "cafe\u0301 "
    odd["images"][0] |= {"file_name": "sub\\a.png", "id": "7"}
    del odd["annotations"][0]["bbox"], odd["annotations"][0]["iscrowd"]
    assert read(odd, encoding).digest == read(coco()).digest


@pytest.mark.parametrize(
    ("section", "change", "message"),
    [
        ("images", {"file_name": "b.png"}, "do not exist"),
        ("images", {"width": 192, "height": 256}, "upright it is 256×192"),
        ("annotations", {"category_id": 4}, "category_id 4"),
        ("annotations", {"segmentation": []}, "have no mask"),
        ("annotations", {"segmentation": [[0, 0, 1e9, 0, 5, 5]]}, "far outside"),
    ],
)
def test_faulty_coco_is_named(read, section, change, message):
    labels = coco()
    labels[section][0] |= change
    with pytest.raises(InputError, match=message):
        read(labels)


def test_a_test_sets_classes_are_matched_by_name(read):
    assert read(coco()).with_classes(["café", "cat", "dog"]).objects[0]["category_id"] == 0
    with pytest.raises(InputError, match="lacks: café"):
        read(coco()).with_classes(["dog"])


def test_registered_datasets_serve_when_adapt_names_none(read, config, tmp_path):
    read(coco())
    register_coco_instances("mine", {}, str(tmp_path / "labels.json"), str(tmp_path / "images"))
    cfg = config(
        "ADAPT.SOURCE.TRAIN.IMAGES",
        "",
        "ADAPT.SOURCE.TEST.IMAGES",
        "",
        "DATASETS.TRAIN",
        "mine",
        "DATASETS.TEST",
        "mine",
    )
    plan = make_plan(cfg)
    assert (with_datasets(cfg, plan).MODEL.ROI_HEADS.NUM_CLASSES, list(plan.tests)) == (2, ["target", "clean"])


@pytest.mark.parametrize(
    "change",
    [{"image_id": 7.0}, {"category_id": 9.0}, {"category_id": "9"}, {"area": float("inf")}, {"area": float("nan")}],
)
def test_other_spellings_of_a_number_give_the_same_objects(read, change):
    labels = coco()
    labels["annotations"][0] |= change
    assert read(labels).digest == read(coco()).digest


@pytest.mark.parametrize(
    "box", [[0.04, 0.05, 0.2, 0.16], [10, 10, 60, 40], [35, 25, 50, 30], [10, 10, float("inf"), 30], [float("nan")] * 4]
)
def test_a_box_that_contradicts_its_mask_is_replaced_and_counted(read, box):
    labels = coco()
    labels["annotations"][0]["bbox"] = box
    with pytest.warns(UserWarning, match="boxes replaced .*: 1"):
        assert read(labels).objects[0]["bbox"] == [10, 10, 50, 30]


@pytest.mark.parametrize(
    ("section", "change", "message"),
    [
        ("annotations", {"image_id": 8}, "1 annotations have an image_id that 'images' lacks: 8"),
        ("annotations", {"category_id": 9.5}, "category_id 9.5"),
        ("annotations", {"iscrowd": float("inf")}, r"a\.png is not valid"),
        ("annotations", {"segmentation": [[0, 0, float("nan"), 0, 5, 5]]}, "not numbers"),
        ("annotations", {"segmentation": [[0.1, 0.1, 0.3, 0.1, 0.3, 0.2]]}, "polygons in pixels"),
        ("annotations", {"segmentation": {"size": [192, 256], "counts": [5, 10**6]}}, "do not add up"),
        ("annotations", {"segmentation": {"size": [192, 256], "counts": "5d0"}}, "do not add up"),
        ("annotations", {"segmentation": {"size": [256, 192], "counts": [0, 192 * 256]}}, "mask of the size"),
        ("images", {"width": float("inf")}, "width inf"),
    ],
)
def test_a_label_that_cannot_be_read_is_named_with_its_file(read, section, change, message):
    labels = coco()
    labels[section][0] |= change
    with pytest.raises(InputError, match=rf"labels\.json.*{message}"):
        read(labels)


def test_a_twin_category_keeps_its_place_and_the_used_one_keeps_the_name(read):
    labels = coco()
    labels["categories"].append({"id": 0, "name": "café"})
    dataset = read(labels)
    assert (dataset.classes, dataset.objects[0]["category_id"]) == (["café (unused 0)", "dog", "café"], 2)


def test_each_label_that_is_left_out_or_changed_is_counted(read, recwarn, tmp_path, save):
    labels = coco()
    square = labels["annotations"][0]
    labels["categories"].append({"id": 20, "name": "café"})
    shapes = [[[300, 300, 310, 300, 310, 310]], [], [*square["segmentation"], [1, 1, 2, 2]]]
    labels["annotations"] += [square] * 20 + [square | {"category_id": 20}] * 3
    labels["annotations"] += [square | {"segmentation": shape} for shape in shapes]
    assert len(read(labels).objects) == 25
    save(tmp_path / "masks/b.png", IDS)
    read(np.where(IDS == 2, 255, IDS).astype(np.uint8))
    said = "\n".join(str(warning.message) for warning in recwarn)
    for words in ("no pixel: 2", "3 points: 1", "same name: 3", "outline: 1", "no image has their name: 1"):
        assert words in said


def test_what_detectron2_or_the_metric_passes_over_is_counted(config, tmp_path, save, scene, capsys):
    ids = np.full(IDS.shape, 7, np.uint16)
    save(tmp_path / "gt/b_gtFine_instanceIds.png", ids)
    ids[:20], ids[20:40], ids[40:60], ids[70, :99] = 26000, 26, 29000, 24000
    save(tmp_path / "gt/a_gtFine_instanceIds.png", ids)
    for name in "ab":
        save(tmp_path / f"images/{name}_leftImg8bit.png", scene)
    folders = {"IMAGES": tmp_path / "images", "LABELS": tmp_path / "gt"}
    pairs = [word for s in ("TRAIN", "TEST") for k, v in folders.items() for word in (f"ADAPT.SOURCE.{s}.{k}", v)]
    with console.command():
        make_plan(config(*pairs, "TEST.DETECTIONS_PER_IMAGE", 1))
    said = capsys.readouterr().err
    for words in ("their class: 1", "not train on: 1", "out of training: 1", "ignores: 1", "image with 2 objects"):
        assert words in said


def test_a_registered_datasets_dropped_labels_are_counted(read, tmp_path):
    read(labels := coco())
    labels["annotations"].append(labels["annotations"][0] | {"id": 3, "image_id": 8})
    (tmp_path / "labels.json").write_text(json.dumps(labels))
    register_coco_instances("with_orphan", {}, str(tmp_path / "labels.json"), str(tmp_path / "images"))
    with pytest.warns(UserWarning, match="3 annotations, but only 2"):
        registered_dataset(("with_orphan",), load_config("base_mask_rcnn.yaml"))
