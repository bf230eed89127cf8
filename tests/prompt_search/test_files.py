"""Users' files: pairs, lists of templates, grids and word lists."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

import prompt_search
from prompt_search import DataError, SettingError, TemplateError
from prompt_search.tasks.reading.rows import read_labelled

ROWS = [
    ("A café, at night", "NA", 4.5),
    ('He said "no"; twice', "null", 0.0),
    ("007", "Two\nlines", 2.25),
    ("Plain text", "More plain text", 3.0),
    ("It rains", "It pours", 3.5),
]
HEADER = ("sentence1", "sentence2", "score")


def table(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **({"lineterminator": "\n"} | dialect)).writerows(rows)
    return out.getvalue()


def read(tmp_path, content, **options):
    path = tmp_path / "pairs.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_labelled(path, task="similarity", **options)


@pytest.mark.parametrize(
    "content",
    [
        table(ROWS),
        table([(0, 1, 2), *ROWS]),
        table([HEADER, *ROWS]),
        "\ufeff" + table(ROWS).replace("\n", "\r\n"),
        table(ROWS).replace("\n", "\r"),
        table([HEADER, *ROWS], delimiter="\t"),
        table(ROWS, quoting=csv.QUOTE_ALL),
        table([(a, b, str(s).replace(".", ",")) for a, b, s in ROWS], delimiter=";"),
        table([(s, a, b) for a, b, s in ROWS]),
        table([("", "Left", "Right", "Rating"), *((n, *row) for n, row in enumerate(ROWS))]),
        table([(n, *row) for n, row in enumerate(ROWS, start=1)]),
        table([("My export", "", ""), (), HEADER, *ROWS[:2], ("", "", ""), *ROWS[2:], ()]),
        table([("year", *map(str.upper, HEADER), "note"), *((2020, *r, "x" * 99) for r in ROWS)]),
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(tmp_path, content):
    assert read(tmp_path, content).rows == ROWS


TEXT = st.text('ab ,;"\t\n', max_size=8).map(lambda text: f"w{text}w")


@given(st.lists(st.tuples(TEXT, TEXT, st.integers(0, 20)), min_size=3), st.sampled_from(",;\t"))
def test_any_texts_survive_any_delimiter(tmp_path_factory, rows, delimiter):
    content = table([HEADER, *rows], delimiter=delimiter)
    assert read(tmp_path_factory.mktemp("any"), content).rows == rows


def test_a_raw_tsv_keeps_lone_quotes_and_ignores_extra_columns(tmp_path):
    content = '1.5\t"Open quote\tplain\n2.5\tclosed"\tplain\tx\n3.5\ta 5" nail\ta screw\n'
    assert read(tmp_path, content).rows == [
        ('"Open quote', "plain", 1.5),
        ('closed"', "plain", 2.5),
        ('a 5" nail', "a screw", 3.5),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows of data"),
        ("a,b\nc,d\n", "lacks the columns"),
        ("a,b,1\nc,d,high\ne,f,2\n", "line 2: the score 'high'"),
        ("a,b,1\nc,d,nan\ne,f,2\n", "line 2: the score 'nan'"),
        ("s1,s2,score\na,b,\nc,d,\n", "each lacks its score in 'score'"),
        ("A dog runs.,It runs.,n/a\nc,d,1\ne,f,2\n", "line 1: the score 'n/a'"),
        ("id,s1,s2,score\n1,a,b,4/5\n2,c,d,1/5\n", "line 2: the score '4/5'"),
        ("1,a dog,a cat,yes\n2,a cow,a hen,no\n", "line 1: the score 'yes'"),
        ("s1,s2,gold,predicted_similarity\na,b,1,0.3\nc,d,2,0.1\n", "columns 3 and 4"),
        ("a,b,1\n,d,3\ne,f,2\n", "line 2: a text is missing"),
        ("1.5,a,b\n2.5,c, and so,d\n3,e,f\n", "line 2: 4 cells"),
        ('a,b,1\nc,d,2\n"e,f,3\ng,h,4\n', "line 3: a quoted cell"),
        ("a,b,1.5,2.5\nc,d,0.5,0.1\n", "columns 3 and 4"),
        ("café,b,1\n".encode("cp1252"), "--encoding"),
    ],
)
def test_a_malformed_file_is_refused_with_its_line(tmp_path, content, message):
    with pytest.raises(DataError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("a,b,1\nc,d\ne,f,2\n", 2),
        ("c,d,\na,b,1\ne,f,2\n", 1),
        ("\tc\td\n1\ta\tb\n2.0\te\tf\n2\te\tf\n", 1),
    ],
)
def test_an_unscored_pair_is_skipped_and_counted(tmp_path, content, line):
    pairs = read(tmp_path, content)
    assert set(pairs.rows) == {("a", "b", 1), ("e", "f", 2)}
    assert [(each.why, each.lines) for each in pairs.understood.skipped] == [("no score", [line])]


def test_another_encoding_is_read_when_named(tmp_path):
    assert read(tmp_path, table(ROWS).encode("utf-16"), encoding="utf-16").rows == ROWS
    with pytest.raises(SettingError, match="klingon"):
        read(tmp_path, "", encoding="klingon")


def test_a_template_list_skips_blanks_and_comments_and_names_a_bad_line(tmp_path):
    path = tmp_path / "templates.txt"
    path.write_bytes("\ufeff[X] is [MASK]. \r\n\r\n# a note\r\n# [X] [MASK]\r\n".encode())
    assert prompt_search.read_grid(path).templates == ["[X] is [MASK].", "# [X] [MASK]"]
    path.write_text("[X] is [MASK].\n[X] is\n")
    with pytest.raises(TemplateError, match="line 2"):
        prompt_search.read_grid(path)


def test_a_toml_grid_and_word_list(tmp_path):
    path = tmp_path / "grid.toml"
    path.write_text("\ufefftemplate = '[X] {verb} [MASK]'\n[slots]\nverb = ['is', 'or']\n")
    assert prompt_search.read_grid(path).templates == ["[X] is [MASK]", "[X] or [MASK]"]
    path.write_text("relation = ['heißt']\nending = []\n")
    words = prompt_search.read_words(path).words
    assert words["relation"] == ["heißt"]
    assert "ending" not in words
    assert words["prefix"] == prompt_search.read_words().words["prefix"]


@pytest.mark.parametrize("content", ["template =", "a = ['x']", "template = '{a}'\na = 'x'"])
def test_a_malformed_grid_is_refused(tmp_path, content):
    (tmp_path / "grid.toml").write_text(content)
    with pytest.raises(TemplateError, match=r"grid\.toml"):
        prompt_search.read_grid(tmp_path / "grid.toml")
