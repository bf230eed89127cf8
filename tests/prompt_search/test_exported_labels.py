"""A linear classifier in ONNX gives `predict`'s labels, by the code on its card."""

import re
from pathlib import Path

import numpy as np
import pytest

import prompt_search
from prompt_search import ExportError, Grid
from prompt_search.predictors.logistic import Logistic
from prompt_search.predictors.rules import Rules
from tests import plain
from tests.support import write_pairs
from tests.tickets import HEADER, tickets

ROWS = tickets(range(4), 40, seed=0)
SEVERAL = [*plain.hinted(2)[:150], *((pair.second, "") for pair in plain.PAIRS[:30])]


def by_the_card(texts):
    card = Path("out/README.md").read_text()
    [code] = re.findall(r"```python\n(.*?)```", card, re.DOTALL)
    names = {"texts": texts}
    exec(
        code.replace("path/to/this/folder", "out").replace('["A man plays a guitar."]', "texts"),
        names,
    )
    return names["labels"], names["probabilities"]


def check_export(run, rows, **options):
    model, texts = prompt_search.load(run.winner), [text for text, _ in rows]
    prompt_search.export(run.winner, "out", "onnx", **options)
    labels, probabilities = by_the_card(texts)
    assert labels == model.predict(texts)
    columns = np.isin(model.predictor.labels, model.labels)
    assert probabilities[:, columns] == pytest.approx(model.predict_proba(texts), abs=2e-3)
    card = Path("out/README.md").read_text()
    assert f"| {run.record.test.items} texts" in card
    assert f"| {run.best.test:.2f} |" in card.partition("| held-out data |")[2].splitlines()[0]
    assert "no predictor" not in card


def test_a_finetuned_classifier_exports_with_its_encoder(embedder_folder):
    data = write_pairs(Path("tickets.csv"), [HEADER, *ROWS])
    run = prompt_search.finetune(embedder_folder, data, max_steps=10, learning_rate=5e-4)
    assert run.record.winner.exports == ["onnx"]
    check_export(run, ROWS)


def run_with(predictor, rows, base, monkeypatch):
    monkeypatch.setattr("prompt_search.steps.predictor.rivals_for", lambda task: [predictor])
    monkeypatch.setattr("prompt_search.improving.choose._standard_error", lambda *_: 100)
    monkeypatch.setattr("prompt_search.improving.choose.LOSING_A_FORMAT", 100)
    data = write_pairs(Path("tickets.csv"), [HEADER, *rows])
    return prompt_search.search(base, data, Grid(["[X]"]), holdout=0.25)


@pytest.mark.parametrize(
    ("predictor", "rows"),
    [(Rules(mean=1), ROWS), (Logistic(), SEVERAL)],
    ids=["class means", "a regression for each label"],
)
def test_a_linear_predictor_exports_with_its_encoder(
    predictor, rows, embedder_folder, monkeypatch, no_rivals
):
    run = run_with(predictor, rows, embedder_folder, monkeypatch)
    check_export(run, rows)
    if rows is SEVERAL:
        model = prompt_search.load(run.winner)
        assert {len(labels) for labels in model.predict(text for text, _ in rows)} == {0, 1, 2}


def test_other_probabilities_are_refused(embedder_folder, monkeypatch, no_rivals):
    run, real = run_with(Logistic(), ROWS, embedder_folder, monkeypatch), Logistic.as_linear

    def wrong(self, recipe):
        layer = real(self, recipe)
        return layer._replace(weight=2 * layer.weight)

    monkeypatch.setattr(Logistic, "as_linear", wrong)
    with pytest.raises(ExportError, match="probabilities differ"):
        prompt_search.export(run.winner, "out", "onnx")
    assert not Path("out").exists()
