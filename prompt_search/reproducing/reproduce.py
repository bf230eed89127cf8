"""Running the paper's tables again, beside what it published."""

import logging
from pathlib import Path
from typing import Any

from embedders.recipe import DEFAULT_BASE, check_choice
from prompt_search.reproducing import cost
from prompt_search.reproducing.runner import Runner
from prompt_search.reproducing.tables import TABLES, TableName
from prompt_search.runs.folder import RUNS
from prompt_search.settings.command import command
from prompt_search.settings.judging import ReproduceSettings
from reports import wording
from reports.reproduction import Reproduction

log = logging.getLogger("prompt_search")


@command(ReproduceSettings)
def reproduce(settings: ReproduceSettings) -> Reproduction:
    """Run some of the paper's tables, or all, and give our figures beside the paper's.

    Calling again with the same `out` resumes.
    """
    names: list[Any] = (
        [settings.tables] if isinstance(settings.tables, str) else list(settings.tables or TABLES)
    )
    if names == ["all"]:
        names = list(TABLES)
    for name in names:
        check_choice("table", name, TableName)
    path = Path(settings.out or RUNS / "reproduce").expanduser()
    runner = Runner(path, settings)
    chosen = {
        name: [
            row
            for row in TABLES[name]
            if settings.training or not (row.making and row.making.corpus)
        ]
        for name in names
    }
    left = [row for rows in chosen.values() for row in rows if not runner.is_done(row)]
    passes = cost.count_passes(left, settings.reduced)
    pace = cost.seconds_a_pass(runner.model(DEFAULT_BASE)) if passes else 0.0
    seconds = passes * pace
    log.info("Rows left to run: %d, in about %s here.", len(left), wording.duration(seconds))
    if not settings.dry_run:
        for rows in chosen.values():
            runner.run(rows, left, pace)
    return Reproduction(
        run=str(path),
        reduced=settings.reduced,
        estimated_seconds=seconds,
        tables={name: list(map(runner.figure, rows)) for name, rows in chosen.items()},
    )
