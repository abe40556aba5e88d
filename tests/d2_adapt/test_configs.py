import fnmatch

import pytest
import torch
import torchvision
from detectron2 import model_zoo
from detectron2.modeling import build_model

from d2_adapt import prepare
from d2_adapt.config_loading import load_config
from d2_adapt.settings import check_settings
from d2_adapt.timm_weights import renamed
from pixel_adapt import InputError
from pixel_adapt.experiments.runs.folder import flatten
from pixel_adapt.runtime import console


@pytest.mark.parametrize("scenario", ["baseline", "oracle", "adapted"])
def test_the_cityscapes_recipe_is_the_zoos_at_batch_4_from_its_trained_model(scenario):
    zoo = "Cityscapes/mask_rcnn_R_50_FPN.yaml"
    cfg = load_config(f"cityscapes/{scenario}_mask_rcnn.yaml")
    ours, stock = flatten(cfg), flatten(model_zoo.get_config(zoo))
    different = {key for key in stock if ours[key] != stock[key]}
    set_at_run_time = {
        "DATASETS.TRAIN",
        "DATASETS.TEST",
        "MODEL.ROI_HEADS.NUM_CLASSES",
        "INPUT.MASK_FORMAT",
        "MODEL.DEVICE",
        "OUTPUT_DIR",
        "SEED",
    }
    assert different - set_at_run_time == {"SOLVER.IMS_PER_BATCH", "MODEL.WEIGHTS"}
    assert (4, scenario) == (cfg.SOLVER.IMS_PER_BATCH, cfg.ADAPT.SCENARIO)
    assert model_zoo.get_checkpoint_url(zoo).endswith(cfg.MODEL.WEIGHTS.removeprefix("detectron2://"))


def test_penn_fudan_folds_score_each_of_140_images_once_and_never_train_or_fit_on_it():
    names = [f"FudanPed{n:05d}" for n in range(1, 75)] + [f"PennPed{n:05d}" for n in range(1, 97)]
    scored = []
    for fold in (1, 2, 3):
        source = load_config(f"penn_fudan/fold{fold}.yaml").ADAPT.SOURCE
        parts = [[n for p in source[key].MATCH for n in fnmatch.filter(names, p)] for key in ("TRAIN", "SPARE", "TEST")]
        assert sorted(name for part in parts for name in part) == names
        scored += parts[2]
    assert len(scored) == len(set(scored)) == 140


def test_a_config_anywhere_inherits_a_shipped_one_as_people_type_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (
        "_BASE_: adapted_mask_rcnn.yaml\r\nOUTPUT_DIR: 2024\r\nSOLVER:\r\n  BASE_LR: 1e-3\r\n  STEPS: (5,)\r\nTEST:\r\n"
    )
    (tmp_path / "mine.yaml").write_text(text, "utf-8-sig")
    cfg = load_config("mine.yaml", ["SOLVER.GAMMA", "1", "INPUT.CROP.ENABLED", "true", "ADAPT.TARGET.MATCH", "a*"])
    assert (cfg.OUTPUT_DIR, cfg.SOLVER.BASE_LR, cfg.SOLVER.STEPS) == ("2024", 0.001, (5,))
    assert (cfg.SOLVER.GAMMA, cfg.INPUT.CROP.ENABLED, cfg.ADAPT.TARGET.MATCH) == (1.0, True, ("a*",))
    assert cfg.ADAPT.SCENARIO == "adapted"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ADAPT:\n  SENARIO: oracle", "Did you mean ADAPT.SCENARIO"),
        ("ADAPT:\n  TARGET: frames/", "such as ADAPT.TARGET.IMAGES"),
        ("SOLVER:\n  MAX_ITER: many", "must be a whole number"),
        ("ADAPT:\n\tSCENARIO: oracle", "line 2"),
        ("SEED: 1\nSEED: 2", "twice"),
        ("SOLVER.GAMMA: 1\nSOLVER: {GAMMA: 2}", "SOLVER.GAMMA twice"),
        ("OUTPUT_DIR: 1.10", "Put it in quotes"),
        ("SEED: !!python/object/apply:os.getpid []", "not valid YAML"),
        ("_BASE_: nothing.yaml", "no file nothing.yaml"),
    ],
)
def test_a_faulty_config_is_named(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_config(str(tmp_path / "mine.yaml"))


def test_renamed_resnet_weights_give_the_same_features():
    resnet = torchvision.models.resnet18().eval()
    model = build_model(load_config("slim_mask_rcnn.yaml", ["MODEL.DEVICE", "cpu"])).eval()
    model.load_state_dict(renamed(resnet.state_dict()), strict=False)
    image = torch.randn(1, 3, 64, 64)
    expected = torch.nn.Sequential(*list(resnet.children())[:-2])(image)
    assert torch.allclose(model.backbone.bottom_up(image)["res5"], expected, atol=1e-3)


def test_a_bases_setting_gives_way_to_the_childs_data_and_schedule_with_a_message(tmp_path, capsys):
    zoo = model_zoo.get_config_file("Cityscapes/mask_rcnn_R_50_FPN.yaml")
    text = f"_BASE_: {zoo}\nADAPT.SOURCE.TRAIN.IMAGES: mine\nSOLVER.LR_SCHEDULER_NAME: WarmupCosineLR"
    (tmp_path / "mine.yaml").write_text(text)
    with console.command():
        check_settings(load_config(str(tmp_path / "mine.yaml"), ["ADAPT.ADAPTER", "blur:1"]))
    named = {line.split()[0] for line in capsys.readouterr().err.splitlines()}
    assert named == {"DATASETS.TRAIN", "DATASETS.TEST", "SOLVER.STEPS", "MODEL.ROI_HEADS.NUM_CLASSES"}


def test_prepare_names_the_settings_that_it_replaces(config):
    with pytest.warns(UserWarning, match="is replaced") as caught:
        prepare(config("DATASETS.TRAIN", "coco_2017_train", "MODEL.ROI_HEADS.NUM_CLASSES", 3))
    assert [str(one.message).split()[0] for one in caught] == ["DATASETS.TRAIN", "MODEL.ROI_HEADS.NUM_CLASSES"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [("[a, b_c]", ("a", "b_c")), ("['a']", ("a",)), ("a", ("a",)), ("[BC]*", ("[BC]*",)), ("[B]*[0]", ("[B]*[0]",))],
)
def test_a_list_on_the_command_line_needs_no_quotes(config, text, expected):
    assert config("ADAPT.TARGET.MATCH", text).ADAPT.TARGET.MATCH == expected  # noqa: SIM300
