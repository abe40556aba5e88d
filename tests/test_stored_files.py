"""tests/stored holds an adapter and a record as each release wrote them, from a short run on generated streets."""

import json
from pathlib import Path

import pytest

from pixel_adapt import load
from pixel_adapt.experiments.reports.writing import write_report
from pixel_adapt.experiments.runs.record import read_record
from pixel_adapt.io.images import read_image

RELEASES = sorted((Path(__file__).parent / "stored").iterdir())


@pytest.mark.parametrize("folder", RELEASES, ids=lambda folder: folder.name)
def test_a_releases_adapter_and_record_open_whole(folder, scene):
    stored = json.loads((folder / "run.json").read_bytes())
    assert {"format": stored["format"]} | vars(read_record(folder)) == {
        "forecast": None,
        "forecast_note": None,
    } | stored
    adapter = load(folder / "adapter.safetensors")
    assert adapter.summary() == stored["adapter"]
    assert adapter(scene, 0).std() < scene.std()


def test_all_releases_go_into_one_report(tmp_path):
    write_report(RELEASES, tmp_path, predict=False)
    runs = json.loads((tmp_path / "report.json").read_bytes())["runs"]
    assert [run["versions"]["pixel-adapt"] for run in runs] == [folder.name for folder in RELEASES]


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parent.glob("stored/*/kinds/*.safetensors")), ids=lambda p: p.stem
)
def test_a_stored_adapter_gives_the_pixels_that_its_release_gave(path):
    adapted = load(path)(read_image(path.with_name("input.png")), seed=7)
    # Another processor may round a few floating-point results the other way.
    assert (adapted != read_image(path.with_suffix(".png"))).mean() < 0.01
