"""`greedy` races an embedder's other prefixes only if one of the first three clearly gains."""

import pytest

from embedders.protocol import Shipped
from embedders.recipe import Recipe
from tests import fake
from tests.support import write_pairs

ALL = 16  # the bundled prefixes for a task
NOT_TRIED = "so the others were not tried"


@pytest.fixture
def search_with(search, monkeypatch, tmp_path):
    """Search an embedder whose vectors are blurred by as much as is given for each template."""
    rows = [(f"a{n} b{n} topic{n % 20}", f"class {n % 20}") for n in range(400)]
    data = write_pairs(tmp_path / "labelled.csv", [("text", "label"), *rows])
    shipped = Shipped("embedder", Recipe(fake.FAKE, backend="fake").with_readout("mean"))
    monkeypatch.setattr(fake.FakeEmbedder, "shipped", lambda *_, **__: shipped)

    def run(blurs, generator="greedy", **options):
        def vector(template, text):
            topic = fake.drawn(text.rpartition(" ")[2])
            return topic + blurs.get(template, 3) * fake.drawn(text + "blur")

        monkeypatch.setattr(fake, "vector", vector)
        return search(
            generator,
            base=fake.FAKE,
            **{"data": data, "test_data": None, "holdout": 0.25} | options,
        )

    return run


def tried(run):
    return [entry for entry in run.record.entries if entry.generator != "baseline"]


def test_the_race_ends_when_no_scout_gains(search_with):
    run = search_with({"[X]": 2, "topic: [X]": 0})
    assert len(tried(run)) == 3
    assert run.best.template == "[X]"
    assert NOT_TRIED in run.report.read_text()


def test_a_scout_that_gains_opens_the_whole_list(search_with):
    run = search_with({"query: [X]": 1.7, "topic: [X]": 0})
    assert len(tried(run)) == ALL
    assert run.best.template == "topic: [X]"
    assert NOT_TRIED not in run.report.read_text()


def test_the_models_own_prompt_still_replaces_a_worse_one_of_the_user(search_with):
    run = search_with({"[X]": 0}, baseline="mine: ")
    assert len(tried(run)) == 3
    assert run.best.template == "[X]"


def test_a_prefix_that_won_in_the_same_folder_stays_in_the_running(search_with):
    blurs = {"[X]": 2, "topic: [X]": 0}
    search_with(blurs, "grid", out="run")
    assert search_with(blurs, out="run").best.template == "topic: [X]"


@pytest.mark.parametrize("options", [{"generator": "grid"}, {"exhaustive": True}])
def test_a_grid_and_an_exhaustive_search_try_every_prefix(search_with, options):
    run = search_with({"[X]": 2, "topic: [X]": 0}, **options)
    assert len(tried(run)) == ALL
    assert run.best.template == "topic: [X]"


def test_pairs_have_no_pool_to_pay_for_and_so_meet_every_prefix(search_with, files):
    assert len(tried(search_with({}, data=files["data"]))) == ALL
