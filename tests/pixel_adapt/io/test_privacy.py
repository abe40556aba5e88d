import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pixel_adapt.io.privacy import shareable

FOLDERS = st.lists(
    st.sampled_from(["secret", "My secret (old)", "secret, O'Neil", "secret.v2"]), min_size=1, max_size=3
)


@given(
    st.sampled_from(["/", "~/", "../", "/home/", "C:\\", "file:///"]),
    FOLDERS,
    FOLDERS,
    st.sampled_from(["{}", "images under {}", "'{}' is missing (see {})", "blur:1+jpeg:9,tables={}"]),
)
def test_folders_are_hidden_and_different_paths_stay_different(root, one, other, sentence):
    first, second = (shareable(sentence.replace("{}", f"{root}{'/'.join(names)}/a b.png")) for names in (one, other))
    assert "secret" not in first and "/a b.png" in first
    assert (first == second) == (one == other)
    assert shareable(first) == first


@pytest.mark.parametrize("text", ["data/val", "sample:val", "64/2, 128/1", "car / bus", "blur:0.2..3", "</b>"])
def test_other_text_stays(text):
    assert shareable([text, 1.5, None]) == [text, 1.5, None]


def test_a_home_folder_loses_its_own_name_too(monkeypatch):
    monkeypatch.setenv("HOME", "/srv/people/ann")
    assert shareable(Path("/srv/people/ann")) == "~"
    assert re.fullmatch(r"in \[\w{6}\]", shareable("in /Users/bob"))
