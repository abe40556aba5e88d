"""Known distortions as text, such as `camera:F` or `blur:3+noise:10+jpeg:18`."""

from pixel_adapt.adapters.chain import STAGES, Chain, make_stage
from pixel_adapt.adapters.stages.base import Stage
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
MAX_SPEC_LENGTH = 1000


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
    if name == "camera":
        if level.upper() not in CAMERAS:
            raise unknown_name("camera", level.upper(), CAMERAS)
        return parse_spec(CAMERAS[level.upper()]).stages
    if name not in STAGES:
        raise unknown_name("distortion", term.strip() if name == "identity" else name, [*STAGES, "camera", "identity"])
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
