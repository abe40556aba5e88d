"""Other detectors than Mask R-CNN, other label formats, and the ways in which their results get out."""

import json
from itertools import chain
from pathlib import Path

import av
import numpy as np
import pytest
import torch
from detectron2 import model_zoo
from detectron2.config import get_cfg
from detectron2.data.datasets import register_coco_panoptic_separated
from detectron2.engine import DefaultPredictor, DefaultTrainer, SimpleTrainer
from detectron2.evaluation.coco_evaluation import _evaluate_box_proposals
from detectron2.structures import Boxes, Instances
from detectron2.utils.env import seed_all_rng
from pycocotools.coco import COCO

from d2_adapt.config_loading import load_config
from d2_adapt.datasets.from_config import labeled_dataset
from d2_adapt.evaluation.proposals import ProposalEvaluator
from d2_adapt.evaluation.scoring import score_model
from d2_adapt.plan import make_plan
from d2_adapt.predict import predict
from d2_adapt.train import main
from pixel_adapt import InputError
from pixel_adapt.experiments.reports.writing import write_report
from pixel_adapt.experiments.runs import plan
from pixel_adapt.experiments.runs.prediction import PredictOptions
from pixel_adapt.io.images import read_image
from pixel_adapt.io.masks import read_mask
from pixel_adapt.io.yaml_files import parse_yaml

BOXES = [(0, 10, 20, 40, 60), (1, 100, 50, 64, 32)]  # class, left, top, width, height
SMALL = (
    "MODEL.RESNETS.DEPTH 18 MODEL.RESNETS.RES2_OUT_CHANNELS 64 MODEL.RESNETS.NORM BN MODEL.BACKBONE.FREEZE_AT 0 "
    "MODEL.FPN.OUT_CHANNELS 16 MODEL.ROI_BOX_HEAD.FC_DIM 16 MODEL.ROI_KEYPOINT_HEAD.CONV_DIMS [8] "
    "MODEL.ROI_HEADS.BATCH_SIZE_PER_IMAGE 8 MODEL.RPN.POST_NMS_TOPK_TEST 5 MODEL.ROI_HEADS.SCORE_THRESH_TEST 0.0 "
    "MODEL.RETINANET.SCORE_THRESH_TEST 0.0 TEST.DETECTIONS_PER_IMAGE 5 INPUT.MIN_SIZE_TRAIN 64 INPUT.MIN_SIZE_TEST 64 "
    "SOLVER.IMS_PER_BATCH 2 SOLVER.MAX_ITER 2 SOLVER.BASE_LR 1e-5 ADAPT.CLEAN.MAX_ITER 1 DATALOADER.NUM_WORKERS 0 "
    "ADAPT.ADAPTER blur:2 ADAPT.SOURCE.TRAIN.IMAGES images ADAPT.SOURCE.TEST.IMAGES images OUTPUT_DIR out"
)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch, scenes, save):
    """The same boxes in three formats, and with keypoints. The third image shows no object."""
    monkeypatch.chdir(tmp_path)
    images, items = [], []
    for number in range(3):
        save(Path(f"images/{number}.png"), scenes[number])
        images.append({"id": number, "file_name": f"{number}.png", "height": 192, "width": 256})
        xml, text = "", ""
        for kind, x, y, w, h in BOXES * (number < 2):
            item = {"id": len(items) + 1, "image_id": number, "category_id": 7 + 2 * kind, "bbox": [x, y, w, h]}
            items.append(item | {"keypoints": [x + 5, y + 5, 2, x + 20, y + 9, 2]})
            sides = {"xmin": x + 1, "ymin": y + 1, "xmax": x + w, "ymax": y + h}
            box = "".join(f"<{side}>{value}</{side}>" for side, value in sides.items())
            xml += f"<object><name>{'ab'[kind]}</name><bndbox>{box}</bndbox></object>"
            text += f"{kind} {(x + w / 2) / 256} {(y + h / 2) / 192} {w / 256} {h / 192}\r\n"
        for name, content in ((f"voc/{number}.xml", f"<annotation>{xml}</annotation>"), (f"yolo/{number}.txt", text)):
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_text(content, encoding="utf-8-sig")
    Path("data.yaml").write_text("names: {0: a, 1: b}")
    categories = [{"id": 7, "name": "a", "keypoints": ["left_eye", "right_eye"]}, {"id": 9, "name": "b"}]
    Path("coco.json").write_text(json.dumps({"images": images, "annotations": items, "categories": categories}))


