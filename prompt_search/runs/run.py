"""A search's result, or a training's."""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from embedders.errors import RunError
from embedders.saving import RECIPE_FILE
from prompt_search.runs import folder
from prompt_search.runs.layout import MODEL, OTHER_WINNER, RECORD, REPORT, model_of_run
from reports import findings
from reports.decision import decide
from reports.html import in_a_frame, leaderboard_html
from reports.record import Record, Value
from reports.spreadsheet import leaderboard_rows

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class Best:
    """The winner. If time ran out first it is the leader, and has no scores."""

    template: str | None
    dev: float | None
    test: float | None
    recipe: dict[str, Any] | None = field(default=None, repr=False, hash=False)
    """This is the template with its read-out, which is what the scores are of."""


@dataclass(frozen=True, repr=False)
class Run:
    record: Record

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r}, {self.best})"

    def __fspath__(self) -> str:
        return self.record.folder

    def _repr_html_(self) -> str:
        return in_a_frame(leaderboard_html(self.record))

    @property
    def path(self) -> Path:
        return Path(self.record.folder)

    @property
    def report(self) -> Path:
        return self.path / REPORT

    @property
    def model(self) -> Path:
        """Give the folder of what it stands for: on your own data, what its verdict advises."""
        self._check_has_winner()
        return model_of_run(self.path)

    @property
    def winner(self) -> Path:
        """Give the folder of what was chosen on dev, whatever the verdict."""
        self._check_has_winner()
        return self.path / folder.winner_folder(self.record)

    @property
    def best(self) -> Best:
        if winner := self.record.winner:
            test = winner.test.score.score if winner.test else None
            return Best(winner.template, winner.dev.score.score, test, winner.recipe)
        return Best(next(iter(self.templates), None), None, None)

    @property
    def templates(self) -> list[str]:
        """List the templates that have a score, best first."""
        return list(dict.fromkeys(entry.template for entry in self.record.entries if entry.dev))

    @property
    def leaderboard(self) -> "DataFrame":
        """Give the rows of `leaderboard.csv`: the candidates, best first, then the baselines."""
        from pandas import DataFrame

        header, rows = leaderboard_rows(self.record)
        return DataFrame(list(map(list, rows)), columns=header).convert_dtypes()

    def to_json(self) -> dict[str, Any]:
        """Give what `--json` prints."""
        record, winner = self.record, self.record.winner
        return {
            "run": str(self.path),
            "model": str(self.path / MODEL) if record.winner and record.has_ended else None,
            "winner": str(self.winner) if record.winner else None,
            "stands_for": record.stands_for,
            "report": str(self.report),
            "state": record.state,
            "data": record.dev.name,
            "source": record.dev.source,
            "test_data": record.test.name if record.test else None,
            "candidates": len(record.training.courses if record.training else record.entries),
            "seconds": round(record.seconds, 2),
            "search_seconds": round(record.search_seconds, 2),
            "passes": round(record.passes, 2),
            "best": vars(self.best),
            "predictor": _dumped(winner and winner.predictor),
            "vectors_alone": _dumped(winner and winner.vectors_alone),
            "refusals": list(map(_dumped, winner.refusals)) if winner else [],
            "thresholds": list(map(_dumped, winner.thresholds)) if winner else [],
            "readout": record.readout and record.readout.model_dump(exclude={"entries"}),
            "training": record.training and record.training.model_dump(),
            "stages": [stage.model_dump() for stage in record.stages],
            "baselines": {
                f"compare:{line.name}" if line.kind == "compare" else line.kind: line.model_dump(
                    exclude={"kind"}
                )
                for line in record.baselines
            },
            "metric": record.dev.metric,
            "decision": decide(record).action,
            "verdict": findings.verdict(record),
            "warnings": findings.caveats(record),
            "costs": [cost.model_dump() for cost in record.costs],
            "bases": [base.model_dump() for base in record.bases],
            "deployment": record.deployment and record.deployment.model_dump(),
            "update": _dumped(record.update),
            "failures": record.failures and record.failures.model_dump(mode="json"),
            "advice": record.advice and record.advice.model_dump(mode="json"),
        }

    def _check_has_winner(self) -> None:
        if self.record.winner is None:
            raise RunError(
                f"The run {str(self.path)!r} has no winner yet. Run its command again, with more "
                "time if it had a limit."
            )


def _dumped(value: Value | None) -> dict[str, Any] | None:
    return value.model_dump() if value else None


def open_run(path: str | Path) -> Run:
    """Open a run as its folder last recorded it.

    Args:
        path: The run's folder.
    """
    return Run(folder.read_record(Path(path).expanduser()))


def run_of(model: object) -> Run | None:
    """Give the run that `model` is, or is a model of."""
    if isinstance(model, Run):
        return model
    if not isinstance(model, str | PathLike):
        return None
    path = Path(model).expanduser()
    if path.name in (MODEL, OTHER_WINNER):
        path = path.parent
    return open_run(path) if (path / RECORD).is_file() else None


def winner_of(model: Any) -> Any:
    """Give the folder of a run's winner, where a training starts. Any other model is as it is."""
    run = run_of(model)
    if run is None or (Path(model).expanduser() / RECIPE_FILE).is_file():
        return model
    return run.winner
