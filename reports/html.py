"""Reports as single HTML files that need no network."""

from collections.abc import Sequence
from html import escape

from jinja2 import Environment, PackageLoader, StrictUndefined

from reports import (
    answering,
    charts,
    decision,
    diagnosis,
    evidence,
    findings,
    instructions,
    wording,
)
from reports.analysis import Findings, advise, summarise
from reports.record import Compared, Record

_pages = Environment(
    loader=PackageLoader("reports", "assets"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_pages.globals |= {"say": wording, "found": findings, "charts": charts}
_pages.globals |= {"judged": decision, "shown": evidence, "use": instructions}
_pages.globals |= {"answering": answering, "diagnosed": diagnosis}
_pages.filters |= {"count": "{:,}".format, "literal": repr}


def leaderboard_html(record: Record) -> str:
    about = {"run": record}
    if record.stages:
        return _pages.get_template("pipeline.html").render(about)
    if training := record.training:
        courses = {course.name: course for course in training.courses}
        return _pages.get_template("training.html").render(
            about, training=training, courses=courses
        )
    entries = {entry.key: entry for entry in record.entries}
    return _pages.get_template("leaderboard.html").render(about, entries=entries)


def examples_html(record: Record) -> str:
    """Give the one page of a run that shows the user's texts."""
    return _pages.get_template("examples.html").render(run=record)


def analysis_html(analysis: Findings) -> str:
    return _pages.get_template("analysis.html").render(
        it=analysis, decision=advise(analysis), summary=summarise(analysis)
    )


def in_a_frame(page: str) -> str:
    """Wrap a page in a frame, so that its styles and a notebook's leave each other alone."""
    frame = '<iframe sandbox="allow-scripts" width="100%" height="720" srcdoc="{}"></iframe>'
    return frame.format(escape(page))


def comparison_html(runs: Sequence[Compared]) -> str:
    return _pages.get_template("comparison.html").render(runs=runs)