def settings(labels, *more):
    return [
        *SMALL.split(),
        "ADAPT.SOURCE.TRAIN.LABELS",
        labels,
        "ADAPT.SOURCE.TEST.LABELS",
        labels,
        "MODEL.WEIGHTS",
        "",
        *more,
    ]


def zoo(name):
    return model_zoo.get_config_file(f"{name}.yaml")


KEYPOINTS = ["MODEL.ROI_KEYPOINT_HEAD.NUM_KEYPOINTS", "2", "TEST.KEYPOINT_OKS_SIGMAS", "[0.05, 0.05]"]
FASTER, KEYPOINT = zoo("COCO-Detection/faster_rcnn_R_50_FPN_1x"), zoo("COCO-Keypoints/keypoint_rcnn_R_50_FPN_1x")


@pytest.mark.parametrize(
    ("config", "labels", "more", "metric"),
    [
        (FASTER, "voc", [], "box"),
        (zoo("COCO-Detection/retinanet_R_50_FPN_1x"), "yolo", [], "box"),
        (zoo("Misc/cascade_mask_rcnn_R_50_FPN_1x"), "coco.json", ["MODEL.MASK_ON", "False"], "box"),
        (KEYPOINT, "coco.json", KEYPOINTS, "keypoint"),
    ],
    ids=["faster", "retinanet", "cascade", "keypoint"],
)
def test_a_zoo_config_trains_and_stock_detectron2_repeats_its_predictions(config, labels, more, metric):
    main(["--config-file", config, *settings(labels, *more)])
    run = json.loads(Path("out/run.json").read_bytes())
    assert run["metrics"]["clean"]["metric"] == f"COCO {metric} AP" and run["forecast"]["metric"] == "AP"
    assert f"COCO {metric} AP" in write_report([Path("out")], Path("report"))[-1]
    predict(Path("out"), Path("images"), Path("found"), PredictOptions(min_score=0, match=["1*"], pictures=False))
    assert not Path("found/overlays").exists()

    (cfg := get_cfg()).merge_from_file("out/inference.yaml")
    stock = DefaultPredictor(cfg)(read_image(Path("images/1.png"))[..., ::-1])["instances"]
    ours = json.loads(Path("found/results.json").read_bytes())
    assert len(json.loads(Path("found/masks/1.json").read_bytes())) == len(stock) > 0
    assert np.allclose([one["score"] for one in ours], stock.scores, atol=1e-4)
    if labels == "coco.json":
        truth = COCO("coco.json")
        truth.dataset["info"] = {}
        assert {one["category_id"] for one in truth.loadRes(ours).anns.values()} <= {7, 9}


class Perfect(torch.nn.Module):
    def forward(self, batch):
        rows = torch.tensor(BOXES * (batch[0]["image_id"] < 2)).reshape(-1, 5)
        corners = rows[:, 1:3].float()
        points = torch.nn.functional.pad(corners[:, None] + torch.tensor([[5.5, 5.5], [20.5, 9.5]]), (0, 1), value=1)
        boxes = Boxes(torch.cat([corners, corners + rows[:, 3:]], 1))
        fields = {"pred_classes": rows[:, 0], "scores": torch.ones(len(rows)), "pred_keypoints": points}
        return [{"instances": Instances((192, 256), pred_boxes=boxes, **fields)}]


