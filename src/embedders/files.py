"""Writing a file so that it is whole or absent, whenever the process dies."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile

from embedders.errors import RunError, first_line


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Give a scratch path to write to, which becomes `path` if the block ends well."""
    if path.exists() and not path.is_file():
        raise RunError(f"Cannot write {str(path)!r}: it is a folder or a device. Name a file.")
    scratch = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch.write_bytes(b"")
        yield scratch
        scratch.replace(path)
    except OSError as error:
        raise unwritable(path, error) from error
    finally:
        with suppress(OSError):
            scratch.unlink()


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Give an empty folder to fill and then rename. What is left of it is taken away."""
    scratch = parent / f".{os.getpid()}.part"
    try:
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(parents=True)
        yield scratch
    except OSError as error:
        raise unwritable(parent, error) from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def check_writable(path: Path) -> None:
    """So that long work does not end in an error that was there at its start."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise unwritable(path, error) from error


def write_text(path: Path, text: str) -> None:
    with writing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def unwritable(path: Path, error: Exception) -> RunError:
    cause = getattr(error, "strerror", None) or first_line(error)
    return RunError(
        f"Cannot write to {str(path)!r}: {cause}. Choose a place that you can write to."
    )
