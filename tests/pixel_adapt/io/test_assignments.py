from dataclasses import dataclass

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pixel_adapt.io.settings import Checked, parse_assignments, setting, with_changes


@given(st.text("0123456789:._-+exno#", max_size=8))
def test_a_value_prints_as_it_was_typed(text):
    assert str(parse_assignments([f"key={text}"])["key"]) == text


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("12", 12),
        ("false", False),
        ("'12'", "12"),
        ("[1, 1e-3, 010, no, '2']", [1, 0.001, "010", "no", "2"]),
        ("{at: 10:00}", {"at": "10:00"}),
        ("[ab]*", "[ab]*"),
    ],
)
def test_numbers_lists_and_quotes(text, value):
    assert repr(parse_assignments([f"key={text}"])["key"]) == repr(value)


def test_settings_convert_texts_to_their_own_types():
    @dataclass(frozen=True)
    class Settings(Checked):
        steps: int = setting(1, 0, 100)
        rate: float = setting(1, 0, 1)
        flip: bool = True
        name: str = ""

    changes = parse_assignments(["steps=010", "rate=1e-3", "flip=no", "name=no"])
    assert with_changes(Settings(), changes) == Settings(10, 0.001, False, "no")
