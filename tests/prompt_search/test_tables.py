"""Any table, in any format: which task it holds, and what is said of its rows."""

import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import prompt_search
from prompt_search import DataError
from prompt_search.data.tables import rows as limits
from prompt_search.tasks.reading.rows import read_labelled
from prompt_search.tasks.reading.sources import Sources
from tests.support import cli, cli_json

TEXTS = ["NA", "null", "007", "Two\nlines, and a “quote”"]
TEXTS += [f"My card number {n} does not work." for n in range(8)]
OTHERS = [f"Open the app, and choose card {n // 2} under Settings." for n in range(12)]
LABELS = ["billing", "cards"] * 6
TICKETS = pd.DataFrame({"Text": TEXTS, "LABEL": LABELS})


def gzipped(path):
    path.write_bytes(gzip.compress(TICKETS.to_json(orient="records", lines=True).encode()))


WRITERS = {
    "a.csv": TICKETS.to_csv,
    "a.csv.gz": lambda path: TICKETS.to_csv(path, index=False, header=False),
    "a.tsv": lambda path: TICKETS[["LABEL", "Text"]].to_csv(path, sep="\t", index=False),
    "a.json": TICKETS.to_json,
    "b.json": lambda path: TICKETS.to_json(path, orient="records", indent=2),
    "c.json": lambda path: TICKETS.to_json(path, orient="split"),
    "a.jsonl.gz": gzipped,
    "a.parquet": TICKETS.to_parquet,
    "a.xlsx": lambda path: TICKETS.to_excel(path, startrow=2, startcol=1),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_rows(name):
    WRITERS[name](Path(name))
    read = read_labelled(Path(name))
    assert (read.task, read.rows) == ("classification", list(zip(TEXTS, LABELS, strict=True)))


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize(
    ("task", "columns"),
    [
        ("similarity", {"a": TEXTS, "b": OTHERS, "score": np.linspace(-3, 90, 12)}),
        ("duplicates", {"question1": TEXTS, "question2": OTHERS, "same": ["yes", "No"] * 6}),
        ("duplicates", {"question1": TEXTS, "question2": OTHERS, "label": [1, 0] * 6}),
        ("triplets", {"anchor": TEXTS, "positive": OTHERS, "negative": OTHERS[::-1]}),
        ("classification", {"text": TEXTS, "label": [3, 7, 11] * 4}),
        ("retrieval", {"Question": TEXTS, "Answer": OTHERS}),
    ],
)
def test_the_task_is_recognised_from_the_columns(task, columns, header):
    pd.DataFrame(columns).to_csv("data.csv", header=header, index=False)
    read = read_labelled(Path("data.csv"))
    assert (read.task, [row[0] for row in read.rows]) == (task, TEXTS)


def test_task_and_columns_overrule_and_doubt_is_an_error():
    TICKETS.assign(topic=["a", "b", "c"] * 4, reply=OTHERS).to_csv("data.csv", index=False)
    with pytest.raises(DataError, match="'LABEL' and 'topic' could each be the label"):
        prompt_search.inspect_data("data.csv", task="classification")
    assert prompt_search.inspect_data("data.csv", columns="text,3").first_rows[1] == ["null", "b"]
    found = cli_json("data", "data.csv", "--task", "retrieval", "--columns", "reply,label")
    assert (found["metric"], found["items"], found["pool"]) == ("ndcg@10", 6, 2)
    assert "has no column 'nope'" in cli("data", "data.csv", "--columns", "text,nope").stderr


def test_no_row_is_dropped_silently():
    rows = "".join(f"My card {n} is lost.,{label}\n" for n, label in enumerate(LABELS))
    Path("data.csv").write_text(f"Export\n\ntext,label\nNot sorted yet.,\n{rows}")
    said = cli("data", "data.csv").stdout
    for part in ("read: 12", "a title (line 1)", "blank (line 2)", "no label (line 4)"):
        assert part in said


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", '{"text": "a", "label": "b"}\n{"text": \n', "line 2: not valid JSON"),
        ("a.jsonl", '{"text": "a", "label": [0.5, 1.5]}\n', "several values"),
        ("a.xlsx", "text,label", "cannot be read as an xlsx"),
        ("a.parquet", "text,label", "cannot be read as Parquet"),
        ("a.csv.gz", "text,label", "Cannot read"),
        ("a.csv", "One text a line.\nAnd no label.\n", "holds no task"),
        ("a.csv", "a,b\n" * 101, "over the limit of 100 rows"),
    ],
)
def test_a_bad_file_gets_one_message(name, content, message, monkeypatch):
    monkeypatch.setattr(limits, "MOST_ROWS", 100)
    Path(name).write_text(content)
    with pytest.raises(DataError, match=message):
        read_labelled(Path(name))


def test_a_beir_folder_has_its_own_splits_and_its_whole_corpus():
    Path("set/qrels").mkdir(parents=True)
    corpus = [{"_id": f"d{n}", "title": "Help", "text": f"Article {n}"} for n in range(9)]
    queries = [{"_id": str(n), "text": text} for n, text in enumerate(TEXTS)]
    for name, records in {"corpus": corpus, "queries": queries}.items():
        Path(f"set/{name}.jsonl").write_text("\n".join(map(json.dumps, records)))
    for split, ids in {"dev": range(4), "test": range(4, 8)}.items():
        rows = "".join(f"{n}\td{n}\t2\n{n}\td8\t0\n" for n in ids)
        Path(f"set/qrels/{split}.tsv").write_text(f"query-id\tcorpus-id\tscore\n{rows}")
    dev, test = Sources().dev_and_test("set", None)
    assert dev.rows[2] == ("007", "Help Article 2", 2)
    assert (test.name, len(test.rows), len(test.documents)) == ("set:test", 4, 9)


def test_embed_reads_a_tables_column_through_the_same_reader(tiny):
    TICKETS.to_excel("a.xlsx")
    prompt_search.embed(tiny, "a.xlsx", "out.npy")
    np.testing.assert_allclose(np.load("out.npy"), tiny.encode(TEXTS), atol=1e-5)
