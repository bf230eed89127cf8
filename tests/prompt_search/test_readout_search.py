import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr

import prompt_search
from embedders.exporting.formats import formats_of
from embedders.local import int8
from embedders.local.embedder import LocalEmbedder
from embedders.local.passes import Passes
from embedders.local.tokens import HIDDEN
from prompt_search import DataError
from prompt_search.data.corpus import draw
from prompt_search.data.texts import read_texts
from prompt_search.fitting.texts import FOLDS
from prompt_search.fitting.whitening import WhiteningFit
from prompt_search.improving.choose import A_CHANGE, LOSING_A_FORMAT
from tests.support import TEMPLATES, TINY, write_pairs


@pytest.fixture
def passes(monkeypatch):
    """Counts how often each filled template goes through the model."""
    counts, real = Counter(), Passes.run

    def run(self, sequences, **options):
        counts.update(ids for ids in sequences if HIDDEN not in ids)
        return real(self, sequences, **options)

    monkeypatch.setattr(Passes, "run", run)
    return counts


@pytest.fixture
def copied(readout_run, search, corpus):
    """Resumes a copy of the run."""
    shutil.copytree(readout_run.path, "copy")
    return lambda **more: search(**{"out": "copy", "readout_search": True, "corpus": corpus} | more)


def test_the_saved_winner_gives_the_reported_scores_and_the_gains_add_up(readout_run, files):
    best, found = readout_run.best, readout_run.record.readout
    dev, test = (
        prompt_search.evaluate(readout_run.winner, file).average for file in files.values()
    )
    assert (dev, test) == pytest.approx((best.dev, best.test), abs=0.01)
    assert best.template in TEMPLATES
    assert best.recipe == prompt_search.load(readout_run.winner).recipe.to_json()
    assert found.words.dev == readout_run.record.entries[0].dev
    assert found.readout.dev_gain.low > 0
    paper = readout_run.record.baselines[0]
    assert found.words.test_gain.score + found.readout.test_gain.score == pytest.approx(
        paper.test_gain.score
    )
    assert readout_run.to_json()["candidates"] == len(TEMPLATES)


def test_the_stage_passes_each_text_through_a_form_once(search, corpus, passes, monkeypatch):
    monkeypatch.setattr(
        "prompt_search.tasks.finding.Splits.is_user_data", False
    )  # so no map follows
    monkeypatch.setattr("generators.readouts.ROUND", 3)  # many trials, to share the passes
    search(out="run", max_candidates=3)
    passes.clear()
    run = search(out="run", max_candidates=3, readout_search=True, corpus=corpus)
    assert run.record.readout.tried > 30
    assert set(passes.values()) == {1}
    assert len(passes) < 12 * 400  # twelve passes over dev


def test_a_finished_run_repeats_without_work(readout_run, copied, passes):
    assert copied().best == readout_run.best
    assert not passes


def test_the_stage_can_be_turned_off_and_on_again(readout_run, copied, tiny):
    plain = copied(readout_search=False, corpus=None)
    assert plain.record.readout is None
    assert prompt_search.load(plain.winner).recipe == tiny.recipe.with_template(plain.templates[0])
    assert copied().best == readout_run.best


def test_an_interrupt_in_the_stage_resumes_to_the_same_winner(search, corpus, readout_run, brief):
    def interrupt(status):
        if "Round 5 of" in status.stage:
            raise KeyboardInterrupt

    options = {"out": "run", "readout_search": True, "corpus": corpus}
    with pytest.raises(KeyboardInterrupt):
        search(progress=interrupt, **options)
    assert prompt_search.open_run("run").best.dev == readout_run.record.readout.words.dev.score
    resumed = search(**options)
    assert resumed.record.readout.tried == readout_run.record.readout.tried
    assert resumed.best.dev == pytest.approx(readout_run.best.dev, abs=0.01)


