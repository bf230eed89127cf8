from pathlib import Path

import pytest

from prompt_search import DataError
from prompt_search.data.named.hub import HubFile
from prompt_search.tasks.reading.sources import Sources
from prompt_search.tasks.reading.training_set import SAMPLE, find_training_set
from tests.support import write_pairs

ROWS = [(f"A man, {n}.", f'He is "{n}".', f"Nobody is {n}.") for n in range(10)]
A, B, C = map(list, zip(*ROWS, strict=True))
SCORES = [n % 4 / 2 for n in range(10)]


def find(corpus, folder=None, data="pairs.csv", **options):
    options = {"unlabelled": False, "dev": [], "test": []} | options
    return find_training_set(Sources(folder), corpus, data, **options)


def table(header, *columns):
    return write_pairs(Path("corpus.csv"), [*filter(None, [header]), *zip(*columns, strict=True)])


@pytest.mark.parametrize(
    ("header", "columns", "expected", "scores"),
    [
        (["text"], [A], [A], None),
        (["id", "message"], [range(10), A], [A], None),
        (["text", "category"], [A, ["lost_card", "top_up"] * 5], [A], None),
        (None, [A, B], [A, B], None),
        (["", "Answer", "Question"], [range(10), B, A], [A, B], None),
        (["sent1", "sent0", "hard_neg"], [B, A, C], [A, B, C], None),
        (["negative", "anchor", "positive"], [C, A, B], [A, B, C], None),
        (None, [A, B, C], [A, B, C], None),
        (None, [SCORES, A, B], [A, B], SCORES),
        (["question1", "question2", "is_duplicate"], [A, B, [0, 1] * 5], [A, B], [0, 1] * 5),
    ],
)
def test_the_columns_say_what_a_corpus_is(header, columns, expected, scores):
    examples = find(table(header, *columns)).examples
    assert (examples.columns, examples.scores) == (expected, scores)


@pytest.mark.parametrize("labels", [("entailment", "neutral", "contradiction", "-"), (0, 1, 2, -1)])
def test_raw_nli_rows_become_triplets(labels):
    rows = [
        (a, text, label)
        for a, b, c in ROWS
        for text, label in zip((b, "Hm so.", c, "No idea."), labels, strict=True)
    ]
    rows.append(("Never contradicted.", "So it is.", labels[0]))
    path = write_pairs(Path("nli.csv"), [("premise", "hypothesis", "label"), *rows])
    assert find(path).examples.columns == [A, B, C]


def test_snlis_own_file_is_a_table():
    said = [("entailment", B), ("contradiction", C)]
    rows = [f"{label}\t( {a} )\t{a}\t{texts[n]}" for n, a in enumerate(A) for label, texts in said]
    Path("snli.txt").write_text("\n".join(["gold_label\tparse\tsentence1\tsentence2", *rows]))
    assert find("snli.txt").examples.columns == [A, B, C]


def test_repeats_and_scored_texts_are_removed_and_counted():
    path = table(None, [*A, A[5].upper()], [*B, B[5]])
    found = find(path, dev=[B[0]], test=[A[1].lower()])
    assert found.examples.columns == [A[2:], B[2:]]
    about = found.about
    assert (about.repeats_removed, about.dev_removed, about.test_removed) == (1, 1, 1)
    assert sorted(find(path, unlabelled=True).examples.columns[0]) == sorted(A + B)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("empty.txt", "\n \n", "too few examples to train on: 0"),
        ("empty.csv", "", "too few examples to train on: 0"),
        ("same.txt", "A cat.\na cat.\n" * 50, "1, beside 99 that are repeats"),
        ("gap.csv", "anchor,positive\na b,c d\ne f,\ng h,i j\n", "line 3: a text is missing"),
        ("wide.csv", "anchor,positive\na b,c d\ne,f,g\nh i,j k\n", "line 3: 3 cells where 2"),
        ("odd.csv", "premise,hypothesis,label\na b,c d,0\ne f,g h,so\n", "line 3: 'so' is not"),
        ("flat.csv", "".join(f"a {n},b {n},2.5\n" for n in range(9)), "no ranking to learn"),
        ("numbers.csv", "1,2\n3,4\n", "no columns of text"),
    ],
)
def test_an_unusable_corpus_is_refused(name, content, message):
    Path(name).write_text(content)
    with pytest.raises(DataError, match=message):
        find(name)


def test_a_corpus_smaller_than_a_batch_is_one_batch(train, caplog):
    assert train(corpus=A, max_steps=1).record.training.batch_size == len(A)
    assert "smaller than a batch" in caplog.text


def test_the_default_is_simcses_then_the_datas_own_texts_then_the_sample(monkeypatch, caplog):
    monkeypatch.setattr(HubFile, "cached", lambda _: None)
    monkeypatch.setattr(HubFile, "reachable", lambda _: False)
    Path("data/stsb").mkdir(parents=True)
    assert find(None, "data", "stsb:dev").about.name == SAMPLE
    assert "out of reach" in caplog.text
    with pytest.raises(DataError, match=r"Put it at data.corpus.nli_for_simcse\.csv"):
        find("simcse-nli", "data")
    write_pairs(Path("data/stsb/stsb-en-train.csv"), zip(A, B, SCORES, strict=True))
    own = find(None, "data", "stsb:dev", test=A).about
    assert (own.name, own.kind, own.examples) == ("stsb:train", "texts", len(B))
    Path("data/wiki1m_for_simcse.txt").write_text("\n".join(C))
    assert find(None, "data", "stsb:dev").examples.columns == [C]
