"""Running the paper's tables again, beside what it published."""

import logging
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from embedders.recipe import DEFAULT_BASE, check_choice
from prompt_search.reproducing import cost
from prompt_search.reproducing.runner import Runner
from prompt_search.reproducing.tables import TABLES, TableName
from prompt_search.runs.folder import RUNS
from reports import wording
from reports.record import Status
from reports.reproduction import Reproduction

log = logging.getLogger("prompt_search")


def reproduce(
    tables: str | Iterable[str] | None = None,
    *,
    reduced: bool = False,
    training: bool = True,
    dry_run: bool = False,
    base: str | None = None,
    corpus: str | None = None,
    triplets: str | None = None,
    out: str | Path | None = None,
    data_dir: str | Path | None = None,
    device: str = "auto",
    cache: bool = True,
    progress: Callable[[Status], None] | None = None,
) -> Reproduction:
    """Run some of the paper's tables, or all. Calling again with the same `out` resumes.

    `reduced` scores samples and trains briefly. Without `training`, rows that train are left out.
    `dry_run` only finds the cost. `base`, `corpus` and `triplets` replace the paper's.
    """
    names: list[Any] = [tables] if isinstance(tables, str) else list(tables or TABLES)
    names = list(TABLES) if names == ["all"] else names
    for name in names:
        check_choice("table", name, TableName)
    path = Path(out or RUNS / "reproduce").expanduser()
    shared = {"data_dir": data_dir, "device": device, "cache": cache, "progress": progress}
    runner = Runner(path, reduced, base, {"texts": corpus, "triplets": triplets}, shared)
    chosen = {
        name: [row for row in TABLES[name] if training or not (row.making and row.making.corpus)]
        for name in names
    }
    left = [row for rows in chosen.values() for row in rows if not runner.is_done(row)]
    passes = cost.count_passes(left, reduced)
    seconds = passes * cost.seconds_a_pass(runner.model(DEFAULT_BASE)) if passes else 0.0
    log.info("Rows left to run: %d, in about %s here.", len(left), wording.duration(seconds))
    for rows in () if dry_run else chosen.values():
        runner.run(rows)
    return Reproduction(
        run=str(path),
        reduced=reduced,
        estimated_seconds=seconds,
        tables={name: list(map(runner.figure, rows)) for name, rows in chosen.items()},
    )