@pytest.mark.parametrize(
    ("config", "labels", "more"),
    [(FASTER, "coco.json", []), (FASTER, "voc", []), (FASTER, "yolo", []), (KEYPOINT, "coco.json", KEYPOINTS)],
)
def test_perfect_boxes_and_keypoints_score_100(config, labels, more):
    cfg = load_config(config, settings(labels, *more))
    dataset = labeled_dataset(cfg, "ADAPT.SOURCE.TEST")
    assert dataset.classes == ["a", "b"]
    assert np.allclose([item["bbox"] for item in dataset.records[0]["annotations"]], np.array(BOXES)[:, 1:])
    assert score_model(cfg, Perfect(), {"clean": plan.TestSet(dataset, "")}, "")["clean"]["AP"] == pytest.approx(100)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("yolo/0.txt", "0 10 20 40 60", "shares from 0 to 1"),
        ("yolo/0.txt", "2 0.5 0.5 0.1 0.1", "one of 2 classes"),
        ("voc/0.xml", "<annotation><size><width>9</width><height>9</height></size></annotation>", "9×9"),
        ("voc/0.xml", "<annotation>", "cannot be read"),
    ],
)
def test_a_wrong_label_file_is_named(name, text, message):
    Path(name).write_text(text)
    with pytest.raises(InputError, match=message):
        labeled_dataset(load_config(FASTER, settings(name.partition("/")[0])), "ADAPT.SOURCE.TEST")


def test_retinanets_anchors_are_calculated_and_no_code_is_run():
    stock = model_zoo.get_config("Base-RetinaNet.yaml").MODEL.ANCHOR_GENERATOR.SIZES
    assert np.allclose(load_config(zoo("Base-RetinaNet")).MODEL.ANCHOR_GENERATOR.SIZES, stock)
    for code in ("open('ran', 'w')", "9**9**9**9", "[0] * 10**9", "[[y for y in [1]] for x in [1]]"):
        with pytest.raises(InputError, match="no code is run"):
            parse_yaml(f'a: !!python/object/apply:eval ["{code}"]', "file")


def test_a_config_imports_the_module_that_registers_its_dataset_and_predicts_on_video(monkeypatch, scenes, save_video):
    monkeypatch.syspath_prepend("elsewhere")
    Path("my_data.py").write_text(
        "from detectron2.data.datasets import register_coco_instances\n"
        "register_coco_instances('my_boxes', {}, 'coco.json', 'images')"
    )
    own = (
        SMALL.partition(" ADAPT.SOURCE")[0]
        + " OUTPUT_DIR out ADAPT.IMPORTS my_data DATASETS.TRAIN my_boxes DATASETS.TEST ()"
    )
    main(["--config-file", FASTER, *own.split(), "MODEL.WEIGHTS", "", "ADAPT.RECIPE", "plain"])
    for _ in range(2):
        predict(Path("out"), save_video(Path("clip.mkv"), scenes[:4]), Path("found"), PredictOptions(min_score=0))
    with av.open("found/overlays/clip.mp4") as video:
        assert [frame.width > 512 for frame in video.decode(video=0)] == [True] * 4
    results = json.loads(Path("found/results.json").read_bytes())
    assert len(results) <= 20 and {one["image_id"] for one in results} == {0, 1, 2, 3}
    assert results[0]["category_id"] in (7, 9)

    save_video(Path("other/overlays/clip.mp4"), scenes[:2])
    with pytest.raises(InputError, match="did not write"):
        predict(Path("out"), Path("clip.mkv"), Path("other"))


