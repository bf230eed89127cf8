"""Where a model fails: each error with its row, against what the saved model answers."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import precision_recall_fscore_support
from sklearn.preprocessing import MultiLabelBinarizer

import prompt_search
from prompt_search import Grid
from prompt_search.assessing import assess
from prompt_search.commands import driver
from prompt_search.predictors.labeller import Labeller
from tests import plain
from tests.fake import FAKE, FakeEmbedder
from tests.support import listed, write_pairs
from tests.tickets import HEADER, tickets


def search(header, dev, test=None, **options):
    if test:
        options["test_data"] = write_pairs(Path("test.csv"), [header, *test])
    data = write_pairs(Path("dev.csv"), [header, *dev])
    options = {"out": "run", "cache": False} | options
    return prompt_search.search(FAKE, data, Grid(["[X] [MASK]"]), **options)


def sheet(file):
    """Give a file's rows by the numbers that a spreadsheet shows."""
    with Path(file).open(newline="", encoding="utf-8") as opened:
        return dict(enumerate(csv.reader(opened), start=1))


def with_several_labels(dev, test):
    """Join the tickets in twos. Test has sets of labels that dev lacks."""
    dev, test = (
        [(f"{a} {b}", f"{x};{y}" if x != y else x) for (a, x), (b, y) in zip(*two, strict=True)]
        for two in [(dev[:40], dev[40:]), (test[:75], test[75:])]
    )
    dev = [row for row in dev if "topic_0;" not in row[1] and ";topic_0" not in row[1]]
    return dev + tickets([0], 16, seed=2), test


def on_test(run):
    return [row for row in listed(run.path / "errors.csv") if row["split"] == "test"]


def test_an_error_has_the_row_that_a_spreadsheet_shows():
    dev, test = tickets(range(6), 12, seed=0), tickets(range(6), 12, seed=1)
    dev[3] = (dev[3][0].replace(" ", "\n"), dev[3][1])
    dev = [*dev[:5], (), ("", ""), ("No label yet.", ""), *dev[5:], *dev[20:60]]
    test = [(), ("=1+1\nis this a formula", "topic_0"), *((t, c.upper()) for t, c in test)]
    run = search(HEADER, dev, test)
    errors = listed(run.path / "errors.csv")
    for error in errors:
        rows = sheet(error["file"])
        same = [str(n) for n, row in rows.items() if row[:1] == [error["text"].removeprefix("'")]]
        assert "; ".join(filter(None, [error["row"], error["also_in_rows"]])) == "; ".join(same)
        assert rows[int(error["row"])][1].lower() == error["wanted"] != error["got"]
    assert {error["file"] for error in errors} == {"dev.csv", "test.csv"}
    assert any(error["also_in_rows"] for error in errors)
    assert [e["text"][:3] for e in errors if "formula" in e["text"]] == ["'=1"]


@pytest.mark.parametrize("several", [False, True])
def test_each_class_has_scikit_learns_rates_for_what_predict_gives(several):
    dev, test = tickets(range(5), 16, seed=0), tickets(range(5), 30, seed=1)
    if several:
        dev, test = with_several_labels(dev, test)
    run = search(HEADER, dev, test, task="multilabel" if several else "classification")
    failures = run.record.failures
    predicted = prompt_search.load(run).predict([text for text, _ in test])
    given = [set(np.atleast_1d(labels)) for labels in predicted]
    wanted = [set(labels.split(";")) for _, labels in test]
    marks = MultiLabelBinarizer(classes=[each.label for each in failures.classes])
    precision, recall, f1, count = precision_recall_fscore_support(
        marks.fit_transform(wanted), marks.transform(given), zero_division=0
    )
    assert (failures.of, failures.classes_on) == (run.record.stands_for, ["test"])
    assert [each.after.precision for each in failures.classes] == pytest.approx(100 * precision)
    assert [each.after.recall for each in failures.classes] == pytest.approx(100 * recall)
    assert [each.count for each in failures.classes] == list(count)
    assert list(f1) == sorted(f1)
    wrong = {n + 2: given[n] for n in range(len(test)) if given[n] != wanted[n]}
    assert {int(row["row"]): set(row["got"].split(" · ")) for row in on_test(run)} == wrong
    top = failures.confusions[0]
    both = zip(wanted, given, strict=True)
    assert top.count == sum(top.label in w - g and top.given in g - w for w, g in both)
    if not several:
        recalled = sum(each.count * each.before.recall for each in failures.classes)
        assert recalled / len(test) == pytest.approx(run.record.baselines[0].test.score)


