"""All that the release offered is still there, with the same names and defaults."""

import json

import pytest

from prompt_search.settings.searches import SearchSettings
from tests.released import surface

RELEASED = json.loads(surface.SNAPSHOT.read_text(encoding="utf-8"))


def losses(released, present, path=()):
    """List what `present` lacks or has changed. What it adds is no break."""
    if path[-1:] == ("repeats",) and present:  # a flag may come to take several values
        return []
    if not (isinstance(released, dict) and isinstance(present, dict)):
        return [] if released == present else [(*path, f"was {released}, is {present}")]
    found = [(*path, name, "is missing") for name in released if name not in present]
    for name in released.keys() & present.keys():
        found += losses(released[name], present[name], (*path, name))
    return found


@pytest.mark.parametrize("part", ["signatures", "flags", "results"])
def test_nothing_released_is_lost_or_changed(part):
    assert losses(RELEASED[part], getattr(surface, part)()) == []


def test_a_search_that_names_no_base_and_no_run_has_the_released_one():
    """The signature's default is None, so that `--from` can stand in for it."""
    assert SearchSettings().bases == ["bert-base-uncased"]


def test_a_change_is_a_loss_and_an_addition_is_not():
    assert losses({"a": {"b": 1}}, {"a": {"b": 1, "c": 2}}) == []
    assert len(losses({"a": {"b": 1}, "c": {}}, {"a": {"b": 2}})) == 2
