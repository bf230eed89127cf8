"""What a file holds, what data is within reach, and what the cache holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from prompt_search.scoring.cache import Cache, CacheInfo
from prompt_search.settings.command import command
from prompt_search.settings.judging import InspectSettings
from prompt_search.tasks.finding import make_task, select
from prompt_search.tasks.kinds.entry import kind_of
from prompt_search.tasks.reading.sources import Listing, Sources
from reports.record import Data, Understood


@dataclass(frozen=True)
class Inspection:
    data: Data
    understood: Understood | None
    """This is None for named data."""
    first_rows: list[list[str | float]]
    warnings: Sequence[str] = ()

    def to_json(self) -> dict[str, Any]:
        """Give what `--json` prints."""
        understood = self.understood.model_dump() if self.understood else {}
        own = {"first_rows": self.first_rows, "warnings": list(self.warnings)}
        return self.data.model_dump(exclude={"parts"}) | understood | own


@command(InspectSettings)
def inspect_data(settings: InspectSettings) -> Inspection:
    """Show what a command would make of a file: its task, its columns and the rows it skips."""
    given = select(settings)
    sources = Sources(settings.data_dir, settings.encoding, quiet=True).reading(
        given.task, given.columns
    )
    labelled, *_ = sources.load(sources.hold(settings.data)[0], "dev").values()
    first = [list(row)[: len(kind_of(labelled.task).columns)] for row in labelled.rows[:3]]
    data_read = make_task(labelled).counting_copies().data
    return Inspection(data_read, labelled.understood, first, labelled.warnings)


def list_data(data_dir: str | Path | None = None) -> list[Listing]:
    """List each named data set, with the place that each of its splits would be read from.

    Args:
        data_dir: The folder of named data sets. By default: $PROMPT_SEARCH_DATA.
    """
    return Sources(data_dir).listing()


def cache_info() -> CacheInfo:
    """Say where the scores that are kept across runs are, and how much room they take."""
    return Cache().info()


def clear_cache() -> None:
    """Remove the scores that are kept across runs."""
    Cache().clear()
