"""A table's task is taken only when it is sure. Otherwise the refusal gives options that work."""

import csv
import re
from pathlib import Path

import pandas as pd
import pytest

import prompt_search
from prompt_search import DataError
from prompt_search.tasks.reading.examples import read_related
from prompt_search.tasks.reading.sources import Sources
from tests.support import cli, cli_json, write_pairs

SAMPLES = Path(__file__).parent / "samples"

QUESTIONS = [f"When will you ship the parcel number {n}?" for n in range(24)]
ANSWERS = [f"Parcel {n} leaves our store on the next working day." for n in range(24)]
WRONG = [f"We take cards only, and have {n} tills." for n in range(24)]
ESSAYS = [f"{answer} {wrong} {answer}" for answer, wrong in zip(ANSWERS, WRONG, strict=True)]
TITLES = [f"about parcel {n}" for n in range(24)]
PEOPLE = [
    f"{a} {b}" for a in ("Ann", "Bo", "Cy", "Di") for b in ("La", "Le", "Li", "Lo", "Lu", "Ly")
]
TOPICS = ["hours", "fees", "damage"] * 8
CLASSES = [0, 1, 2, 3] * 6
ASKED = [question for question in QUESTIONS[:8] for _ in range(3)]


def table(header, *columns):
    rows = list(zip(*columns, strict=True))
    return write_pairs(Path("data.csv"), [header.split(","), *rows] if header else rows)


def load(data, task=None, columns=()):
    [labelled] = Sources().reading(task, columns).load(data, "dev").values()
    return labelled


def examples(path):
    return [example.texts for example in read_related(path, "utf-8")[0]]


def plain_rows(name, *keys, delimiter=","):
    with (SAMPLES / name).open(encoding="utf-8", newline="") as file:
        return [tuple(row[k] for k in keys) for row in csv.DictReader(file, delimiter=delimiter)]


@pytest.mark.parametrize(
    ("name", "task", "keys"),
    [
        ("named-triplets.csv", "triplets", ["query", "positive_passage", "negative_passage"]),
        ("text-answer.csv", "retrieval", ["text", "answer"]),
        ("tickets-customer.csv", "classification", ["Description", "Queue"]),
        ("title-text-label.csv", "classification", ["text", "label"]),
        ("mostly-neutral.csv", "classification", ["text", "sentiment"]),
    ],
)
def test_a_sample_is_read_from_the_right_columns(name, task, keys):
    read = load(SAMPLES / name)
    assert (read.task, [row[: len(keys)] for row in read.rows]) == (task, plain_rows(name, *keys))


def test_a_score_beside_nli_labels_is_similarity():
    keys = ("sentence_A", "sentence_B", "relatedness_score")
    rows = plain_rows("scores-and-nli.tsv", *keys, delimiter="\t")
    assert load(SAMPLES / "scores-and-nli.tsv").rows == [(a, b, float(s)) for a, b, s in rows]


def test_numbered_nli_labels_are_no_scores():
    with pytest.raises(DataError, match="NLI labels in 'label'"):
        load(table("premise,hypothesis,label", QUESTIONS, ANSWERS, [0, 1, 2] * 8))


def test_a_partly_scored_sheet_gives_its_scored_pairs():
    rows = plain_rows("partly-scored.csv", "sentence1", "sentence2", "score")
    read = load(SAMPLES / "partly-scored.csv")
    assert read.rows == [(a, b, float(score)) for a, b, score in rows if score]
    assert {each.why: each.count for each in read.understood.skipped}["no score"] == 10
    assert len(examples(SAMPLES / "partly-scored.csv")) == 20


@pytest.mark.parametrize(
    "header",
    [
        "query,negative_passage,positive_passage",
        "question,wrong_answer,correct_answer",
        "text,negative,positive",
        "anchor,neg_doc,pos_doc",
        "prompt,rejected,chosen",
        "query,hard_negative_passage,passage",
    ],
)
def test_a_named_negative_is_never_the_positive(header):
    path = table(header, QUESTIONS, WRONG, ANSWERS)
    assert load(path).rows == examples(path) == list(zip(QUESTIONS, ANSWERS, WRONG, strict=True))