def test_a_question_that_finds_nothing_has_what_it_found_instead():
    dev, test = plain.CLOSE[:40], plain.CLOSE[40:200]
    run = search(("question", "answer"), dev, test, task="retrieval")
    documents = [answer for _, answer in [*dev, *test]]
    rankings = prompt_search.load(run).rank([question for question, _ in test], documents)
    expected = {}
    for number, ((_, answer), hits) in enumerate(zip(test, rankings, strict=True), start=2):
        found = [documents[hit["corpus_id"]] for hit in hits]
        if answer not in found[:3]:
            kind = "an answer ranked low" if answer in found else "no answer in the first ten"
            expected[number] = kind, found[0]
    assert {int(e["row"]): (e["kind"], e["found_instead"]) for e in on_test(run)} == expected
    assert len({kind for kind, _ in expected.values()}) == 2


def test_duplicates_are_judged_by_the_saved_threshold_and_the_worst_come_first():
    rows = [(a, b, int(score > 2.5)) for a, b, score in plain.PAIRS[::3]]
    run = search(("sentence1", "sentence2", "is_duplicate"), rows[::2], rows[1::2])
    said = prompt_search.load(run).predict([row[:2] for row in rows[1::2]])
    wrong = {n + 2 for n, row in enumerate(rows[1::2]) if bool(row[2]) != said[n]}
    errors = on_test(run)
    assert {int(error["row"]) for error in errors} == wrong
    for kind, sign in [("a missed duplicate", 1), ("a false duplicate", -1)]:
        values = [sign * float(e["got"].split()[-1]) for e in errors if e["kind"] == kind]
        assert values == sorted(values) != []


@pytest.mark.parametrize(
    ("header", "rows"),
    [(HEADER, tickets(range(6), 15, seed=0)), (("question", "answer"), plain.CLOSE[:90])],
)
def test_nothing_is_embedded_for_it_and_a_second_call_has_it_again(header, rows, monkeypatch):
    def diagnose(*arguments, real=driver.diagnose):
        with monkeypatch.context() as patch:
            patch.setattr(FakeEmbedder, "embed", None)
            return real(*arguments)

    monkeypatch.setattr(driver, "diagnose", diagnose)
    first, errors = search(header, rows, holdout=0.3), Path("run/errors.csv").read_bytes()
    Path("run/errors.csv").unlink()
    again = search(header, rows, holdout=0.3)
    assert Path("run/errors.csv").read_bytes() == errors
    assert again.record.advice == first.record.advice
    assert prompt_search.open_run("run").to_json()["failures"] == first.to_json()["failures"]


def test_a_fault_in_the_diagnosis_does_not_lose_the_run(monkeypatch, caplog):
    def advise(*arguments):
        raise MemoryError("no room")

    monkeypatch.setattr(assess, "advise", advise)
    run = search(HEADER, tickets(range(3), 10, seed=0), tickets(range(3), 10, seed=1))
    assert (run.record.state, run.record.failures) == ("finished", None)
    assert run.record.test_score
    assert Path("run/model").is_dir()
    assert "no room" in caplog.text


def test_without_time_for_the_answers_no_class_is_made_up_and_no_old_list_stays(monkeypatch):
    def every_label(self, scores):
        return [list(self.labels)] * len(scores[0])

    dev, test = with_several_labels(tickets(range(5), 16, seed=0), tickets(range(5), 30, seed=1))
    monkeypatch.setattr(Labeller, "decide", every_label)  # a set that no text of dev has
    whole = search(HEADER, dev, test, task="multilabel").record.failures.classes
    assert [each.after.recall for each in whole] == [100] * 5
    assert Path("run/doubtful.csv").exists()
    monkeypatch.setattr("prompt_search.assessing.failures._answers", lambda *arguments: [])
    monkeypatch.setattr(assess, "advise", lambda *arguments: None)
    run = search(HEADER, dev, test, task="multilabel")
    assert any("other label" in each.found for each in run.record.mistakes)
    assert run.record.failures.classes == []
    assert not Path("run/doubtful.csv").exists()


def test_a_label_that_is_a_whole_reply_is_whole_only_beside_the_texts():
    rows = [(t, f"Thank you for asking. The secret is {c}.") for t, c in tickets(range(6), 6, 0)]
    run = search(HEADER, rows, task="classification", holdout=0.3)
    stored = prompt_search.open_run("run")
    shared = [run.report.read_text(), Path("run/run.json").read_text(), json.dumps(run.to_json())]
    assert not any("secret" in each for each in shared)
    assert len({each.label for each in stored.record.failures.classes}) == 6
    assert len(stored.record.advice.rare) == len(run.record.advice.rare) > 1
    assert stored.to_json()["advice"] == run.to_json()["advice"]
    assert "secret" in Path("run/errors.csv").read_text()


def test_a_users_own_list_of_errors_is_never_replaced():
    Path("run").mkdir()
    Path("run/errors.csv").write_text("mine")
    with pytest.raises(prompt_search.RunError, match=r"errors\.csv"):
        search(HEADER, tickets(range(3), 10, seed=0))
    assert Path("run/errors.csv").read_text() == "mine"
