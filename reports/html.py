"""Reports as single HTML files that need no network."""

from collections.abc import Sequence
from html import escape

from jinja2 import Environment, PackageLoader, StrictUndefined

from reports import findings, wording
from reports.analysis import Findings, summarise
from reports.charts import layer_charts, token_charts
from reports.curves import draw_curves
from reports.plot import lay_out
from reports.record import Compared, Record
from reports.spread import lay_out_spread

_pages = Environment(
    loader=PackageLoader("reports", "assets"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_pages.globals |= {"say": wording, "found": findings}
_pages.filters["count"] = "{:,}".format


def leaderboard_html(record: Record) -> str:
    about: dict[str, object] = {"run": record, "folder_literal": repr(record.folder)}
    if record.stages:
        return _pages.get_template("pipeline.html").render(about)
    if training := record.training:
        courses = {course.name: course for course in training.courses}
        about |= {"training": training, "courses": courses, "curves": draw_curves(training)}
        return _pages.get_template("training.html").render(about)
    about |= {"entries": {entry.key: entry for entry in record.entries}, "plot": lay_out(record)}
    return _pages.get_template("leaderboard.html").render(about, spread=lay_out_spread(record))


def analysis_html(analysis: Findings) -> str:
    charts = {"tokens": token_charts(analysis.token_bias.tokens), "layers": layer_charts(analysis)}
    summary = summarise(analysis)
    return _pages.get_template("analysis.html").render(charts, it=analysis, summary=summary)


def in_a_frame(page: str) -> str:
    """For a notebook, so that its styles and the page's leave each other alone."""
    frame = '<iframe sandbox="allow-scripts" width="100%" height="720" srcdoc="{}"></iframe>'
    return frame.format(escape(page))


def comparison_html(runs: Sequence[Compared]) -> str:
    return _pages.get_template("comparison.html").render(runs=runs)
