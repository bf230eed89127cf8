import json
import math
import re
import shlex
import shutil
from pathlib import Path
from statistics import mean, stdev

import numpy as np
import pytest
import torch
from scipy.spatial.distance import pdist

import prompt_search
from embedders.template import PAPER_PARTNER
from embedders.training.loop import Stepper
from embedders.training.method import DEFAULTS, Schedule
from prompt_search import ModelError, RunError, SettingError
from prompt_search.steps.training.method import clearly_different
from tests.support import PAPER, TINY, cli, cli_json, plain_score, write_pairs


@pytest.fixture
def triplets(corpus):
    texts = corpus.read_text().splitlines()
    return write_pairs(Path("nli.csv"), zip(texts[0::2], texts[1::2], texts[3::2], strict=False))


def test_training_helps_and_its_model_scores_the_same_anywhere(trained_run, pairs, files):
    before = trained_run.record.baselines[0]
    assert trained_run.best.dev > before.dev.score + 1
    model = prompt_search.load(shutil.copytree(trained_run.winner, "moved"))
    assert plain_score(model.embedder.base, PAPER, pairs) == pytest.approx(
        trained_run.best.dev, abs=0.01
    )
    assert prompt_search.evaluate(TINY, files["data"]).average == pytest.approx(before.dev.score)
    model.save("again")
    shutil.rmtree("moved")
    test = prompt_search.evaluate("again", files["test_data"]).average
    assert test == pytest.approx(trained_run.best.test, abs=0.01)
    assert prompt_search.load("again", readout="mean").recipe.weights == model.recipe.weights


