"""Next month's file: who is judged on which rows, and what the verdict then says."""

import json
import random
import shutil
from pathlib import Path

import numpy as np
import pytest

import prompt_search
from embedders.training.learner import Learner
from prompt_search import Grid, RunError
from prompt_search.commands.source import own_splits
from prompt_search.tasks.protocol import all_items
from prompt_search.tasks.reading.sources import Sources
from reports.decision import decide
from reports.record import WINNER, Score
from tests import plain
from tests.support import cli, cli_json, write_pairs
from tests.tickets import HEADER, tickets

OCTOBER = tickets(range(6), 100, seed=0)
NOVEMBER = [*tickets(range(6), 15, seed=1), *OCTOBER, *tickets([6, 7], 60, seed=2)]
LABELS = dict(NOVEMBER)
GRID = Grid(["[X]"])
BRIEFLY = {"max_steps": 3, "batch_size": 8, "learning_rate": 3e-4}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("months")


@pytest.fixture(scope="module")
def save(folder):
    return lambda name, rows, header=HEADER: write_pairs(folder / f"{name}.csv", [header, *rows])


@pytest.fixture(scope="module")
def october(embedder_folder, folder, save):
    return prompt_search.search(embedder_folder, save("october", OCTOBER), GRID, out=folder / "oct")


@pytest.fixture(scope="module")
def november(october, folder, save):
    data = save("november", NOVEMBER)
    return prompt_search.search(data=data, generator=GRID, from_run=october, out=folder / "nov")


def sides(run):
    """Give the texts that a run learned from, and those that it was tested on."""
    splits = own_splits(run.record, Sources())
    parts = splits.train_and_dev, splits.test
    return [set(task.texts(all_items(task))) for task in parts]


def accuracy(model, texts):
    texts = sorted(texts)
    given = prompt_search.load(model).predict(texts)
    return 100 * np.mean([label == LABELS[text] for text, label in zip(texts, given, strict=True)])


def check_paired(old, new):
    """Work out an update's figures plainly, from the two saved models."""
    (old_learned, old_tested), (learned, tested) = sides(old), sides(new)
    assert old_tested < tested
    assert tested.isdisjoint(old_learned | learned)
    assert learned | tested == set(LABELS)
    shown = new.to_json()
    previous, options = shown["baselines"]["previous"], shown["update"]["options"]
    assert previous["test"]["score"] == pytest.approx(accuracy(old, tested))
    gain = accuracy(new.winner, tested) - accuracy(old, tested)
    assert previous["test_gain"]["score"] == pytest.approx(gain)
    of_old_classes = {text for text in tested if LABELS[text] not in ("topic_6", "topic_7")}
    assert 20 < len(tested - of_old_classes) < 40
    for name, model in [(previous["name"], old), (new.record.stands_for, new)]:
        assert options[name]["old_classes"]["items"] == len(of_old_classes)
        assert options[name]["old_classes"]["score"] == pytest.approx(
            accuracy(model, of_old_classes)
        )
    assert shown["update"]["new_classes"] == 2
    return shown


def test_new_rows_and_two_classes_get_the_paired_verdict(october, november):
    shown = check_paired(october, november)
    assert shown["decision"] == "switch"
    assert "that neither has learned from, the score goes from" in shown["verdict"]
    assert "of them in the old classes" in november.report.read_text()
    assert {"topic_6", "topic_7"} < set(prompt_search.load(november).labels)
    assert november.record.base == october.record.base


def test_the_verdict_says_whether_stored_vectors_stay_valid(october, november):
    texts = [text for text, _ in OCTOBER[:5]]
    stored, options = prompt_search.load(october).encode(texts), november.record.update.options

    def is_valid(model):
        vectors = prompt_search.load(model).encode(texts)
        return vectors.shape == stored.shape and np.allclose(vectors, stored, atol=1e-5)

    assert not is_valid(november.winner)
    assert not options[WINNER].keeps_vectors
    assert options[november.to_json()["baselines"]["refitted"]["name"]].keeps_vectors
    assert ("vectors stay valid" in november.to_json()["verdict"]) == is_valid(november)


@pytest.mark.parametrize("seed", [0, 1])
def test_the_same_rows_shuffled_keep_the_model(october, save, seed):
    data = save(f"shuffled-{seed}", random.Random(seed).sample(OCTOBER, len(OCTOBER)))
    Path("grid.txt").write_text("[X]\n")
    shown = cli_json("grid", "--templates", "grid.txt", "--from", october.path, "--data", data)
    assert shown["decision"] == "keep"
    assert shown["verdict"].startswith("Keep your present model")
    assert sides(prompt_search.open_run(shown["run"])) == sides(october)
    kept, old = prompt_search.load(shown["run"]), prompt_search.load(october)
    assert (kept.recipe, kept.predictor) == (old.recipe, old.predictor)


