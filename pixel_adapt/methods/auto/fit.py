"""Candidates are fitted on part of the target, and scored by their gap to the rest."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pixel_adapt.adapters.base import Adapter
from pixel_adapt.adapters.chain import Chain
from pixel_adapt.adapters.sequence import Sequence as InSequence
from pixel_adapt.adapters.stages.codecs import Codec
from pixel_adapt.adapters.stages.processing import Curve
from pixel_adapt.errors import FitFailed, InputError
from pixel_adapt.io.image_sets import subset
from pixel_adapt.methods.auto.scenery import color_preset
from pixel_adapt.methods.camera.fit import fit_camera
from pixel_adapt.methods.color.color_plus import fit_color_plus
from pixel_adapt.methods.registry import method_function
from pixel_adapt.methods.task import FitTask
from pixel_adapt.metrics.gap import Gap
from pixel_adapt.metrics.resolution import Resolution, ResolutionSettings
from pixel_adapt.metrics.set_statistics import SetStatistics, set_statistics
from pixel_adapt.runtime import console

MIN_TO_HOLD_OUT = 12  # target images; fewer are all needed for the fit
HELD_OUT_SHARE, MAX_HELD_OUT = 0.25, 32
CLEARLY_BETTER = 0.85  # a more complex candidate must leave at most this share of the gap
MIN_COMPACT_MINUTES = 1.0

SAME_CAMERA = "Both folders look as if one camera took them, so the adapter changes nothing."
CLEANER = "The target is cleaner than the source ({}). No adapter can undo that, so this one changes nothing."
OTHER_SCENES = (
    "The folders also differ in colour, which may be their scenery, so colour is left alone. If they show the same "
    "kind of scenes, try --method color-plus."
)
GAP_REMAINS = "A gap remains. It may be scenery; if not, --minutes 10 lets the compact generator try to close it."


@dataclass(frozen=True)
class Candidate:
    adapter: Adapter
    texture: Gap
    color: Gap

    def beats(self, other: "Candidate", counts_color: bool) -> bool:
        def left(candidate: Candidate) -> float:
            """In units of the other's chance, so that the two gaps can be added."""
            color = candidate.color.size / other.color.chance if counts_color else 0
            return candidate.texture.size / other.texture.chance + color

        return left(self) < CLEARLY_BETTER * left(other)


def fit_auto(task: FitTask) -> Adapter:
    if task.distributed:
        raise InputError("The auto method runs in one process. Start it without torchrun, or choose a learned method.")
    started = time.monotonic()
    sizes = Resolution.of(task.source, task.target, task.settings({"default": ResolutionSettings()}))
    fitted_on, held_out = _split(task.target, task.seed)
    task = replace(task, target=fitted_on)
    (target,) = set_statistics(held_out, "target", task.seed, sizes.target_scale, region=task.target_region)
    candidates: dict[str, Candidate] = {}

    def score(adapters: dict[str, Adapter]) -> list[SetStatistics]:
        views = set_statistics(task.source, "source", task.seed, sizes.source_scale, list(adapters.values()))
        for (name, adapter), view in zip(adapters.items(), views, strict=True):
            candidates[name] = Candidate(adapter, view.texture_gap(target), view.color_gap(target))
        return views

    camera = fit_camera(task)
    source, _ = score({"none": Chain([]), "camera": camera})
    nothing, notes = candidates["none"], list[str]()
    # The camera has tested each of its stages, so it stands unless the held-out images speak against it.
    chosen = "camera" if camera.stages and not nothing.beats(candidates["camera"], False) else "none"
    if reason := _cleaner(task, camera, candidates[chosen], source, held_out, sizes):
        chosen, notes = "none", [CLEANER.format(reason)]
    elif candidates[chosen].color.is_clear:
        (all_target,) = set_statistics(fitted_on, "target", task.seed, sizes.target_scale, region=task.target_region)
        if preset := color_preset(source.samples, all_target.samples):
            color = fit_color_plus(replace(task, preset=preset, changes={}))
            texture = Chain(stage for stage in camera.stages if not isinstance(stage, Curve))
            score({"colour": color} | ({"both": InSequence([color, texture])} if texture.stages else {}))
            best = "both" if "both" in candidates and chosen == "camera" else "colour"
            best = "colour" if candidates["colour"].beats(candidates[best], True) else best
            chosen = best if candidates[best].beats(candidates[chosen], True) else chosen
        else:
            notes.append(OTHER_SCENES)
    if candidates[chosen].texture.is_clear and not notes and chosen in ("none", "camera"):
        minutes = (task.minutes or 0) - (time.monotonic() - started) / 60
        if minutes < MIN_COMPACT_MINUTES or sizes.source_scale * sizes.target_scale != 1:
            notes += [GAP_REMAINS] if sizes.source_scale * sizes.target_scale == 1 else []
        elif compact := _compact(task, minutes, camera if chosen == "camera" else None):
            score({"compact": compact})
            chosen = "compact" if candidates["compact"].beats(candidates[chosen], False) else chosen
    if chosen == "none" and not (notes or nothing.texture.is_clear or nothing.color.is_clear):
        notes.append(SAME_CAMERA)
    for note in notes:
        console.say(note)
    adapter = candidates[chosen].adapter
    adapter.fitting = {
        **(camera.fitting or {}),
        **(adapter.fitting or {}),
        "chosen": chosen,
        "target_images_held_out": 0 if held_out is fitted_on else len(held_out),
        "gaps": {name: round(candidate.texture.size, 2) for name, candidate in candidates.items()},
        "gap_by_chance": round(candidates[chosen].texture.chance, 2),
        "note": " ".join(notes) or None,
    }
    return adapter


def _split(images: Sequence[np.ndarray], seed: int) -> tuple[Sequence[np.ndarray], Sequence[np.ndarray]]:
    if len(images) < MIN_TO_HOLD_OUT:
        return images, images
    order = np.random.default_rng([seed, 1]).permutation(len(images))
    count = min(round(HELD_OUT_SHARE * len(images)), MAX_HELD_OUT)
    return subset(images, np.sort(order[count:])), subset(images, np.sort(order[:count]))


def _cleaner(
    task: FitTask,
    camera: Chain,
    best: Candidate,
    source: SetStatistics,
    held_out: Sequence[np.ndarray],
    sizes: Resolution,
) -> str | None:
    """What the source has and the target lacks, if a camera in that direction closes the gap that ours leaves."""
    adds_coding = (
        any(isinstance(stage, Codec) for stage in camera.stages) and not (camera.fitting or {})["source_codec"]
    )
    if adds_coding or task.target_region is not None or (camera.stages and not best.texture.is_clear):
        return None
    if not camera.stages and best.texture.size < best.texture.chance * 1.3:
        return None
    backward = fit_camera(replace(task, source=task.target, target=task.source))
    (degraded,) = set_statistics(held_out, "target", task.seed, sizes.target_scale, [backward])
    gap = degraded.texture_gap(source)
    explains = backward.stages and not gap.is_clear and gap.size < CLEARLY_BETTER * best.texture.size
    return f"which has {backward.describe()}" if explains else None


def _compact(task: FitTask, minutes: float, camera: Chain | None) -> Adapter | None:
    """It would keep the faults of a camera that was turned down, so it then starts from no change."""
    changes = {} if camera else {"imitation": 0, "adversarial_rate": 0.5}
    try:
        return method_function("compact")(
            replace(task, minutes=minutes, camera=camera, preset="default", changes=changes)
        )
    except FitFailed as error:
        console.say(str(error))
        return None