def test_the_documented_full_recipe_takes_the_papers_first_steps(files, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/training.md").read_text().replace("\\\n", "")
    [command] = re.findall(r"\$ prompt-search (train --device cuda --corpus simcse-wiki.*)", page)
    # The fewest sentences that fill the paper's batch for a thousand steps.
    lines = (f"Sentence {number} is about item {number % 97}." for number in range(256_000))
    Path("wiki1m_for_simcse.txt").write_text("\n".join(lines))
    steps, real = [], Stepper.step

    def step(self, examples, number):
        steps.append((self.learner.method, self.schedule, real(self, examples, number)))
        if number == 2:
            raise KeyboardInterrupt
        return steps[-1][2]

    monkeypatch.setattr(Stepper, "step", step)
    arguments = shlex.split(command.replace("cuda", "cpu"))
    cli(*arguments, "--base", TINY, "--data", files["data"], "--data-dir", ".")
    [(method, schedule, first_loss), (_, _, second_loss)] = steps
    assert schedule == Schedule(batch_size=256, learning_rate=1e-5, steps=1000)
    assert (method.recipe.template, method.partner) == (PAPER_PARTNER, PAPER)
    assert (method.denoising, method.projection) == ("template", True)
    assert (method.temperature, method.sentence_tokens) == (0.05, 32)
    assert 0 < second_loss < first_loss < math.inf


def test_a_masked_model_trains_on_halves_unless_the_papers_method_is_asked_for(train):
    usual = {"batch_size": None, "learning_rate": None, "max_steps": 1, "test_data": None}
    names = "views", "batch_size", "sentence_tokens"
    assert [train(**usual).record.settings[name] for name in names] == ["halves", 32, 16]
    papers = train(views="templates", **usual).record.settings
    assert [papers[name] for name in names] == ["templates", 64, 32]


def test_a_processor_cuts_a_long_training_on_triplets_unless_its_length_is_given(
    train, triplets, monkeypatch
):
    def steps(**options):
        run = train(corpus=triplets, max_steps=None, test_data=None, **options)
        return run.record.settings["steps"]

    monkeypatch.setattr("prompt_search.steps.training.trainer._MOST_WORK_ON_A_CPU", 1)
    monkeypatch.setattr("prompt_search.steps.training.trainer._FEWEST_STEPS_ON_A_CPU", 1)
    assert steps(out="cut") == 1
    assert steps(epochs=1) > 1
    monkeypatch.setattr("prompt_search.steps.training.trainer._MOST_WORK_ON_A_CPU", 1e30)
    assert steps(out="cut") == 1


def test_damaged_weights_are_refused(trained_run):
    folder = Path(shutil.copytree(trained_run.winner, "copy"))
    with next(folder.glob("*/model.safetensors")).open("rb+") as file:
        file.seek(-4, 2)
        file.write(b"\0\1\2\3")
    with pytest.raises(ModelError, match="missing or damaged"):
        prompt_search.load(folder)


def test_seeds_give_a_mean_and_a_spread_and_dev_chooses_among_them(trained_run):
    training = trained_run.record.training
    dev, test = ([getattr(c, split).score for c in training.courses] for split in ("dev", "test"))
    assert dev[0] != dev[1]
    assert (training.test.mean, training.test.deviation) == pytest.approx((mean(test), stdev(test)))
    assert (trained_run.best.dev, trained_run.best.test) == max(zip(dev, test, strict=True))


def test_alignment_and_uniformity_are_their_formulas(trained_run, tiny, pairs):
    vectors = tiny.encode([text for pair in pairs for text in pair[:2]])
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    apart = [
        np.sum((units[2 * n] - units[2 * n + 1]) ** 2) for n, p in enumerate(pairs) if p[2] >= 4
    ]
    look = trained_run.record.training.courses[0].looks[0]
    assert look.alignment == pytest.approx(mean(apart), abs=1e-4)
    assert look.uniformity == pytest.approx(
        math.log(np.exp(-2 * pdist(units) ** 2).mean()), abs=1e-4
    )


def test_a_short_run_on_triplets_trains_alike_but_is_read_bare(train, triplets, files, tiny):
    run, kept = train(corpus=triplets), train(corpus=triplets, head=True, out="kept")
    assert run.record.training.courses[0].losses == kept.record.training.courses[0].losses
    recipe = prompt_search.load(run.winner).recipe
    assert recipe.weights
    assert (recipe.head, recipe.denoising, run.record.settings["head"]) == (None, "none", "dropped")
    dev = prompt_search.evaluate(run.winner, files["data"]).average
    best = max(look.score for look in run.record.training.courses[0].looks)
    assert dev == pytest.approx(best, abs=0.01)
    with pytest.raises(RunError, match="--head was None and is now True"):
        train(corpus=triplets, head=True, out=run.path)


def test_triplets_take_a_word_weight(train, triplets):
    run = train(corpus=triplets, word_weight=0.05)
    assert run.record.training.kept
    assert prompt_search.load(run.winner).recipe.word_weight == 0.05


@pytest.mark.parametrize("why", ["asked for", "the paper's batch"])
def test_triplets_keep_their_head_and_denoising(train, triplets, files, tiny, monkeypatch, why):
    if why == "the paper's batch":
        monkeypatch.setitem(DEFAULTS, "triplets", DEFAULTS["triplets"]._replace(batch_size=16))
    run = train(corpus=triplets, denoising="template" if why == "asked for" else None)
    recipe = prompt_search.load(run.winner).recipe
    assert (run.record.training.corpus.kind, recipe.denoising) == ("triplets", "template")
    assert recipe.head not in (None, tiny.embedder.head.first_part())
    dev = prompt_search.evaluate(run.winner, files["data"]).average
    assert dev == pytest.approx(run.record.training.courses[0].looks[-1].score, abs=0.01)


def test_scored_pairs_are_trained_on_without_the_scored_texts(train):
    run = train(corpus="starter:dev", max_steps=10)
    about = run.record.training.corpus
    assert (about.kind, about.examples, about.dev_removed) == ("scored pairs", 400, 200)
    assert run.best.dev > run.record.baselines[0].dev.score


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, (PAPER_PARTNER, "template", "mask")),
        ({"denoising": "none", "second_template": "[X] [MASK]"}, ("[X] [MASK]", "none", "mask")),
        ({"views": "dropout"}, (None, "none", "mask")),
        ({"views": "templates"}, (PAPER_PARTNER, "template", "mask")),
        ({"views": "halves", "readout": "mean"}, (None, "none", "mean")),
        ({"readout": "cls"}, (None, "none", "cls")),
        ({"readout": "mean"}, (None, "none", "mean")),
    ],
)
def test_each_ablation_trains_in_its_own_way(train, trained_run, options, expected):
    record = train(max_steps=1, test_data=None, **options).record
    assert (
        tuple(record.settings[n] for n in ("second_template", "denoising", "readout")) == expected
    )
    usual = trained_run.record.training.courses[0].losses[0]
    assert (record.training.courses[0].losses[0] == usual) == (not options)


def test_a_word_weight_is_in_the_scores_and_not_in_the_loss(train, trained_run, files):
    run = train(max_steps=1, word_weight=0.1)
    [course], usual = run.record.training.courses, trained_run.record.training.courses[0]
    before = prompt_search.evaluate(TINY, files["data"], word_weight=0.1).average
    assert course.losses[0] == usual.losses[0]
    assert course.looks[0].score == pytest.approx(before, abs=0.01)
    assert prompt_search.load(run.winner).recipe.word_weight == 0.1
    assert train(run, max_steps=1).best.recipe["word_weight"] == 0.1


