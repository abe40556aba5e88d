"""The chains that a search may try, and the one that a point of it describes."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from pixel_adapt.adapters.stages.base import Stage
from pixel_adapt.adapters.stages.search_space import Parameter, Term


@dataclass(frozen=True)
class Candidate:
    """A stage that the chain may have."""

    kind: type[Stage]
    measured: Stage | None = None
    """The stage itself, if it was found without a search."""
    options: Mapping[str, Any] = field(default_factory=dict)
    is_required: bool = False
    companions: tuple[Stage, ...] = ()
    """Stages that come and go with it."""

    @property
    def terms(self) -> tuple[Term, ...]:
        return (Term((), is_common=True),) if self.measured else self.kind.terms


class Key(NamedTuple):
    stage: str
    term: int


Point = dict[Key, tuple[float, ...]]
"""The terms that a chain has, with their parameters' values as the search sees them."""


class Space:
    def __init__(self, candidates: Iterable[Candidate], fixed: Sequence[Stage] = ()) -> None:
        """`fixed` stages are in every chain."""
        self.candidates, self.fixed = {one.kind.name: one for one in candidates}, tuple(fixed)

    def term(self, key: Key) -> Term:
        return self.candidates[key.stage].terms[key.term]

    def parameters(self, point: Iterable[Key]) -> list[Parameter]:
        return [parameter for key in point for parameter in self.term(key).parameters]

    def is_required(self, key: Key) -> bool:
        return not key.term and self.candidates[key.stage].is_required

    def first_point(self) -> Point:
        keys = (Key(name, 0) for name in self.candidates)
        return {key: (starts := self.starts(key))[len(starts) // 2] for key in keys if self.is_required(key)}

    def starts(self, key: Key) -> list[tuple[float, ...]]:
        columns = [[searched(one, start) for start in one.starts] for one in self.term(key).parameters]
        return list(zip(*(one.tolist() for one in np.broadcast_arrays(*columns)), strict=True)) or [()]

    def additions(self, point: Point) -> Iterator[Key]:
        """The stages that the point lacks, and the refinements of those that it has."""
        for name, candidate in self.candidates.items():
            terms = range(1, len(candidate.terms)) if Key(name, 0) in point else range(1)
            yield from (Key(name, term) for term in terms if Key(name, term) not in point)

    def with_term(self, point: Point, key: Key, values: tuple[float, ...]) -> Point:
        """At one of its starts, and in place of any other stage that has the same place in the chain."""
        order = self.candidates[key.stage].kind.order
        kept = {k: v for k, v in point.items() if k.stage == key.stage or self.candidates[k.stage].kind.order != order}
        main = Key(self.term(key).level_of or key.stage, 0)
        if (factors := self.term(key).level_factors) and main in kept:
            level, *others = kept[main]
            kept[main] = (level + math.log(factors[self.starts(key).index(values)]), *others)
        return kept | {key: values}

    def without(self, point: Point, key: Key) -> Point:
        """A stage's refinements go with it. The other stages stay as they are, even if their units change."""
        rest = {k: v for k, v in point.items() if k != key and (key.term or k.stage != key.stage)}
        chains = self.stages(point), self.stages(rest)
        for other, values in rest.items():
            kind = self.candidates[other.stage].kind
            old, new = (kind.search_unit([one for one in chain if one.order < kind.order]) for chain in chains)
            if old != new and values and not other.term:
                rest[other] = (min(values[0] + math.log(old / new), self.limits({other: values})[1, 0]), *values[1:])
        return rest

    def moved(self, point: Point, steps: np.ndarray) -> Point:
        """By one step for each parameter, within its limits."""
        values = iter(np.clip(flat(point) + steps, *self.limits(point)).tolist())
        return {key: tuple(next(values) for _ in own) for key, own in point.items()}

    def limits(self, point: Point) -> np.ndarray:
        """The lowest values, and the highest."""
        return np.reshape(
            [[searched(one, one.low), searched(one, one.high)] for one in self.parameters(point)], (-1, 2)
        ).T

    def priors(self, point: Point) -> tuple[np.ndarray, np.ndarray]:
        """Each parameter's distance from its usual value in σ, and 1 / σ."""
        parameters = self.parameters(point)
        precisions = np.array([1 / one.prior[1] for one in parameters])
        return (flat(point) - [searched(one, one.prior[0]) for one in parameters]) * precisions, precisions

    def stages(self, point: Point) -> tuple[Stage, ...]:
        values: dict[str, dict[str, float]] = {}
        for key, own in point.items():
            named = zip(self.term(key).parameters, own, strict=True)
            values.setdefault(key.stage, {}).update({one.name: math.exp(x) if one.log else x for one, x in named})
        stages = list(self.fixed)
        for candidate in sorted((self.candidates[name] for name in values), key=lambda one: one.kind.order):
            kind = candidate.kind
            stage = candidate.measured or kind.from_search(
                values[kind.name], [s for s in stages if s.order < kind.order]
            )
            stages.append(replace(stage, **candidate.options) if candidate.options else stage)
            stages += candidate.companions
        return tuple(sorted(stages, key=lambda stage: stage.order))


def flat(point: Point) -> np.ndarray:
    return np.array([value for values in point.values() for value in values])


def searched(parameter: Parameter, value: float) -> float:
    return math.log(value) if parameter.log else value
