"""What a command shows: results on standard output, and all else on standard error."""

import json
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import typer
from rich.console import Console, RenderableType
from rich.live import Live

from embedders.errors import PromptSearchError
from prompt_search.cli.progress import Lines, Panel
from prompt_search.status import Status
from reports.terminal import summary, text

if TYPE_CHECKING:
    from prompt_search.runs.run import Run

_INTERRUPTED = 130


@contextmanager
def session(
    doing: str | None = "Loading", *, resumable: bool = False
) -> Iterator[Callable[[Status], None]]:
    """Show progress and the library's log, and turn a user's mistake into one message.

    A terminal shows `doing` until the first status. With None it has no live panel.
    """
    errors = Console(stderr=True)
    logger, handler = logging.getLogger("prompt_search"), _Notes(errors)
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        if errors.is_interactive and doing:
            panel = Panel(doing)
            with Live(panel, console=errors, transient=True, refresh_per_second=4):
                yield panel
        else:
            yield Lines(errors)
    except PromptSearchError as error:
        errors.print(text(f"Error: {error}", "red"), soft_wrap=True)
        raise typer.Exit(2) from error
    except KeyboardInterrupt:
        advice = " The run's folder has the report so far, and the same command resumes it."
        errors.print(text(f"Interrupted.{advice}" if resumable else "Interrupted."), soft_wrap=True)
        raise typer.Exit(_INTERRUPTED) from None
    finally:
        logger.removeHandler(handler)


def show(result: dict[str, Any] | None, *views: RenderableType | str) -> None:
    """Print `result` as JSON if there is one, and otherwise the views."""
    if result is not None:
        print(json.dumps(result))
        return
    console = Console()
    if not console.is_terminal:  # a file or a pipe has no width to fold a template at
        console.width = 1000
    for view in views:
        console.print(text(view) if isinstance(view, str) else view)


def show_run(run: "Run", as_json: bool) -> None:
    show(run.to_json() if as_json else None, summary(run.record), f"Report: {run.report}")


class _Notes(logging.Handler):
    def __init__(self, console: Console) -> None:
        super().__init__()
        self._console = console

    def emit(self, record: logging.LogRecord) -> None:
        style = "yellow" if record.levelno >= logging.WARNING else "dim"
        self._console.print(text(record.getMessage(), style), soft_wrap=True)
