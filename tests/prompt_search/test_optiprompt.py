import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import optuna
import pytest
import torch
from safetensors.torch import load_file
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense

import prompt_search
from embedders.training.loop import Stepper
from prompt_search import ModelError, SettingError
from prompt_search.steps.templates import Templates
from tests.support import PAPER, TEMPLATES, TINY, cli, cli_json, plain_vector, write_pairs


def test_a_frozen_model_is_untouched_and_its_prompt_plugs_in_anywhere(optiprompt, tiny):
    weights = {n: w.clone() for n, w in tiny.embedder.base.model.state_dict().items()}
    run = optiprompt(tiny, out="run")
    torch.testing.assert_close(tiny.embedder.base.model.state_dict(), weights, rtol=0, atol=0)
    before, [course] = run.record.baselines[0], run.record.training.courses
    assert course.looks[0].score == pytest.approx(before.dev.score, abs=1e-3)
    assert run.best.dev > before.dev.score
    assert sum(file.stat().st_size for file in run.winner.rglob("*")) < 10_000
    [state] = Path("run/checkpoints").glob("*/state.safetensors")
    assert {key.split("/")[0] for key in load_file(state)} == {"prompt.vectors", "prompt.offsets"}

    shared = prompt_search.load(run.winner, base=tiny)
    assert shared.embedder is tiny.embedder
    code = f"from prompt_search import load; print(load('{run.winner}').encode('A cat.').tolist())"
    elsewhere = json.loads(subprocess.check_output([sys.executable, "-c", code]))
    np.testing.assert_allclose(shared.encode("A cat."), elsewhere, atol=1e-6)
    assert prompt_search.load(shared, plain=True).recipe == tiny.recipe
    assert prompt_search.load(shared, template=TEMPLATES[0]).recipe.prompt is None


@pytest.mark.parametrize("second", [None, "[X] is [MASK]."])
def test_halves_are_read_with_the_prompt_unless_a_second_template_is_given(optiprompt, second):
    settings = optiprompt(second_template=second, max_steps=1).record.settings
    assert (settings["views"], settings["denoising"]) == ("halves", "template")
    assert settings["second_template"] == second


def test_a_costly_model_trains_one_prompt_where_a_small_one_searches(optiprompt, monkeypatch):
    monkeypatch.setattr("prompt_search.steps.training.soft_prompt.TRIAL_STEPS", 1)
    monkeypatch.setattr("prompt_search.steps.training.soft_prompt.CANDIDATES", 2)
    options = {"max_candidates": None, "max_steps": 2, "sample": 30}
    assert len(optiprompt(out="small", **options).record.training.courses) == 2
    monkeypatch.setattr("prompt_search.steps.training.trainer._COSTLY", 1)
    assert len(optiprompt(out="costly", **options).record.training.courses) == 1


def test_a_prompt_refuses_another_base(tuned_run, trained_run):
    with pytest.raises(ModelError, match="was made for"):
        prompt_search.load(tuned_run.winner, base=trained_run.winner)


def test_unfrozen_the_model_and_the_prompt_each_move_at_their_own_rate(optiprompt, tiny):
    run = optiprompt(freeze_lm=False, learning_rate=1e-3, lm_learning_rate=1e-5, max_steps=1)
    model = prompt_search.load(run.winner)
    words = tiny.embedder.base.model.get_input_embeddings().weight
    start = words[tiny.embedder.tokenizer.tunable(tiny.recipe)].numpy()
    old, new = (m.embedder.base.model.encoder.layer[0].output.dense.weight for m in (tiny, model))
    # Adam's first step is as long as its rate.
    assert abs(model.recipe.prompt.values["vectors"] - start).max() == pytest.approx(1e-3, rel=0.02)
    assert float((new - old).abs().max()) == pytest.approx(1e-5, rel=0.02)


