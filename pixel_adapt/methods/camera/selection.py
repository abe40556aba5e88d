"""Which stages the target supports: each must improve the match by more than chance."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.optimize import lsq_linear

from pixel_adapt.adapters.stages.codecs import Heif
from pixel_adapt.methods.camera.search import Search, best_step
from pixel_adapt.methods.camera.unknowns import EXTRAS, NOISE_ALLOWANCE, UNKNOWNS, Guess, moved, without

# In χ², or more where the scenes differ beyond chance.
SIGNIFICANT = 4.0
WORTH_EXTRAS = 14.0
WORTH_STRONG_NOISE = 30.0
OTHER_SCENES = 4  # times as much is asked of extras that leave a misfit, since they may be fitting scenery
POOR_FIT = 4.0  # for each residual
BEYOND_DOUBT = 200.0  # the other stages could not make up for this much; with many, trying costs more
FAINT = 1.2  # a level within this factor of the lowest counts as none
STRONG_NOISE = 15  # σ
BLURS = (0.6, 1, 1.6, 2.5, 4)  # the slope of a weaker blur is too flat to start from
NOISE_KEPT = (0.015, 0.04, 0.1, 0.2, 0.35)  # ratios of JPEG 2000's error to the noise
SHOWN_BY_ONE_SCENE = ["grain", "chroma_grain", "chroma"]  # the other extras cannot be told from its content
GRAINY = {"grain": math.log(0.7), "chroma_grain": math.log(1.1)}


def plain_guess(search: Search) -> Guess:
    """The best blur, white noise and codec level."""
    guess = search.rough_start()
    search.imagine_scenes(guess)
    if "jpeg2000" in guess:
        return search.refine(guess, steps=3)  # it is slow, and its rough start has tried other levels
    guess = search.refine(guess)
    return search.refine(elsewhere) if (elsewhere := search.rescan(guess)) != guess else guess


def with_extras(search: Search, plain: Guess, simple: Guess) -> Guess | None:
    """A search from `plain`, if it clearly beats `simple`, which is that without its needless stages."""
    # White noise can only match the highest band of a real sensor's, which is far weaker than the rest.
    noises = [{"noise": plain["noise"] + math.log(factor)} for factor in (1, 1.5, 2.5, 4, 7)]
    grainy = [{**GRAINY, **noise} for noise in noises]
    if "jpeg2000" in plain:
        full = _under_jpeg2000(search, plain)
    elif _is_plain(search, plain, simple, grainy[1::2]):
        return None
    else:
        names = SHOWN_BY_ONE_SCENE if search.has_single_scenes else [name for group in EXTRAS for name in group]
        start = search.roughly_best({**plain, **_starts(*names)}, noises + grainy)
        full = search.refine(_with_rough_blur(search, start), steps=8)
    ours, theirs = (search.measures(guess, redrawn=True) for guess in (full, simple))
    needed = WORTH_EXTRAS * (
        OTHER_SCENES if search.unexplained(full) > POOR_FIT / 2 and not search.has_single_scenes else 1
    )
    return _pruned(search, full) if search.gain(ours, theirs) > needed else None


def _with_rough_blur(search: Search, start: Guess) -> Guess:
    blurs = [max(start["blur"], math.log(BLURS[0])), *np.log(BLURS)]
    start = search.roughly_best(start, [{"blur": blur} for blur in blurs])
    search.imagine_scenes(start)
    return start


def _under_jpeg2000(search: Search, plain: Guess) -> Guess:
    """This codec keeps or erases noise by a fine margin, and no slope leads from one case to the other."""
    uncoded = search.uncoded()
    kept = plain_guess(uncoded)
    kept = with_extras(uncoded, kept, kept) or kept
    kept = search.roughly_best(kept, [{"jpeg2000": math.log(ratio)} for ratio in NOISE_KEPT])
    if search.gain(search.measures(kept), search.measures(plain)) > 0:
        return search.refine(kept, steps=3)
    return search.refine({**plain, **_starts("dark", "bright")})


def without_needless_stages(search: Search, guess: Guess) -> Guess:
    for name in sorted(("blur", "noise"), key=lambda name: guess[name] - math.log(UNKNOWNS[name].lowest)):
        if name == "noise" and "jpeg2000" in guess and math.exp(2 * guess[name]) > NOISE_ALLOWANCE:
            continue  # noise that this codec erases still uses up the error that it allows itself
        fitted, simpler = search.measures(guess, redrawn=True), without(guess, name)
        if search.gain(fitted, search.measures(simpler)) > BEYOND_DOUBT / (1 if len(guess) <= 2 else 4):
            continue
        simpler = search.refine(simpler, search.metric(search.measures(guess)), steps=3)
        is_faint = guess[name] + guess.get("corner", 0) * (name == "blur") < math.log(FAINT * UNKNOWNS[name].lowest)
        if is_faint or search.gain(fitted, search.measures(simpler, redrawn=True)) < _needed_gain(search, guess, name):
            guess = simpler
    return guess


def _needed_gain(search: Search, guess: Guess, name: str) -> float:
    """Coarse HEIF erases even σ 40. Any noise redraws its choice of blocks, which alone moves χ² by 10 or so."""
    is_strong_noise = name == "noise" and guess[name] > math.log(STRONG_NOISE)
    return WORTH_STRONG_NOISE if is_strong_noise and isinstance(search.knowns.coding.codec, Heif) else SIGNIFICANT


def _is_plain(search: Search, plain: Guess, simple: Guess, changes: Sequence[Guess]) -> bool:
    """Quick tests that spare a simple camera the long search."""
    if search.has_few_images or search.unexplained(simple) > POOR_FIT:
        return False
    if len(simple) < len(plain) and search.unexplained(simple) < 1:
        return True
    options = [moved({**plain, **change}, {}) for change in changes]
    return _promise_of_extras(search, plain) < WORTH_EXTRAS and search.most_promising(plain, options) is plain


def _starts(*names: str) -> dict[str, float]:
    return {name: math.log(UNKNOWNS[name].start) for name in names}


def _promise_of_extras(search: Search, plain: Guess) -> float:
    """The χ² that a linear model expects them to gain, from one trial of each."""
    metric = search.metric(search.measures(plain))
    residuals, slopes = metric.residuals(search.measures(plain)), search.slopes(plain, metric)
    trials = [("corner",), ("dark",), ("bright",), ("chroma",), ("grain",), ("chroma_grain",), ("sharpen", "radius")]
    changes = [search.change(plain, {**plain, **_starts(*names)}, metric) for names in trials]
    model = np.stack([*slopes.values(), *changes], axis=1)
    lowest = [-0.7] * len(slopes) + [0, -3, -3, -3, 0, 0, 0]
    shrunk = np.vstack([model, 0.7 * np.eye(model.shape[1])]), -np.pad(residuals, (0, model.shape[1]))
    left = 2 * lsq_linear(*shrunk, (lowest, 4), "bvls").cost
    return (best_step(plain, slopes, residuals)[1] - left) / max(1, left / len(residuals))


def _pruned(search: Search, guess: Guess) -> Guess:
    """Without the groups whose work the other parameters can take over."""
    metric = search.metric(search.measures(guess))
    residuals, slopes = metric.residuals(search.measures(guess)), search.slopes(guess, metric)
    present = [group for group in EXTRAS if group[0] in guess]
    changes = {group: search.change(guess, without(guess, *group), metric) for group in present}
    allowance = SIGNIFICANT * max(1, np.square(residuals).mean())

    def foreseen(groups: list[tuple[str, ...]]) -> tuple[dict[str, float], float]:
        free = [name for name in guess if not any(name in group for group in groups)]
        return best_step(guess, slopes, residuals + sum(changes[group] for group in groups), free)

    dropped = [group for group in present if np.square(changes[group]).sum() < 1]
    safe = without(guess, *(name for group in dropped for name in group))
    while options := [[*dropped, group] for group in present if group not in dropped]:
        cheapest = min(options, key=lambda groups: foreseen(groups)[1])
        if foreseen(cheapest)[1] > foreseen(dropped)[1] + allowance / 2:
            break
        dropped = cheapest
    if not dropped:
        return guess
    step = foreseen(dropped)[0]
    simpler = search.refine(moved({name: guess[name] for name in step}, step), steps=3)
    is_as_good = search.gain(search.measures(guess), search.measures(simpler)) < SIGNIFICANT * (1 + len(dropped))
    return simpler if is_as_good else safe
