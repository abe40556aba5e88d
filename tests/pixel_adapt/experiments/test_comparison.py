import json

import pytest
from scipy.stats import spearmanr
from typer.testing import CliRunner

from pixel_adapt import InputError, load
from pixel_adapt.cli.app import app
from pixel_adapt.experiments.comparison.comparison import Comparison
from pixel_adapt.methods.task import FitTask
from pixel_adapt.metrics.fidelity import fidelity


def through(spec, images, draw=0):
    return [load(spec)(image, 100 * draw + seed) for seed, image in enumerate(images)]


def test_the_unpaired_gap_ranks_adapters_as_fidelity_does(scenes):
    specs = ["camera:C", "camera:A", "camera:F", "jpeg:34", "blur:1", "noise:10", "blur:1+noise:10", "noise:30"]
    task = FitTask(scenes[:16], through("camera:C", scenes[16:32]), 0)
    rows = Comparison.of(task, {spec: load(spec) for spec in specs}).rows[1:]
    unseen = scenes[32:]
    paired = [
        fidelity(unseen, through(spec, unseen), *(through("camera:C", unseen, n) for n in (1, 2))) for spec in specs
    ]
    assert spearmanr(paired, [-row.texture.size for row in rows]).statistic > 0.85
    assert rows[0].texture_closed > 0.85


@pytest.mark.parametrize("count", [1, 3, 18])
def test_scenes_from_one_camera_show_no_clear_gap(scenes, count):
    (row,) = Comparison.of(FitTask(scenes[:18], scenes[18 : 18 + count], 0), {}).rows
    assert not (row.texture.is_clear or row.color.is_clear)


def test_the_command_writes_a_page_in_which_names_stay_text(scenes, tmp_path, save):
    source, target, page = tmp_path / "<b>source", tmp_path / "target", tmp_path / "gap.html"
    for number in range(6):
        save(source / f"{number}.png", scenes[number])
        save(target / f"{number}.png", load("camera:F")(scenes[6 + number], number))
    load("camera:F").save(adapter := tmp_path / "$\\x$<i>.safetensors")
    command = ["compare", "--source", source, "--target", target, "--adapter", adapter, "--output", page, "--json"]
    for _ in range(2):
        result = CliRunner().invoke(app, list(map(str, command)), catch_exceptions=False)
    assert json.loads(result.stdout)["rows"][1]["texture_closed"] > 0.8
    text = page.read_text()
    assert "&lt;b&gt;source" in text and "<b>" not in text and "<i>" not in text
    assert text.count('src="data:image/png') == 4
    assert tmp_path.name not in text
    page.write_text("my notes")
    with pytest.raises(InputError, match="did not write it"):
        CliRunner().invoke(app, list(map(str, command)), catch_exceptions=False)
    assert page.read_text() == "my notes"
