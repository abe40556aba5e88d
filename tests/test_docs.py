"""The manual's examples run, its commands and keys are the product's, and its links lead somewhere."""

import json
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import albumentations as A
import numpy as np
import pytest
import torch
import torchvision
import typer
from detectron2 import model_zoo
from detectron2.config import get_cfg, instantiate
from detectron2.data import DatasetCatalog, DatasetMapper, build_detection_train_loader
from detectron2.engine import DefaultTrainer
from detectron2.modeling import build_model
from detectron2.utils.env import seed_all_rng
from mmengine.config import Config
from mmengine.registry import init_default_scope
from mmengine.runner import Runner
from PIL import Image
from torchvision.transforms import v2

import d2_adapt
import mmseg_adapt.train
import pixel_adapt
from d2_adapt import train as train_net
from d2_adapt.config_loading import load_config
from d2_adapt.datasets.coco import load_coco
from d2_adapt.datasets.instance_masks import load_instance_masks
from mmseg_adapt.config import ADAPT_DEFAULTS
from pixel_adapt.cli.app import app
from pixel_adapt.experiments.runs.folder import flatten
from pixel_adapt.experiments.studies.matrix import read_study
from pixel_adapt.synthetic.skies.render import write_skies
from pixel_adapt.synthetic.streets.render import render_street

