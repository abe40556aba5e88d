import csv
import json
import os
import shutil
import sys
from pathlib import Path

import mmseg
import pytest
from mmengine.config import Config

from mmseg_adapt.predict import predict
from mmseg_adapt.stored_config import read_stored_config
from mmseg_adapt.train import main
from pixel_adapt import InputError
from pixel_adapt.experiments.runs.prediction import predict_command
from pixel_adapt.synthetic.skies.render import write_skies

CAFE = os.fsdecode(b"caf\xe9")
TINY = "adapt.source.train.count=8 train_cfg.max_iters=1 train_dataloader.batch_size=2"
MAKES_A_FOLDER = "type='os.mkdir', path='ran'"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    root = tmp_path_factory.mktemp("skies") / CAFE
    write_skies(root, 2, 64, 64, "perspective", 0)
    test = {"_delete_": True, "images": str(root / "images"), "masks": str(root / "masks")}
    options = json.dumps({"adapt.source.test": test, "work_dir": str(root.parent / "run")})
    main(["baseline_clouds.py", "--json-options", options, "--cfg-options", *TINY.split()])
    return root.parent / "run"


@pytest.fixture
def run(trained, tmp_path, monkeypatch, scenes, save):
    monkeypatch.chdir(tmp_path)
    save(Path(f"day/{CAFE}.png"), scenes[0])
    save(Path(f"night/{CAFE}.png"), scenes[1])
    return Path(shutil.copytree(trained, "sent"))


def edit(run, old, new):
    text = (run / "config.py").read_text()
    assert old in text
    (run / "config.py").write_text(text.replace(old, new))


def test_a_run_on_a_latin_1_folder_stores_its_record_and_predictions(trained):
    record = json.loads((trained / "run.json").read_text(encoding="utf-8"))
    assert Path(record["data"]["tests"]["target"]["location"]).is_dir()
    assert (trained / "predictions_1.png").exists()


def test_a_row_is_replaced_only_from_the_same_input(run):
    for _ in range(2):
        predict(run, Path("day"), Path("out"))
    table = Path("out/cloud_cover.csv").read_text(encoding="utf-8")
    assert [row["image"] for row in csv.DictReader(table.splitlines())] == ["caf\\xe9.png"]
    with pytest.raises(InputError, match="another input"):
        predict(run, Path("night"), Path("out"))
    for name in ("masks", "overlays"):
        shutil.rmtree(Path("out", name))
    with pytest.raises(InputError, match="has rows for"):
        predict(run, Path("night"), Path("out"))
    assert Path("out/cloud_cover.csv").read_text(encoding="utf-8") == table


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("default_scope =", "import os; os.mkdir('ran')\ndefault_scope ="),
        ("default_scope =", "_base_ = ['../planted.py']\ndefault_scope ="),
        ("base_channels=8", "base_channels=__import__('os').mkdir('ran')"),
        ("dict(avg_non_ignore=True, type='CrossEntropyLoss')", f"dict({MAKES_A_FOLDER})"),
        ("dict(type='PackSegInputs')", f"dict({MAKES_A_FOLDER})"),
        ("dict(type='PackSegInputs')", "dict(type='RandomResize', scale=(8, 8), resize_type='planted.f')"),
        ("type='UNet'", "type='planted.Net'"),
        ("type='UNet'", "type='UNet', _scope_='planted'"),
    ],
)
def test_a_config_runs_no_code(run, monkeypatch, old, new):
    Path("planted.py").write_text("import os; os.mkdir('ran')")
    monkeypatch.syspath_prepend(os.getcwd())
    edit(run, old, new)
    with pytest.raises(InputError, match="config"):
        predict(run, Path("day"), Path("out"))
    assert not Path("ran").exists()


def test_a_config_loads_nothing_that_it_names(run, monkeypatch):
    Path("planted.py").write_text("import os; os.mkdir('ran')")
    Path("weights.pkl").write_bytes(b"cos\nmkdir\n(Vran\ntR.")
    monkeypatch.syspath_prepend(os.getcwd())
    edit(run, "'mmseg_adapt'", "'planted'")
    edit(run, "avg_non_ignore=True", "class_weight='weights.pkl'")
    edit(run, "type='UNet'", "type='mmseg.models.backbones.UNet', pretrained='open-mmlab://none'")
    predict(run, Path("day"), Path("out"))
    assert Path("out/cloud_cover.csv").exists() and not Path("ran").exists()


def test_a_users_own_model_needs_its_module_named(run, monkeypatch):
    Path("my_nets.py").write_text(
        "from mmseg.models import UNet\nfrom mmseg.registry import MODELS\n"
        "@MODELS.register_module()\nclass MyOwnNet(UNet): pass"
    )
    monkeypatch.syspath_prepend(os.getcwd())
    edit(run, "'UNet'", "'MyOwnNet'")
    with pytest.raises(InputError, match=r"MyOwnNet.*--import"):
        predict_command(predict, ["sent", "day", "out"])
    assert "my_nets" not in sys.modules
    predict_command(predict, ["--import=my_nets", "--", "sent", "day", "out"])
    assert Path("out/cloud_cover.csv").exists()


def test_a_stock_config_reads_as_mmengine_reads_it(tmp_path):
    stock = Config.fromfile(Path(mmseg.__file__).parent / ".mim/configs/_base_/models/fast_scnn.py")
    stock.test_pipeline = [{"type": "A", "limits": (-float("inf"), -1), "map": {0: 255}}]
    (tmp_path / "config.py").write_text(stock.pretty_text)
    read = read_stored_config(tmp_path / "config.py")
    assert (read.model, read.test_pipeline[0]["limits"]) == (stock.model, (-float("inf"), -1))