def test_the_words_get_a_weight_where_the_mask_alone_is_weak(readout_run):
    found = readout_run.record.readout
    assert readout_run.best.recipe["word_weight"] > 0
    assert found.readout.dev_gain.low > 0

    # The weight costs no format. Denoising does, so it has to gain more than that price.
    weighted = replace(prompt_search.load(readout_run.winner).recipe, denoising="none")
    assert formats_of(weighted) == ["sentence-transformers", "onnx"]
    winner = readout_run.record.winner
    assert winner.exports == ["onnx"]
    rival = winner.nearest["sentence-transformers"]
    assert rival.recipe["word_weight"] > 0
    assert readout_run.best.dev - rival.dev > LOSING_A_FORMAT - A_CHANGE


def test_without_a_corpus_each_dev_pair_meets_a_whitening_fitted_without_it(
    search, pairs, brief, whitening_alone
):
    run = search(max_candidates=1, readout_search=True)
    model = prompt_search.load(run.winner)
    settings = {n: getattr(model.recipe.whitening, n) for n in ("dimensions", "power")}
    texts, cosines = [text for pair in pairs for text in pair[:2]], np.empty(len(pairs))
    for fold in range(FOLDS):
        own = [text for pair in pairs[fold::FOLDS] for text in pair[:2]]
        vectors = prompt_search.whiten(model, texts, held_out=own, **settings).encode(own)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        cosines[fold::FOLDS] = (vectors[0::2] * vectors[1::2]).sum(1)
    expected = 100 * spearmanr(cosines, [pair.score for pair in pairs]).statistic
    assert run.best.dev == pytest.approx(expected, abs=0.02)
    assert run.record.readout.fit.texts == len(texts)
    assert "dev score is cross-fitted" in run.report.read_text()


def test_named_data_is_whitened_on_its_train_split_without_scored_texts(
    search, files, pairs, corpus, tmp_path, brief, whitening_alone
):
    (tmp_path / "stsb").mkdir()
    shutil.copy(files["data"], "stsb/stsb-en-dev.csv")
    shutil.copy(files["test_data"], "stsb/stsb-en-test.csv")
    texts, tested = corpus.read_text().splitlines(), files["test_data"].read_text().split(",")[0]
    train = [(a, b, n % 5) for n, (a, b) in enumerate(zip(texts[::2], texts[1::2], strict=True))]
    write_pairs(tmp_path / "stsb/stsb-en-train.csv", [*train, pairs[0], (tested.upper(), "new", 1)])
    run = search(data="stsb", test_data=None, data_dir=".", max_candidates=1, readout_search=True)
    fit = run.record.readout.fit
    assert (fit.name, fit.texts, fit.cross_fitted) == ("stsb:train", 401, False)
    assert (fit.test_texts_removed, fit.dev_texts_removed) == (1, 2)
    assert prompt_search.evaluate(run.winner, "stsb", data_dir=".", whiten_power=0.1).fit is None
    refitted = prompt_search.evaluate(run.winner, "stsb", data_dir=".", plain=True, whiten_power=0)
    assert (refitted.fit["name"], refitted.fit["test_texts_removed"]) == ("stsb:train", 1)


def test_small_data_is_searched_without_a_whitening_unless_one_is_asked_for(
    search, pairs, tmp_path, caplog, brief
):
    small = write_pairs(tmp_path / "small.csv", pairs[:30])
    run = search(data=small, max_candidates=1, readout_search=True)
    assert "too few texts to fit a whitening" in caplog.text
    assert "whitening" not in run.best.recipe
    with pytest.raises(DataError, match="too few texts"):
        search(data=small, readout_search=True, corpus=small)


def test_on_large_data_only_the_best_read_outs_meet_every_pair(copied, files, monkeypatch, brief):
    monkeypatch.setattr("prompt_search.steps.readout.MOST_ITEMS", 150)
    run = copied(corpus=None)
    sizes = [entry.dev.items for entry in run.record.readout.entries if entry.generator != "fit"]
    assert set(sizes) == {150, 200}
    assert sizes.count(200) <= 2  # the best, and the best that every format can express


