"""Telling the user how far a command has got."""

from collections.abc import Callable

from prompt_search.scoring.meter import Meter
from reports.record import Status


class Progress:
    """Shows a status after each batch of tokens, and keeps a list of the work that is to come."""

    def __init__(self, meter: Meter, show: Callable[[Status], None] | None) -> None:
        self._meter, self._show = meter, show
        self._status: Callable[[], Status] | None = None
        self._title = ""
        self.expected: dict[str, float] = {}
        """This has the tokens of each piece of work that has not begun, by its title."""
        self.forecast: Callable[[Status], Status] = lambda status: status
        """This adds the time left, and any leader, to the status of a piece of work."""

    def begin(self, title: str, tokens: float) -> None:
        """Start a piece of work whose length in tokens is known."""
        self.expected.pop(title, None)
        before = self._meter.tokens

        def status() -> Status:
            done = min(self._meter.tokens - before, tokens)
            return self.forecast(Status(stage=self._title, done=done, total=tokens))

        if tokens:
            self.follow(status)
            self.retitle(title)

    def retitle(self, title: str) -> None:
        """Rename the piece of work that has begun."""
        self._title = title
        self.refresh()

    def follow(self, status: Callable[[], Status]) -> None:
        """From now on, show what this function gives."""
        self._status = status

    def refresh(self) -> None:
        """Show the present status."""
        if self._show and self._status:
            self._show(self._status())

    def show(self, status: Status) -> None:
        """Show the status of some work that is not measured in tokens."""
        if self._show:
            self._show(status)

    def part(self, title: str) -> "Progress":
        """Give the progress of a part of the command, which cannot know the time left in all."""

        def show(status: Status) -> None:
            changes = {"stage": f"{title}. {status.stage}", "seconds_left": None}
            self.show(status.model_copy(update=changes))

        return Progress(self._meter, show if self._show else None)
