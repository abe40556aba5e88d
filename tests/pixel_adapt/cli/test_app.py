import json
import sys

import numpy as np
import pytest
from PIL import Image

from pixel_adapt import load
from pixel_adapt.cli.app import main
from pixel_adapt.methods.camera.coding import find_coding
from pixel_adapt.metrics.image_samples import sample_images


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["pixel-adapt", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def test_fit_then_show_then_apply(run, tmp_path, scenes, save):
    for index in range(6):
        save(tmp_path / f"source/{index}.png", scenes[index])
        save(tmp_path / f"target/{index}.png", load("jpeg:18")(scenes[6 + index]))
    status, found, _ = run("fit --source source --target target --output cam.safetensors")
    assert (status, found.endswith("JPEG quality 18\n")) == (0, True)
    assert run("show cam.safetensors")[1].startswith(f"{found}Fitted by the auto method")
    assert json.loads(run("show cam.safetensors --json")[1])["fitting"]["target_images"] == 6
    assert run("apply --adapter cam.safetensors --input source/0.png --output out")[0] == 0
    samples = sample_images([np.array(Image.open(tmp_path / "out/0.png"))], "target", 0)
    assert find_coding(samples, samples).codec.level == 18


def test_apply_keeps_names_and_seeds_each_image_on_its_own(run, tmp_path, scene, save):
    for name in ("a.v2.BMP", "sub/a.v2.bmp"):
        save(tmp_path / "in" / name, scene)
    results = []
    for output, seed in (("one", 0), ("two", 0), ("one", 1)):
        assert run(f"apply --adapter noise:9 --input in --output {output} --seed {seed}")[0] == 0
        results.append([(tmp_path / output / name).read_bytes() for name in ("a.v2.png", "sub/a.v2.png")])
    assert results[0] == results[1]
    assert len({*results[0], *results[2]}) == 4


def test_apply_finishes_the_others_when_one_is_damaged_and_keeps_them_next_time(run, tmp_path, scene, save):
    save(tmp_path / "in/good.png", scene)
    (tmp_path / "in/[bold]bad.png").write_text("not an image")
    status, _, errors = run("apply --adapter blur:1 --input in --output in/out")
    assert status == 1
    assert "[bold]bad.png" in errors
    written = (tmp_path / "in/out/good.png").stat().st_mtime_ns
    assert "1 of 2 images failed" in run("apply --adapter blur:1 --input in --output in/out")[2]
    assert (tmp_path / "in/out/good.png").stat().st_mtime_ns == written


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("apply --adapter blur:1 --input in --output in", "overwrite the input"),
        ("apply --adapter blur:1 --input in --output twins", "did not write"),
        ("apply --adapter blur:1 --input twins --output out", "would both be written"),
        ("apply --adapter blur:1 --input nowhere --output out", "nowhere does not exist"),
        ("fit --source in --target in --output in/a.png", "not an adapter file"),
        ("show blur:x", "needs one number"),
        ("predict in --input in --output out", "no finished run"),
    ],
)
def test_a_refusal_is_one_line_and_changes_no_file(run, tmp_path, scene, save, line, message):
    paths = [save(tmp_path / name, scene) for name in ("in/a.png", "twins/a.png", "twins/a.jpg")]
    before = {path: path.read_bytes() for path in paths}
    status, _, errors = run(line)
    assert (status, errors.count("\n")) == (1, 1)
    assert message in errors
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


def test_skies_then_a_labelled_colour_fit_then_a_lut(run, tmp_path):
    for name, seed in (("source", 0), ("target", 1)):
        assert run(f"skies --output {name} --count 6 --height 64 --width 64 --seed {seed}")[0] == 0
    folders = "--source source/images --source-labels source/masks --target target/images"
    assert run(f"fit {folders} --method color-plus --output look")[0] == 0
    assert json.loads(run("show look --json")[1])["fitting"]["used_source_labels"]
    assert run(f"fit {folders} --method color-plus --preset style --output look")[0] == 0
    assert run("lut --adapter look --input source/images/sky_0_000000.png --output a.cube")[0] == 0
    assert len((tmp_path / "a.cube").read_text().splitlines()) == 2 + 33**3