def test_weak_trials_are_pruned_and_the_best_goes_on(tuned_run):
    training = tuned_run.record.training
    assert len({str(course.choices) for course in training.courses}) == 5
    trial = {c.name: max(k.score for k in c.looks if k.step <= 10) for c in training.courses}
    steps = {course.name: len(course.losses) for course in training.courses}
    assert training.kept == max(trial, key=trial.get)
    assert steps.pop(training.kept) == 12
    assert set(steps.values()) == {5, 10}
    study = optuna.load_study(study_name=None, storage=f"sqlite:///{tuned_run.path}/study.db")
    assert [t.value for t in study.trials] == list(trial.values())
    assert "PRUNED" in {t.state.name for t in study.trials}
    assert {entry.generator for entry in tuned_run.record.entries} == {"greedy", "optiprompt"}
    assert tuned_run.to_json()["candidates"] == 5


def test_an_interrupted_search_resumes_as_an_unbroken_one(tuned_run, tune, monkeypatch):
    steps, real = [], Stepper.step

    def step(*arguments):
        steps.append(arguments[2])
        if len(steps) == 26:
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(Stepper, "step", step)
    with pytest.raises(KeyboardInterrupt):
        tune("run")
    resumed = tune("run")
    assert resumed.best == tuned_run.best
    assert len(steps) == 1 + sum(len(c.losses) for c in tuned_run.record.training.courses)


def test_a_small_budget_is_spent_on_one_run(optiprompt, slow, monkeypatch):
    assert len(optiprompt(max_candidates=None, max_steps=1).record.training.courses) == 1
    monkeypatch.setattr("prompt_search.steps.training.trainer.Trainer.step_seconds", lambda _: 100)
    run = optiprompt(max_candidates=9, max_steps=2, time_limit=5000)
    assert [len(course.losses) for course in run.record.training.courses] == [2]


def test_a_sentence_embedder_keeps_its_own_pooling(optiprompt, tiny, pairs):
    base, kind = tiny.embedder.base, "sentence_transformers.models."
    base.model.save_pretrained("st")
    base.tokenizer.save_pretrained("st")
    paths = {"Transformer": "", "Pooling": "Pooling", "Normalize": "Normalize"}
    modules = [{"name": name, "path": path, "type": kind + name} for name, path in paths.items()]
    Path("st/Pooling").mkdir()
    pooling = {"word_embedding_dimension": 128, "pooling_mode_cls_token": True}
    Path("st/Pooling/config.json").write_text(json.dumps(pooling))
    Path("st/modules.json").write_text(json.dumps(modules))
    run = optiprompt("st", max_steps=1)
    [tuned] = [entry.recipe for entry in run.record.entries if "prompt" in entry.recipe]
    assert (tuned["template"], tuned["readout"], tuned["unit"]) == ("[X]", "cls", True)
    expected = plain_vector(base, "[X]", pairs[0][0], "cls")
    shipped = prompt_search.load(run.winner, plain=True).encode(pairs[0][0])
    np.testing.assert_allclose(shipped, expected / np.linalg.norm(expected), atol=1e-5)

    SentenceTransformer("st").append(Dense(128, 16)).save("dense")
    with pytest.raises(ModelError, match="needs a model's tokens and weights"):
        optiprompt("dense")


@pytest.fixture
def config(pairs):
    write_pairs(Path("dev.csv"), pairs[:100])
    write_pairs(Path("test.csv"), pairs[100:120])
    shared = f"base = '{TINY}'\ndata = 'dev.csv'\ntest_data = 'test.csv'\ncorpus = 'starter:dev'\n"
    shared += f"template = '{PAPER}'\n"
    stages = "[search]\nreadout_search = false\n[train]\nlearning_rate = 2e-4\n"
    stages += "unlabelled = true\n"  # three steps on scored pairs gain or lose by chance
    Path("mine.toml").write_text(
        f"{shared}{stages}[optiprompt]\nunlabelled = true\nmax_steps = 99\n"
    )
    return ["pipeline", "--config", "mine.toml", "--max-candidates", 1, "--max-steps", 3]


