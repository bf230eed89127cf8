"""Training on the user's own labels: the loss, the negatives, the search and the refit."""

import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import prompt_search
from embedders.training.history import History, StepScore
from embedders.training.loop import Stepper
from embedders.training.losses import among_classes
from prompt_search.data.labelled import Labelled, Pair
from prompt_search.predictors.rules import Rules
from prompt_search.scoring.cache import Cache
from prompt_search.scoring.evaluator import Evaluator
from prompt_search.steps.training.halving import MOST_TOKENS, Halving, halving_rank
from prompt_search.steps.training.labels import examples_of, with_negatives
from prompt_search.tasks import division
from prompt_search.tasks.finding import make_task
from reports import findings
from tests.support import write_pairs

WORDS = ["rain", "bank", "goal", "soup", "train", "piano", "judge", "river"]
QUICK = {"device": "cpu", "cache": False, "precision": "float32"}


@pytest.fixture(scope="module")
def rows(pairs):
    drawn = random.Random(0).choices(WORDS, k=len(pairs))
    return [(f"{pair.first} {word}", word) for pair, word in zip(pairs, drawn, strict=True)]


@pytest.fixture(scope="module")
def data(rows, tmp_path_factory):
    return write_pairs(tmp_path_factory.mktemp("labels") / "a.csv", [("text", "label"), *rows])


@pytest.fixture(scope="module")
def train(embedder_folder, data):
    def train(out, stop_at=None):
        """Give the run, with the examples of each step."""
        steps, real = [], Stepper.step

        def step(self, examples, number):
            if len(steps) == stop_at:
                raise KeyboardInterrupt
            steps.append(examples)
            return real(self, examples, number)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Stepper, "step", step)
            patch.setitem(MOST_TOKENS, "cpu", 4000)
            # Word overlap gets all of these right, and would leave a training nothing to gain.
            patch.setattr("prompt_search.steps.predictor.rivals_for", lambda _: [Rules(kernel=1)])
            options = {"data": data, "out": out, "batch_size": 8} | QUICK
            return prompt_search.train(embedder_folder, **options), steps

    return train


@pytest.fixture(scope="module")
def trained(train, tmp_path_factory):
    return train(tmp_path_factory.mktemp("trained"))


