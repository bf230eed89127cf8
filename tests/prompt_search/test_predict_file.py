"""`predict` and `embed` keep a file's own columns, and read it a part at a time."""

import csv
import json
import tracemalloc
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

import prompt_search
from prompt_search import DataError, Grid, ModelError, RunError, SettingError
from prompt_search.data.streams import open_texts
from prompt_search.data.tables.rows import TableRequest
from prompt_search.data.tables.table import read_table
from prompt_search.predictors.chances import chances, fit_curve
from tests import plain
from tests.fake import FAKE
from tests.support import PAPER, cli_json, write_pairs
from tests.tickets import HEADER, tickets

NEW = tickets(range(4), 75, seed=1)
TEXTS = [text for text, _ in NEW[:7]]
FRAME = pd.DataFrame(
    {
        "id": ["007", "008", "-5", "1e5", "NA", "+44 20", "@anna"],
        "text": [f" {TEXTS[0]} ", f'{TEXTS[1]},\n"twice"', "", *TEXTS[3:]],
        "amount": [1.5, 2, None, 4, 5, 6, 7],
        "count": range(7),
    }
)
WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "tsv": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    "csv.gz": lambda frame, path: frame.to_csv(path, index=False),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "parquet": lambda frame, path: frame.to_parquet(path),
}
READERS = {
    "csv": lambda path: pd.read_csv(path, dtype=str, keep_default_na=False),
    "tsv": lambda path: pd.read_csv(path, dtype=str, keep_default_na=False, sep="\t"),
    "jsonl": lambda path: pd.read_json(path, lines=True, dtype=False),
    "parquet": pd.read_parquet,
}


@pytest.fixture(scope="module")
def run_on(tmp_path_factory):
    def run_on(rows, header=HEADER, base=FAKE):
        folder = tmp_path_factory.mktemp("run")
        data = write_pairs(folder / "data.csv", [header, *rows])
        grid = Grid([PAPER if base == FAKE else "[X]"])
        return prompt_search.search(base, data, grid, holdout=0.25, out=folder / "run")

    return run_on


@pytest.fixture(scope="module")
def run(run_on):
    return run_on(tickets(range(4), 100, seed=0))


@pytest.fixture(scope="module")
def model(run):
    return prompt_search.load(run)


@pytest.fixture
def in_parts(monkeypatch):
    monkeypatch.setattr("prompt_search.data.tables.rows.ROWS_AT_ONCE", 3)


@pytest.mark.parametrize("ending", WRITERS)
def test_a_file_keeps_its_columns_and_gets_the_models_answers(model, ending, in_parts):
    WRITERS[ending](FRAME, f"new.{ending}")
    written = ending.removesuffix(".gz")
    done = prompt_search.predict(model, f"new.{ending}", f"out.{written}")
    before, after = READERS[written](f"new.{ending}"), READERS[written](f"out.{written}")
    pd.testing.assert_frame_equal(after[before.columns], before)
    assert list(after.columns[4:]) == done.columns == ["predicted_label", "confidence"]
    labels, confidences = zip(
        *model.predict_with_confidence(FRAME.text.drop(2).str.strip()), strict=True
    )
    assert tuple(after.predicted_label.drop(2)) == labels
    assert list(after.confidence.drop(2).astype(float)) == pytest.approx(confidences, abs=1e-4)
    assert not after.fillna({"predicted_label": ""}).predicted_label[2]
    assert (done.rows, done.rejected) == (7, 0)


def test_reject_leaves_the_least_confident_rows_without_a_label(run, model):
    write_pairs(Path("new.csv"), [HEADER, *NEW])
    shown = cli_json("predict", run.path, "new.csv", "--output", "out.csv", "--reject", 0.2)
    out = pd.read_csv("out.csv")
    is_rejected = out.predicted_label.isna()
    assert shown["rejected"] == is_rejected.sum() == model.predict(out.text, 0.2).count(None) > 20
    assert out.confidence[is_rejected].max() <= out.confidence[~is_rejected].min()


def test_the_confidence_is_the_share_of_answers_that_are_right(model):
    texts, labels = zip(*NEW, strict=True)
    given, confidences = zip(*model.predict_with_confidence(texts), strict=True)
    is_right = np.array(given) == labels
    assert np.mean(confidences) == pytest.approx(is_right.mean(), abs=0.06)
    less_sure, surer = np.split(is_right[np.argsort(confidences)], 2)
    assert less_sure.mean() < surer.mean()