def test_the_judged_sample_has_its_relevant_rows_as_answers_and_all_as_documents():
    rows = plain_rows("judged-passages.csv", "query", "passage", "relevance")
    for columns in ((), ("query", "passage")):
        read = load(SAMPLES / "judged-passages.csv", columns=columns)
        assert read.rows == [(query, passage, 1) for query, passage, grade in rows if grade == "1"]
    found = prompt_search.inspect_data(SAMPLES / "judged-passages.csv").data
    assert (found.items, found.pool) == (12, len({passage for _, passage, _ in rows}))


@pytest.mark.parametrize(
    ("name", "cells", "grades", "task"),
    [
        ("relevance", [2, 1, 0], [2, 1, 0], None),
        ("rel", [1, -1, ""], [1, 0, None], None),
        ("is_selected", [False, True, False], [0, 1, 0], None),
        ("Is correct", ["yes", "no", "No"], [1, 0, 0], None),
        ("judgment", ["Relevant", "not relevant", "irrelevant"], [1, 0, 0], None),
        ("label", [1, 0, 0], [1, 0, 0], "retrieval"),
    ],
)
def test_a_row_judged_irrelevant_is_never_an_answer_or_a_positive(name, cells, grades, task):
    path = table(f"{name},passage,query", cells * 8, ANSWERS, ASKED)
    judged = list(zip(ASKED, ANSWERS, grades * 8, strict=True))
    assert load(path, task).rows == [row for row in judged if row[2]]
    if task is None:
        trained = examples(path)
        assert [texts[:2] for texts in trained] == [row[:2] for row in judged if row[2]]
        assert all((query, negative, 0) in judged for query, _, negative in trained)


DOUBTFUL = {
    "a number beside a title": ("title,text,rating", TITLES, ESSAYS, CLASSES),
    "a review's score": ("Score,Summary,Review Text", CLASSES, TITLES, ESSAYS),
    "a class before unlike texts": ("", CLASSES, TITLES, ESSAYS),
    "an unknown yes or no": ("query,passage,checked", ASKED, ANSWERS, [1, 0, 0] * 8),
    "unknown grades": ("query,passage,esci", ASKED, ANSWERS, ["E", "S", "I"] * 8),
    "grades or classes": ("query,doc,label", ASKED, ANSWERS, [2, 1, 0] * 8),
    "scores or NLI": ("sentence1,sentence2,label", QUESTIONS, ANSWERS, [0, 1, 2] * 8),
    "two answers": ("question,context,answer", QUESTIONS, ESSAYS, ANSWERS),
}
DOUBTFUL_AS_DATA = {
    "two texts and a class": ("Frage,Antwort,Art der Frage", QUESTIONS, ANSWERS, TOPICS),
    "an answer and a label": ("text,response,intent", QUESTIONS, ANSWERS, TOPICS),
    "two labels": ("text,stars,country", QUESTIONS, CLASSES, TOPICS),
    "names that pandas gave": ("0,1,2", QUESTIONS, ANSWERS, TOPICS),
}


def offered(path):
    """Each set of options that the refusal offers, with the task that it promises."""
    result = cli("data", path)
    assert result.exit_code == 2
    return re.findall(r"(--columns \S+(?: --task \w+)?) \((\w+):", result.stderr)


@pytest.mark.parametrize("case", DOUBTFUL | DOUBTFUL_AS_DATA)
def test_doubt_is_refused_with_options_that_all_work(case):
    path = table(*(DOUBTFUL | DOUBTFUL_AS_DATA)[case])
    choices = offered(path)
    assert len(choices) > 1
    for options, task in choices:
        assert cli_json("data", path, *options.split())["task"] == task


@pytest.mark.parametrize("case", DOUBTFUL)
def test_a_doubtful_corpus_is_refused_with_the_names_to_give(case):
    with pytest.raises(DataError, match="name them in a header"):
        examples(table(*DOUBTFUL[case]))


