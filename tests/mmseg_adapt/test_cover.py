import csv
import json
import shutil
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from mmseg_adapt import sky_segmentor
from mmseg_adapt.config import load_config
from mmseg_adapt.datasets import LabelMeDataset, MaskFolderDataset
from mmseg_adapt.pick import pick
from mmseg_adapt.predict import predict
from mmseg_adapt.run import SegmentationRun
from mmseg_adapt.stored_run import StoredRun
from mmseg_adapt.train import main
from pixel_adapt import InputError
from pixel_adapt.experiments.runs.prediction import PredictOptions
from pixel_adapt.io.video import video_writer
from pixel_adapt.metrics.sky_frames import SkyFrame
from pixel_adapt.synthetic.skies.render import render_sky

TABLE_ONLY = PredictOptions(pictures=False)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    root = tmp_path_factory.mktemp("station")
    skies = {"type": "SyntheticSkyDataset", "view": "all-sky", "count": 40, "size": 96}
    (root / "run.py").write_text(f"adapt = dict(scenario='baseline', source=dict(train={skies}))")
    options = [f"work_dir={root / 'run'}", "train_cfg.max_iters=50", "train_dataloader.batch_size=4"]
    main([str(root / "run.py"), "--cfg-options", *options])
    return root / "run"


@pytest.fixture(autouse=True)
def skies(tmp_path, monkeypatch, save):
    monkeypatch.chdir(tmp_path)
    images = [render_sky(seed, 128, 128, "all-sky")[0] for seed in range(6)]
    for hour, image in enumerate(images):
        save(Path(f"day/20240621_{4 * hour:02d}0000.png"), image)
    return images


def table():
    return {row["image"]: row for row in csv.DictReader(Path("out/cloud_cover.csv").read_text().splitlines())}


def test_a_days_folder_gives_times_covers_reasons_and_a_page(run, skies, save):
    stars = 15 + np.uint8(200) * (np.random.default_rng(0).random((300, 300, 1)) < 0.005).repeat(3, 2)
    odd = {
        "<b>black": skies[0] * 0,
        "white": skies[0] * 0 + 255,
        "stars": stars,
        "thumbnails/small": skies[0][::4, ::4],
    }
    for name, image in odd.items():
        save(Path(f"day/{name}.png"), image)
    Path("day/cut.jpg").write_bytes(b"\xff\xd8")
    options = "--input day --output out --timezone Europe/Berlin --site 52.5 -13.4 --max-zenith 70"
    subprocess.run([sys.executable, "-m", "pixel_adapt", "predict", run, *options.split()], check=True)
    rows = table()
    assert {name: (row["cloud_cover"], row["oktas"], row["flag"]) for name, row in rows.items() if not row["time"]} == {
        "<b>black.png": ("", "", "too dark"),
        "white.png": ("", "", "burnt out"),
        "stars.png": ("", "", "unlike the frames that the model knows"),
        "cut.jpg": ("", "", "unreadable"),
    }
    night, noon = rows["20240621_000000.png"], rows["20240621_160000.png"]
    assert list(noon)[:3] == ["image", "cloud_cover", "valid_pixels"]
    assert (noon["time"], noon["time_zone"], noon["max_zenith"]) == ("2024-06-21T16:00:00+02:00", "Europe/Berlin", "70")
    assert float(night["sun_elevation"]) < 0 and float(noon["sun_elevation"]) > 55
    assert abs(int(noon["oktas"]) - 8 * float(noon["solid_angle_cover"])) < 0.7
    assert int(night["valid_pixels"]) == pytest.approx(0.93 * skies[0].any(axis=2).sum(), rel=0.08)
    page = Path("out/cloud_cover.html").read_text()
    assert "6 of 10 frames" in page and "&lt;b&gt;black" in page and "<b>" not in page and page.count("<img") > 7


def test_cover_follows_neither_the_exposure_nor_binning(run, skies, save):
    for number, image in enumerate(skies):
        for name, pixels in {"half": image // 2, "quarter": image // 4}.items():
            save(Path(f"in/{name}{number}.png"), pixels)
        save(Path(f"in/binned{number}.png"), Image.fromarray(image // 2).resize((96, 96), Image.Resampling.BOX))
    save(Path("in/wide.png"), skies[0][:90])
    mask = save(Path("valid.png"), np.hypot(*np.ogrid[-64:64, -64:64]) < 45)
    predict(run, Path("in"), Path("out"), mask, TABLE_ONLY)
    assert [path.name for path in Path("out").iterdir()] == ["cloud_cover.csv"]
    assert table()["wide.png"]["flag"] == "not the shape of the mask"
    half, quarter, binned = (
        np.array([float(table()[f"{name}{number}.png"]["cloud_cover"]) for number in range(6)])
        for name in ("half", "quarter", "binned")
    )
    assert np.ptp(half) > 0.3
    assert np.abs(quarter - half).max() < 0.03 and np.abs(binned - half).max() < 0.06


def test_running_again_measures_only_what_is_new_or_changed(run, skies, save, monkeypatch):
    calls, classify = [], StoredRun.classify
    monkeypatch.setattr(StoredRun, "classify", lambda *arguments: calls.append(1) or classify(*arguments))

    def measured(options):
        calls.clear()
        predict(run, Path("day"), Path("out"), options=options)
        return len(calls)

    Path("day/late.png").write_bytes(b"")
    assert [measured(options) for options in (TABLE_ONLY, TABLE_ONLY, None, None, TABLE_ONLY)] == [6, 0, 6, 0, 0]
    before = table()
    for name in ("late", "new"):
        save(Path(f"day/{name}.png"), skies[0])
    assert measured(None) == 2
    assert table()["late.png"]["cloud_cover"] and len(table()) == 8
    assert all(table()[name] == row for name, row in before.items() if name != "late.png")
    assert measured(PredictOptions(station={"max_zenith": 60})) == 8
    monkeypatch.setattr(StoredRun, "load_model", lambda *_: pytest.fail("No frame is new, so no model is needed."))
    assert measured(PredictOptions(station={"max_zenith": 60})) == 0


def test_what_the_mask_hides_changes_neither_the_exposure_nor_the_colour_refinement(run, skies, monkeypatch):
    seen, stored = [], StoredRun(run, None)
    stored._cfg.model.type = "SkySegmentor"
    model = stored.load_model(run / "model_final.pth")
    model.backbone.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0][..., :32, :]))
    monkeypatch.setattr(
        sky_segmentor, "refined_by_color", lambda image, odds, valid: seen.append(torch.tensor(image[valid])) or odds
    )
    region = np.indices((128, 128))[0] < 48
    for wall in (0, 255):
        stored.classify([model], SkyFrame(np.where(region[..., None], skies[0], np.uint8(wall)), region))
    assert torch.equal(seen[0], seen[2]) and torch.equal(seen[1], seen[3])


