"""Known distortions as text, such as `camera:F` or `blur:3+noise:10+jpeg:18`."""

import os

from pixel_adapt.adapters.chain import Chain
from pixel_adapt.adapters.stages.base import Stage
from pixel_adapt.adapters.stages.registry import STAGES, make_stage
from pixel_adapt.errors import InputError, unknown_name

# Table II of the shallow-discriminators paper.
CAMERAS = {
    "A": "blur:1+noise:5+jpeg:34",
    "B": "blur:1+noise:5+jpeg:26",
    "C": "blur:1+noise:10+jpeg:34",
    "D": "blur:3+noise:5+jpeg:34",
    "E": "blur:3+noise:10+jpeg:34",
    "F": "blur:3+noise:10+jpeg:18",
}
# Wide random augmentation. It needs no fit, so it is the control that a fit must beat.
BLIND = (
    "motion:3..18,wobble=90,p=0.3 + blur:0.4..3,p=0.35 + gamma:0.7..1.4,p=0.5 + veil:0.05..1.8,p=0.25 + "
    "exposure:-5..0.3,p=0.4 + noise:1..25,p=0.55 + chroma:0.3..1.4,p=0.6 + warmth:-0.4..0.4,p=0.6 + jpeg:15..95,p=0.6"
)
MAX_SPEC_LENGTH = 1000
_WORDS = ("blind", "identity")  # they take no level


def alternatives(text: str) -> list[str]:
    """The specs or paths that `|` joins. A path that exists is never split."""
    return [part.strip() for part in text.split("|")] if "|" in text and not os.path.exists(text) else [text]


def joined(value: object) -> str:
    """A config's spec or path, or its list of them, as one text."""
    return " | ".join(map(str, value)) if isinstance(value, list | tuple) else str(value or "")


def parse_spec(spec: str) -> Chain:
    """Stages joined by `+` apply from left to right. Case and spaces do not matter."""
    try:
        if len(spec) > MAX_SPEC_LENGTH:
            raise InputError(f"It is longer than {MAX_SPEC_LENGTH} characters.")
        return Chain(stage for term in spec.split("+") for stage in _parse_term(term))
    except InputError as error:
        raise InputError(
            f"'{spec[:80]}' is neither an adapter file nor a valid distortion. {error} "
            "Examples: camera:F, blur:3+noise:10+jpeg:18, my-camera.safetensors."
        ) from error


def _parse_term(term: str) -> tuple[Stage, ...]:
    name, _, level = (part.strip() for part in term.lower().partition(":"))
    if name == "identity" and not level:
        return ()
    if name == "blind" and not level:
        return parse_spec(BLIND).stages
    if name == "camera":
        if level.upper() not in CAMERAS:
            raise unknown_name("camera", level.upper(), CAMERAS)
        return parse_spec(CAMERAS[level.upper()]).stages
    if name not in STAGES:
        raise unknown_name("distortion", term.strip() if name in _WORDS else name, [*STAGES, "camera", *_WORDS])
    levels, *assignments = level.split(",")
    try:
        options = {key.strip(): _numbers(value, ":") for key, value in (text.split("=") for text in assignments)}
        numbers = _numbers(levels, "..")
    except ValueError:
        raise InputError(
            f"{name} needs one number after a colon, with a point for decimals, not '{level}'. "
            "A range is written 5..20, and options follow as in noise:10,grain=0.8."
        ) from None
    if len(options) < len(assignments):
        raise InputError(f"{name} is given an option twice.")
    return (make_stage(name, numbers, options),)


def _numbers(text: str, separator: str) -> float | list[float]:
    if "..." in text:
        raise ValueError(text)  # 1...5 could end at 5 or at .5
    numbers = [float(part) for part in text.split(separator)]
    return numbers if len(numbers) > 1 else numbers[0]
