"""Opening a text file: the one place where bytes become text."""

import codecs
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from embedders.errors import DataError, PromptSearchError, SettingError

DEFAULT_ENCODING = "utf-8"


@contextmanager
def open_text(path: Path, encoding: str = DEFAULT_ENCODING) -> Iterator[TextIO]:
    """Open `path` with every kind of line end read as a newline, and no byte order mark."""
    try:
        codec = codecs.lookup(encoding).name
    except LookupError:
        raise SettingError(f"Unknown encoding {encoding!r}. Try cp1252 or utf-16.") from None
    try:
        with path.open(encoding="utf-8-sig" if codec == "utf-8" else codec) as file:
            yield file
    except UnicodeError as error:
        raise DataError(
            f"{str(path)!r} is not {encoding} text. Save it as UTF-8, or name its encoding, "
            "as in --encoding cp1252 or --encoding utf-16."
        ) from error
    except OSError as error:
        raise DataError(f"Cannot read {str(path)!r}: {error.strerror}. Check the path.") from error


def read_lines(path: Path, encoding: str = DEFAULT_ENCODING) -> Iterator[str]:
    """The file's lines, one at a time and without their ends."""
    with open_text(path, encoding) as file:
        for line in file:
            yield line.removesuffix("\n")


def read_toml(path: Path, encoding: str, mistake: type[PromptSearchError]) -> dict[str, Any]:
    """`mistake` is raised for a file that is not TOML."""
    with open_text(path, encoding) as file:
        try:
            return tomllib.loads(file.read())
        except tomllib.TOMLDecodeError as error:
            raise mistake(f"{str(path)!r} is not valid TOML: {error}. Correct it.") from error
