"""A run's folder: its lock, its record and its reports."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from embedders.errors import RunError, first_line
from embedders.files import unwritable, write_text
from embedders.recipe import digest
from reports.html import leaderboard_html
from reports.record import FORMAT, Record
from reports.spreadsheet import leaderboard_csv

RUNS = Path("runs")
STUDY = "study.db"
RECORD = "run.json"
REPORT = "report.html"
TABLE = "leaderboard.csv"
MODEL = "model"
CHECKPOINTS = "checkpoints"
_LOCK = ".lock"


def default(command: str, base: str, data: str, settings: object) -> Path:
    names = [command, Path(base).name, Path(data).stem.split(":")[0], digest(settings)[:6]]
    return RUNS / re.sub(r"[^\w.-]+", "-", "-".join(name[:40] for name in names))


@contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Keep other processes out of `folder`. The lock dies with this process."""
    lock = FileLock(folder / _LOCK, timeout=0)
    is_new = not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise RunError(
            f"Another process is running in {str(folder)!r}. Wait for it, or choose another --out."
        ) from None
    except OSError as error:
        raise unwritable(folder, error) from error
    try:
        _check_ours(folder)
        yield
    finally:
        lock.release()
        if is_new and not (folder / STUDY).exists():  # the search never began
            with suppress(OSError):
                (folder / _LOCK).unlink(missing_ok=True)
                folder.rmdir()


def discard(folder: Path) -> None:
    """Take away a run that was refused before its first trial."""
    for name in (RECORD, REPORT, TABLE, STUDY):
        (folder / name).unlink(missing_ok=True)


def _check_ours(folder: Path) -> None:
    taken = [
        name for name in (RECORD, REPORT, TABLE, MODEL, CHECKPOINTS) if (folder / name).exists()
    ]
    if taken and not (folder / STUDY).exists():
        raise RunError(
            f"{str(folder)!r} is not a run, and a run would overwrite its {taken[0]}. "
            "Choose another --out."
        )


def write_record(record: Record, folder: Path) -> None:
    write_text(folder / RECORD, record.model_dump_json())
    write_views(record, folder)


def write_views(record: Record, folder: Path) -> None:
    write_text(folder / REPORT, leaderboard_html(record))
    write_text(folder / TABLE, leaderboard_csv(record))


def earlier_record(out: str | Path | None) -> Record | None:
    """That of the run which `out` would resume. A damaged one is written again."""
    with suppress(RunError):
        return read_record(Path(out).expanduser()) if out else None
    return None


def read_record(folder: Path) -> Record:
    path = folder / RECORD
    if not path.is_file():
        raise RunError(f"{str(folder)!r} is not a run: it has no {RECORD}. Give a search's --out.")
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] > FORMAT:
            raise RunError(f"{str(folder)!r} is a run of a later version. Upgrade prompt-search.")
        if stored["format"] == 1 and stored["winner"]:  # it was always the first entry
            stored["winner"]["recipe"] = stored["entries"][0]["recipe"]
        return Record.model_validate(stored | {"folder": str(folder)})
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise RunError(
            f"{str(path)!r} cannot be read ({first_line(error)}). Run its command again to mend it."
        ) from error