def test_a_pipeline_runs_each_stage_from_the_best_so_far_and_resumes(config, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("prompt_search.steps.training.seeds.Train.propose", lambda *_, **__: 1 / 0)
        assert cli(*config, "--out", "run").exit_code == 1
    assert prompt_search.open_run("run").record.state == "interrupted"
    printed = cli_json("pipeline", "--config", "run/pipeline.toml", "--out", "run")
    search, tuning, training = printed["stages"]
    for earlier, stage in [(search, tuning), (tuning, training)]:
        start = stage["dev"]["score"] - stage["dev_gain"]["score"]
        assert start == pytest.approx(earlier["dev"]["score"], abs=0.01)
    assert "prompt" in tuning["recipe"]
    assert printed["best"]["recipe"].keys() & {"prompt", "weights"} == {"weights"}
    assert prompt_search.open_run("run/optiprompt").record.training.steps == 3
    dev = prompt_search.evaluate(printed["winner"], "dev.csv").average
    assert dev == pytest.approx(printed["best"]["dev"], abs=0.01)
    assert dev == pytest.approx(training["dev"]["score"], abs=0.01)
    assert 'href="optiprompt/report.html"' in Path(printed["report"]).read_text()
    assert "seed was 0 and is now 1" in cli(*config, "--out", "run", "--seed", 1).stderr


@pytest.mark.parametrize("lines", [120, 20])
def test_a_pipelines_corpus_serves_its_whitening_if_it_is_large_enough(files, corpus, brief, lines):
    Path("mine.txt").write_text("\n".join(corpus.read_text().splitlines()[:lines]))
    options = {"corpus": "mine.txt", "stages": ["search"], "max_candidates": 1, **files}
    fit = prompt_search.pipeline(TINY, out="run", **options).record.readout.fit
    assert (fit.name == "mine.txt") == (lines == 120)
    assert fit.cross_fitted == (lines == 20)


def test_a_pipeline_shares_its_time_among_the_stages_that_are_kept(config, monkeypatch):
    limits, real = [], Templates.propose

    def propose(self, best, run):
        limits.append(run.budget.limit)
        return real(self, best, run)

    monkeypatch.setattr(Templates, "propose", propose)
    result = cli(*config, "--skip", "optiprompt", "--time-limit", "7h", "--max-steps", 1)
    assert limits == [pytest.approx(4 * 3600, abs=30)]
    report = Path(result.stdout.splitlines()[-1].removeprefix("Report: "))
    stages = prompt_search.open_run(report.parent).record.stages
    assert [stage.name for stage in stages] == ["search", "train"]


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"train": {"batchsize": 8}}, SettingError, "train.batchsize = 8 is wrong: there is no"),
        ({"train": {"batch_size": 0}}, SettingError, "train.batch_size = 0"),
        ({"stages": ["train"], "skip": ["train"]}, SettingError, "No stage is left"),
        ({"corpus": "missing.txt"}, prompt_search.DataError, "Cannot read"),
        ({"data": "missing.csv"}, prompt_search.DataError, "neither a file"),
    ],
)
def test_a_pipelines_mistake_shows_before_any_work(settings, error, message):
    with pytest.raises(error, match=message):
        prompt_search.pipeline(TINY, out="run", **settings)
    assert not Path("run").exists()


@pytest.mark.parametrize("mine", ["search/checkpoints/mine.pt", "train/model/notes.txt"])
def test_a_pipeline_leaves_your_folders_alone_that_have_its_stages_names(config, mine):
    path = Path("project", mine)
    path.parent.mkdir(parents=True)
    path.write_text("mine")
    assert "would overwrite" in cli(*config, "--out", "project").stderr
    assert [each for each in Path("project").rglob("*") if each.is_file()] == [path]


def test_a_stage_that_a_later_one_rests_on_stays_as_it_is(files, corpus):
    options = {"stages": ["optiprompt", "train"], "corpus": corpus, "out": "run", **files}
    options |= {"optiprompt": {"max_candidates": 3, "batch_size": 8}, "train": {"batch_size": 8}}
    first = prompt_search.pipeline(TINY, max_steps=3, **options).record.stages[0]
    assert "prompt" in first.recipe
    longer = prompt_search.pipeline(TINY, max_steps=5, **options).record.stages[0]
    assert (longer.recipe, longer.dev) == (first.recipe, first.dev)
    assert prompt_search.open_run("run/train").record.training.steps == 5

    shutil.rmtree("run/optiprompt/checkpoints")
    with pytest.raises(prompt_search.RunError, match="no longer end as they did"):
        prompt_search.pipeline(TINY, max_steps=5, **options)
    assert list(Path("run/train/checkpoints").iterdir())
