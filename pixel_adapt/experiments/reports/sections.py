"""Results that may be compared, and the figures that compare them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pixel_adapt.experiments.reports.results import BASELINE, ORACLE, Result, grouped
from pixel_adapt.experiments.reports.variants import counterpart

MIN_GAP = 1.0  # points between baseline and oracle, below which a share of the gap means nothing

Interval = tuple[float, float]


@dataclass(frozen=True)
class Difference:
    value: float
    interval: Interval | None
    """95%, from redrawing the test images."""


@dataclass(frozen=True)
class Row:
    name: str
    kind: str
    """The name without the settings that tell rows of one kind apart."""
    runs: int
    value: float
    seed_spread: float | None
    """σ between runs on one test set."""
    over_baseline: Difference | None
    over_oracle: Difference | None
    gap_closed: float | None
    clean: float | None
    clean_cost: float | None
    classes: dict[str, float]


@dataclass(frozen=True)
class Section:
    """Every row was scored on all of the same test sets, such as the folds of one dataset."""

    title: str
    metric: str
    distortion: str | None
    results: list[Result]
    rows: list[Row]
    warnings: list[str]

    @property
    def test_sets(self) -> list[Result]:
        """One result for each."""
        return list({result.test_data: result for result in self.results}.values())


def sections_of(results: Sequence[Result]) -> list[Section]:
    sections = []
    for group in grouped(results, lambda result: (result.distortion, result.task)).values():
        coverage = {frozenset(result.test_data for result in own) for own in grouped(group, lambda r: r.row).values()}
        parts = [group] if len(coverage) == 1 else list(grouped(group, lambda result: result.test_data).values())
        sections += [_section(part, len(parts) > 1) for part in parts]
    return _told_apart(sections)


def means_of(sections: Sequence[Section]) -> list[Section]:
    """For each dataset that was scored under several distortions, the rows that have every one of its scores."""
    means, distorted = [], [result for section in sections if section.distortion for result in section.results]
    for group in grouped(distorted, lambda result: result.task).values():
        whole = _coverage(group)
        rows = [own for own in grouped(group, lambda result: result.row).values() if _coverage(own) == whole]
        if len(rows) > 1 and len(names := sorted({str(distortion) for distortion, _ in whole})) > 1:
            mean = _section([result for own in rows for result in own], False)
            title, flat = f"Mean over {', '.join(names)}", [replace(row, seed_spread=None) for row in mean.rows]
            means.append(replace(mean, title=title, distortion=None, rows=flat))
    return _told_apart(means)


def _told_apart(sections: list[Section]) -> list[Section]:
    """Titles name the dataset if there are several."""
    places = [section.results[0].test["location"] for section in sections]
    if len(set(places)) == 1:
        return sections
    return [replace(one, title=f"{one.title}, in {place}") for one, place in zip(sections, places, strict=True)]


def _coverage(results: list[Result]) -> set[tuple[str | None, object]]:
    return {(result.distortion, result.test_data) for result in results}


def _section(results: list[Result], is_split: bool) -> Section:
    by_row = grouped(results, lambda result: result.row).values()
    ordered = sorted(by_row, key=lambda own: (own[0].kind != BASELINE, own[0].kind == ORACLE))
    rows = [_row(own, ordered) for own in ordered]
    first, warnings = results[0], []
    if is_split:
        warnings.append(
            f"Other runs were scored on other images, labels or noise than these (digest {first.test['digest'][:8]}). "
            "They have their own table, and the two cannot be compared."
        )
    if any(result.record.data.get("fit_saw_test_images") for result in results):
        warnings.append("A fit saw the unlabelled images that are scored here.")
    if "target" not in first.record.metrics:
        warnings.append("These scores are on clean source images. They do not show the accuracy on the camera.")
    if first.record.data.get("sample"):
        warnings.append("These are generated sample images.")
    title = first.test["description"]
    return Section(title[:1].upper() + title[1:], first.metric, first.distortion, results, rows, warnings)


def _row(own: list[Result], rows: Sequence[list[Result]]) -> Row:
    kind = own[0].kind
    baseline, oracle = (own if kind == other else counterpart(own, rows, other) for other in (BASELINE, ORACLE))
    value, clean = _value(own), _clean(own)
    by_set = [[result.value for result in group] for group in grouped(own, lambda result: result.test_data).values()]
    variances = [np.var(values, ddof=1) for values in by_set if len(values) > 1]
    gap = _value(oracle) - _value(baseline) if baseline and oracle else 0
    baseline_clean = _clean(baseline) if baseline else None
    names = sorted(set.intersection(*(set(result.scores["classes"]) for result in own)))
    return Row(
        name=own[0].row,
        kind=kind,
        runs=len(own),
        value=value,
        seed_spread=float(np.mean(variances) ** 0.5) if variances else None,
        over_baseline=_difference(own, baseline),
        over_oracle=_difference(own, oracle),
        gap_closed=(value - _value(baseline)) / gap
        if baseline and gap >= MIN_GAP and kind not in (BASELINE, ORACLE)
        else None,
        clean=clean,
        clean_cost=None if clean is None or baseline_clean is None or kind == BASELINE else baseline_clean - clean,
        classes={one: _class_value(own, one) for one in names},
    )


def _difference(own: list[Result], other: list[Result] | None) -> Difference | None:
    if not other or other is own:
        return None
    counts = {len(result.scores.get("resampled") or ()) for result in own + other}
    if 0 in counts or len(counts) > 1:
        return Difference(_value(own) - _value(other), None)
    low, high = np.quantile(_resampled(own) - _resampled(other), [0.025, 0.975])
    return Difference(_value(own) - _value(other), (float(low), float(high)))


def _resampled(results: list[Result]) -> np.ndarray:
    """Sets of equal size were redrawn alike, so each set's draws are put in an order of its own."""

    def draws(result: Result) -> np.ndarray:
        return np.random.default_rng(int(result.test["digest"][:8], 16)).permutation(result.scores["resampled"])

    return _mean(results, draws)


def _value(results: list[Result]) -> float:
    return float(_mean(results, lambda result: result.value))


def _class_value(results: list[Result], name: str) -> float:
    # A class has an IoU where the whole has an mIoU.
    return float(_mean(results, lambda one: one.scores["classes"][name][one.scores["main"].removeprefix("m")]))


def _clean(results: list[Result]) -> float | None:
    values = {id(result): result.clean[result.clean["main"]] for result in results if result.clean}
    return float(_mean(results, lambda result: values[id(result)])) if len(values) == len(results) else None


def _mean(results: list[Result], figure: Callable[[Result], Any]) -> np.ndarray:
    """Over each test set's runs, then over test sets."""
    groups = grouped(results, lambda result: result.test_data).values()
    return np.mean([np.mean([figure(result) for result in group], axis=0) for group in groups], axis=0)
