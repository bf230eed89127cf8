"""A linear map fitted to the user's labels, over their sentence embedder."""

import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.linalg import subspace_angles
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import prompt_search
from embedders.arrays import Arrays
from embedders.recipe import LinearMap, Recipe
from prompt_search import ExportError, Grid
from prompt_search.data.labelled import Labelled
from prompt_search.fitting.discriminants import DiscriminantFit
from prompt_search.fitting.protocol import FitData
from prompt_search.tasks.finding import make_task
from prompt_search.tasks.protocol import all_items
from tests.support import write_pairs

TEXTS = ["Where is my card?", "It rains on the bank."]
TOPICS = {"weather": "rain", "money": "bank", "sport": "goal"}


def table(name, header, rows):
    return write_pairs(Path(name), [header, *rows])


@pytest.fixture(scope="module")
def hinted(pairs):
    """Texts whose label is one word, which the rest of the text drowns until a map is fitted."""
    topics = random.Random(0).choices(list(TOPICS), k=len(pairs))
    return [
        (f"{pair.first} {TOPICS[topic]}", topic) for pair, topic in zip(pairs, topics, strict=True)
    ]


@pytest.fixture(scope="module")
def own(search, embedder_folder):
    options = {"base": embedder_folder, "test_data": None, "holdout": 0.25, "readout_search": True}
    return lambda data, **more: search(Grid(["[X]"]), data=data, **options | more)


