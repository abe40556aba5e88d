import json
import os
import shutil
import sys

import numpy as np
import pytest
from PIL import Image

from pixel_adapt import InputError, load
from pixel_adapt.cli.app import main
from pixel_adapt.io.batches import Batch
from pixel_adapt.io.digests import digest, file_digest
from pixel_adapt.io.image_sets import find_footage
from pixel_adapt.io.images import write_png
from pixel_adapt.methods.camera.codecs.detection import detect_codec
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
    assert detect_codec(samples, samples).stage.level == 18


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
        ("apply --adapter blur:1 --adapter=blur:2 --input in --output out", "--adapter is given 2 times"),
        ("report in --predictions --no-predictions", "--predictions is given 2 times"),
        ("train-net --config-file a.yaml --config-file=b.yaml", "--config-file is given 2 times"),
        ("compare --source in --target in --set a=1 --set a=2", "a is set twice"),
        ("study demo.yaml --slurm nodes=1 --slurm nodes=2", "nodes is set twice"),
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


def test_apply_replaces_an_output_only_from_the_same_input(run, tmp_path, scenes, save):
    def apply(source, more="--adapter blur:1"):
        status, _, errors = run(f"apply --input {source} --output out {more}")
        return status, "another input" in errors, (tmp_path / "out/a.png").read_bytes()

    save(tmp_path / "day/a.png", scenes[0])
    save(tmp_path / "night/a.jpg", scenes[1])
    save(tmp_path / "night/b.png", scenes[2])
    first = apply("day")[2]
    assert apply("night") == apply("night/a.jpg") == (1, True, first)
    assert os.listdir("out") == ["a.png"]
    shutil.copytree("day", "backup")
    assert apply("backup") == (0, False, first)
    save(tmp_path / "day/a.png", scenes[3])
    save(tmp_path / "day/c.png", scenes[4])
    results = [apply("day"), apply(tmp_path / "day", "--adapter noise:5"), apply("day", "--adapter noise:5 --seed 1")]
    assert [status for status, *_ in results] == [0, 0, 0]
    assert len({first, *(pixels for *_, pixels in results)}) == 4


def test_apply_skips_what_it_made_from_this_input_and_takes_other_outputs(run, tmp_path, scenes, save):
    def outputs(source, output):
        assert run(f"apply --adapter blur:1 --input {source} --output {output}")[0] == 0
        return sorted(path.relative_to(tmp_path / output).as_posix() for path in (tmp_path / output).rglob("*.png"))

    save(tmp_path / "in/a.png", scenes[0])
    save(tmp_path / "in/sub/b.png", scenes[1])
    save(tmp_path / "other/c.png", scenes[2])
    assert outputs("in", "in/one") == outputs("in", "in/two") == outputs("in/one", "in/three") == ["a.png", "sub/b.png"]
    outputs("other", "in/borrowed")
    assert outputs("in", "out") == ["a.png", "borrowed/c.png", "sub/b.png"]


def test_outputs_of_0_3_are_neither_replaced_nor_adapted_again(run, tmp_path, scenes, save):
    ours, _ = save(tmp_path / "day/a.png", scenes[0]), save(tmp_path / "night/a.png", scenes[1])
    stamp = digest(["0.3.0", load("blur:1").fingerprint(), 0, file_digest(ours)])
    for name in ("out/a.png", "day/old/a.png", "day/old/sub/b.png"):
        write_png(tmp_path / name, scenes[2], stamp)
    assert [run(f"apply --adapter blur:1 --input {name} --output out")[0] for name in ("night", "day")] == [1, 1]
    assert "1 adapted image" in run("apply --adapter blur:1 --input day --output new")[2]
    assert "2 adapted images" in run("apply --adapter blur:1 --input day/old --output again")[2]


def test_skies_and_apply_do_not_replace_each_others_images(run):
    skies = "skies --count 1 --height 64 --width 64 --output"
    assert [run(f"{skies} {name}")[0] for name in ("one", "one", "two")] == [0, 0, 0]
    assert [run(f"apply --adapter blur:1 --input one --output {name}")[0] for name in ("two", "three")] == [1, 0]
    assert run(f"{skies} three")[0] == run(f"{skies} one --view all-sky")[0] == 1


def test_a_latin_1_name_is_kept(run, tmp_path, scene, save):
    name = os.fsdecode(b"caf\xe9")
    save(tmp_path / name / f"{name}.png", scene)
    assert run(f"apply --adapter noise:3 --input {name} --output {name}2")[0] == 0
    assert os.listdir(b"caf\xe92") == [b"caf\xe9.png"]


def test_skies_then_a_labelled_colour_fit_then_a_lut(run, tmp_path):
    for name, seed in (("source", 0), ("target", 1)):
        assert run(f"skies --output {name} --count 6 --height 64 --width 64 --seed {seed}")[0] == 0
    folders = "--source source/images --source-labels source/masks --target target/images"
    assert run(f"fit {folders} --method color-plus --output look")[0] == 0
    assert json.loads(run("show look --json")[1])["fitting"]["used_source_labels"]
    assert run(f"fit {folders} --method color-plus --preset style --output look")[0] == 0
    assert run("lut --adapter look --input source/images/sky_0_000000.png --output a.cube")[0] == 0
    assert len((tmp_path / "a.cube").read_text().splitlines()) == 2 + 33**3


def test_masks_and_thumbnails_beside_the_photos_are_not_fitted_on(tmp_path, scene, save):
    for folder in ("images", "Masks", "day/thumbnails"):
        save(tmp_path / folder / "a.png", scene)
    assert find_footage(tmp_path, "") == [tmp_path / "images/a.png"]
    assert find_footage(tmp_path / "Masks", "") == [tmp_path / "Masks/a.png"]


def test_a_folder_of_videos_is_no_batch_of_images(tmp_path, scenes, save_video):
    save_video(tmp_path / "in/a.mp4", scenes[:2])
    with pytest.raises(InputError, match="one video at a time"):
        Batch("predict", tmp_path / "in", tmp_path / "out")
