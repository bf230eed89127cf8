"""Leaderboards as single HTML files that need no network."""

from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from reports import wording
from reports.curves import draw_curves
from reports.plot import lay_out
from reports.record import Compared, Record

_pages = Environment(
    loader=PackageLoader("reports", "assets"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_pages.globals["say"] = wording
_pages.filters["count"] = "{:,}".format


def leaderboard_html(record: Record) -> str:
    if training := record.training:
        return _pages.get_template("training.html").render(
            run=record,
            training=training,
            curves=draw_curves(training),
            folder_literal=repr(record.folder),
        )
    return _pages.get_template("leaderboard.html").render(
        run=record,
        entries={entry.key: entry for entry in record.entries},
        plot=lay_out(record),
        folder_literal=repr(record.folder),
    )


def comparison_html(runs: Sequence[Compared]) -> str:
    return _pages.get_template("comparison.html").render(runs=runs)
