"""Which terms a chain gets. Promising ones are added, and each is kept only if it gains more than chance would."""

import numpy as np

from pixel_adapt.adapters.stages.codec import Codec
from pixel_adapt.methods.camera.search import Search
from pixel_adapt.methods.camera.space import Key, Point

PASSES, ROUNDS, TERMS_PER_ROUND = 2, 5, 3
PROMISING = 6.0  # the χ² that a linear model must foresee for a term to be tried
NEW_LANDSCAPE = 25.0  # after a gain of this much, starts that looked weak are tried again
BEYOND_DOUBT = 50.0  # the other terms could not make up for this much
DRAWS = 2000
# A false term harms where images need no change. Beside a term that is beyond doubt, a missed one costs more.
CONFIDENCE, CONFIDENCE_TO_REFINE = 0.997, 0.97


Trial = tuple[Key, tuple[float, ...]]
"""A term, and the values that it starts from."""


def select(search: Search) -> Point:
    point = _rough_start(search)
    search.imagine_scenes(point)
    point = search.refine(point)
    for _ in range(PASSES):
        grown = _grown_in_rounds(search, point)
        point = pruned(search, grown)
        # If fewer terms fit better, the rounds ended in a local optimum, and there may be more to find from here.
        if _gain(search, point, grown, draw=0) < PROMISING:
            break
    return point


def _grown_in_rounds(search: Search, point: Point) -> Point:
    tried, weak, most = set[Trial](), set[Trial](), TERMS_PER_ROUND
    for _ in range(ROUNDS):
        chosen, grown = _grown(search, point, tried, weak, most)
        if not chosen:
            break
        grown = search.refine(grown, steps=3)
        if (gain := _gain(search, grown, point, draw=0)) > 0:
            point = grown
        elif len(chosen) > 1:  # one bad term may have sunk the others
            tried, most = tried - set(chosen), 1
        if gain > NEW_LANDSCAPE:
            weak.clear()
    return point


def pruned(search: Search, point: Point) -> Point:
    """Without the terms that chance explains, or whose work the others can take over. Rare terms go first."""
    metric, kept, confidence = search.metric(point), set[Key](), CONFIDENCE
    start, slopes, loss = point, search.slopes(point, metric), search.loss(point, metric)
    owners = [key for key in start for _ in start[key]]

    def simpler(key: Key) -> tuple[float, Point, np.ndarray]:
        rest = search.space.without(point, key)
        own = slopes[:, [owners.index(one) + n for one in rest for n in range(len(rest[one]))]]
        residuals = metric.residuals(search.measures(point)) + search.change(point, rest, metric)
        step, foreseen = search.linear_step(rest, own, metric, residuals)
        return foreseen - loss, search.space.moved(rest, step), own

    while options := {key: simpler(key) for key in point if key not in kept and not search.space.is_required(key)}:
        if certain := {key for key, option in options.items() if option[0] > BEYOND_DOUBT}:
            kept |= certain
            confidence = CONFIDENCE_TO_REFINE if search.simulation.has_several_scenes else CONFIDENCE
        for key in sorted(options.keys() - kept, key=lambda key: (search.space.term(key).is_common, options[key][0])):
            _, rival, own = options[key]
            rival = min(rival, search.space.without(point, key), key=lambda one: search.loss(one, metric))
            rival = search.step(rival, own, metric)[0]
            if not is_supported(search, point, rival, confidence):
                point, loss = rival, search.loss(rival, metric)
                break
            kept.add(key)
    return point if point is start else search.refine(point, steps=2)


def is_supported(search: Search, point: Point, rival: Point, confidence: float) -> bool:
    """The one rule for keeping a term: on new noise, `point` must beat the simpler `rival` by more than chance.

    Chance is what the same change would gain if the rival were right, on resampled scenes and redrawn noise.
    """
    metric, rng = search.metric(point), np.random.default_rng(0)
    ours, theirs = (metric.residuals(search.measures(one, draw=1)) for one in (point, rival))
    direction = (ours - theirs) / (np.linalg.norm(ours - theirs) + 1e-9)
    scenes = metric.resampled_scenes(DRAWS, rng)
    gains = metric.loss(scenes) - metric.loss(scenes - np.outer(scenes @ direction, direction))
    free = max(1, len(search.space.parameters(point)) - len(search.space.parameters(rival)))
    chance = sum(rng.permutation(gains) for _ in range(free))
    noise = metric.resampled_noise(
        [[search.measures(one, draw=n) for one in (point, rival)] for n in (0, 1)], DRAWS, rng
    )
    chance += metric.loss(ours) - metric.loss(ours + noise) + np.mean(metric.loss(ours + noise) - metric.loss(ours))
    return _gain(search, point, rival, draw=1) > float(np.quantile(chance, confidence))