@pytest.fixture
def panoptic(save):
    """The boxes as things, before a sky and a road, in COCO's panoptic format. Registered as the zoo's sets are."""
    coco, annotations = json.loads(Path("coco.json").read_bytes()), []
    for item in coco["annotations"]:
        x, y, w, h = item["bbox"] = list(map(float, item["bbox"]))  # Detectron2 truncates resized integers
        item["segmentation"] = [[x, y, x + w, y, x + w, y + h, x, y + h]]
    for number in range(3):
        ids = np.full((192, 256), 300)
        ids[100:], ids[:, :4], segments = 301, 0, [{"id": 300, "category_id": 20}, {"id": 301, "category_id": 30}]
        for kind, x, y, w, h in BOXES * (number < 2):
            ids[y : y + h, x : x + w] = kind + 1
            segments.append({"id": kind + 1, "category_id": 7 + 2 * kind})
        save(Path(f"panoptic/{number}.png"), np.dstack([ids % 256, ids // 256, 0 * ids]).astype(np.uint8))
        save(Path(f"stuff/{number}.png"), np.where(ids, (ids - 299).clip(0), 255).astype(np.uint8))
        Path(f"images/{number}.png").rename(f"images/{number}.jpg")
        coco["images"][number]["file_name"] = f"{number}.jpg"
        annotations.append({"image_id": number, "file_name": f"{number}.png", "segments_info": segments})
    Path("masks.json").write_text(json.dumps(coco))
    Path("panoptic.json").write_text(json.dumps({"annotations": annotations}))
    stuff = {"stuff_classes": ["things", "sky", "road"], "stuff_dataset_id_to_contiguous_id": {0: 0, 20: 1, 30: 2}}
    name = Path.cwd().name
    register_coco_panoptic_separated(name, stuff, "images", "panoptic", "panoptic.json", "stuff", "masks.json")
    return name


def registered(name):
    words = SMALL.partition(" ADAPT.SOURCE")[0] + " OUTPUT_DIR out MODEL.SEM_SEG_HEAD.CONVS_DIM 32"
    return [*words.split(), "DATASETS.TRAIN", name, "DATASETS.TEST", name, "MODEL.WEIGHTS", ""]


PANOPTIC = zoo("COCO-PanopticSegmentation/panoptic_fpn_R_50_1x")


@pytest.mark.parametrize(
    ("config", "ending", "metric"),
    [
        (PANOPTIC, "separated", "PQ"),
        (zoo("Misc/semantic_R_50_FPN_1x"), "stuffonly", "mIoU"),
        (zoo("COCO-Detection/rpn_R_50_FPN_1x"), "separated", "AR"),
    ],
    ids=["panoptic", "semantic", "proposals"],
)
def test_the_other_families_train_calibrate_predict_and_report(panoptic, config, ending, metric):
    words = registered(f"{panoptic}_{ending}")
    main(["--config-file", config, *words])
    assert json.loads(Path("out/run.json").read_bytes())["forecast"]["metric"] == metric
    assert metric in write_report([Path("out")], Path("report"))[-1]
    predict(Path("out"), Path("images"), Path("found"), PredictOptions(min_score=0))
    (cfg := get_cfg()).merge_from_file("out/inference.yaml")
    stock, mask = (
        DefaultPredictor(cfg)(read_image(Path("images/1.jpg"))[..., ::-1]),
        read_mask(Path("found/masks/1.png"))[0],
    )
    if metric == "mIoU":
        assert (mask == stock["sem_seg"].argmax(0).cpu().numpy()).mean() > 0.99
    else:
        stuff = [one for one in stock.get("panoptic_seg", [0, []])[1] if not one["isthing"]]
        objects = stock["instances" if metric == "PQ" else "proposals"]
        assert len(json.loads(Path("found/masks/1.json").read_bytes())) == len(objects) + len(stuff)

    calibrate = {"OUTPUT_DIR": "again", "MODEL.WEIGHTS": "out/model_final.pth", "ADAPT.CLEAN.MAX_ITER": "0"}
    calibrate |= {"ADAPT.RECIPE": "calibrate", "ADAPT.SOURCE.IMAGES": "images"}
    main(["--config-file", config, *chain(*(dict(zip(words[::2], words[1::2], strict=True)) | calibrate).items())])
    assert json.loads(Path("again/run.json").read_bytes())["forecast"]["metric"] == metric


def test_a_perfect_panoptic_prediction_scores_100(panoptic):
    class Truth(Perfect):
        def forward(self, batch):
            (output,) = super().forward(batch)
            ids = torch.tensor(read_image(Path(batch[0]["pan_seg_file_name"])) @ np.array([1, 256, 0]))
            output["instances"].pred_masks = ids == 1 + output["instances"].pred_classes[:, None, None]
            segments = [{"id": n, "category_id": n % 299 - (n < 3), "isthing": n < 3} for n in (1, 2, 300, 301)]
            semantic = (ids - 299).clip(0) == torch.arange(3)[:, None, None]
            return [output | {"panoptic_seg": (ids, segments), "sem_seg": semantic.float()}]

    cfg = load_config(PANOPTIC, [*registered("()"), "ADAPT.TARGET.TEST.IMAGES", f"{panoptic}_separated"])
    scores = score_model(cfg, Truth(), {"clean": plan.TestSet(labeled_dataset(cfg, "ADAPT.TARGET.TEST"), "")}, "")[
        "clean"
    ]
    assert [scores[key] for key in ("PQ", "mIoU", "mask AP", "box AP")] == pytest.approx([100] * 4)
    assert list(scores["classes"]) == ["a", "b", "sky", "road"]


def test_a_semantic_label_outside_the_classes_is_named(panoptic, save):
    save(Path("stuff/1.png"), np.full((192, 256), 3, np.uint8))
    with pytest.raises(InputError, match=r"1.png has the labels 3, but the classes are 0 to 2"):
        make_plan(load_config(PANOPTIC, registered(f"{panoptic}_separated")))


@pytest.mark.parametrize("seed", range(5))
def test_proposal_recall_is_detectron2s(seed):
    cfg, truth = load_config(FASTER, settings("coco.json")), COCO("coco.json")
    for item in truth.anns.values():
        item.update(area=1, iscrowd=0)
    evaluator, outputs = ProposalEvaluator(labeled_dataset(cfg, "ADAPT.SOURCE.TEST").register()), []
    corners = torch.tensor([[x, y, x + w, y + h] for _, x, y, w, h in BOXES] * 3)
    for number in range(3):
        boxes = corners + 5 * torch.randn(6, 4, generator=torch.Generator().manual_seed(3 * seed + number))
        found = Instances((192, 256), proposal_boxes=Boxes(boxes), objectness_logits=torch.arange(6.0))
        outputs.append({"image_id": number, "proposals": found})
    evaluator.process(outputs, outputs)
    assert evaluator.evaluate()["segm"]["AR"] == pytest.approx(100 * _evaluate_box_proposals(outputs, truth)["ar"])


def test_augmented_scores_are_added_and_an_unmet_expectation_is_said(capsys):
    more = ["TEST.AUG.ENABLED", "True", "TEST.AUG.MIN_SIZES", "[64]", "ADAPT.SCENARIO", "baseline"]
    main(["--config-file", FASTER, *settings("voc", *more, "TEST.EXPECTED_RESULTS", "[['bbox', 'AP', 99, 1]]")])
    assert "box AP with TTA" in json.loads(Path("out/run.json").read_bytes())["metrics"]["clean"]
    assert "has 99 for bbox AP" in capsys.readouterr().err


def test_the_identity_and_the_plain_recipe_give_the_stock_trainers_losses(panoptic, monkeypatch):
    words = registered(f"{panoptic}_separated")
    own = dict(zip(words[::2], words[1::2], strict=True)) | {"SEED": "5", "MODEL.DEVICE": "cpu", "SOLVER.MAX_ITER": "4"}
    own |= {"ADAPT.CLEAN.MAX_ITER": "0", "ADAPT.ADAPTER": "identity", "ADAPT.RECIPE": "plain", "DATASETS.TEST": "()"}
    own |= {"MODEL.ROI_HEADS.NUM_CLASSES": "2", "MODEL.WEIGHTS": "start.pth", "INPUT.MIN_SIZE_TRAIN": "(48, 64, 80)"}
    own |= {"SOLVER.BASE_LR": "0.1", "DATASETS.TRAIN": f"('{panoptic}_separated',)", "MODEL.RESNETS.NORM": "BN"}
    config, losses = zoo("COCO-InstanceSegmentation/mask_rcnn_R_50_FPN_1x"), []
    (cfg := get_cfg()).merge_from_file(config)
    cfg.merge_from_list([*chain(*(pair for pair in own.items() if "ADAPT" not in pair[0])), "OUTPUT_DIR", "."])
    torch.save({"model": DefaultTrainer.build_model(cfg).state_dict()}, "start.pth")

    def keep(trainer, values, *others, write=SimpleTrainer._write_metrics, **more):
        losses.append([float(value.detach()) for value in values.values()])
        write(trainer, values, *others, **more)

    monkeypatch.setattr(SimpleTrainer, "_write_metrics", keep)
    seed_all_rng(5)
    (trainer := DefaultTrainer(cfg)).resume_or_load(resume=False)
    trainer.train()
    main(["--config-file", config, *chain(*own.items())])
    assert len(losses) == 8 and np.allclose(losses[:4], losses[4:], rtol=1e-4)
