"""Showing a command's progress: a live panel in a terminal, and a line for each step in a log."""

import time

from rich.console import Console, Group
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner

from prompt_search.cli.time_left import TimeLeft
from prompt_search.status import Status
from reports import wording
from reports.terminal import text


class Panel:
    """rich draws this several times a second, so its spinner and its clock run between statuses."""

    def __init__(self, doing: str) -> None:
        self._doing, self._began = doing, time.monotonic()
        self._spinner, self._time_left = Spinner("line"), TimeLeft()
        self._status: Status | None = None

    def __call__(self, status: Status) -> None:
        self._status = status

    def __rich__(self) -> Group:
        status, so_far = self._status, f"{wording.duration(time.monotonic() - self._began)} so far"
        if status is None:
            self._spinner.update(text=text(f"{self._doing}, {so_far}"))
            return Group(self._spinner)
        self._spinner.update(text=text(f"{_headline(status, self._time_left)}; {so_far}"))
        bar = ProgressBar(total=status.total, completed=status.done, width=60)
        detail = status.stage.removeprefix(_step(status)).lstrip(". ")
        return Group(self._spinner, bar, text(""), text(detail), text(_leader(status), "bold"))


class Lines:
    """This writes a plain line whenever a new step begins."""

    def __init__(self, console: Console) -> None:
        self._console, self._time_left, self._step = console, TimeLeft(), ""

    def __call__(self, status: Status) -> None:
        headline = _headline(status, self._time_left)  # `TimeLeft` has to see every estimate
        if _step(status) != self._step:
            self._step = _step(status)
            line = ". ".join(filter(None, [headline, _leader(status)]))
            self._console.print(text(line), soft_wrap=True)


def _step(status: Status) -> str:
    return status.step or status.stage


def _headline(status: Status, time_left: TimeLeft) -> str:
    percent = int(100 * status.done / max(status.total, 1))  # rounding up would claim the end
    line = f"{_step(status)}, {percent}%"
    if status.seconds_left is None:
        return line
    return f"{line}; {time_left(status.seconds_left)}"


def _leader(status: Status) -> str:
    if status.leader is None:
        return ""
    score = f"{status.leader_score:.2f} on {status.leader_items:,} {status.unit}"
    return f"Leader of {status.candidates:,} ({score}): {status.leader}"
