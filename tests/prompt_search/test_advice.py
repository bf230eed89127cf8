"""What to do about the data: doubtful rows, look-alike and rare classes, and the learning curve."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import prompt_search
from benchmarks.doubts import MINI_LM, Found, swap_labels
from prompt_search import Grid
from prompt_search.assessing.advice import LabelCheck
from reports.diagnosis import more_labels
from tests.fake import FAKE
from tests.support import listed, write_pairs
from tests.tickets import HEADER


def clouds(classes, each, spread, width=16):
    """Give vectors around a centre for each class, and their classes."""
    rng, numbers = np.random.default_rng(0), np.repeat(np.arange(classes), each)
    centres = rng.standard_normal((classes, width))
    return centres[numbers] + spread * rng.standard_normal((len(numbers), width)), numbers


def check(vectors, labels, known=None):
    label_sets = [list(map(str, np.atleast_1d(own))) for own in labels]
    texts = ["".join(chr(97 + int(digit)) for digit in str(n)) for n in range(len(labels))]
    return LabelCheck(texts, label_sets, vectors.astype("f4"), known or len(texts)).advice()


def named(advice):
    return {doubt.rows[0] for doubt in advice.doubts}


def test_swapped_labels_of_banking77_are_found_and_few_others(public_data):
    table = pd.read_csv(public_data / "suite/banking77/train.csv")
    vectors = prompt_search.load(MINI_LM, device="cpu").encode(list(table.text))
    assert len(named(check(vectors, table.label))) < 0.03 * len(table)
    found = []
    for seed in range(5):
        swapped, places = swap_labels(table, seed)
        found.append(Found(len(table), set(places), named(check(vectors, swapped.label))))
    assert np.mean([each.precision for each in found]) >= 80
    assert np.mean([each.recall for each in found]) >= 85


def test_a_run_lists_the_swapped_rows_of_dev_and_of_the_held_out_part():
    words = ["rain cloud storm", "bank loan cash", "goal team match", "soup salt bread"]
    others = [f"{a}{b}" for a in "bcdfghjklm" for b in ["ax", "ey", "iz", "ow", "uq", "ab", "ec"]]
    rows = [[f"{words[n % 4]} {other} x{other}", f"c{n % 4}"] for n, other in enumerate(others)]
    swapped = range(3, 70, 9)
    for number in swapped:
        rows[number][1] = f"c{(number + 1) % 4}"
    data = write_pairs(Path("data.csv"), [HEADER, *rows])
    run = prompt_search.search(FAKE, data, Grid(["[X] [MASK]"]), holdout=0.4, out="run")
    found = {
        int(e["row"]): (e["text"], e["label"], e["suggested"]) for e in listed("run/doubtful.csv")
    }
    assert found == {n + 2: (*rows[n], f"c{n % 4}") for n in swapped}
    assert {each.split for each in run.record.mistakes if each.rows[0] in found} == {"dev", "test"}
    assert rows[3][0] not in Path("run/run.json").read_text() + run.report.read_text()


@pytest.mark.parametrize("classes", [2, 30])
def test_a_model_without_skill_denies_no_label(classes):
    assert check(*clouds(classes, 600 // classes, spread=100)).doubts == []


def test_one_wrong_label_among_a_texts_several_is_named():
    vectors, numbers = clouds(8, 40, spread=0.2)
    others = np.random.default_rng(1).permutation(len(numbers))
    labels = [sorted({a, b}) for a, b in zip(numbers, numbers[others], strict=True)]
    wrong = {n: min(set(range(8)) - set(labels[n])) for n in range(0, 320, 20)}
    for number, label in wrong.items():
        labels[number][0] = label
    advice = check(vectors + vectors[others], labels)
    found = {(doubt.rows[0], int(doubt.label)) for doubt in advice.doubts}
    assert found >= wrong.items()
    assert len(wrong) > 0.9 * len(found)


def test_a_class_that_was_split_in_two_looks_like_one_and_a_small_one_is_rare():
    vectors, numbers = clouds(6, 30, spread=0.5, width=500)
    numbers[:30:2], numbers[-1] = 6, 7
    advice = check(vectors, numbers)
    assert [pair.labels for pair in advice.look_alikes] == [("0", "6")]
    assert advice.rare == {"7": 1}
    assert advice.doubts == []


@pytest.mark.parametrize(
    ("each", "spread", "answer"), [(16, 1.2, "Yes."), (400, 1.2, "Not much."), (2, 1, "Probably.")]
)
def test_more_labels_are_advised_only_while_the_curve_rises(each, spread, answer):
    assert more_labels(check(*clouds(40, each, spread)))[0] == answer


def test_the_learning_curve_knows_nothing_of_test():
    vectors, numbers = clouds(10, 30, spread=1.5)
    order = np.random.default_rng(0).permutation(300)
    vectors, numbers = vectors[order], numbers[order]
    curve = check(vectors, numbers, known=200).curve
    assert curve == check(vectors[:200], numbers[:200]).curve
    assert curve[-1].texts == 200