def test_a_table_of_version_0_3_keeps_its_rows_and_says_so(run):
    Path("out").mkdir()
    Path("out/cloud_cover.csv").write_text("image,cloud_cover,valid_pixels\nold.png,0.2500,100\n")
    predict(run, Path("day"), Path("out"))
    assert list(table()["old.png"].values())[:4] == ["old.png", "0.2500", "100", ""] and len(table()) == 7
    assert len({row["model"] for row in table().values()}) == 2
    assert "2 different models" in Path("out/cloud_cover.html").read_text()


def test_a_time_lapse_gets_a_row_for_each_frame_and_belongs_to_its_file(run, skies):
    for folder, images in {"a": skies, "b": skies[::-1]}.items():
        with video_writer(Path(f"{folder}/20240621T060000Z.mp4"), Fraction(25), "") as write:
            for image in images:
                write(image)
    predict(run, Path("a/20240621T060000Z.mp4"), Path("out"), options=PredictOptions(station={"frame_interval": 600}))
    assert [row["time"][11:16] for row in table().values()] == [f"06:{ten}0" for ten in range(6)]
    assert Path("out/overlays/20240621T060000Z.mp4").exists()
    for name in ("masks", "overlays"):
        shutil.rmtree(Path("out", name))
    with pytest.raises(InputError, match="has rows for"):
        predict(run, Path("b/20240621T060000Z.mp4"), Path("out"), options=TABLE_ONLY)


def test_picked_frames_load_as_masks_and_as_labelme_files_and_are_never_replaced(run, skies, save):
    save(Path("day/black.png"), skies[0] * 0)
    command = [sys.executable, "-m", "pixel_adapt", "pick", run, "--input", "day", "--output", "few", "--count", "3"]
    subprocess.run(command, check=True)
    load = {"pipeline": [{"type": "LoadAnnotations"}]}
    masks, polygons = MaskFolderDataset("few/images", "few/masks", **load), LabelMeDataset("few/images", **load)
    assert len(masks) == len(polygons) == 3
    assert all((masks[n]["gt_seg_map"] == polygons[n]["gt_seg_map"]).mean() > 0.9 for n in range(3))
    with pytest.raises(InputError, match="corrections"):
        pick(run, Path("day"), Path("few"))
    with pytest.raises(InputError, match="has 6 frames"):
        pick(run, Path("day"), Path("more"), count=7)


@pytest.mark.parametrize("stored", ["{", [[1, 2]], {"a": 1}, [["x"] * 21]])
def test_a_damaged_record_of_known_skies_is_named(run, stored):
    sent = Path(shutil.copytree(run, "sent"))
    (sent / "known_skies.json").write_text(stored if stored == "{" else json.dumps(stored))
    with pytest.raises(InputError, match=r"known_skies\.json is damaged"):
        predict(sent, Path("day"), Path("out"))


@pytest.mark.parametrize(
    ("view", "night", "hours", "stated", "expected"),
    [
        ("perspective", 0, range(6, 21, 2), {}, {}),
        ("all-sky", 0, range(6, 21, 2), {}, {"view": "all-sky"}),
        ("all-sky", 1, [23] * 24, {}, {"view": "all-sky", "night": 0.5}),
        ("perspective", 0, range(0, 24, 3), {}, {"night": 0.5}),
        ("all-sky", 0, range(0, 24, 3), {"view": "mixed", "night": 0.2}, {"view": "mixed", "night": 0.2}),
    ],
    ids=["days", "fisheye", "stars", "round the clock", "stated"],
)
def test_rendered_skies_get_the_lens_and_the_hours_of_the_footage(save, view, night, hours, stated, expected):
    for number, hour in enumerate(hours):
        save(Path(f"frames/202406{number + 1:02d}_{hour:02d}0000.png"), render_sky(number, 224, 224, view, night)[0])
    skies = {"type": "SyntheticSkyDataset", "count": 2, "size": 64}
    Path("run.py").write_text(f"adapt = dict(source=dict(train={skies | stated}), target=dict(images='frames'))")
    for scenario in ("baseline", "adapted"):
        assert (
            SegmentationRun(load_config("run.py", {"adapt.scenario": scenario})).plan.source.settings
            == skies | expected
        )