@pytest.fixture(scope="module")
def mapped_run(own, hinted, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mapped")
    return own(table(folder / "topics.csv", ("text", "label"), hinted), out=folder / "run")


@pytest.fixture
def fits(monkeypatch):
    """Lists the task that each map was fitted on."""
    tasks, real = [], DiscriminantFit.fit

    def fit(self, recipe, data):
        tasks.append(data.task)
        return real(self, recipe, data)

    monkeypatch.setattr(DiscriminantFit, "fit", fit)
    return tasks


def test_the_discriminants_are_scikit_learns():
    rng, labels = np.random.default_rng(0), np.arange(300) % 3
    vectors = (rng.normal(size=(300, 8)) + rng.normal(size=(3, 8))[labels]) @ rng.normal(
        size=(8, 8)
    )
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    rows = [(str(number), str(label)) for number, label in enumerate(labels)]
    task = make_task(Labelled("table", "", rows, "classification"))
    fit = DiscriminantFit(lambda recipe, texts, role: torch.tensor(vectors), None)
    recipe = Recipe("base", linear_map=LinearMap("discriminants", 0.5))
    weight = fit.fit(recipe, FitData((), task)).linear_map.arrays.values["weight"]

    class Shrunk:
        def fit(self, rows):
            self.covariance_ = np.cov(rows.T, bias=True)
            self.covariance_ += 0.5 * within * np.eye(8)

    within = np.mean([vectors[labels == label].var(0).mean() for label in range(3)])
    theirs = LinearDiscriminantAnalysis("eigen", covariance_estimator=Shrunk()).fit(vectors, labels)
    assert weight.shape == (8, 8)
    assert subspace_angles(weight[:2].T, theirs.scalings_[:, :2]).max() < 1e-3


def test_a_map_wins_where_the_labels_teach_it_and_the_saved_one_gives_the_test_score(mapped_run):
    record = mapped_run.record
    assert record.readout.readout.test_gain.low > 0
    assert record.deployment.needs_reindexing
    assert (record.deployment.prefix, record.deployment.plain_prefix) in [
        (None, ""),
        (None, "query: "),
    ]
    held_out = prompt_search.evaluate(mapped_run.winner, f"{record.dev.name}:test")
    assert held_out.average == pytest.approx(mapped_run.best.test, abs=0.01)
    width = mapped_run.best.recipe["linear_map"].get("dimensions", 128)
    model = prompt_search.load(mapped_run.winner)
    of_rare_words = 128 if model.recipe.rare_words else 0
    assert model.encode(TEXTS).shape[1] - of_rare_words == width <= 128
    assert "set any similarity threshold again" in mapped_run.report.read_text()


def test_the_saved_map_is_the_plain_formula_over_its_layers(mapped_run):
    model = prompt_search.load(mapped_run.winner)
    arrays = Arrays.of(weight=np.random.default_rng(0).normal(size=(16, 384)), bias=np.ones(16))
    drawn = LinearMap("drawn", 1, arrays)
    recipe = replace(model.recipe.untransformed(), layers=(0, 1, 2), linear_map=drawn)
    base, text = model.embedder.base, recipe.template.replace("[X]", TEXTS[0])
    with torch.no_grad():
        states = base.model(**base.tokenizer(text, return_tensors="pt"), output_hidden_states=True)
    means = [layer[0].mean(0).numpy() for layer in states.hidden_states]
    joined = np.concatenate([mean / np.linalg.norm(mean) for mean in means]) / np.sqrt(3)
    expected = arrays.values["weight"] @ joined + 1
    layered = replace(model, recipe=recipe)
    np.testing.assert_allclose(
        layered.encode(TEXTS)[0], expected / np.linalg.norm(expected), atol=1e-5
    )
    with pytest.raises(ExportError, match=r"reads several layers.*--format onnx takes it"):
        prompt_search.export(layered, "stock")
    assert prompt_search.export(layered, "graph", "onnx").cosine > 0.9999


def test_random_labels_gain_nothing_on_dev_because_each_text_meets_a_map_without_it(
    own, pairs, fits
):
    labels = random.Random(1).choices(list(TOPICS), k=len(pairs))
    rows = [(pair.first, label) for pair, label in zip(pairs, labels, strict=True)]
    run = own(table("random.csv", ("text", "label"), rows))
    assert all(entry.dev.score < 50 for entry in run.record.readout.entries)
    seen = [set(task.identities()) for task in fits[:4]]
    assert all(sum(text not in each for each in seen) == 1 for text in set.union(*seen))
    assert len(set.union(*seen)) == run.record.dev.items


def test_no_map_is_fitted_on_a_text_that_the_test_file_has_too(own, hinted, fits):
    test = table("test.csv", ("text", "label"), hinted[140:])
    run = own(table("dev.csv", ("text", "label"), hinted[:150]), test_data=test)
    assert (run.record.shared_items, max(task.data.items for task in fits)) == (10, 140)


def test_the_index_stays_valid_unless_both_sides_may_change(own, pairs, fits):
    rows = [
        (text, pair.second)
        for pair in pairs[:40]
        for text in (pair.first, pairs[-1].first + pair.second[:9])
    ]
    faq = table("faq.csv", ("question", "answer"), rows)
    kept = own(faq).record
    assert not kept.deployment.needs_reindexing
    maps = [
        entry.recipe["linear_map"] for entry in kept.readout.entries if "linear_map" in entry.recipe
    ]
    assert kept.readout.tried == len(maps) == 2
    assert all(each["queries_only"] for each in maps)
    fits.clear()
    both = own(faq, sides="both").record
    assert both.deployment.needs_reindexing
    assert both.readout.tried == len(both.readout.entries) - 1 >= 6
    # Queries that share an answer share a fold.
    answers = [{answer for _, answer in task.alike(all_items(task))} for task in fits[:4]]
    assert all(sum(answer not in each for each in answers) == 1 for answer in set.union(*answers))


def test_a_finished_run_resumes_without_a_fit(own, mapped_run, fits):
    assert own(mapped_run.record.dev.name, out=mapped_run.path).best == mapped_run.best
    assert not fits


def test_a_training_drops_the_map_and_is_judged_against_its_cross_fitted_score(mapped_run, corpus):
    run = prompt_search.train(
        mapped_run, corpus, max_steps=1, batch_size=8, device="cpu", cache=False
    )
    assert run.record.baselines[0].dev.score == pytest.approx(mapped_run.best.dev, abs=0.01)
    assert "linear_map" not in run.record.entries[0].recipe


def test_several_labels_score_by_the_f1_with_the_nearest_neighbour(tiny, pairs):
    sets = [{"a"}, {"a", "b"}, {"b", "c"}, set()]
    rows = [
        {"text": pair.first, "intents": sorted(sets[n % 4])} for n, pair in enumerate(pairs[:40])
    ]
    vectors = tiny.encode([row["text"] for row in rows], normalize_embeddings=True)
    nearest = (vectors @ vectors.T - 2 * np.eye(40)).argmax(1)
    found = [(sets[n % 4], sets[other % 4]) for n, other in enumerate(nearest)]
    scores = [2 * len(a & b) / (len(a) + len(b)) if a or b else 1 for a, b in found]
    assert prompt_search.evaluate(tiny, rows).average == pytest.approx(100 * np.mean(scores))


def test_rare_words_find_a_code_that_the_model_passes_over(own, pairs, tiny):
    codes = [word for word in sorted(tiny.embedder.base.tokenizer.vocab) if word.isalpha()][::90]
    rows = [
        (f"{pairs[n - 1].first} {code}", f"{pairs[n].second} {code} {code}")
        for n, code in enumerate(codes[:120])
    ]
    run = own(table("faq.csv", ("question", "answer"), rows), sides="both")
    model = prompt_search.load(run.winner)
    assert model.recipe.rare_words
    assert run.record.readout.readout.test_gain.low > 0
    held_out = prompt_search.evaluate(run.winner, "faq.csv:test")
    assert held_out.average == pytest.approx(run.best.test, abs=0.01)

    # The plain computation, a token at a time.
    share, fitted = model.recipe.rare_words.share, model.recipe.rare_words.arrays.values
    table_of_words = model.embedder.static.words.detach().numpy()
    ids = model.embedder.base.tokenizer(TEXTS[1], add_special_tokens=False).input_ids
    total = sum(fitted["rarity"][i] * (table_of_words[i] - fitted["centre"]) for i in ids)
    rare = fitted["weight"] @ unit(total @ fitted["axes"]) + fitted["bias"]
    without = replace(model, recipe=replace(model.recipe, rare_words=None)).encode_query(TEXTS[1])
    expected = np.r_[np.sqrt(1 - share) * unit(without), np.sqrt(share) * unit(rare)]
    assert model.dimensions == 256
    np.testing.assert_allclose(model.encode_query(["", *TEXTS])[2], expected, atol=1e-5)
    with pytest.raises(ExportError, match="rare words"):
        prompt_search.export(run.winner, "graph", "onnx")


def unit(vector):
    return vector / np.linalg.norm(vector)
