"""Each task against scikit-learn or a plain loop, and how a file's items are divided."""

import zlib

import numpy as np
import pytest
import torch
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, ndcg_score

from prompt_search import DataError
from prompt_search.data.labelled import Labelled, Pair
from prompt_search.scoring.bootstrap import result
from prompt_search.tasks import division, pools
from prompt_search.tasks.finding import make_task
from prompt_search.tasks.mixed import MixedTask
from prompt_search.tasks.protocol import all_items


def vector(text):
    """Texts with the same first word are near each other."""
    near, noise = (
        np.random.default_rng(zlib.crc32(part.encode())).normal(size=8)
        for part in (text.split()[0], text)
    )
    return (near + noise) / np.linalg.norm(near + noise)


def embed(need):
    return torch.tensor(np.array([vector(text) for text in need.texts]), dtype=torch.float32)


def task_of(kind, rows, documents=()):
    return make_task(Labelled("t", "", rows, kind, documents))


def score(task):
    return result(task, task.outputs(all_items(task), embed)).score.score


def tickets(count, labels=7):
    return [(f"w{n % labels} ticket {n}", f"label {n % labels}") for n in range(count)]


def questions(count, answers):
    return [Pair(f"w{n % answers} query {n}", f"w{n % answers} answer", 1) for n in range(count)]


def nearest_is_right(rows, pool):
    def nearest(text):
        return max((r for r in pool if r[0] != text), key=lambda r: vector(r[0]) @ vector(text))

    return 100 * np.mean([nearest(text)[1] == label for text, label in rows])


@given(st.lists(st.tuples(st.booleans(), *[st.integers(0, 4)] * 2), min_size=3, max_size=30))
def test_the_weighted_average_precision_is_scikit_learns(rows):
    labels, outputs, weights = np.array(rows, float).T
    assume(labels @ weights > 0 and not labels.all())
    task = task_of("duplicates", [Pair(f"a{n}", "b", x) for n, x in enumerate(labels)])
    expected = average_precision_score(labels, outputs, sample_weight=weights)
    assert task.metric(all_items(task), outputs, weights[None]) == pytest.approx(100 * expected)


def test_triplet_accuracy():
    rows = [(f"w{n} anchor", f"w{n} positive", f"w{n // 2} negative") for n in range(40)]
    right = [vector(a) @ vector(p) > vector(a) @ vector(n) for a, p, n in rows]
    task = task_of("triplets", rows)
    assert score(task) == pytest.approx(100 * np.mean(right))
    assert [case.is_right for case in task.cases(task.outputs(all_items(task), embed))] == right
    assert not all(right)


@pytest.mark.parametrize("block", [9, 1000])
def test_a_text_finds_its_nearest_other_in_any_block_and_never_its_own_copy(block, monkeypatch):
    monkeypatch.setattr(pools, "BLOCK", block)
    rows = tickets(50)
    task = task_of("classification", rows + [(text.upper(), label) for text, label in rows[:9]])
    assert score(task) == pytest.approx(nearest_is_right(rows, rows))
    assert "count once: 9" in task.data.note


@pytest.mark.parametrize("block", [4, 1000])
def test_ndcg_is_scikit_learns_with_grades_and_repeated_answers(block, monkeypatch):
    monkeypatch.setattr(pools, "BLOCK", block)
    rows = questions(40, 15)
    rows += [Pair(query, "w3 longer answer", 2) for query, *_ in rows[::6]]
    others = [f"w{n} other" for n in range(20)]
    queries, documents = sorted({r[0] for r in rows}), sorted({r[1] for r in rows}) + others
    grades = {row[:2]: row.score for row in rows}
    expected = ndcg_score(
        [[grades.get((q, d), 0) for d in documents] for q in queries],
        [[vector(q) @ vector(d) for d in documents] for q in queries],
        k=10,
    )
    task = task_of("retrieval", rows, others)
    assert (task.data.items, task.data.pool) == (40, 36)
    assert score(task) == pytest.approx(100 * expected, abs=1e-4)


def test_several_tasks_count_equally_whatever_their_sizes():
    parts = [task_of("classification", tickets(90)), task_of("retrieval", questions(12, 12))]
    mixed = MixedTask(parts)
    assert score(mixed) == pytest.approx(np.mean([score(part) for part in parts]))
    assert (mixed.shuffled(np.random.default_rng(0))[:20] >= 90).sum() == 10


@pytest.mark.parametrize(
    ("kind", "rows"),
    [
        ("similarity", [Pair(*(f"a{n % 50}", "b")[:: 1 - n // 50 * 2], n) for n in range(100)]),
        ("triplets", [(f"a{n % 50}", f"b{n}", "c") for n in range(100)]),
        ("retrieval", [Pair(f"q{n % 50}", f"a{n}", 1) for n in range(100)]),
        ("classification", tickets(100)),
    ],
)
def test_nothing_is_on_both_sides_and_the_files_order_has_no_say(kind, rows):
    def held(rows, seed):
        dev, test, *_ = division.divide(task_of(kind, rows), seed, 0.25, 0)
        assert not dev.shared(test).any()
        assert test.data.items / dev.data.items == pytest.approx(1 / 3, abs=0.05)
        return set(test.identities())

    assert held(rows, 0) == held(rows[::-1], 0) != held(rows, 1)


def test_held_out_texts_are_in_no_pool_and_a_sample_keeps_the_rest_in_it():
    rows = tickets(200)
    dev, test, spare, _ = division.divide(task_of("classification", rows), 0, 0.25, 40)
    assert (dev.data.items, test.data.items, len(spare)) == (40, 40, 120)
    assert "A sample of 40" in dev.data.note
    held = [row for row in rows if row[0] in test.texts(all_items(test))]
    assert len({label for _, label in held}) == 7
    pool = [row for row in rows if row not in held]
    assert dev.data.pool == len(pool)
    assert score(test) == pytest.approx(nearest_is_right(held, pool))


def test_the_racing_pool_is_small_and_seeded_and_has_answers_and_hard_negatives():
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abcdefghijklmnop"), 12)) for _ in range(700)]
    rows = [Pair(f"{word}?", f"answer {n}", 1) for n, word in enumerate(words)]
    task = task_of("retrieval", rows, [f"{word} is a decoy" for word in words])
    track = task.for_racing(0)
    assert track.data == task.for_racing(0).data != task.for_racing(1).data
    queries, pool = (need.texts for need in track.requests(all_items(track)))
    assert len(pool) == pools.RACING_POOL
    assert {row.second for row in rows if row.first in queries} <= set(pool)
    assert sum(f"{q[:-1]} is a decoy" in pool for q in queries) == pools.HARD_NEGATIVES


@pytest.mark.parametrize(
    ("kind", "rows", "message"),
    [
        ("classification", tickets(9, labels=1), "two labels or more"),
        ("classification", tickets(9, labels=9), "has another with its label"),
        ("retrieval", questions(9, 1), "only one answer"),
        ("triplets", [("a", "b", "c")], "too few triplets"),
    ],
)
def test_data_that_cannot_rank_templates_is_refused(kind, rows, message):
    with pytest.raises(DataError, match=message):
        task_of(kind, rows)
