"""What every kind of task must do. A new kind needs only its rows here."""

import csv
import html
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
import torch

import prompt_search
from prompt_search.settings.values import TaskName
from prompt_search.tasks.finding import make_task
from prompt_search.tasks.kinds.entry import kind_of
from prompt_search.tasks.protocol import all_items
from prompt_search.tasks.reading.rows import read_labelled
from tests.fake import vector
from tests.support import listed

ROWS = {
    "similarity": lambda n, pair, other: pair,
    "duplicates": lambda n, pair, other: (*pair[:2], "yes" if pair.score > 2.5 else "no"),
    "triplets": lambda n, pair, other: (*pair[:2], other.second),
    "classification": lambda n, pair, other: (pair.first, ["red", "green", "blue"][n % 3]),
    "multilabel": lambda n, pair, other: (pair.first, ["red", "red; green", "blue", ""][n % 4]),
    "retrieval": lambda n, pair, other: pair[:2],
}


def embed(need):
    return torch.tensor(np.array([vector("[X]", text) for text in need.texts]))


def read(name, pairs):
    path = Path(f"{name}.csv")
    rows = [ROWS[name](n, pair, pairs[n - 1]) for n, pair in enumerate(pairs[::3])]
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([kind_of(name).columns, *rows])
    return read_labelled(path, task=name)


@pytest.fixture(params=get_args(TaskName))
def labelled(request, pairs):
    return read(request.param, pairs)


def test_its_own_header_is_read_whole(labelled):
    kind, task = kind_of(labelled.task), make_task(labelled)
    assert list(labelled.understood.columns) == list(kind.columns)
    assert task.data.items == len(labelled.rows) == 67
    assert task.identities() == list(map(kind.identity, labelled.rows))


def test_an_items_output_depends_on_no_other_item_and_on_nothing_but_its_needs(labelled):
    task, asked = make_task(labelled), []
    items = all_items(task)
    whole = task.outputs(items, lambda need: asked.append(need) or embed(need))
    assert asked == task.requests(items)
    assert whole.shape == items.shape
    np.testing.assert_allclose(task.outputs(items[::-5], embed), whole[::-5], atol=1e-6)


def test_a_weight_counts_an_item_that_many_times(labelled):
    task = make_task(labelled)
    items = all_items(task)
    outputs, counts = task.outputs(items, embed), items % 3
    repeated = np.repeat(items, counts)
    expected = task.metric(repeated, outputs[repeated], np.ones((1, len(repeated))))
    assert task.metric(items, outputs, counts[None].astype(float)) == pytest.approx(expected)


def test_a_subset_has_just_those_items_and_another_fingerprint(labelled):
    task = make_task(labelled)
    some = all_items(task)[::2]
    subset = task.subset(some)
    assert subset.texts(all_items(subset)) == task.texts(some)
    assert subset.data.fingerprint != task.data.fingerprint
    assert list(task.examples(some))


def test_it_is_searched_and_reported_in_its_own_words(labelled, fake_search):
    options = {"test_data": None, "task": labelled.task, "holdout": 0.3, "max_candidates": 2}
    run = fake_search(data=labelled.name, **options)
    about, page = run.record.dev.about_metric, html.unescape(run.report.read_text())
    assert run.record.test.split == "held_out"
    assert f"Scores are {about.name} ×100" in page
    errors = listed(run.path / "errors.csv")
    assert len(errors) == sum(each.wrong for each in run.record.failures.splits.values()) > 0
    assert all(labelled.rows[int(error["row"]) - 2][0] == error["text"] for error in errors)
    examples = html.unescape((run.path / "examples.html").read_text())
    assert all(column in examples for column in about.columns)
    scored = prompt_search.evaluate(run.winner, f"{labelled.name}:test")
    assert scored.average == pytest.approx(run.best.test, abs=0.01)


def test_no_two_kinds_share_a_metrics_key_which_the_cache_goes_by(pairs):
    keys = [make_task(read(name, pairs)).data.metric for name in get_args(TaskName)]
    assert len(set(keys)) == len(keys)
