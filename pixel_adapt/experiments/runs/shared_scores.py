"""The runs of one study score the same baseline on the same images. Each such score is computed once.

A score is not kept from one start of a study to the next, since the user's own code may have changed in between.
"""

import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pixel_adapt.adapters.loading import load
from pixel_adapt.experiments.runs.hosts import STUDY_VARIABLE
from pixel_adapt.experiments.runs.plan import TestSet
from pixel_adapt.experiments.runs.record import Scores
from pixel_adapt.io.atomic import write_text
from pixel_adapt.io.cache import cache_entry
from pixel_adapt.io.digests import file_digest
from pixel_adapt.runtime.distributed import world_size

Tests = Mapping[str, TestSet[Any]]


def score_once(
    score: Callable[[Tests], dict[str, Scores]], weights: Path, tests: Tests, settings: Mapping[str, Any]
) -> dict[str, Scores]:
    if not (study := os.environ.get(STUDY_VARIABLE)) or world_size() > 1:
        return score(tests)
    model, entries = file_digest(weights), {}
    for role, test in tests.items():
        images = [test.dataset.digest, [path.name for path in test.dataset.paths], test.step]
        camera = load(test.distortion or "identity").fingerprint()
        entries[role] = cache_entry("scores", [study, model, settings, role, images, camera], ".json")
    if missing := {role: test for role, test in tests.items() if not entries[role].exists()}:
        for role, scores in score(missing).items():
            write_text(entries[role], json.dumps(scores))
    return {role: json.loads(entry.read_bytes()) for role, entry in entries.items()}
