"""The terminal's view of results that are not runs."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rich.table import Table

from reports import wording
from reports.analysis import advise, summarise
from reports.record import FittedOn
from reports.reproduction import Figure, Reproduction
from reports.terminal import table

if TYPE_CHECKING:
    from prompt_search.api.analyze import Analysis
    from prompt_search.api.evaluate import Evaluation
    from prompt_search.api.inventory import Inspection
    from prompt_search.tasks.reading.sources import Listing


def evaluation(result: "Evaluation") -> Iterator[Table | str]:
    recipe, scores = result.recipe, result.scores.values()
    yield f"{recipe['base']}, {recipe['readout']}, {result.precision}: {recipe['template']}"
    if refined := wording.refinements(recipe):
        yield f"Read-out: {refined}."
    if result.fit:
        yield wording.fitted_on(FittedOn(**result.fit))
    rows = [
        [
            m.data,
            m.metric_name,
            f"{m.score:.2f}",
            f"{m.low:.1f} to {m.high:.1f}",
            f"{m.items:,}",
            m.source,
        ]
        for m in scores
    ]
    if len(rows) > 1:
        rows.append(["average", "", f"{result.average:.2f}"])
    yield table(["data", "metric", "score", "95% interval", "items", "source"], rows)
    if cut := sum(m.cut_texts for m in scores):
        yield wording.cut(cut)
    if left_out := sum(m.left_out for m in scores):
        yield f"Items left out by --without: {left_out:,}."


def analysis(done: "Analysis") -> Iterator[str]:
    found = done.findings
    yield f"{found.recipe['base']}: {wording.whole_recipe(found.recipe)}"
    yield f"{wording.metric(found.data)} ×100, on {wording.size(found.data)} of {found.data.name}."
    yield advise(found).text
    yield from summarise(found)
    yield f"Report: {done.report}"


def reproduction(done: Reproduction) -> Iterator[Table | str]:
    def number(value: float | None, style: str = ".2f") -> str:
        return "–" if value is None else format(value, style)

    def published(figure: Figure) -> str:
        return number(figure.published) + ("†" if figure.second_hand else "")

    for name, figures in done.tables.items():
        rows = [
            (f.name, f.data, number(f.ours), published(f), number(f.difference, "+z.2f"), f.note)
            for f in figures
        ]
        yield table([name, "data", "ours", "published", "difference", ""], rows)
        yield ""
    yield "† is quoted by others, and was not seen in the paper. – has no published figure at hand."
    if done.reduced:
        yield "REDUCED: on samples and short runs, so the differences are no test of the paper."


def inspection(found: "Inspection") -> Iterator[Table | str]:
    data, about = found.data, found.understood
    yield wording.understood(about) if about else f"{data.name}: {data.source}."
    for warning in found.warnings:
        yield f"Warning: {warning}"
    pool = f", each compared with {data.pool:,} texts" if data.pool else ""
    line = f"It makes {data.items:,} {wording.unit(data)}{pool}, scored by {wording.metric(data)}."
    yield f"{line} {data.note}".strip()
    rows = [[str(cell)[:80] for cell in row] for row in found.first_rows]
    yield table(list(about.columns)[: len(rows[0])] if about else ["", "", ""], rows)


def listing(sets: Sequence["Listing"]) -> Iterator[Table | str]:
    rows, missing = [], []
    for each in sets:
        if found := {split: place for split, place in each.splits.items() if place}:
            rows += [[f"{each.name}:{split}", each.credit, at] for split, at in found.items()]
        else:
            missing.append(each.name)
    yield table(["name", "what", "from"], rows)
    yield "`sts` stands for the seven test sets: sts12 to sts16, stsb and sickr."
    yield "`transfer` stands for mr, cr, subj, mpqa, sst2, trec and mrpc."
    if missing:
        yield f"Neither in a data folder (--data-dir) nor from the Hub: {', '.join(missing)}."
