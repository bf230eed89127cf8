"""How each of our outputs is told from a user's own file, for `embedders.files.check_ours`.

Outputs are known by their content, so that those of earlier releases are known too.
"""

import hashlib
import json
import re
import sqlite3
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from embedders.files import write_text

MANIFEST, MANIFEST_FORMAT = ".prompt-search.json", 1

PARQUET_MARK = {b"written_by": b"prompt-search"}

_NPY = b"\x93NUMPY\x01\x00"
# The format lets a header be padded to any multiple of 64 bytes. numpy stops at 128.
_NPY_HEADER = 320


def _begins(pattern: bytes) -> Callable[[Path], bool]:
    def is_ours(path: Path) -> bool:
        with path.open("rb") as file:
            return bool(re.match(pattern, file.read(4096), re.DOTALL))

    return is_ours


is_page = _begins("<!doctype html>.* · prompt-search</title>".encode())
is_leaderboard = _begins(
    b"rank,template,status,items,dev,|stage,template,readout,seconds,over,|"
    b"run,base,generator,data,template,candidates,"
)
is_list_of_rows = _begins(b"(\xef\xbb\xbf)?file,row,(split,kind,text,|text,label,suggested,)")
is_analysis = _begins(rb'\{"format":\d+,"recipe":\{"base":')
is_reproduction = _begins(rb'\{"format": \d+, "scores": ')
is_predictor = _begins(rb'\{\s*"format": \d+,\s*"predictor": ')
is_predictors_card = _begins(b"# A model, saved by prompt-search")
is_passages = _begins(rb'\{"row": 0, "passage": ')
is_array = _begins(re.escape(_NPY + (_NPY_HEADER - 10).to_bytes(2, "little")) + rb"\{'descr': '<")


def _parquet_ends_in(column: str, path: Path) -> bool:
    from pyarrow import parquet

    schema = parquet.read_schema(path)
    return bool(schema.metadata == PARQUET_MARK and schema.names[-1].startswith(column))


is_vector_table = partial(_parquet_ends_in, "embedding")


def is_predictions(path: Path) -> bool:
    """Say whether a table's last columns are those that `predict` adds."""
    if path.suffix.lower() == ".parquet":
        return _parquet_ends_in("confidence", path)
    with path.open("rb") as file:
        return bool(re.search(rb"predicted_\w+\W.*confidence", file.readline()))


def array_header(kind: str, *shape: int) -> bytes:
    """Give the start of a `.npy` file, padded to the length that marks it as ours."""
    about = repr({"descr": kind, "fortran_order": False, "shape": shape})
    length = _NPY_HEADER - 10
    return _NPY + length.to_bytes(2, "little") + about.ljust(length - 1).encode() + b"\n"


def is_study(path: Path) -> bool:
    """Say whether a SQLite file holds our study. A damaged one may, and is refused on reading."""
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as db:
        try:
            keys = db.execute("SELECT key FROM study_user_attributes").fetchall()
        except sqlite3.DatabaseError as error:
            return "no such table" not in str(error)
    return ("identity",) in keys


def write_manifest(folder: Path) -> None:
    """List the files of an export, so that a later one can tell whether it may replace them."""
    write_text(folder / MANIFEST, json.dumps({"format": MANIFEST_FORMAT, "files": _hashes(folder)}))


def is_export(folder: Path) -> bool:
    """Say whether a folder holds an export, with nothing added to it and nothing changed."""
    if not (folder / MANIFEST).is_file():
        return False
    manifest = json.loads((folder / MANIFEST).read_bytes())
    written = manifest.get("files", {}) if isinstance(manifest, dict) else {}
    return all(written.get(name) == content for name, content in _hashes(folder).items())


def _files(folder: Path) -> list[str]:
    paths = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return [path.relative_to(folder).as_posix() for path in paths if path != folder / MANIFEST]


def _hashes(folder: Path) -> dict[str, str]:
    hashes = {}
    for name in _files(folder):
        with (folder / name).open("rb") as file:
            hashes[name] = hashlib.file_digest(file, "sha256").hexdigest()
    return hashes
