"""A folder of documents, and a sheet of questions that names the files which answer them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

from embedders.errors import DataError
from embedders.saving import RECIPE_FILE
from prompt_search.data.beir import qrels_files
from prompt_search.data.labelled import Labelled, Origins, Pair
from prompt_search.data.layout import roles
from prompt_search.data.tables.columns import Column
from prompt_search.data.tables.folders import labelled_files
from prompt_search.data.tables.rows import Nested, Row
from prompt_search.data.tables.table import Table
from prompt_search.data.tables.text import read_document

_ENDINGS = (".md", ".markdown", ".mdx", ".txt", ".text", ".rst")
_BETWEEN_NAMES = re.compile(r"\s*[;,|\n]\s*")
WRITE_QUESTIONS = (
    "Write 100 questions as your users would ask them, or at the least 50, in a sheet with two "
    "columns: the question, and the name of the file that answers it. Give that as --data."
)


def is_documents(name: str | Path, task: str | None) -> bool:
    """Say whether a name is of a folder that is in no layout of labelled data."""
    folder = Path(name).expanduser()
    if not folder.is_dir() or qrels_files(folder):
        return False
    return task == "retrieval" or not labelled_files(folder)


def read_documents(folder: Path, encoding: str) -> dict[str, str]:
    """Give each file's text, by its path within the folder. Hidden files and ours are left out."""
    if not folder.is_dir():
        raise DataError(f"{str(folder)!r} is not a folder. Give one of Markdown or text files.")
    documents = {}
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder)
        is_hidden = any(part.startswith(".") for part in name.parts)
        if path.suffix.lower() in _ENDINGS and path.is_file() and not (is_hidden or _is_ours(path)):
            text = read_document(path, encoding)
            documents[name.as_posix()] = re.sub(r"\r\n?", "\n", text).strip()
    if not any(documents.values()):
        raise DataError(f"{str(folder)!r} has no text in a file of these: {', '.join(_ENDINGS)}.")
    return documents


def _is_ours(path: Path) -> bool:
    """Say whether a file is a saved model's card, or its tokenizer's vocabulary."""
    return any((folder / RECIPE_FILE).is_file() for folder in path.parents[:2])


class _Names:
    """Finds files as people name them: by any end of their path, with or without their ending."""

    def __init__(self, folder: Path, names: Iterable[str]) -> None:
        self._paths: dict[str, list[str]] = defaultdict(list)
        self._ends: dict[str, list[str]] = defaultdict(list)
        for name in names:
            path = PurePosixPath(folder.resolve().as_posix(), name)
            for form in (path, path.with_suffix("")):
                self._paths[_key("/".join(form.parts[-1 - name.count("/") :]))].append(name)
                for start in range(len(form.parts)):
                    self._ends[_key(str(PurePosixPath(*form.parts[start:])))].append(name)

    def of(self, cell: str) -> dict[str, list[str]]:
        """Give each name that a cell has, with the files that it could mean."""
        if found := self._find(cell):
            return {cell: found}
        members = cell.members if isinstance(cell, Nested) else _BETWEEN_NAMES.split(cell)
        return {name: self._find(name) for name in members if name}

    def _find(self, name: str) -> list[str]:
        return self._paths.get(_key(name)) or self._ends.get(_key(name), [])


def read_questions(table: Table, wanted: Sequence[str], folder: Path, encoding: str) -> Labelled:
    """Read a sheet whose rows each have a question, and the names of one file or more."""
    if not table.rows:
        raise table.refusal(f"has no questions, so there is nothing to measure. {WRITE_QUESTIONS}")
    documents = read_documents(folder, encoding)
    names = _Names(folder, documents)
    question, file = _columns(table, wanted, names, folder)
    answers, numbers = [], []
    for row in table.rows:
        [query], cell = table.cells(row, [question]), row.cell(file.place)
        if not (query and cell):
            table.skip(row, "no file" if query else "no question")
            continue
        for name, found in names.of(cell).items():
            text = documents[_the_one(name, found, table, row)]
            if not text:
                raise table.error(row, f"the file {name!r} is empty. Name another.")
            answers.append(Pair(query, text, 1.0))
            numbers.append(table.number(row))
    if not answers:
        raise table.refusal(f"has no question with a file. {WRITE_QUESTIONS}")
    texts = list(filter(None, documents.values()))
    table.notes.append(f"They are searched for in the {len(texts):,} files of {folder}.")
    name = f"{table.path}:{table.sheet.split}" if table.sheet.split else str(table.path)
    return Labelled(
        name,
        "your file",
        answers,
        "retrieval",
        documents=texts,
        understood=table.understood("retrieval", {"query": question, "file": file}, len(answers)),
        splits=table.sheet.splits,
        origins=Origins(answers, numbers),
    )


def _columns(table: Table, wanted: Sequence[str], names: _Names, folder: Path) -> list[Column]:
    if len(wanted) == 2:
        return table.choose(wanted)
    advice = f"Give --columns the question's and the file's, of: {table.titles}."
    columns = [column for column in table.all_columns if column.cells]
    files = [column for column in columns if column.mostly(lambda c: any(names.of(c).values()))]
    if not files:
        raise table.refusal(f"has no column that names the files of {str(folder)!r}. {advice}")
    questions = roles.find_texts([column for column in table.columns if column not in files])
    questions = list(filter(roles.is_query, questions)) or questions
    if wanted or len(files) > 1 or len(questions) != 1:
        raise table.refusal(f"needs one column of questions, and one of files. {advice}")
    return [*questions, *files]


def _the_one(name: str, found: Sequence[str], table: Table, row: Row) -> str:
    if not found:
        raise table.error(row, f"--pool has no Markdown or text file {name!r}. Correct the name.")
    if len(found) > 1:
        raise table.error(row, f"{name!r} could be {found[0]!r} or {found[1]!r}. Write its path.")
    return found[0]


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold().replace("\\", "/").removeprefix("./")
