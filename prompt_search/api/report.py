"""Writing a run's leaderboard again, or comparing runs."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from embedders.errors import PromptSearchError, RunError, SettingError
from embedders.recipe import digest
from prompt_search.runs import folder
from prompt_search.runs.layout import MODEL, REPORT, TABLE, WITH_TEXTS, is_run
from prompt_search.runs.run import Run, open_run
from prompt_search.scoring.bootstrap import paired
from prompt_search.tasks.recognising import is_one_task
from reports.decision import challenger, decide_among
from reports.html import comparison_html
from reports.record import Compared, Data, Record
from reports.spreadsheet import comparison_csv


@dataclass(frozen=True)
class Report:
    path: Path
    runs: list[Compared]

    def to_json(self) -> dict[str, Any]:
        """Give what `--json` prints. For one run, it has a search's keys too."""
        left_out = {"record", "as_update"}
        runs = [Run(run.record).to_json() | run.model_dump(exclude=left_out) for run in self.runs]
        if len(runs) == 1:
            whole = Run(self.runs[0].record).to_json()
        else:
            decision = decide_among(self.runs)
            whole = {"decision": decision.action, "verdict": decision.text}
            best = challenger(self.runs)
            whole["update"] = best.update.model_dump() if best and best.update else None
        return whole | {"report": str(self.path), "runs": runs}


def report(
    *runs: Run | str | Path,
    out: str | Path | None = None,
    storage: str | None = None,
    study: str | None = None,
) -> Report:
    """Write a run's `report.html` and its CSV again, or compare several runs.

    Runs of one task on other data are scored again, on the items that neither has learned from.

    Args:
        runs: One run, or several to compare with the first.
        out: The folder to write to. By default: the run's own, or one under runs/.
        storage: The URL of a database that workers share. `out` then becomes a whole run, with
            its model.
        study: The search's name in that database. By default: prompt-search.
    """
    if len(runs) == 1 and storage is None and "://" in str(runs[0]):
        storage, runs = str(runs[0]), runs[1:]
    if any("://" in str(run) for run in runs) or (runs and (storage or study)):
        raise SettingError(
            "Report on a --storage alone, and then compare the folder that it gives."
        )
    if storage is not None:
        runs, out = (_fetch(storage, study, out),), None
    if not runs:
        raise SettingError("There is no run to report on. Give one or more, or a --storage.")
    records = [(run if isinstance(run, Run) else open_run(run)).record for run in runs]
    folders = [Path(record.folder).resolve() for record in records]
    alone = len(records) == 1
    default = records[0].folder if alone else folder.RUNS / f"compare-{digest(str(folders))[:6]}"
    target = Path(out or default).expanduser()
    if is_run(target) and [target.resolve()] != folders:
        raise RunError(f"{str(target)!r} holds a run with its own report. Choose another --out.")
    compared = [_compare(record, records[0], target) for record in records]
    if alone:
        views = folder.views_of(records[0])
    else:
        views = {REPORT: comparison_html(compared), TABLE: comparison_csv(compared)}
    if [target.resolve()] != folders:  # the user's texts stay in the run's folder
        views = {name: view for name, view in views.items() if name not in WITH_TEXTS}
    folder.write_views(views, target)
    return Report(target / REPORT, compared)


def _fetch(storage: str, study: str | None, out: str | Path | None) -> Run:
    from prompt_search.runs.study.database import Database
    from prompt_search.runs.study.shared import read_shared
    from prompt_search.runs.study.study import NAME

    database, study = Database.at(storage), study or NAME
    record, model_in = read_shared(database, study)
    default = folder.default_folder(study, record.base, record.dev.name, database.shown)
    path = Path(out or default).expanduser()
    folder.check_free(path, database.shown, study)
    folder.mark(path, database.shown, study)
    record = record.model_copy(update={"folder": str(path)})
    models = [folder.winner_folder(record)] if record.winner else []
    if record.kept_baseline:
        models.append(MODEL)
    folder.write_run(record, {name: model_in(name) for name in models}, path)
    return Run(record)


def _compare(record: Record, first: Record, target: Path) -> Compared:
    link = quote(Path(os.path.relpath(Path(record.folder, REPORT), target)).as_posix())
    ours, theirs = record.winner, first.winner
    if record is first or ours is None or theirs is None:
        return Compared(record=record, dev_gap=None, test_gap=None, link=link)
    compared = Compared(
        record=record,
        link=link,
        dev_gap=paired(ours.dev, theirs.dev) if _same(record.dev, first.dev) else None,
        test_gap=paired(ours.test, theirs.test) if _same(record.test, first.test) else None,
    )
    if not all(each.dev.is_own and each.has_ended for each in (record, first)):
        return compared
    if not is_one_task(record.dev, first.dev) or (compared.test_gap and not record.update):
        return compared
    from prompt_search.api.comparing import as_an_update

    try:
        update = as_an_update(Run(record), Run(first))
    except PromptSearchError as error:
        note = f"{record.folder} and {first.folder} are not compared on items that neither has"
        return compared.model_copy(update={"note": f"{note} learned from. {error}"})
    gaps = {"dev_gap": None, "test_gap": update.baselines[0].test_gain}
    return compared.model_copy(update=gaps | {"as_update": update})


def _same(one: Data | None, other: Data | None) -> bool:
    """Say whether two data sets have the same items in the same groups, as pairing needs."""
    if one is None or other is None:
        return False
    return (one.fingerprint, one.copies) == (other.fingerprint, other.copies)