@pytest.mark.parametrize(("limit", "tried"), [(550, False), (800, True)])
def test_under_a_time_limit_the_stage_gives_way(search, corpus, slow, limit, tried, brief):
    options = {"out": "run", "max_candidates": 1, "readout_search": True, "corpus": corpus}
    run = search(time_limit=limit, **options)
    assert slow[0] <= limit
    assert run.record.state == "out of time"
    assert run.best.test
    lines = run.record.readout.entries if run.record.readout else []
    assert any(line.generator != "fit" for line in lines) == tried
    assert all(line.dev and line.test for line in run.record.baselines)
    assert not tried or search(**options).record.state == "finished"


def test_without_leaves_out_the_pairs_of_other_data(tiny, files, pairs, tmp_path):
    seen = write_pairs(tmp_path / "seen.csv", [(b.upper(), a, 1) for a, b, _ in pairs[:50]])
    [score] = prompt_search.evaluate(tiny, files["data"], without=seen).scores.values()
    rest = prompt_search.evaluate(tiny, write_pairs(tmp_path / "rest.csv", pairs[50:]))
    assert (score.items, score.left_out) == (150, 50)
    assert score.score == pytest.approx(rest.average, abs=0.01)


@given(st.permutations([f"text {n % 40}" for n in range(60)]))
def test_a_sample_is_distinct_and_does_not_depend_on_the_order(texts):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("prompt_search.data.corpus.MOST_TEXTS", 5)
        sample = draw("c", texts, 0).texts
        assert sample == draw("c", sorted(set(texts)), 0).texts != draw("c", texts, 1).texts
    assert len(set(sample)) == 5


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "\ufeffOne, he said.\r\n\r\nTwo of them.\r\nThree is next.\r\nAnd then four."),
        ("a.csv", 'text\n"One, he said."\nTwo of them.\nThree is next.\nAnd then four.'),
        ("a.csv", "One, he said.\nTwo of them.\nThree is next.\nAnd then four."),
        (
            "a.csv",
            "My export\nMade;today\na;b;n\n"
            "One, he said.;Two of them.;1,5\nThree is next.;And then four.;2",
        ),
        ("a.tsv", "7\tOne, he said.\tTwo of them.\n8\tThree is next.\tAnd then four."),
    ],
)
def test_a_corpus_is_read_as_people_save_it(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    expected = ["One, he said.", "Two of them.", "Three is next.", "And then four."]
    assert [line for line in read_texts(tmp_path / name, "utf-8") if line] == expected


def test_another_corpus_gives_a_resumed_run_new_scores(
    search, files, corpus, brief, whitening_alone
):
    Path("half.txt").write_text("\n".join(corpus.read_text().splitlines()[::2]))
    for texts in (corpus, "half.txt"):
        run = search(max_candidates=1, readout_search=True, corpus=texts, out="run")
        assert "whitening" in run.best.recipe
        dev = prompt_search.evaluate(run.winner, files["data"]).average
        assert run.best.dev == pytest.approx(dev, abs=0.01)


@pytest.mark.skipif(not int8.available(), reason="needs a processor with AVX2")
@pytest.mark.parametrize(("others", "expected"), [([], "int8"), (["copy"], "float32")])
def test_a_whitenings_texts_take_the_races_precision_if_it_suits_every_base(
    search, corpus, tiny, monkeypatch, others, expected
):
    for part in (tiny.embedder.base.model, tiny.embedder.base.tokenizer):
        part.save_pretrained("copy")

    def racing_precision(embedder):
        return "int8" if embedder.base.name == TINY else "float32"

    def stop(fit, recipe, data):
        raise KeyboardInterrupt(data.precision)

    monkeypatch.setattr(LocalEmbedder, "racing_precision", racing_precision)
    monkeypatch.setattr(WhiteningFit, "fit", stop)
    options = {"readout_search": True, "corpus": corpus, "precision": "auto"}
    with pytest.raises(KeyboardInterrupt, match=expected):
        search(base=[TINY, *others], **options)
