from dataclasses import replace
from pathlib import Path

from pixel_adapt.experiments.runs.forecast_text import forecast_sentences
from pixel_adapt.experiments.runs.record import read_record


def sentences(baseline):
    record = read_record(Path(__file__).parents[2] / "stored/0.3.0")
    forecast = {"metric": "AP", "baseline": baseline, "adapted": 40.4, "baseline_clean": 48.2, "adapted_clean": 46.0}
    forecast |= {"baseline_interval": {"low": 10, "high": 50}, "adapted_interval": {"low": 36, "high": 45}}
    forecast |= {"part_costs": {"codec": 21.2, "lens": 6.0, "noise": 0.3}}
    return forecast_sentences(replace(record, forecast=forecast, data={"recipe": "calibrate"}))


def test_a_forecast_names_the_cost_and_its_main_causes():
    first, causes, _ = sentences(14.2)
    assert first.startswith("This camera should cost your model 34 AP: from 48 to 14 (likely")
    assert "After calibration, expect 40 AP (likely 36 to 45)" in first and causes.endswith(": codec 21, lens 6.")


def test_a_harmless_camera_is_named_first():
    first, _ = sentences(47.5)
    assert first.startswith("This camera should cost your model next to nothing")
