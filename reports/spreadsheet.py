"""Leaderboards, errors and doubtful rows as CSV."""

import csv
import io
from collections.abc import Iterable, Sequence

from reports import wording
from reports.record import Advice, Compared, Place, Record, Score

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_LONGEST_TEXT = 2000  # a whole document would overflow a spreadsheet's cell
_UTF_8 = "\ufeff"  # without this mark, Excel misreads the user's texts


Rows = tuple[list[str], Sequence[Sequence[object]]]
"""A table is a header and the rows below it."""


def leaderboard_csv(record: Record) -> str:
    return _csv(*leaderboard_rows(record))


def leaderboard_rows(record: Record) -> Rows:
    if record.stages:
        return _stages(record)
    header = [
        *("rank", "template", "status", "items", *_names("dev", "gap", "test")),
        *("generator", "step", "precision", "data", "key", "parent", "error", "document_template"),
    ]
    rows: list[list[object]] = []
    winner, search = record.winner, record.readout
    if record.training:
        tests = {course.name: course.test for course in record.training.courses}
    else:
        test = record.test_score
        if search:
            test = search.words.test
        elif winner and winner.vectors_alone:
            test = winner.vectors_alone.test
        tests = {words.key: test for words in record.path[-1:]}
    raced_on = f"the race's part of {record.dev.name}" if record.track else record.dev.name
    for rank, entry in enumerate(record.entries, start=1):
        scores = _cells(entry.dev, entry.gap, tests.get(entry.key))
        about = [entry.generator, entry.step, entry.precision, raced_on]
        items = entry.dev.items if entry.dev else 0
        identity = [entry.key, entry.parent, entry.error, entry.recipe["document_template"]]
        rows.append([rank, entry.template, entry.status, items, *scores, *about, *identity])
    if winner and search and search.readout:
        gain = search.readout
        scores = _cells(gain.dev, gain.dev_gain, gain.test)
        about = ["read-out", wording.refinements(winner.recipe), "float32", record.dev.name]
        about += ["", "", "", winner.recipe["document_template"]]
        rows.append([None, gain.template, "read-out", gain.dev.items, *scores, *about])
    if winner and winner.vectors_alone:
        scores = _cells(record.dev_score, None, record.test_score)
        title = winner.predictor.title if winner.predictor else ""
        about = ["predictor", title, "float32", record.dev.name, "", "", "", ""]
        rows.append([None, winner.template, "predictor", record.dev.items, *scores, *about])
    for line in record.baselines:
        if line.dev:
            scores = _cells(line.dev, None, line.test)
            about = ["", line.name, line.precision, record.dev.name, "", "", "", ""]
            rows.append([None, line.template, "baseline", line.dev.items, *scores, *about])
    return header, rows


def _stages(record: Record) -> Rows:
    header = ["stage", "template", "readout", "seconds", "over"]
    rows = []
    for s in record.stages:
        recipe = [s.recipe["template"], wording.refinements(s.recipe)] if s.recipe else ["", ""]
        scores = _cells(s.dev, s.test, s.dev_gain, s.test_gain)
        rows.append([s.name, *recipe, round(s.seconds, 1), s.over, *scores])
    return [*header, *_names("dev", "test", "dev_gain", "test_gain")], rows


def comparison_csv(runs: Sequence[Compared]) -> str:
    header = ["run", "base", "generator", "data", "template", "candidates", "search_seconds"]
    rows = []
    for run in runs:
        record, winner = run.record, run.record.winner
        about = [record.folder, record.base, record.generator, record.dev.name]
        search = [
            winner.template if winner else None,
            len(record.entries),
            round(record.search_seconds, 1),
        ]
        readout = wording.refinements(winner.recipe) if winner else None
        scores = _cells(record.dev_score, record.test_score, run.dev_gap, run.test_gap)
        rows.append([*about, *search, *scores, readout])
    return _csv([*header, *_names("dev", "test", "dev_gap", "test_gap"), "readout"], rows)


def errors_csv(record: Record) -> str:
    header = ["file", "row", "split", "kind", "text", "second_text", "wanted", "got"]
    rows = []
    for each in record.mistakes:
        second = each.texts[1] if each.texts[1:] else ""
        texts = map(
            _cut, [each.texts[0], second, each.wanted, each.found, each.before, each.instead]
        )
        rows.append([each.file, _row(each), each.split, each.kind, *texts, _other_rows(each)])
    return _UTF_8 + _csv([*header, "got_before", "found_instead", "also_in_rows"], rows)


def doubts_csv(advice: Advice) -> str:
    header = ["file", "row", "text", "label", "suggested", "chance_wrong", "also_in_rows"]
    rows = [
        [d.file, _row(d), _cut(d.text), d.label, d.suggested, round(d.chance, 2), _other_rows(d)]
        for d in advice.doubts
    ]
    return _UTF_8 + _csv(header, rows)


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…"


def _row(place: Place) -> int | None:
    return place.rows[0] if place.rows else None


def _other_rows(place: Place) -> str:
    return "; ".join(map(str, place.rows[1:]))


def _names(*scores: str) -> list[str]:
    return [f"{score}{part}" for score in scores for part in ("", "_low", "_high")]


def _cells(*scores: Score | None) -> list[float | None]:
    parts = ("score", "low", "high")
    return [round(getattr(score, part), 4) if score else None for score in scores for part in parts]


def _csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    out = io.StringIO()
    csv.writer(out).writerows([header, *([_inert(cell) for cell in row] for row in rows)])
    return out.getvalue()


def _inert(cell: object) -> object:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    if not isinstance(cell, str):
        return cell
    if cell.startswith(_FORMULA_STARTS) or cell.lstrip().startswith("="):
        return f"'{cell}"
    return cell
