"""The runs in `stored/format-5` give the vectors, the decision and the score that they gave."""

import csv
import json
import tarfile
from pathlib import Path

import pytest

import prompt_search
from tests.support import TINY, write_pairs
from tests.tickets import tickets

STORED = Path(__file__).parent / "stored/format-5"
EXPECTED = json.loads((STORED / "expected.json").read_text())
TEXT = "A man plays an unflappable guitar"


@pytest.fixture(autouse=True)
def unpacked(isolated):
    with tarfile.open(STORED / "runs.tar.xz") as archive:
        archive.extractall(filter="data")


def load(folder):
    recipe = json.loads(Path(folder, "recipe.json").read_text())["recipe"]
    has_moved = recipe["base"] == "/models/small" and "weights" not in recipe
    return prompt_search.load(folder, base="base" if has_moved else None, device="cpu")


@pytest.mark.parametrize("name", EXPECTED)
def test_a_run_has_its_vectors_its_decision_and_its_score(name):
    expected, model = EXPECTED[name], load(f"{name}/model")
    for role, vector in expected["vectors"].items():
        assert model.encode(TEXT, role=role)[:8] == pytest.approx(vector, abs=1e-4)
    reported = prompt_search.report(name).to_json()
    assert (reported["state"], reported["best"]["test"]) == (expected["state"], expected["test"])
    if expected["decision"]:  # format 4 had none
        assert reported["decision"] == expected["decision"]


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("query-map", "polite.csv"),
        ("train", "tickets.csv"),
        ("optiprompt", "faq.csv"),
        ("finetune", "tickets.csv"),
        ("near-copies", "copies.csv"),
    ],
)
def test_its_file_is_divided_as_it_was(name, file):
    scored = prompt_search.evaluate(name, f"{file}:test", device="cpu")
    assert scored.average == pytest.approx(EXPECTED[name]["test"], abs=0.01)


@pytest.mark.parametrize("name", ["train", "finetune"])
def test_it_can_be_updated_and_keeps_its_held_out_rows(name, caplog):
    caplog.set_level("INFO", "prompt_search")
    for file in Path(name).glob("*/recipe.json"):  # an update starts from the base again
        file.write_text(file.read_text().replace("/models/small", str(Path("base").resolve())))
    header, *rows = csv.reader(Path("tickets.csv").read_text().splitlines())
    write_pairs(Path("more.csv"), [header, *tickets([0, 1], 20, seed=0), *rows])
    new = prompt_search.finetune(name, "more.csv", max_steps=1, device="cpu")
    held_out = prompt_search.open_run(name).record.test.items
    assert f"of which it held out {held_out}." in caplog.text
    assert new.record.test.items > held_out
    assert new.record.baselines[0].test_gain.items == new.record.test.items


def test_a_run_keeps_its_model_although_its_verdict_was_against_it():
    assert EXPECTED["optiprompt"]["decision"] == "other"
    assert prompt_search.load("optiprompt", device="cpu").recipe.prompt


def test_an_unfinished_run_is_left_untouched_and_its_model_can_be_trained():
    before = {path: path.read_bytes() for path in Path("interrupted").rglob("*") if path.is_file()}
    options = {"holdout": 0.25, "readout_search": False, "device": "cpu"}
    with pytest.raises(prompt_search.RunError, match=r"--from interrupted.model"):
        prompt_search.search(TINY, "faq.csv", out="interrupted", **options)
    assert {path: path.read_bytes() for path in before} == before
    run = prompt_search.train("interrupted/model", max_steps=1, learning_rate=1e-5, device="cpu")
    assert run.record.settings["template"] == prompt_search.open_run("interrupted").best.template


def test_a_page_that_is_written_again_leaves_the_texts_to_the_page_of_examples():
    text = prompt_search.open_run("folds").record.mistakes[0].texts[0][:25]
    assert text not in prompt_search.report("folds").path.read_text()
    assert text in Path("folds/examples.html").read_text()
