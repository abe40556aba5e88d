from types import SimpleNamespace

import pytest

from pixel_adapt.experiments.skies.known_frames import save_known_frames
from pixel_adapt.experiments.skies.survey import Survey
from pixel_adapt.io.image_sets import ImageFiles
from pixel_adapt.runtime import console
from pixel_adapt.synthetic.skies.render import render_sky


@pytest.mark.parametrize("source", ["perspective", "all-sky"])
@pytest.mark.parametrize("target", ["perspective", "all-sky"])
def test_a_source_with_another_lens_than_the_targets_is_named(tmp_path, save, capsys, source, target):
    ours, theirs = (
        [save(tmp_path / f"{seed}.png", render_sky(seed, 64, 64, view)[0]) for seed in range(first, first + 3)]
        for first, view in ((0, source), (3, target))
    )
    train = SimpleNamespace(paths=ours)
    plan = SimpleNamespace(train=train, source=train, few_shot=None)
    with console.command():
        save_known_frames(tmp_path, plan, None, Survey.of(ImageFiles(theirs)), None)
    assert ("No adapter changes the lens" in capsys.readouterr().err) == (source != target)