ROOT = Path(__file__).parents[1]
PAGES = {path.stem: path.read_text() for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
COMMANDS = typer.main.get_command(app).commands
TOOLS = {"python tools/train_net.py": "pixel-adapt train-net", "python tools/train_seg.py": "pixel-adapt train-seg"}
QUICK_SEGMENTATION = ["--cfg-options", "train_cfg.max_iters=2", "model.backbone.init_cfg=None"]  # with no download
DARK = "gamma:10"  # an adapter whose work cannot be missed


def blocks(page, language, heading=""):
    text = PAGES[page][PAGES[page].index(f"# {heading}") :]
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def commands(page):
    lines = [line for block in blocks(page, "(?:sh|console)") for line in block.replace("\\\n", "").splitlines()]
    for tool, command in TOOLS.items():
        lines = [re.sub(f"^(torchrun .*? ){tool[7:]}|^{tool}", command, line) for line in lines]
    lines = [re.sub(r"^torchrun .* pixel_adapt|^\$ pixel-adapt", "pixel-adapt", line) for line in lines]
    return [
        shlex.split(line, comments=True)[1:] for line in lines if line.startswith("pixel-adapt") and "[" not in line
    ]


def run(words):
    done = subprocess.run([sys.executable, "-m", "pixel_adapt", *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def project(tmp_path, monkeypatch, save):
    """The folders and files that the manual names."""
    monkeypatch.chdir(tmp_path)
    for number in range(6):
        image, ids = render_street(number, 128, 256)
        save(Path(f"data/clean/images/{number}.png"), image)
        save(Path(f"data/clean/masks/{number}.png"), ids * (ids >= 1000))
        save(Path(f"data/clean/classes/{number}.png"), (ids >= 1000).astype(np.uint8))
        save(Path(f"data/camera/{number}.jpg"), render_street(9 + number, 128, 256)[0], quality=20)
    images = Path("data/clean/images")
    records = load_instance_masks(sorted(images.iterdir()), images, Path("data/clean/masks"), "thing").records
    coco = {
        "images": [one | {"id": one["image_id"], "file_name": Path(one["file_name"]).name} for one in records],
        "annotations": [item | {"image_id": one["image_id"]} for one in records for item in one["annotations"]],
        "categories": [{"id": 0, "name": "thing"}],
    }
    Path("data/clean/instances.json").write_text(json.dumps(coco))
    pixel_adapt.load(DARK).save("camera.safetensors")
    return load_coco(images, Path("data/clean/instances.json"), (), "")


def test_your_camera_runs_from_its_folders_to_predictions(project, few_crops):
    shutil.copy(ROOT / "configs/own/mask_rcnn.yaml", ".")
    # Without the download, and short
    quick = ["MODEL.WEIGHTS", "", "MODEL.RESNETS.NORM", "BN", "MODEL.BACKBONE.FREEZE_AT", "0"]
    quick += ["ADAPT.CLEAN.MAX_ITER", "2", "SOLVER.MAX_ITER", "2", "INPUT.MIN_SIZE_TRAIN", "64"]
    quick += ["INPUT.MIN_SIZE_TEST", "32"]
    printed = [run(words + quick * (words[0] == "train-net")) for words in commands("your-camera")]
    assert printed[0].endswith("JPEG quality 20\n")
    assert Path("compare.html").exists()
    assert len(list(Path("predictions/overlays").iterdir())) == 6


def test_your_detector_runs_from_a_trained_model_to_coco_results(project, few_crops):
    own = "MODEL: {MASK_ON: False, WEIGHTS: '', RESNETS: {NORM: BN}, BACKBONE: {FREEZE_AT: 0}}\n"
    own += "INPUT: {MIN_SIZE_TEST: 32, MIN_SIZE_TRAIN: [64]}\nADAPT: {CLEAN: {MAX_ITER: 0}}"
    Path("my_detector.yaml").write_text(f"_BASE_: slim_mask_rcnn.yaml\n{own}")
    cfg = load_config("my_detector.yaml", ["MODEL.ROI_HEADS.NUM_CLASSES", "1", "MODEL.DEVICE", "cpu"])
    torch.save({"model": build_model(cfg).state_dict()}, "my_detector.pth")
    calibration, prediction = commands("your-detector")
    run([*calibration, "--set", "MODEL.ROI_HEADS.NUM_CLASSES=1", "--adapter", "camera.safetensors"])
    run([*prediction, "--match", "0"])
    assert Path("detections/results.json").exists() and Path("calibrated/inference.yaml").exists()
    assert "before and after" in Path("calibrated/report.html").read_text()
    Path("adapted.yaml").write_text(*blocks("your-detector", "yaml"))
    train_net.main(["--config-file", "adapted.yaml", "SOLVER.MAX_ITER", "1", "ADAPT.ADAPTER", "identity"])
    assert Path("output/adapted/run.json").exists()


def test_your_skies_runs_from_its_folder_to_cloud_cover(project):
    shutil.copy(ROOT / "configs/own/clouds.py", ".")
    write_skies(Path("real"), 5, 64, 64, "perspective", 7)
    Path("real/images").rename("data/skies")
    quick = {"train-seg": [*QUICK_SEGMENTATION, "adapt.source.train.count=8", "adapt.method=color-plus"]}
    for words in commands("your-skies"):
        run([{"500": "3"}.get(word, word) for word in words] + quick.get(words[0], []))
    assert len(Path("predictions/cloud_cover.csv").read_text().splitlines()) == 1 + 5
    assert len(list(Path("skies/masks").iterdir())) == 3
    assert len(list(Path("to_label/images").glob("*.json"))) == 5


def test_your_segmentation_runs_from_the_template_and_from_a_trained_model(project, few_crops):
    shutil.copy(ROOT / "configs/own/segmentation.py", ".")
    training, prediction = commands("your-segmentation")
    mmseg_adapt.train.main([*training[1:], *QUICK_SEGMENTATION])
    run(prediction)
    assert sorted(path.name for path in Path("predictions").iterdir()) == ["baseline_masks", "masks", "overlays"]

    shutil.copy("output/segmentation/config.py", "my_config.py")
    shutil.copy("output/segmentation/model_final.pth", "my_model.pth")
    Path("mine.py").write_text(*blocks("your-segmentation", "python"))
    mmseg_adapt.train.main(["mine.py", "--cfg-options", "work_dir=tuned", "adapt.train_baseline=False"])
    assert Path("tuned/calibrated.pth").exists() and Path("tuned/run.json").exists()


def example(page, heading, **names):
    code = blocks(page, "python", heading)[0]
    assert page != "your-code" or len(code.splitlines()) <= 5
    exec(code, names)
    return names


def test_the_python_example_gives_a_window_of_the_whole(project):
    names = example("adapters", "Adapters", np=np, image=render_street(0, 640, 1024)[0])
    assert np.array_equal(names["crop"], names["adapted"][100:612, 300:812])


def test_the_calibration_example_changes_the_model(project):
    before = (model := torch.nn.Conv2d(3, 2, 3)).weight.clone()
    example("calibration", "In your own code", model=model, torch=torch, v2=v2, pixel_adapt=pixel_adapt)
    assert not torch.equal(model.weight, before)


def test_the_calibration_example_for_a_torchvision_detector_normalizes(project, few_crops):
    backbone = torch.nn.Conv2d(3, 2, 3)
    before, names = backbone.weight.clone(), {"torch": torch, "pixel_adapt": pixel_adapt}
    names["model"] = torchvision.models.detection.FasterRCNN(backbone, 2, min_size=64)
    exec(blocks("calibration", "python", "In your own code")[1], names)
    assert names["transform"](np.zeros((64, 64, 3), np.uint8)).max() < -1.5 and not torch.equal(backbone.weight, before)


def test_a_stock_yacs_trainer_trains_through_the_adapter(project, few_crops):
    given = {"DefaultTrainer": DefaultTrainer, "build_detection_train_loader": build_detection_train_loader}
    trainer = example("your-code", "Detectron2, with a yacs", d2_adapt=d2_adapt, **given)["Trainer"]
    cfg = get_cfg()
    cfg.merge_from_file(model_zoo.get_config_file("COCO-InstanceSegmentation/mask_rcnn_R_50_FPN_1x.yaml"))
    small = "MODEL.DEVICE cpu MODEL.RESNETS.DEPTH 18 MODEL.RESNETS.RES2_OUT_CHANNELS 64 MODEL.RESNETS.NORM BN "
    small += "INPUT.MASK_FORMAT bitmask INPUT.MIN_SIZE_TRAIN (64,) SOLVER.IMS_PER_BATCH 4 SOLVER.MAX_ITER 1 "
    small += "DATALOADER.NUM_WORKERS 0 MODEL.ROI_HEADS.BATCH_SIZE_PER_IMAGE 8 DATASETS.TEST ()"
    seed_all_rng(0)
    cfg.merge_from_list([*small.split(), "DATASETS.TRAIN", (project.register(),)])
    Path(cfg.OUTPUT_DIR).mkdir()
    trainer, seen = trainer(cfg), []
    before = trainer.model.backbone.bottom_up.stem.conv1.weight.clone()
    cfg.INPUT.MIN_SIZE_TEST = 64
    given = {"model": trainer.model, "test_mapper": DatasetMapper(cfg, is_train=False), "d2_adapt": d2_adapt}
    example("your-code", "Detectron2, with calibration", **given)
    assert trainer.model.training and not torch.equal(trainer.model.backbone.bottom_up.stem.conv1.weight, before)
    trainer.model.register_forward_pre_hook(
        lambda _, batch: seen.extend(one["image"].float().median() for one in batch[0])
    )
    trainer.train()
    assert len(seen) == 4 and sorted(seen)[1] < 10  # a few images stay clean


def test_the_zoos_lazy_config_loads_through_the_adapter(project):
    dataloader = model_zoo.get_config("common/data/coco.py").dataloader
    dataloader.train.update(total_batch_size=1, num_workers=0)
    dataloader.train.dataset.names, dataloader.train.mapper.instance_mask_format = project.register(), "bitmask"
    assert next(iter(instantiate(dataloader.train)))[0]["image"].median() > 50
    example("your-code", "Detectron2, with a LazyConfig", dataloader=dataloader)
    (sample,) = next(iter(instantiate(dataloader.train)))
    assert sample["image"].median() < 10
    assert len(sample["instances"]) == len(DatasetCatalog.get(project.register())[sample["image_id"]]["annotations"])


def test_a_stock_mmsegmentation_config_loads_through_the_adapter(project):
    init_default_scope("mmseg")
    stock = Config.fromfile(Path(mmseg_adapt.train.__file__).parents[1] / "configs/base_clouds.py")
    stock.train_dataloader.dataset = {
        "type": "BaseSegDataset",
        "img_suffix": ".png",
        "metainfo": {"classes": ["a", "b"]},
        "data_prefix": {"img_path": "data/clean/images", "seg_map_path": "data/clean/classes"},
        "pipeline": stock.train_pipeline,
    }
    stock.dump("my_config.py")
    Path("adapted.py").write_text(blocks("your-code", "python", "MMSegmentation")[0])
    for name, is_dark in (("my_config.py", False), ("adapted.py", True)):
        batch = next(iter(Runner.build_dataloader(Config.fromfile(name).train_dataloader)))
        assert (batch["inputs"][0].median() < 10) == is_dark


def test_the_examples_for_other_pipelines_adapt(project, scene):
    class MyDataset(torch.utils.data.Dataset):
        def load_image(self, index):
            return scene

    results = [
        example("your-code", "torchvision", v2=v2)["transforms"](Image.fromarray(scene)).numpy(),
        example("your-code", "Albumentations", A=A)["transforms"](image=scene)["image"],
        example("your-code", "A plain", MyDataset=MyDataset, pixel_adapt=pixel_adapt)["Adapted"]().load_image(0),
    ]
    assert max(map(np.median, results)) < 20 < 50 < np.median(scene)


@pytest.mark.parametrize("words", [words for page in PAGES for words in commands(page)], ids=" ".join)
def test_every_command_in_the_manual_is_accepted(words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name, *rest = words
    for template in ROOT.glob("configs/own/*.*"):
        shutil.copy(template, ".")
    if name == "train-net":
        args = train_net._parser().parse_intermixed_args(rest)
        assert load_config(args.config_file, args.pairs).MODEL.MASK_ON
    elif name == "train-seg":
        args = mmseg_adapt.train._parser().parse_args(rest)
        assert mmseg_adapt.train.load_config(args.config, args.cfg_options).model
    else:
        given = COMMANDS[name].make_context(name, rest).params
        assert read_study(given["config"], {}).cells if name == "study" else given


def test_the_example_study_has_the_rows_that_it_names(tmp_path):
    (tmp_path / "mine.yaml").write_text(blocks("studies", "yaml")[0])
    assert {"camera", "DAIS", "oracle"} < {cell.row for cell in read_study(str(tmp_path / "mine.yaml"), {}).cells}


def test_the_reference_names_every_option_and_key():
    options = {word for command in COMMANDS.values() for one in command.params for word in one.opts if "--" in word}
    keys = [key for key in flatten(load_config("base_mask_rcnn.yaml")) if key.startswith("ADAPT.")]
    wanted = {"adapters": [*COMMANDS, *options], "detectron2": keys, "mmsegmentation": flatten(ADAPT_DEFAULTS)}
    for page, names in wanted.items():
        assert [name for name in names if not re.search(rf"{name.split('.')[-1]}\b", PAGES[page])] == []


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_a_file_and_a_heading(page):
    here = ROOT / ("README.md" if page == "README" else f"docs/{page}.md")
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = here.parent / name if name else here
        assert target.exists()
        headings = re.findall("^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_api_page_is_what_the_docstrings_say():
    assert runpy.run_path(str(ROOT / "tools/write_api_page.py"))["page"]() == PAGES["api"]