def test_the_curve_finds_the_true_chances_and_rises_even_without_a_mistake():
    rng = np.random.default_rng(0)
    scores = rng.uniform(0, 3, 20_000)
    truth = 1 / (1 + np.exp(4 - 3 * scores))
    curve = fit_curve(scores, rng.random(len(scores)) < truth)
    assert chances(scores, curve) == pytest.approx(truth, abs=0.02)
    low, high = chances(np.array([0.2, 2.5]), fit_curve([2.4, 2.5, 2.6] * 20, [True] * 60))
    assert low < 0.5 < 0.95 < high


def test_several_labels_are_a_list_that_reads_back(run_on, embedder_folder):
    rows = plain.hinted(2)
    model, texts = prompt_search.load(run_on(rows, base=embedder_folder)), [row[0] for row in rows]
    assert {len(labels) for labels in model.predict(texts)} >= {1, 2}
    Path("new.txt").write_text("\n".join(texts))
    for name in ("out.csv", "out.parquet"):
        prompt_search.predict(model, "new.txt", name)
    assert list(map(json.loads, pd.read_csv("out.csv").predicted_labels)) == model.predict(texts)
    assert list(map(list, pd.read_parquet("out.parquet").predicted_labels)) == model.predict(texts)
    assert prompt_search.inspect_data("out.csv").to_json()["task"] == "multilabel"


def test_pairs_get_their_matches(run_on):
    rows = [(a, b, int(score >= 3)) for a, b, score in plain.PAIRS[:200]]
    model = prompt_search.load(run_on(rows, ("first", "second", "is_duplicate")))
    write_pairs(Path("new.csv"), [("id", "old", "new"), *((n, *r[:2]) for n, r in enumerate(rows))])
    prompt_search.predict(model, "new.csv", "out.csv")
    out = pd.read_csv("out.csv")
    assert list(out.predicted_match) == model.predict([row[:2] for row in rows])
    is_right = out.predicted_match == [bool(row[2]) for row in rows]
    assert out.confidence.mean() == pytest.approx(is_right.mean(), abs=0.06)
    with pytest.raises(DataError, match="needs two columns"):
        prompt_search.predict(model, "new.csv", "other.csv", columns="old")


def test_nothing_is_replaced_unasked_and_no_column_is_hidden(model, tiny):
    write_pairs(Path("new.csv"), [("text", "confidence"), *((text, "high") for text in TEXTS)])
    Path("mine.csv").write_text("text,label\n")
    assert prompt_search.predict(model, "new.csv", "out.csv").columns[1] == "confidence_2"
    for name, overwrite in [("out.csv", False), ("mine.csv", True), ("new.csv", True)]:
        before = Path(name).read_bytes()
        with pytest.raises(RunError):
            prompt_search.predict(model, "new.csv", name, overwrite=overwrite)
        assert Path(name).read_bytes() == before
    prompt_search.predict(model, "new.csv", "out.csv", overwrite=True, keep="text")
    assert list(pd.read_csv("out.csv")) == ["text", "predicted_label", "confidence"]
    with pytest.raises(SettingError, match="ends in one of"):
        prompt_search.predict(model, "new.csv", "out.xlsx")
    with pytest.raises(ModelError, match="no labels or matches"):
        prompt_search.predict(tiny, "new.csv", "other.csv")

    FRAME.to_parquet("mine.parquet")
    prompt_search.predict(model, "new.csv", "labels.parquet")
    for name in ("mine.parquet", "labels.parquet"):
        with pytest.raises(RunError, match="never replaced"):
            prompt_search.embed(model, "new.csv", name)


@pytest.mark.parametrize("name", ["new.json", "new.jsonl"])
def test_whole_numbers_stay_numbers(model, name):
    record = {"id": 2**63 - 1, "text": TEXTS[0], "about": {"size": 10**30}}
    Path(name).write_text(json.dumps([record] if name == "new.json" else record))
    prompt_search.predict(model, name, "out.jsonl")
    assert record.items() < json.loads(Path("out.jsonl").read_text()).items()


def test_a_formula_stays_text_in_a_csv(model, caplog):
    texts = ['=HYPERLINK("http://x")', "@SUM(1,2) is wrong", "-2+3+cmd|' /C calc'!A0", "- my card"]
    Path("new.txt").write_text("\n".join(texts))
    prompt_search.predict(model, "new.txt", "out.csv")
    assert list(pd.read_csv("out.csv").text) == [*(f"'{text}" for text in texts[:3]), texts[3]]
    assert "apostrophe now: 3" in caplog.text


