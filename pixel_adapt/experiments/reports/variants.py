"""Which results share a row: those of one kind that differ in the seed or the fold alone."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pixel_adapt.errors import first_few
from pixel_adapt.experiments.reports.results import BASELINE, Result, grouped
from pixel_adapt.experiments.runs.folder import SCENARIO
from pixel_adapt.experiments.runs.identity import (
    ADAPTER,
    BLIND_SHARE,
    CAMERA_ONLY,
    RECIPE,
    STARTING_WEIGHTS,
    TEST_DATA,
    TRAINING_DATA,
)
from pixel_adapt.io.digests import digest

NAMED_SETTINGS, MAX_VALUE_LENGTH = 4, 40
UNSET = "unset"

_TRAIN, _SOURCE, _TARGET, _FITTED = "training images", "source images", "target images", "adapter"
_WEIGHTS, _BASELINE_WEIGHTS = "weights", "baseline weights"
_OF_A_FOLD = (_TRAIN, _SOURCE, _TARGET, STARTING_WEIGHTS)
_OF_A_SEED = (_FITTED, _WEIGHTS, _BASELINE_WEIGHTS)
_FIT_KEYS = ("method", "preset", "settings", "minutes")
_NOT_OF_A_BASELINE = (
    SCENARIO,
    RECIPE,
    CAMERA_ONLY,
    _TRAIN,
    _TARGET,
    _FITTED,
    _WEIGHTS,
    *(f"fit {key}" for key in _FIT_KEYS),
)
_LEFT_OUT = (ADAPTER, BLIND_SHARE, TEST_DATA, TRAINING_DATA, "SEED", "randomness.seed", "adapt.train_baseline")


def in_rows(results: Iterable[Result]) -> list[Result]:
    """The results with their rows' names. A model that several runs share counts once for each test set."""
    results, distinct = list(results), dict[object, Result]()
    groups = grouped(results, lambda result: (result.kind, result.task)).values()
    variants = {key: variant for group in groups for key, variant in _variants(group).items()}
    for result in results:
        variant = variants[id(result)]
        named = replace(result, variant=variant, row=_row_name(result.kind, variant))
        distinct.setdefault((named.row, _model(result)), named)
    return list(distinct.values())


def counterpart(own: Sequence[Result], rows: Iterable[list[Result]], kind: str) -> list[Result] | None:
    """The baseline's or the oracle's row to compare `own` with: the only one, or the one that has its settings."""
    candidates, facts = [row for row in rows if row[0].kind == kind], _facts(own[0])
    if len(candidates) > 1:
        candidates = [row for row in candidates if all(facts.get(k, UNSET) == v for k, v in row[0].variant.items())]
    return candidates[0] if len(candidates) == 1 else None


def _variants(group: list[Result]) -> dict[int, dict[str, str]]:
    """Under each result's id, its values of the settings that vary in the group."""
    facts = {id(result): _facts(result) for result in group}

    def varying(results: list[Result]) -> set[str]:
        items = [set(facts[id(result)].items()) for result in results]
        return {key for key, _ in set.union(*items) - set.intersection(*items)}

    def by(results: list[Result], key: Callable[[Result], Hashable]) -> Iterator[tuple[list[Result], set[str]]]:
        return ((part, varying(part)) for part in grouped(results, key).values())

    known = [result for result in group if result.run.settings]
    ignored = {_SOURCE, _BASELINE_WEIGHTS}
    if group[0].kind == BASELINE:
        # What differs between runs that share a baseline does not decide it.
        ignored = set(_NOT_OF_A_BASELINE).union(*(keys for _, keys in by(known, _model)))
    variants: dict[int, dict[str, str]] = {id(result): {} for result in group}

    def tell_apart(results: list[Result], keys: set[str]) -> None:
        for result in results:
            variants[id(result)] |= {key: facts[id(result)].get(key, UNSET) for key in sorted(keys - ignored)}

    def alike(result: Result) -> Hashable:
        return result.test_data, result.distortion, tuple(variants[id(result)].items())

    if known:
        tell_apart(known, varying(known) - {*_OF_A_FOLD, *_OF_A_SEED})
    for part, keys in by(group, alike):
        has_settings = all(result.run.settings for result in part)
        tell_apart(part, keys & (set(_OF_A_FOLD) if has_settings else {_TRAIN}))
    # An adapter changes with its fit's seed, and weights with the run's. Under one seed, something else has changed.
    for part in grouped(group, alike).values():
        if any(_FITTED in keys for _, keys in by(part, _fit_seed)):
            tell_apart(part, {_FITTED})
    for part in grouped(group, alike).values():
        if not all(result.run.settings for result in part):
            repeats = set().union(*(keys for _, keys in by(part, lambda result: result.record.seed)))
            tell_apart(part, repeats & {_WEIGHTS, _BASELINE_WEIGHTS})
    return variants


def _facts(result: Result) -> dict[str, str]:
    record, settings = result.record, result.run.settings or {}
    adapter, train, target = record.adapter or {}, record.data["train"], record.data.get("unlabeled")
    fitting = {"method": adapter.get("method"), **(adapter.get("fitting") or {})}
    baseline = result.weights if result.kind == BASELINE else (record.baseline_weights or {}).get("sha256")
    digests = settings.get(TRAINING_DATA)
    facts = {
        **dict(_flat({key: value for key, value in settings.items() if key not in _LEFT_OUT})),
        **{f"fit {key}": fitting.get(key) for key in _FIT_KEYS},
        _TRAIN: f"{train['images']} [{train['digest'][:8]}]",
        _SOURCE: digests[0] if isinstance(digests, list) and digests else None,
        _TARGET: target and f"{target['images']} [{target['digest'][:8]}]",
        _FITTED: adapter and f"{adapter['description']} [{adapter['fingerprint'][:8]}]",
        _WEIGHTS: result.weights[:8],
        _BASELINE_WEIGHTS: baseline and baseline[:8],
    }
    return {
        key: str(value) if key == _FITTED or len(str(value)) <= MAX_VALUE_LENGTH else f"[{digest(value)[:8]}]"
        for key, value in facts.items()
        if value not in (None, {})
    }


def _flat(settings: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Also the steps of a pipeline or a schedule, by their numbers."""
    for key, value in settings.items():
        if isinstance(value, list) and any(isinstance(item, dict) for item in value):
            value = dict(enumerate(value))
        yield from _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else [(f"{prefix}{key}", value)]


def _model(result: Result) -> Hashable:
    """The score counts too, since test settings change it. Another device changes only its last digits."""
    return result.weights, result.test_data, result.distortion, round(result.value, 1)


def _fit_seed(result: Result) -> int | None:
    return ((result.record.adapter or {}).get("fitting") or {}).get("seed")


def _row_name(kind: str, variant: Mapping[str, str]) -> str:
    settings = [f"{key}={value}" for key, value in variant.items()]
    rest = f", {digest(variant)[:6]}" if len(settings) > NAMED_SETTINGS else ""
    return f"{kind} [{first_few(settings, NAMED_SETTINGS)}{rest}]" if settings else kind