def test_after_keep_the_model_is_the_old_one_though_the_winner_looks_the_same(
    embedder_folder, save
):
    options = {"generator": GRID, "readout_search": False}
    old = prompt_search.search(embedder_folder, save("october", OCTOBER), **options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("prompt_search.assessing.baselines.PREDICTORS", [])
        more = save("more", [*OCTOBER, *tickets(range(6), 1, seed=5)])
        new = prompt_search.search(data=more, from_run=old.winner, **options)
    assert new.to_json()["decision"] == "keep"
    kept, winner, before = map(prompt_search.load, (new, new.winner, old.winner))
    assert (winner.recipe, winner.predictor.title) == (before.recipe, before.predictor.title)
    assert kept.predictor == before.predictor != winner.predictor


def with_gain(record, low, high, **changes):
    """Make the winner that far ahead of every baseline."""
    gain = Score(score=(low + high) / 2, low=low, high=high, items=100)
    lines = [line.model_copy(update={"test_gain": gain}) for line in record.baselines]
    update = record.update.model_copy(update=changes)
    return record.model_copy(update={"baselines": lines, "update": update})


def test_luck_does_not_replace_a_model_that_had_the_same_rows(november):
    for low, is_repeat, action in [(-1, True, "keep"), (-1, False, "confirm"), (1, True, "switch")]:
        record = with_gain(november.record, low, 5, is_repeat=is_repeat, new_classes=0)
        assert decide(record).action == action


@pytest.mark.parametrize(("winners", "refits"), [(1, 3), (-1, 2)])
def test_an_unsure_gain_with_new_classes_is_to_be_confirmed_on_the_old_vectors(
    november, winners, refits
):
    def about(points):
        return Score(score=points, low=points - 4, high=points + 4, items=100)

    previous, refitted, *_ = november.record.baselines
    lines = [
        previous.model_copy(update={"test_gain": about(winners)}),
        refitted.model_copy(update={"test_gain": about(winners - refits), "lead": about(refits)}),
    ]
    decision = decide(november.record.model_copy(update={"baselines": lines}))
    assert (decision.action, decision.instead.kind) == ("confirm", "refitted")


def test_new_classes_cannot_hide_a_loss_on_the_old_ones(november):
    options = november.record.update.options
    loss = Score(score=-4, low=-7, high=-1, items=100)
    worse = options | {WINNER: options[WINNER].model_copy(update={"old_classes_gain": loss})}
    decision = decide(with_gain(november.record, 8, 12, options=worse))
    assert decision.action == "confirm"
    assert "worse on the old classes" in decision.headline


def test_a_third_month_keeps_both_months_held_out_rows(november, save):
    """The file has other headings now, some rows are gone, and some have near copies."""
    learned, tested = sides(november)
    copies = [
        (f"{text} Thanks", LABELS[text]) for text in [*sorted(tested)[:9], *sorted(learned)[:9]]
    ]
    rows = [*NOVEMBER[40:], *tickets(range(8), 10, seed=3), *copies]
    data = save("december", rows, ("message", "intent"))
    december = prompt_search.search(data=data, generator=GRID, from_run=november)
    now_learned, now_tested = sides(december)
    assert tested & dict(rows).keys() < now_tested
    assert learned & dict(rows).keys() < now_learned
    for copy, _ in copies:
        if (original := copy.removesuffix(" Thanks")) in dict(rows):
            assert (copy in now_tested) == (original in tested)


def test_a_training_starts_again_from_weights_that_have_not_seen_dev(
    embedder_folder, save, monkeypatch
):
    starts, real = [], Learner.__init__

    def noted(self, embedder, method, *more, **options):
        starts.append(method.recipe.weights)
        real(self, embedder, method, *more, **options)

    longer = {"max_steps": 40, "batch_size": 32, "learning_rate": 5e-4}
    old = prompt_search.finetune(embedder_folder, save("october", OCTOBER), out="old", **longer)
    assert "weights" in old.best.recipe
    monkeypatch.setattr(Learner, "__init__", noted)
    new = prompt_search.train(old.winner, data=save("november", NOVEMBER), out="new", **BRIEFLY)
    assert set(starts) == {None}
    shown, tested = new.to_json(), sides(new)[1]
    further = prompt_search.train(new, out="further", **BRIEFLY)
    assert sides(further)[1] == tested
    assert shown["baselines"]["previous"]["test"]["score"] == pytest.approx(
        accuracy(old.winner, tested)
    )


@pytest.mark.parametrize("command", ["train", "finetune", "optiprompt", "pipeline"])
def test_every_training_takes_next_months_file(october, save, command):
    flags = ["--max-steps", 2, "--out", "new"]
    if command in ("optiprompt", "pipeline"):
        flags += ["--max-candidates", 1]
    cli_json(command, "--from", october.path, "--data", save("november", NOVEMBER), *flags)
    check_paired(october, prompt_search.open_run("new"))


def test_a_training_on_the_same_rows_shuffled_keeps_the_model(embedder_folder, save):
    old = prompt_search.finetune(embedder_folder, save("october", OCTOBER), out="old", **BRIEFLY)
    new = prompt_search.finetune(old, save("reversed", OCTOBER[::-1]), out="new", **BRIEFLY)
    assert new.record.update.is_repeat
    assert new.to_json()["decision"] == "keep"
    assert prompt_search.load(new).recipe == prompt_search.load(old).recipe


def test_the_rows_of_a_labelled_corpus_are_never_tested_on(embedder_folder, save):
    texts = [text for text, _ in sorted(OCTOBER[300:500], key=lambda row: row[1])]
    corpus = save("corpus", zip(texts[::2], texts[1::2], strict=True), ("anchor", "positive"))
    data = save("first", OCTOBER[:300])
    old = prompt_search.train(embedder_folder, corpus, data=data, **BRIEFLY)
    options = {"generator": GRID, "readout_search": False}
    new = prompt_search.search(data=save("october", OCTOBER), from_run=old, **options)
    assert sides(old)[1] < sides(new)[1]
    assert sides(new)[1].isdisjoint(texts)


def test_a_file_that_has_grown_in_its_place_needs_no_data(embedder_folder):
    data = write_pairs(Path("tickets.csv"), [HEADER, *OCTOBER[:200]])
    old = prompt_search.search(embedder_folder, data, GRID, readout_search=False)
    assert old.record.folds

    again = prompt_search.search(generator=GRID, from_run=old, readout_search=False, out="again")
    assert again.record.update is None
    assert any("the verdict is not against its model" in w for w in again.to_json()["warnings"])

    write_pairs(data, [HEADER, *OCTOBER[:400]])
    new = prompt_search.search(generator=GRID, from_run=old, out="new")
    assert sides(new)[1] < {text for text, _ in OCTOBER[200:400]}
    assert new.record.update
    with pytest.raises(RunError, match="other settings"):
        prompt_search.search(generator=GRID, from_run=old, out=old.path)


def test_a_record_without_its_held_out_rows_finds_them_in_its_file(october, save):
    shutil.copytree(october.path, "older")
    record = json.loads(Path("older/run.json").read_text())
    del record["selection"]["held_out"], record["selection"]["content"]
    Path("older/run.json").write_text(json.dumps(record))
    data = save("november", NOVEMBER)
    new = prompt_search.search(data=data, generator=GRID, from_run="older", readout_search=False)
    assert sides(october)[1] < sides(new)[1]


def test_a_test_file_loses_the_rows_that_either_run_learns_from(october, save):
    fresh = tickets(range(8), 5, seed=4)
    test = save("test", [*fresh, *NOVEMBER[:100]])
    options = {"generator": GRID, "from_run": october, "readout_search": False}
    new = prompt_search.search(data=save("november", NOVEMBER), test_data=test, **options)
    assert sides(new)[1] == {text for text, _ in fresh}


def test_an_update_of_queries_alone_leaves_the_index_valid(embedder_folder, save):
    rows, header = plain.polite(plain.CLOSE), ("question", "answer")
    old = prompt_search.search(embedder_folder, save("few", rows[:120], header), GRID, holdout=0.25)
    new = prompt_search.search(data=save("more", rows, header), generator=GRID, from_run=old)
    assert sides(old)[1] < sides(new)[1]
    assert "stored vectors stay valid" in new.to_json()["verdict"]
    [score] = prompt_search.evaluate(new, f"{new.record.selection.data[0]}:test").scores.values()
    assert score.items == new.record.test.items


def test_report_gives_an_updates_verdict_without_loading_anything(october, november, monkeypatch):
    monkeypatch.setattr("embedders.backends.Embedders.of", None)
    shown = prompt_search.report(october, november).to_json()
    assert shown["decision"] == "switch"
    assert shown["update"] == november.to_json()["update"]
    assert shown["runs"][1]["test_gap"] == november.to_json()["baselines"]["previous"]["test_gain"]


def test_report_pairs_any_two_runs_on_the_rows_that_neither_learned(october, embedder_folder, save):
    other = prompt_search.search(embedder_folder, save("november", NOVEMBER), GRID, seed=1)
    unseen = set(LABELS) - sides(october)[0] - sides(other)[0]
    shown = cli_json("report", october.path, other.path)
    gap = shown["runs"][1]["test_gap"]
    assert gap["items"] == len(unseen) < other.record.test.items
    assert gap["score"] == pytest.approx(accuracy(other.winner, unseen) - accuracy(october, unseen))
    assert "in the old classes" in shown["verdict"]
    assert "neither has learned from" in Path(shown["report"]).read_text()


def test_report_says_so_when_no_such_rows_are_left(october, embedder_folder, save):
    options = {"holdout": 0, "readout_search": False}
    other = prompt_search.search(embedder_folder, save("november", NOVEMBER), GRID, **options)
    said = cli("report", october.path, other.path).stdout
    assert "Score these runs on the same data first." in said
    assert "not compared on items that neither has learned from. Too few" in said
