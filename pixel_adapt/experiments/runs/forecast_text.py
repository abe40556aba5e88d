"""A run's forecast in plain words."""

from pixel_adapt.experiments.runs.recipe import CALIBRATE
from pixel_adapt.experiments.runs.record import RunRecord

NEXT_TO_NOTHING = 1.5  # points


def forecast_sentences(record: RunRecord) -> list[str]:
    """The most important one comes first."""
    note = [record.forecast_note] if record.forecast_note else []
    if not (forecast := record.forecast):
        return note
    metric, clean, before, after = (forecast[key] for key in ("metric", "baseline_clean", "baseline", "adapted"))

    if clean < NEXT_TO_NOTHING:
        return [f"There is no forecast, since the baseline has {clean:.1f} {metric} even on clean images."]

    def between(name: str) -> str:
        return "likely {low:.0f} to {high:.0f}".format_map(forecast[f"{name}_interval"])

    is_harmless = clean - before < NEXT_TO_NOTHING
    cost = "next to nothing" if is_harmless else f"{round(clean) - round(before)} {metric}"
    step = "calibration" if record.data.get("recipe") == CALIBRATE.name else "training"
    sentences = [
        f"This camera should cost your model {cost}: from {clean:.0f} to {before:.0f} ({between('baseline')}). "
        f"After {step}, expect {after:.0f} {metric} ({between('adapted')})."
    ]
    costs = [f"{part} {value:.0f}" for part, value in forecast["part_costs"].items() if value >= NEXT_TO_NOTHING]
    if costs and not is_harmless:
        sentences.append(
            f"{metric} that the baseline would regain without one cause (they do not add up): {', '.join(costs)}."
        )
    sentences.append(
        f"On clean images, {step} changes {metric} from {clean:.1f} to {forecast['adapted_clean']:.1f} (measured)."
    )
    return sentences + note
