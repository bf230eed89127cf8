"""The tasks that a given model is scored on, by `evaluate`, `analyze` and `export`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Unpack

from embedders.errors import DataError
from prompt_search.api.load import Loadable, run_of
from prompt_search.data.sources import Sources, is_name
from prompt_search.tasks.finding import FileOptions, find_tasks, make_task, select, selection_of
from prompt_search.tasks.protocol import Task
from reports.record import Selection


def tasks_to_score(
    model: Loadable, sources: Sources, data: Iterable[str | Path], **files: Unpack[FileOptions]
) -> dict[str, Task]:
    """Named data defaults to its test split. FILE:dev and FILE:test are a file's two sides."""
    given, tasks = select(None, None, 0, files), dict[str, Task]()
    for name in data:
        file, _, side = str(name).rpartition(":")
        if side in ("dev", "test") and not is_name(name) and Path(file).expanduser().is_file():
            tasks[str(name)] = _side(model, sources, file, side, given)
        else:
            loaded = sources.reading(given.task, given.columns).load(name, "test")
            tasks |= {part: make_task(labelled) for part, labelled in loaded.items()}
    return tasks


def _side(model: Loadable, sources: Sources, file: str, side: str, given: Selection) -> Task:
    """The file is divided as in the model's run, if that used it."""
    run = run_of(model)
    own = selection_of(run.record) if run else given
    selection = own if file in own.data else given
    tests = selection.test_data if selection.data == [file] else []
    tasks = find_tasks(sources, selection.model_copy(update={"data": [file], "test_data": tests}))
    if (task := tasks.dev if side == "dev" else tasks.test) is None:
        raise DataError(f"Nothing of {file!r} is held out. Score the whole file, without :test.")
    return task