def is_explained(search: Search, point: Point) -> bool:
    """Whether what the point leaves is within chance."""
    metric = search.metric(point)
    chance = metric.loss(metric.resampled_scenes(DRAWS, np.random.default_rng(0)))
    return bool(metric.loss(metric.residuals(search.measures(point))) < np.quantile(chance, CONFIDENCE))


def _gain(search: Search, point: Point, rival: Point, draw: int) -> float:
    """A metric flatters the simulation that it was made from, so both are tried."""
    metrics = search.metric(point), search.metric(rival)
    return min(search.loss(rival, metric, draw) - search.loss(point, metric, draw) for metric in metrics)


def _rough_start(search: Search) -> Point:
    """The common terms, one at a time, from the last stage to the first and back."""
    space = search.space
    point = space.first_point()
    keys = [Key(name, 0) for name in space.candidates if space.term(Key(name, 0)).is_common]
    # An uncertain codec waits for the full test, since it can pass for blur here.
    keys = [key for key in keys if space.is_required(key) or not issubclass(space.candidates[key.stage].kind, Codec)]
    if not search.simulation.has_several_scenes:
        # Two tone stages together can match almost any single scene, so the search starts from the last alone.
        tones = [key for key in keys if space.candidates[key.stage].kind.is_tone]
        keys = [key for key in keys if key not in tones[:-1]]
    for key in [*keys[::-1], *keys[1:]]:
        options = [space.with_term(point, key, start) for start in space.starts(key)]
        options += [] if space.is_required(key) else [space.without(point, key)]
        point = min(options, key=search.rough_distance) if len(options) > 1 else options[0]
    return point


def _grown(search: Search, point: Point, tried: set[Trial], weak: set[Trial], most: int) -> tuple[list[Trial], Point]:
    """The terms, or the new starts of stages, that a linear model favours most, and the point with them.

    Those join `tried`. Each term's other starts join `weak`, so that later rounds have less to try.
    """
    space, metric = search.space, search.metric(point)
    residuals, slopes = metric.residuals(search.measures(point)), search.slopes(point, metric)
    keys = [*space.additions(point), *(key for key in point if not key.term and len(space.starts(key)) > 1)]
    trials = [(key, start) for key in keys for start in space.starts(key) if (key, start) not in tried | weak]
    changes = {trial: search.change(point, space.with_term(point, *trial), metric) for trial in trials}

    def foreseen(*chosen: Trial) -> float:
        return search.linear_step(point, slopes, metric, residuals, [changes[trial] for trial in chosen])[1]

    def at_full_strength(trial: Trial) -> float:
        return search.linear_step(point, slopes, metric, residuals + changes[trial])[1]

    # The model may weaken a change as it likes, but the search goes on from the start itself.
    chosen, loss, needed = list[Trial](), foreseen(), PROMISING
    ranked = sorted(trials, key=lambda one: foreseen(one) + at_full_strength(one), reverse=True)
    best_starts = dict(one for one in ranked if one[0] not in point or at_full_strength(one) < loss)  # the last stays
    while len(chosen) < most:
        losses = {one: foreseen(*chosen, one) for one in best_starts.items() if one not in chosen}
        if not losses or loss - losses[best := min(losses, key=losses.__getitem__)] < needed:
            break
        chosen, loss, needed = [*chosen, best], losses[best], max(needed, (loss - losses[best]) / 3)
    tried.update(chosen, (one for one in trials if one[0] in point))
    weak.update(one for one in trials if best_starts.get(one[0]) != one[1])
    if not chosen:
        return [], point
    residuals = residuals + sum(changes[trial] for trial in chosen)
    options = [point, space.moved(point, search.linear_step(point, slopes, metric, residuals)[0])]
    for trial in chosen:
        options = [space.with_term(option, *trial) for option in options]
    start = metric.residuals(search.measures(point))
    return chosen, min(options, key=lambda one: float(metric.loss(start + search.change(point, one, metric))))
