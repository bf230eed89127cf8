"""Probes on frozen vectors, and fine-tuning."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_predict

import prompt_search
from prompt_search import DataError, ExportError, ModelError
from prompt_search.predictors.regression import Regression
from prompt_search.tasks.logistic import Part, predictions
from prompt_search.tasks.reading.sources import Sources
from tests.support import TEMPLATES, TINY, cli, cli_json, write_pairs

HEADER = ("text", "label")


@pytest.fixture(scope="module")
def blobs():
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=120)
    return Part(rng.normal(size=(120, 4)) + np.eye(3, 4)[labels] * 2, labels)


def test_the_protocol_is_scikit_learns_nested_search(blobs, monkeypatch):
    monkeypatch.setattr("prompt_search.tasks.logistic.FOLDS", 3)
    folds = StratifiedKFold(3, shuffle=True, random_state=1111)

    def search(powers):
        return GridSearchCV(LogisticRegression(), {"C": [2.0**p for p in powers]}, cv=folds)

    expected = cross_val_predict(search(range(-2, 4)), blobs.features, blobs.labels, cv=folds)
    np.testing.assert_array_equal(predictions(blobs, None, None), expected)
    train, test = blobs.take(np.arange(80)), blobs.take(np.arange(80, 120))
    expected = search(range(-1, 6)).fit(train.features, train.labels).predict(test.features)
    np.testing.assert_array_equal(predictions(train, None, test), expected)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_starting_classifier_is_a_logistic_regression(blobs, classes):
    weight, bias = Regression(blobs.features + 5).fit(labels := blobs.labels % classes, cost=1)
    odds = np.exp((blobs.features + 5) @ weight.T + bias)
    expected = LogisticRegression().fit(blobs.features, labels).predict_proba(blobs.features)
    np.testing.assert_allclose(odds / odds.sum(1, keepdims=True), expected, atol=2e-3)


def test_the_transfer_tasks_are_read_whole_and_scored_by_name(public_data, tiny, monkeypatch):
    sizes = {"mr": [10662, 0, 0], "cr": [3775, 0, 0], "subj": [10000, 0, 0], "mpqa": [10606, 0, 0]}
    sizes |= {"sst2": [67349, 872, 1821], "trec": [5452, 0, 500], "mrpc": [4076, 0, 1725]}
    read = {name: Sources(public_data).probed(name)[1] for name in sizes}
    assert {name: list(map(len, vars(rows).values())) for name, rows in read.items()} == sizes
    assert len({label for _, label in read["trec"].train}) == 6
    monkeypatch.setattr("prompt_search.tasks.logistic.FOLDS", 2)
    options = ["--readout", "mean", "--sample", 100, "--data-dir", public_data]
    scores = cli_json("evaluate", TINY, "--data", "transfer", *options)["scores"]
    assert list(scores) == list(sizes)
    assert scores["subj"]["low"] > 60
    monkeypatch.delattr("embedders.local.embedder.LocalEmbedder.embed")
    assert (
        cli_json("evaluate", TINY, "--data", "SST-2", *options)["average"]
        == scores["sst2"]["score"]
    )


def test_a_users_file_is_probed_in_the_same_way(tiny, tickets, monkeypatch):
    monkeypatch.setattr("prompt_search.tasks.logistic.FOLDS", 3)
    options = {"probe": True, "readout": "mean"}
    [crossed] = prompt_search.evaluate(tiny, tickets + tickets[:9], **options).scores.values()
    assert (crossed.metric, crossed.items) == ("probe_accuracy", 90)
    [held] = prompt_search.evaluate(tiny, tickets[:30], pool=tickets, **options).scores.values()
    assert held.items == 30
    assert min(crossed.score, held.score) > 80


def test_a_finetuned_model_predicts_labels_and_is_scored_as_a_classifier(tickets, tiny):
    write_pairs(Path("tickets.csv"), [HEADER, *tickets])
    command = ["finetune", TINY, "--data", "tickets.csv", "--learning-rate", 1e-3, "--out", "run"]
    printed = cli_json(*command, "--max-steps", 20, "--device", "cpu")
    [course] = printed["training"]["courses"]
    assert course["losses"][-1] < course["losses"][0] / 2
    assert printed["best"]["dev"] > printed["baselines"]["before"]["dev"]["score"]
    model = prompt_search.load("run")
    texts, labels = zip(*tickets, strict=True)
    right = 100 * np.mean(np.array(model.predict(texts)) == labels)
    assert prompt_search.evaluate("run", "tickets.csv").average == pytest.approx(right)
    assert right > 90
    held_out = prompt_search.evaluate("run", "tickets.csv:test")
    assert held_out.average == pytest.approx(printed["best"]["test"])
    assert (model.predict(texts[2]), model.predict([])) == ("007", [])
    assert "model.predict" in Path(printed["report"]).read_text()
    with pytest.raises(ExportError, match="not a classifier's labels"):
        prompt_search.export(model, "out")
    with pytest.raises(ModelError, match="no classifier"):
        prompt_search.load(model, template=TEMPLATES[0]).predict(texts)


@pytest.mark.parametrize("command", [["finetune", "--max-steps", 1], ["evaluate", "--probe"]])
def test_odd_classes_each_get_a_clear_message(command, tickets):
    def run(train, test):
        names = ("--data", "--test-data") if command[0] == "finetune" else ("--pool", "--data")
        one, other = (
            write_pairs(Path(n), [HEADER, *r]) for n, r in [("a.csv", train), ("b.csv", test)]
        )
        return cli(*command, TINY, names[0], one, names[1], other)

    train, test = tickets[:45], tickets[45:60]
    single = run([(text, "money") for text, _ in train], test)
    assert (single.exit_code, "has a single class" in single.stderr) == (2, True)
    unseen = run(train, [(text, label.upper() + "!") for text, label in test])
    assert (unseen.exit_code, "No label of 'b.csv' was seen" in unseen.stderr) == (2, True)
    both = run([*train, ("The only one.", "rare")], [*test, ("Brand new.", "novel")])
    assert both.exit_code == 0, both.stderr
    assert "only one example of the class 'rare'" in both.stderr
    assert "never seen in training: 'novel'. Their texts count as wrong: 1." in both.stderr


def test_a_transfer_task_is_not_searched_on():
    with pytest.raises(DataError, match="for `evaluate` alone"):
        prompt_search.search(TINY, "trec")
