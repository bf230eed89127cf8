"""Results for a terminal. Everything is a `Text`, so nothing a user wrote is read as markup."""

import re
from collections.abc import Iterable, Sequence

from rich.console import Group
from rich.table import Column, Table
from rich.text import Text

from reports import answering, diagnosis, findings, instructions, wording
from reports.decision import Decision, decide, decide_among, subject
from reports.evidence import evidence, measured_on
from reports.record import BaselineScores, Compared, Record, Score, Winner

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_NOTES = 2


def text(value: object, style: str = "") -> Text:
    """Spell out the control characters of `value`, so that they cannot drive the terminal."""
    return Text(_CONTROLS.sub(lambda found: repr(found[0])[1:-1], str(value)), style=style)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    columns = [Column(name, overflow="fold") for name in header]
    result = Table(*columns, box=None, pad_edge=False, header_style="dim")
    for row in rows:
        result.add_row(*map(text, row))
    return result


def score(value: Score | None, *, signed: bool = False) -> str:
    figure = wording.figure(value, signed=signed)
    return figure if value is None else f"{figure} ({wording.interval(value, signed=signed)})"


def summary(record: Record) -> Group:
    """Give what to do, the evidence and what to use, as the first screen of the report does."""
    decision = decide(record)
    parts: list[Text | Table] = [
        *(text(alert, "yellow") for alert in findings.alerts(record)),
        text(decision.headline, "bold"),
        text(" ".join([decision.reason, *findings.remarks(record, decision)])),
    ]
    if record.is_stage:
        return Group(*parts)
    if record.stages:
        parts.append(text(" ".join(findings.story(record))))
    if record.winner:
        parts.append(_evidence(record, decision, subject(record)))
        parts += map(text, _what_to_use(record, decision))
    if brief := diagnosis.in_brief(record):
        parts.append(text(" ".join(brief)))
    notes = findings.further_caveats(record)
    parts += [text(note, "yellow") for note in notes[:_NOTES]]
    if notes[_NOTES:]:
        parts.append(text(f"Further notes, in the report: {len(notes) - _NOTES}.", "yellow"))
    return Group(*parts)


def comparison(runs: Sequence[Compared]) -> Group:
    """Give the decision among several runs, and a line for each."""
    decision, rows = decide_among(runs), []
    for run in runs:
        winner = run.record.winner
        scores = map(wording.figure, (run.record.dev_score, run.record.test_score))
        template = wording.whole_system(winner) if winner else "no winner yet"
        rows.append([run.record.folder, template, *scores, score(run.test_gap, signed=True)])
    lines = table(["run", "winner", "dev", "test", "test, less the first run's"], rows)
    return Group(text(decision.headline, "bold"), text(decision.reason), lines)


def _evidence(record: Record, decision: Decision, name: str) -> Table:
    rows = [
        (f"{'>' if each.is_advised else ' '} {each.name}", score(each.score), each.footprint)
        for each in evidence(record, decision, name)
    ]
    return table([measured_on(record), "score (95% interval)", ""], rows)


def _what_to_use(record: Record, decision: Decision) -> list[str]:
    assert record.winner
    if decision.instead and not decision.instead.is_of_the_winner:
        advised = _in_a_line(instructions.of_a_baseline(record, decision.instead))
        place, winner = instructions.winner_path(record), wording.whole_system(record.winner)
        answers = _answers(record.folder, decision.instead) if record.has_ended else []
        return [*filter(None, [advised, *answers]), f"Winner, in {place} and not advised: {winner}"]
    embed, *others = instructions.commands(record)
    answers = _answers(instructions.winner_path(record), record.winner)
    uses = [f"{instructions.indexing(record)} {embed.text} {embed.string}".strip()]
    if record.deployment and record.deployment.maps_stored_vectors:
        uses.append(f"{others[0].text} {others[0].string}")
    steps = [*instructions.steps(record.winner.recipe), *answering.step(record.winner)]
    return [f"Winner: {_in_a_line(steps)}", *answers, *uses]


def _answers(folder: str, system: Winner | BaselineScores) -> list[str]:
    ways = answering.in_python(folder, system), answering.in_production(folder, system)
    return [_in_a_line(lines) for lines in ways if lines]


def _in_a_line(lines: Sequence[instructions.Line]) -> str:
    """Each string is in brackets, to show its spaces without escaping its quotes."""
    return " ".join(f"{line.text} «{line.string}»" if line.string else line.text for line in lines)
