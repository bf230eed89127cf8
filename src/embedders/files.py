"""Writing a file so that it is whole or absent, whenever the process dies."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from embedders.errors import RunError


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


def write_text(path: Path, text: str) -> None:
    with writing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def unwritable(path: Path, error: OSError) -> RunError:
    return RunError(
        f"Cannot write to {str(path)!r}: {error.strerror}. Choose a place that you can write to."
    )