def test_the_loss_is_the_plain_sum_over_each_texts_positives():
    vectors = torch.randn(3, 2, 5, generator=torch.Generator().manual_seed(0))
    classes = list(map(frozenset, ["a", "ab", "c", "a", "b", "a"]))
    identities = torch.tensor([[0, 3], [1, 4], [2, 0]])  # the last text is the first again
    units = [vectors[n % 3, n // 3] / vectors[n % 3, n // 3].norm() for n in range(6)]
    losses = []
    for n, own in enumerate(classes):
        others = [m for m in range(6) if m != n and {m, n} != {0, 5}]
        shares = [(2 * len(own & classes[m]) / (len(own) + len(classes[m]))) ** 2 for m in others]
        odds = np.exp([float(units[n] @ units[m]) / 0.5 for m in others])
        if sum(shares):
            losses.append(-np.dot(shares, np.log(odds / odds.sum())) / sum(shares))
    assert len(losses) == 5
    assert float(among_classes(vectors, classes, identities, 0.5)) == pytest.approx(np.mean(losses))


def test_a_negative_is_of_another_class_and_near_but_not_as_near_as_a_positive(tiny, rows):
    task, label = make_task(Labelled("table", "", rows, "classification")), dict(rows)
    evaluator = Evaluator(tiny.embedders, Cache(enabled=False))
    mined = with_negatives(examples_of(task, []), task, evaluator, tiny.recipe)
    vector = dict(zip(label, tiny.encode(list(label), normalize_embeddings=True), strict=True))
    for anchor, positive, negative in list(zip(*mined.columns, strict=True))[:40]:
        assert label[anchor] == label[positive] != label[negative]
        cosine = {text: vector[anchor] @ vector[text] for text in label if text != anchor}
        bar = 0.95 * max(c for text, c in cosine.items() if label[text] == label[anchor])
        allowed = [text for text in cosine if label[text] != label[anchor] and cosine[text] < bar]
        assert negative in sorted(allowed, key=cosine.get)[-4:]


def test_queries_that_share_an_answer_stay_on_one_side_of_the_validation_split(pairs):
    rows = [Pair(pair.first, pairs[n // 4].second, 1) for n, pair in enumerate(pairs)]
    task = make_task(Labelled("table", "", rows, "retrieval"))
    parts = division.divide(task, 0, 0.25, 0, 1 / 3)
    dev, spare = ({a for _, a in task.alike(items)} for items in (parts.kept, parts.spare))
    assert dev
    assert len(spare) > len(dev)
    assert not dev & spare


def test_a_course_that_has_gained_nothing_goes_on_by_its_loss_and_a_climb_earns_a_rung():
    def history(score, loss):
        looks = [StepScore(step, each, 0, 0, 0, 0) for step, each in enumerate([50, score])]
        return History([loss], looks, keeps_last=True)

    ranked = [history(55, 3.0), history(51, 1.0), history(40, 1.0), history(49, 2.0)]
    assert sorted(ranked, key=halving_rank) == ranked[::-1]
    halving = Halving(32, (1e-4,), (20, 40, 80, 160))
    assert halving.goes_on([50, 40])
    assert halving.goes_on([50, 51, 54])
    assert not halving.goes_on([53, 51, 54])
    assert not halving.goes_on([50, 51, 54, 60])


def trials_of(halving, score):
    """List the trials of a search, in which a model starts at 50 and ends at `score`."""
    trials = {}

    def attempt(rate, steps, steps_after):
        trials[rate, steps] = None  # a trial that is asked for again comes from its checkpoint
        looks = [StepScore(0, 50, 0, 0, 0, 0), StepScore(steps, score(rate, steps), 0, 0, 0, 0)]
        return History([1 / rate] * steps, looks, keeps_last=True)

    halving.carry_out(attempt)
    return list(trials)


def test_rates_are_halved_unless_the_likeliest_has_gained_and_levelled_off():
    plain = Halving(32, (2, 1, 3), (20, 40, 80, 160))
    halved = [(2, 20), (1, 20), (3, 20), (3, 40), (2, 40), (3, 80)]
    assert trials_of(plain, lambda rate, steps: 55 + rate) == halved

    scouting, scouts = replace(plain, has_scouts=True), [(2, 40), (2, 80)]
    assert trials_of(scouting, lambda rate, steps: 55 + rate) == scouts
    climbing = trials_of(scouting, lambda rate, steps: 55 + rate + steps / 10)
    assert climbing == [*scouts, (2, 20), (1, 20), (3, 20), (3, 40), (3, 80), (3, 160)]
    assert len(trials_of(scouting, lambda rate, steps: 51)) > 2  # it has hardly gained
    assert len(trials_of(scouting, lambda rate, steps: 70 - steps / 10)) > 2  # it falls again
    too_quick = trials_of(scouting, lambda rate, steps: 51.5 - rate)
    assert too_quick[:2] == scouts
    assert too_quick[-1] == (1, 80)
    assert trials_of(replace(scouting, lengths=(7,)), lambda *_: 55) == [(2, 7), (1, 7), (3, 7)]


def test_the_best_trial_is_trained_again_with_dev_and_never_with_test(trained, data):
    run, steps = trained
    training, record = run.record.training, run.record
    half, whole = training.courses[:2]
    assert len(half.losses) == len(whole.losses) // 2
    assert half.choices["learning rate"] == whole.choices["learning rate"] == "0.0001"
    scores = {course.name: course.looks[-1].score for course in training.courses}
    assert scores[training.kept] == max(scores.values())
    assert training.refitted
    assert record.baselines[0].test_gain.low > 0

    trial, refit, without_some = ({*e.columns[0]} for e in {id(e): e for e in steps}.values())
    assert without_some < trial < refit
    assert len(refit) == len(trial) + record.dev.items == 200 - record.test.items
    held_out = prompt_search.evaluate(run.winner, f"{data}:test")
    assert held_out.average == pytest.approx(run.best.test, abs=0.01)
    assert [cost.name for cost in record.costs][1] == "2 classes that it never saw"
    assert 'id="trials"' in run.report.read_text()
    assert "set any similarity threshold again" in " ".join(findings.caveats(record))


def test_an_interrupted_search_goes_on_to_the_same_model(train, trained):
    whole, steps = trained
    with pytest.raises(KeyboardInterrupt):
        train("run", stop_at=len(steps) // 2)
    run, later = train("run")
    assert len(later) < len(steps)
    assert run.record.winner.recipe == whole.record.winner.recipe
    again, none = train("run")
    assert (again.best, again.record.costs[1], none) == (whole.best, whole.record.costs[1], [])


def test_no_near_copy_of_a_tested_text_is_trained_on(embedder_folder, data, rows, monkeypatch):
    copies = [(f"{text} #{n}", label) for n, (text, label) in enumerate(rows[:40])]
    test, learned = write_pairs(Path("test.csv"), [("text", "label"), *copies]), set()

    def step(self, examples, number):
        learned.update(*examples.columns)
        return 1.0

    monkeypatch.setattr(Stepper, "step", step)
    options = {"data": data, "test_data": test, "max_steps": 1, "learning_rate": 1e-4} | QUICK
    prompt_search.train(embedder_folder, **options)
    assert len(learned) > 100
    assert learned.isdisjoint(text for text, _ in rows[:40])


def test_a_pipeline_from_an_embedder_leaves_out_the_soft_prompt(embedder_folder, data):
    options = {"data": data, "max_candidates": 1, "max_steps": 2, "device": "cpu", "out": "run"}
    train = {"learning_rate": 1e-3, "sentence_tokens": 12}
    run = prompt_search.pipeline(embedder_folder, train=train, **options)
    training = prompt_search.open_run("run/train").record.training
    notes = findings.caveats(run.record.model_copy(update={"training": training}))
    assert any(note.startswith("Texts that training cuts at 12 tokens") for note in notes)
    assert [stage.name for stage in run.record.stages] == ["search", "train"]
    # Both stages fit their maps on the same rows, so that one model has one dev score.
    trained = prompt_search.open_run("run/train").record
    assert trained.baselines[0].dev == run.record.stages[0].dev
    assert prompt_search.pipeline(config="run/pipeline.toml", out="run").best == run.best


def test_the_cut_suits_long_answers_and_a_shorter_one_is_counted(embedder_folder, pairs, files):
    opening = "Thank you for writing to us about this. " * 4
    answers = [("question", "answer"), *((p.first + " Why?", opening + p.second) for p in pairs)]
    options = {"corpus": write_pairs(Path("faq.csv"), answers), "max_steps": 1} | files | QUICK
    record = prompt_search.train(embedder_folder, **options).record
    assert record.settings["sentence_tokens"] > 40
    assert record.training.courses[0].losses[0] > 0.1
    cut = prompt_search.train(embedder_folder, sentence_tokens=32, **options).record
    assert cut.training.corpus.cut_texts == cut.training.corpus.examples
    assert "Texts that training cuts at 32 tokens" in " ".join(findings.caveats(cut))
