from pathlib import Path

import pytest

import prompt_search
from embedders.local.embedder import LocalEmbedder
from prompt_search.reproducing.tables import TABLES
from tests.support import TINY, cli


@pytest.fixture
def reproduce(public_data, monkeypatch):
    for name, value in [("ITEMS", 20), ("STEPS", 1)]:
        monkeypatch.setattr(f"prompt_search.reproducing.runner.REDUCED_{name}", value)
    options = {"base": TINY, "reduced": True, "data_dir": public_data, "cache": False}
    return lambda *tables, **more: prompt_search.reproduce(tables, **options | more)


def test_it_prints_ours_beside_the_papers_and_resumes(reproduce, public_data, tiny, monkeypatch):
    def interrupt(*arguments, **options):
        if Path("runs/reproduce/reproduction.json").exists():
            raise KeyboardInterrupt
        return prompt_search.evaluate(*arguments, **options)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("prompt_search.reproducing.runner.evaluate", interrupt)
        reproduce("pooling")
    part = reproduce("pooling", dry_run=True).tables["pooling"]
    assert [figure.ours is None for figure in part] == [False, True, True]
    mean, first_last, _ = reproduce("pooling").tables["pooling"]
    expected = prompt_search.evaluate(
        tiny, "sts", readout="first-last", sample=20, data_dir=public_data
    )
    assert first_last.difference == pytest.approx(expected.average - 56.70, abs=0.05)
    assert (mean.ours, mean.note) == (part[0].ours, f"reduced; on {TINY}")
    monkeypatch.delattr(LocalEmbedder, "embed")
    shown = cli("reproduce", "pooling", "--base", TINY, "--reduced")
    assert all(word in shown.stdout for word in (f"{mean.ours:.2f}", "52.57", "56.02†", "REDUCED"))
    assert "Rows left to run: 0" in shown.stderr


def test_rows_train_or_say_why_they_cannot(reproduce, corpus, monkeypatch):
    rows = [TABLES["generators"][2], TABLES["sts"][-1]]
    monkeypatch.setitem(TABLES, "sts", rows)
    assert reproduce("sts", training=False).tables["sts"] == []
    tuned, missing = reproduce("sts", corpus=str(corpus), triplets="no.csv").tables["sts"]
    assert (missing.ours, "not run: Cannot read 'no.csv'" in missing.note) == (None, True)
    [run] = Path("runs/reproduce").glob("optiprompt-*")
    assert tuned.ours == pytest.approx(prompt_search.open_run(run).best.dev, abs=0.01)


@pytest.mark.parametrize(("number", "published", "weight"), [(0, 67.85, 0.03), (1, 78.54, 0.04)])
def test_a_searched_row_scores_its_recipe_with_the_word_weight(
    reproduce, public_data, corpus, monkeypatch, number, published, weight
):
    row = TABLES["searched"][number]
    monkeypatch.setitem(TABLES, "searched", [row])
    [figure] = reproduce("searched", corpus=str(corpus)).tables["searched"]
    made = [path.parent for path in Path("runs/reproduce").glob("*/run.json")]
    assert len(made) == bool(row.making)
    model = prompt_search.load(made[0] if made else TINY, **row.reading)
    expected = prompt_search.evaluate(model, "sts", sample=20, data_dir=public_data)
    assert model.recipe.word_weight == weight
    assert figure.ours == pytest.approx(expected.average, abs=0.01)
    assert figure.difference == pytest.approx(expected.average - published, abs=0.01)


def test_the_searched_rows_that_tune_a_prompt_or_search_run(reproduce, corpus, brief, monkeypatch):
    rows = [row for row in TABLES["searched"] if row.making and row.making.function != "train"]
    monkeypatch.setitem(TABLES, "searched", rows)
    figures = reproduce("searched", corpus=str(corpus)).tables["searched"]
    assert [figure.ours is not None for figure in figures] == [True, True]
    tuned, searched = (
        prompt_search.open_run(next(Path("runs/reproduce").glob(f"{row.making.name}-*"))).record
        for row in rows
    )
    assert (tuned.settings["views"], tuned.settings["freeze_lm"]) == ("halves", True)
    assert searched.readout.fit.name == str(corpus)


def test_the_cost_comes_first_and_a_dry_run_does_nothing(reproduce):
    full, reduced = (reproduce(dry_run=True, reduced=each) for each in (False, True))
    assert list(full.tables) == list(TABLES)
    assert full.estimated_seconds > 20 * reduced.estimated_seconds > 0
    assert not Path("runs").exists()
    assert "Unknown table 'nine'" in cli("reproduce", "nine").stderr
