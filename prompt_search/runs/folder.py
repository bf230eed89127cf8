"""A run's folder: its lock, its record and its reports."""

import json
import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from embedders.errors import RunError, first_line
from embedders.files import check_ours, unwritable, write_text
from embedders.recipe import digest
from prompt_search.outputs import is_leaderboard, is_list_of_rows, is_page, is_study
from prompt_search.predictors.saving import remove_system, save_system
from prompt_search.runs.layout import (
    CHECKPOINTS,
    DOUBTS,
    ERRORS,
    EXAMPLES,
    MODEL,
    OTHER_WINNER,
    RECORD,
    REPORT,
    SHARED,
    STUDY,
    TABLE,
    is_run,
)
from prompt_search.runs.upgrade import upgrade
from prompt_search.scoring.system import System
from reports.html import examples_html, leaderboard_html
from reports.record import WINNER, Record
from reports.spreadsheet import doubts_csv, errors_csv, leaderboard_csv

log = logging.getLogger("prompt_search")

RUNS = Path("runs")
_LOCK = ".lock"
_VIEWS = {
    REPORT: is_page,
    EXAMPLES: is_page,
    TABLE: is_leaderboard,
    ERRORS: is_list_of_rows,
    DOUBTS: is_list_of_rows,
}
"""Each is told from a user's own file of that name in this way."""


def default_folder(command: str, base: str, data: str, settings: object) -> Path:
    """Name a folder under runs/ after a command, its base, its data and a hash of its settings."""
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
        if (folder / STUDY).exists():
            check_ours(folder / STUDY, is_study)
            check_views(folder)
        else:
            check_empty(folder)
        yield
    finally:
        lock.release()
        if is_new and not (folder / STUDY).exists():  # the search never began
            with suppress(OSError):
                (folder / _LOCK).unlink(missing_ok=True)
                folder.rmdir()


def discard(folder: Path, stages: Iterable[str] = (), files: Iterable[str] = ()) -> None:
    """Take away a run that was refused before its first trial, with its stages' folders."""
    for stage in stages:
        discard(folder / stage)
        with suppress(OSError):
            (folder / stage).rmdir()
    remove_system(folder / OTHER_WINNER)
    for name in (RECORD, *_VIEWS, STUDY, SHARED, *files):
        (folder / name).unlink(missing_ok=True)


def check_free(folder: Path, storage: str, study: str) -> None:
    """Refuse a folder unless it is empty or this shared study's, whose workers may all use it."""
    with suppress(OSError):
        if (folder / SHARED).read_text(encoding="utf-8") == _marker(storage, study):
            return
    check_empty(folder)


def mark(folder: Path, storage: str, study: str) -> None:
    write_text(folder / SHARED, _marker(storage, study))


def _marker(storage: str, study: str) -> str:
    return json.dumps({"storage": storage, "study": study})


def check_empty(folder: Path) -> None:
    if is_run(folder):
        raise RunError(f"{str(folder)!r} holds the run of another study. Choose another --out.")
    names = (RECORD, *_VIEWS, MODEL, OTHER_WINNER, CHECKPOINTS)
    if taken := [name for name in names if (folder / name).exists()]:
        raise RunError(
            f"{str(folder)!r} is not a run, and a run would overwrite its {taken[0]}. "
            "Choose another --out."
        )


def winner_folder(record: Record) -> str:
    """Name the folder, within the run's, that holds its winner."""
    return MODEL if record.stands_for == WINNER else OTHER_WINNER


def write_run(record: Record, models: Mapping[str, System], folder: Path) -> None:
    """Write a run's models, which go by the names of their folders, its record and its views."""
    for name, model in models.items():
        save_system(model.recipe, model.predictor, folder / name)
    write_text(folder / RECORD, record.model_dump_json())
    if record.stands_for == WINNER:
        remove_system(folder / OTHER_WINNER)
    for name, part in ((ERRORS, record.failures), (DOUBTS, record.advice)):
        if part is None:  # the file would be that of an earlier end
            with suppress(OSError, RunError):
                check_views(folder, [name])
                (folder / name).unlink()
    for name, view in views_of(record).items():
        try:
            write_views({name: view}, folder)
        except RunError as error:  # on Windows, a file that is open elsewhere cannot be replaced
            log.warning("%s The run goes on without updating it.", error)


def views_of(record: Record) -> dict[str, str]:
    """Give a run's pages and its table, by the names of their files."""
    views = {REPORT: leaderboard_html(record), TABLE: leaderboard_csv(record)}
    has_texts = record.winner and record.winner.example  # a stored record has none
    if record.is_stage or not has_texts:
        return views
    views[EXAMPLES] = examples_html(record)
    if record.failures:
        views[ERRORS] = errors_csv(record)
    if record.advice:
        views[DOUBTS] = doubts_csv(record.advice)
    return views


def check_views(folder: Path, names: Iterable[str] = _VIEWS) -> None:
    """Refuse a folder where the user has a page or a table of their own."""
    for name in names:
        check_ours(folder / name, _VIEWS[name])


def write_views(views: Mapping[str, str], folder: Path) -> None:
    check_views(folder, views)
    for name, view in views.items():
        write_text(folder / name, view)


def earlier_record(out: str | Path | None) -> Record | None:
    """Read the record of the run that `out` would resume. A damaged one counts as none."""
    with suppress(RunError):
        return read_record(Path(out).expanduser()) if out else None
    return None


def read_record(folder: Path) -> Record:
    path = folder / RECORD
    if not path.is_file():
        raise RunError(f"{str(folder)!r} is not a run: it has no {RECORD}. Give a search's --out.")
    try:
        return upgrade(json.loads(path.read_bytes()) | {"folder": str(folder)}, repr(str(folder)))
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise RunError(
            f"{str(path)!r} cannot be read ({first_line(error)}). Run its command again to mend it."
        ) from error