def test_later_records_may_bring_keys_and_the_text_may_be_nested(model, in_parts):
    records = [{"id": n, "body": {"text": text}} for n, text in enumerate(TEXTS)]
    records[5] |= {"tags": ["a"], "id": "five"}
    Path("new.jsonl").write_text("\n".join(map(json.dumps, records)))
    prompt_search.predict(model, "new.jsonl", "out.jsonl")
    out = [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]
    assert [each["predicted_label"] for each in out] == model.predict(TEXTS)
    assert all(record.items() <= each.items() for record, each in zip(records, out, strict=True))
    prompt_search.embed(model, "new.jsonl", "out.parquet")
    assert list(pd.read_parquet("out.parquet").id) == ["0", "1", "2", "3", "4", "five", "6"]


def test_a_fault_far_down_leaves_no_output(model, in_parts):
    rows = [f"{n},{text}" for n, text in enumerate(TEXTS)]
    Path("new.csv").write_text("\n".join(["id,text", *rows, "7,Sorry, it is late."]))
    with pytest.raises(DataError, match="line 9: 3 cells where 2"):
        prompt_search.predict(model, "new.csv", "out.csv")
    assert not Path("out.csv").exists()


def test_parquet_has_each_vector_beside_its_columns_in_their_types(tiny, in_parts):
    frame = FRAME.assign(day=date(2026, 1, 2), tags=[["a"]] * 7)
    frame.to_parquet("new.parquet")
    for _ in range(2):  # our own output is replaced
        prompt_search.embed(tiny, "new.parquet", "out.parquet")
    out = pd.read_parquet("out.parquet")
    pd.testing.assert_frame_equal(out.drop(columns="embedding"), pd.read_parquet("new.parquet"))
    assert np.stack(out.embedding) == pytest.approx(tiny.encode(frame.text), abs=1e-5)
    assert parquet.read_schema("out.parquet").field("embedding").type.list_size == tiny.dimensions

    prompt_search.embed(tiny, "new.parquet", "out.parquet", keep="id")
    assert list(pd.read_parquet("out.parquet")) == ["id", "embedding"]
    with pytest.raises(DataError, match="no column 'name'"):
        prompt_search.embed(tiny, "new.parquet", "out.parquet", keep="name")


def test_parquet_has_a_row_for_each_passage(embedder_folder, in_parts):
    model, texts = prompt_search.load(embedder_folder), [*TEXTS[:4], " ".join(TEXTS * 3)]
    write_pairs(Path("new.csv"), [("id", "text"), *enumerate(texts, start=10)])
    prompt_search.embed(model, "new.csv", "out.parquet", role="document", passages=True)
    out, passages = pd.read_parquet("out.parquet"), model.passages(texts)
    assert len(passages[4]) > 1
    assert list(out) == ["id", "row", "passage", "passage_text", "embedding"]
    assert out.groupby("id").passage_text.agg(list).tolist() == passages
    assert np.stack(out.embedding) == pytest.approx(
        model.encode_document(out.passage_text), abs=1e-5
    )


CELLS = st.sampled_from(["", " ", "It rains.", 'He said "no".', "One,\ntwo", "a\tb", "text"])


@given(
    st.lists(st.lists(CELLS, max_size=2), max_size=12), st.sampled_from(",;\t"), st.integers(1, 2)
)
def test_a_file_in_parts_has_the_texts_that_it_has_whole(tmp_path_factory, rows, separator, width):
    path = tmp_path_factory.getbasetemp() / "parts.csv"
    top = [["text", "note"], *([text, "n"] for text in TEXTS * 3)]
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(row[:width] for row in top + rows)
    request = TableRequest(columns=["text"], row_for_row=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("prompt_search.data.tables.rows.ROWS_AT_ONCE", 3)
        streamed = [row.texts[0] for rows in open_texts(path, request).batches() for row in rows]
    assert streamed == [row.cell(0) for row in read_table(path, request).rows]


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet"])
def test_reading_takes_no_more_memory_for_ten_times_the_rows(ending, monkeypatch):
    monkeypatch.setattr("prompt_search.data.tables.rows.ROWS_AT_ONCE", 200)
    peaks = []
    for count in (2000, 2000, 20_000):  # the first also imports
        WRITERS[ending](pd.DataFrame({"id": range(count), "text": TEXTS[0]}), f"new.{ending}")
        tracemalloc.start()
        file = open_texts(Path(f"new.{ending}"), TableRequest(row_for_row=True))
        assert sum(map(len, file.batches())) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 2 * peaks[1]