@pytest.mark.parametrize(("first", "then"), [("templates", None), (None, "templates")])
def test_a_run_does_not_resume_with_other_views(train, first, then):
    train(max_steps=1, test_data=None, views=first, out="run")
    with pytest.raises(RunError, match="--views was"):
        train(max_steps=2, test_data=None, views=then, out="run")


def test_a_run_lends_its_templates_and_data_and_loses_its_whitening(
    train, search, corpus, brief, mask_alone
):
    readout_run = search(readout_search=True, corpus=corpus)
    assert "whitening" in readout_run.best.recipe
    run = train(readout_run.winner, data=None, test_data=None, corpus="starter:dev", max_steps=40)
    assert (run.record.dev, run.record.test) == (readout_run.record.dev, readout_run.record.test)
    assert run.record.baselines[0].dev.score == pytest.approx(readout_run.best.dev, abs=0.01)
    assert "weights" in run.best.recipe
    assert "whitening" not in run.best.recipe
    assert "so it is dropped" in run.report.read_text()
    settings = train(readout_run, views="templates", max_steps=1).record.settings
    assert settings["template"] == readout_run.best.template
    assert settings["second_template"] in set(readout_run.templates) - {settings["template"]}


def test_a_runner_up_must_differ_in_its_words():
    rivals = ['the saying: "[X]" is [MASK]!', "The text [X] is [MASK].", "This text [X] is [MASK]."]
    assert clearly_different("The saying [X] is [MASK].", rivals) == [rivals[2], rivals[1]]


def test_harmful_training_keeps_the_model_as_it_was_and_leaves_the_callers_alone(train, tiny):
    vector, random = tiny.encode("A text."), torch.get_rng_state()
    run = train(tiny, learning_rate=0.05, max_steps=2)
    assert run.record.training.courses[0].kept_step == 0
    assert prompt_search.load(run.winner).recipe == tiny.recipe
    assert "did not improve" in run.report.read_text()
    assert np.array_equal(tiny.encode("A text."), vector)
    assert torch.equal(torch.get_rng_state(), random)


def test_a_trained_model_can_be_trained_further(train, trained_run):
    before = train(trained_run, max_steps=1).record.baselines[0]
    assert before.dev.score == pytest.approx(trained_run.best.dev, abs=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"batch_size": 1}, "--batch-size 1 must be more than 1"),
        ({"learning_rate": math.nan}, "--learning-rate nan"),
        ({"max_steps": 0}, "--max-steps 0"),
        ({"seeds": 0}, "--seeds 0"),
        ({"precision": "int8"}, "int8 cannot be trained in"),
        ({"readout": "mean", "denoising": "pad"}, "needs --readout mask"),
        ({"views": "dropout", "second_template": PAPER_PARTNER}, "Two templates"),
        ({"views": "halves", "corpus": "starter:dev"}, "--views halves is for unlabelled"),
        ({"second_template": PAPER.upper()}, "just as it reads the first"),
    ],
)
def test_a_bad_setting_is_refused_before_a_run_exists(train, options, message):
    with pytest.raises(SettingError, match=message):
        train(**options)
    assert not Path("runs").exists()


def test_a_run_refuses_other_settings_and_a_search(train, search, trained_run):
    folder = shutil.copytree(trained_run.path, "copy")
    with pytest.raises(RunError, match=r"--denoising was None and is now pad"):
        train(out=folder, denoising="pad")
    with pytest.raises(RunError, match="--batch-size was 16 and is now 8"):
        train(out=folder, batch_size=8)
    with pytest.raises(RunError, match="the command was train"):
        search(out=folder)


def test_the_command_prints_a_searchs_keys_and_its_run_compares(files, corpus, greedy_run):
    arguments = ["train", "--from", greedy_run.path, "--corpus", corpus, "--max-steps", 2]
    first = cli(*arguments, "--batch-size", 8)
    assert "This should take about" in first.stderr
    printed = cli_json(*arguments, "--batch-size", 8)
    assert f"Report: {printed['report']}" in first.stdout
    assert printed["best"]["template"] == greedy_run.best.template
    assert printed.keys() == json.loads(json.dumps(greedy_run.to_json())).keys()
    assert cli_json("report", greedy_run.path, printed["run"])["runs"][1]["test_gap"]
    assert cli(*arguments, "--base", "roberta-base").exit_code == 2