def test_a_priority_is_no_similarity():
    options, task = offered(SAMPLES / "tickets-priority.csv")[0]
    assert (options, task) == ("--columns message,department", "classification")


@pytest.mark.parametrize(
    ("header", "columns", "task", "first"),
    [
        ("", (PEOPLE, QUESTIONS, TOPICS), "classification", (1, 2)),
        ("subject,body,queue", (TITLES, QUESTIONS, TOPICS), "classification", (1, 2)),
        ("description,notes,category", (QUESTIONS, ESSAYS, TOPICS), "classification", (0, 2)),
        ("response,text", (ANSWERS, QUESTIONS), "retrieval", (1, 0)),
        ("question,answer,category", (QUESTIONS, ANSWERS, TOPICS), "retrieval", (0, 1)),
        ("question,answer,published", (QUESTIONS, ANSWERS, [0, 1] * 12), "retrieval", (0, 1)),
        ("name1,name2,match", (PEOPLE, PEOPLE[::-1], [0, 1] * 12), "duplicates", (0, 1)),
        ("Satz 1,Satz 2,Wert", (TITLES, ESSAYS, CLASSES), "similarity", (0, 1)),
    ],
)
def test_what_is_sure_is_not_asked_about(header, columns, task, first):
    read = load(table(header, *columns))
    assert (read.task, read.rows[0][:2]) == (task, tuple(columns[place][0] for place in first))


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["a|b", "a", "b"], ["a · b", "a", "b"]),
        (["['b', 'a']", "['a']", "[]"], ["a · b", "a", "no label"]),
        (["[1, 1]", "[0, 1]", "[1, 0]"], ["0 · 1", "1", "0"]),
    ],
)
def test_several_labels_in_a_cell_are_a_task_of_their_own(cells, labels):
    path = table("text,tags", QUESTIONS, cells * 8)
    assert (load(path).task, [row[1] for row in load(path).rows[:3]]) == ("multilabel", labels)
    with pytest.raises(DataError, match=r"line 2: 'tags' holds several labels.*--task multilabel"):
        load(path, task="classification")


@pytest.mark.parametrize("columns", [(), ("1", "2")])
def test_several_numbered_labels_are_no_class_and_no_score(columns):
    read = load(SAMPLES / "several-labels.tsv", columns=columns)
    assert (read.task, len(read.rows)) == ("multilabel", 24)
    assert sum(" · " in labels for _, labels in read.rows) == 5


def test_a_label_may_hold_a_comma():
    labels = ["Travel", "Travel, by air", "Home, garden"] * 8
    assert [label for _, label in load(table("text,label", QUESTIONS, labels)).rows] == labels


def test_conflicting_labels_get_a_warning(caplog):
    load(table("text,label", QUESTIONS, TOPICS))
    assert "conflicting" not in caplog.text
    path = table("text,label", [*QUESTIONS, QUESTIONS[0].upper()], [*TOPICS, "fees"])
    load(path)
    [warning] = [record.getMessage() for record in caplog.records if record.levelname == "WARNING"]
    assert "conflicting labels in 'label': 1." in warning
    assert "conflicting labels" in cli("data", path).stdout


@pytest.mark.parametrize("missing", [pd.NA, pd.NaT, float("nan"), None])
def test_pandas_missing_values_are_empty_cells(missing):
    rows = list(zip(QUESTIONS, TOPICS, strict=True))
    found = prompt_search.inspect_data([*rows, ("Not sorted yet.", missing), (missing, "fees")])
    assert found.data.items == len(rows)
    assert [each.why for each in found.understood.skipped] == ["no label", "no text"]


def test_a_table_of_labels_without_any_text_is_refused():
    table = {"label": [n % 2 for n in range(20)], "weight": [n / 7 for n in range(20)]}
    with pytest.raises(DataError, match="holds no task"):
        prompt_search.inspect_data(table)
