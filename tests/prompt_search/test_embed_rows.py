"""`embed` gives one vector for each row of its input, or refuses."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import prompt_search
from prompt_search import DataError
from prompt_search.data.streams import open_texts
from prompt_search.data.tables.rows import TableRequest
from tests.support import TINY, cli_json

SAMPLES = Path(__file__).parent / "samples"
TEXTS = ["How do I fix my heater?", "", "text", "When will you ship my camera?", ""]


def lines_of(name):
    return (SAMPLES / name).read_text(encoding="utf-8").splitlines()


def texts(path, columns=(), header=None):
    file = open_texts(Path(path), TableRequest(columns=columns, header=header, row_for_row=True))
    return [text for rows in file.batches() for row in rows for text in row.texts]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("embed-blank.csv", [line.strip('"') for line in lines_of("embed-blank.csv")[1:]]),
        ("embed-no-header.csv", lines_of("embed-no-header.csv")),
        ("embed-commas.csv", lines_of("embed-commas.csv")),
        ("embed-header.csv", lines_of("embed-header.csv")[1:]),
        ("embed-list.json", json.loads(lines_of("embed-list.json")[0])),
        ("embed-cut-emoji.jsonl", ["I love this kettle \ufffd", "The lamp is fine."]),
    ],
)
def test_each_row_of_a_sample_has_its_vector(tiny, name, expected):
    prompt_search.embed(tiny, SAMPLES / name, "out.npy")
    np.testing.assert_allclose(np.load("out.npy"), tiny.encode(expected), atol=1e-5)


@pytest.mark.parametrize(
    ("name", "flag", "header", "count"),
    [("embed-header.csv", "--no-header", False, 11), ("embed-no-header.csv", "--header", True, 9)],
)
def test_the_user_can_say_whether_there_is_a_header(name, flag, header, count):
    assert len(texts(SAMPLES / name, header=header)) == count
    assert cli_json("embed", TINY, SAMPLES / name, "--output", "v.npy", flag)["texts"] == count


@pytest.mark.parametrize(
    "lines",
    [
        ["Beschreibung", "The lamp is broken.", "It came late."],
        ["Great value", "The lamp is broken.", "It came late."],
        ["What did you think of us?", "The lamp is broken.", "It came late."],
        ["Obst", "Apfel", "Birne"],
    ],
)
def test_a_first_row_that_may_be_a_header_is_refused_until_the_user_says(lines):
    Path("a.csv").write_text("\n".join(lines))
    with pytest.raises(DataError, match="Give --header or --no-header"):
        texts("a.csv")
    assert (texts("a.csv", header=True), texts("a.csv", header=False)) == (lines[1:], lines)


FRAME = pd.DataFrame({"text": [text or None for text in TEXTS]})
WRITERS = {
    "a.csv": lambda path: FRAME.to_csv(path, index=False),
    "b.csv": lambda path: FRAME.assign(note=None).to_csv(path, index=False),
    "a.jsonl": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "a.json": lambda path: FRAME.text.to_json(path, orient="values"),
    "a.parquet": FRAME.to_parquet,
    "a.xlsx": FRAME.to_excel,
}


@pytest.mark.parametrize("name", WRITERS)
def test_an_empty_text_and_one_like_the_header_keep_their_rows(name):
    WRITERS[name](name)
    assert texts(name) == TEXTS


def test_an_empty_line_is_a_row_only_among_the_texts_of_one_column():
    Path("a.csv").write_text("\ntext\nOne text.\n\nAnother.\n\n")
    assert texts("a.csv") == ["One text.", "", "Another."]
    Path("a.csv").write_text("id,text\n1,One text.\n\n2,Another.\n")
    assert texts("a.csv") == ["One text.", "Another."]


def test_a_short_first_row_is_no_title():
    Path("a.csv").write_text("Not sorted yet.\n" + "A card is lost.,cards\nIt is late.,post\n" * 3)
    assert texts("a.csv")[:2] == ["Not sorted yet.", "A card is lost."]


def test_lists_beside_the_column_do_not_multiply_its_rows():
    assert len(texts(SAMPLES / "positive-negative-lists.jsonl", ["query"])) == 24


def test_what_has_no_one_column_of_rows_is_refused():
    Path("a.csv").write_text("".join(f"Hello, my parcel {n} is late.\n" for n in range(9)))
    with pytest.raises(DataError, match=r"\.txt\. Otherwise give one of: --columns 1"):
        texts("a.csv")
    with pytest.raises(DataError, match="both queries and documents"):
        texts(SAMPLES / "llamaindex.json", ["document"])
    with pytest.raises(DataError, match=r"splits\.json:val"):
        texts(SAMPLES / "splits.json")
    assert len(texts(f"{SAMPLES / 'splits.json'}:val")) == 6


@pytest.mark.parametrize(
    ("lines", "count"),
    [
        (["id,text", "1,A dog barks.", "   ", "2,It rains."], 2),
        (["```csv", "id,text", "1,A dog barks.", "2,It rains.", "```"], 2),
        (["id,text", "1,A dog barks.", ",", "2,It rains."], 3),
    ],
)
def test_only_a_line_with_cells_is_a_row_and_an_empty_one_is_counted(lines, count, tiny, caplog):
    Path("texts.csv").write_text("\n".join(lines))
    assert prompt_search.embed(tiny, "texts.csv", "vectors.npy").texts == count
    assert ("1 of the 3 rows have no text" in caplog.text) == (count == 3)
