"""Results for a terminal. Everything is a `Text`, so nothing a user wrote is read as markup."""

import re
from collections.abc import Iterable, Sequence

from rich.console import Group
from rich.table import Column, Table
from rich.text import Text

from reports import findings, wording
from reports.charts import spread_chart
from reports.record import Compared, Record, Score, Training, Winner

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_TOP = 5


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


def leaderboard(record: Record) -> Group:
    if record.stages:
        return _stages(record)
    tested = wording.test_name(record)
    parts: list[Text | Table] = [
        text(f"{record.base} on {record.dev.name}: {wording.effort(record)}.", "dim"),
        text(wording.scale(record), "dim"),
        _candidates(record),
        Text(),
    ]
    if winner := record.winner:
        name = "the model now" if record.training else "winner"
        rows = [(name, score(record.dev_score), score(record.test_score))]
        rows += [(line.name, score(line.dev), score(line.test)) for line in record.baselines]
        if record.training:
            parts.append(text(f"Model: {wording.whole_recipe(winner.recipe)}", "bold"))
        else:
            parts.append(text(f"Winner: {winner.template}", "bold"))
            if refined := wording.refinements(winner.recipe):
                parts.append(text(f"{'Read-out' if record.readout else 'With'}: {refined}", "bold"))
        parts.append(table(["", "dev", tested], rows))
        if record.dev.parts:
            parts += [Text(), _parts(record, winner)]
    if search := record.readout:
        stages = [("the words", search.words), ("the read-out", search.readout)]
        gains = [
            (
                f"{name}, over {gain.over}",
                score(gain.dev_gain, signed=True),
                score(gain.test_gain, signed=True),
            )
            for name, gain in stages
            if gain
        ]
        parts += [Text(), table(["gained by", "dev", tested], gains)]
        parts.append(text(wording.readout_effort(search), "dim"))
    if spread := spread_chart(record):
        parts.append(text(spread.title, "dim"))
    return Group(*parts, Text(), *_findings(record))


def _candidates(record: Record) -> Table:
    unit = wording.unit(record.dev)
    if record.training and wording.is_halving(record):
        return _trials(record.training, unit)
    if record.training:
        is_tuning = wording.is_tuning(record)
        return _prompts(record.training, unit) if is_tuning else _courses(record.training)
    top = [
        (rank, entry.template, wording.figure(entry.dev), entry.dev.items, wording.status(entry))
        for rank, entry in enumerate(record.entries[:_TOP], start=1)
        if entry.dev
    ]
    return table(["#", "template", "dev", unit, ""], top)


def _findings(record: Record) -> list[Text]:
    return [
        text(findings.verdict(record), "bold"),
        *(text(" ".join(line).strip()) for line in findings.deployment(record)),
        *(text(note, "yellow") for note in findings.caveats(record)),
    ]


def _parts(record: Record, winner: Winner) -> Table:
    data, result = (
        (record.test, winner.test) if record.test and winner.test else (record.dev, winner.dev)
    )
    lines = [line for line in record.baselines if line.parts]
    rows = [
        [part.name, wording.metric(part), *map(score, scores)]
        for part, *scores in zip(data.parts, result.parts, *(b.parts for b in lines), strict=False)
    ]
    return table(["data", "metric", "winner", *(line.name for line in lines)], rows)


def _courses(training: Training) -> Table:
    rows: list[Sequence[object]] = [
        (c.seed, len(c.losses), c.kept_step, wording.figure(c.dev), wording.figure(c.test))
        for c in training.courses
    ]
    if training.dev:
        rows.append(["mean ± sd", "", "", *map(wording.spread, (training.dev, training.test))])
    return table(["seed", "steps", "kept", "dev", "test"], rows)


def _trials(training: Training, unit: str) -> Table:
    rows = [
        (c.choices["learning rate"], len(c.losses), f"{c.looks[-1].score:.2f}")
        for c in training.courses
    ]
    return table(["rate", "steps", f"dev, {training.look_items:,} {unit}"], rows)


def _prompts(training: Training, unit: str) -> Table:
    scored = [(max(look.score for look in course.looks), course) for course in training.courses]
    rows = [
        (c.choices["template"], wording.choices(c), len(c.losses), f"{best:.2f}")
        for best, c in sorted(scored, key=lambda pair: -pair[0])[:_TOP]
    ]
    return table(
        ["from the template", "prompt", "steps", f"dev, {training.look_items:,} {unit}"], rows
    )


def _stages(record: Record) -> Group:
    rows = [
        (s.name, wording.duration(s.seconds), score(s.dev), score(s.test), s.over)
        for s in record.stages
    ]
    model = wording.whole_recipe(record.winner.recipe) if record.winner else "none yet"
    return Group(
        table(["stage", "time", "dev", "test", "compared with"], rows),
        Text(),
        text(f"Model: {model}", "bold"),
        *_findings(record),
    )


def comparison(runs: Sequence[Compared]) -> Table:
    rows = []
    for run in runs:
        winner = run.record.winner
        scores = map(wording.figure, (run.record.dev_score, run.record.test_score))
        template = wording.whole_recipe(winner.recipe) if winner else "no winner yet"
        rows.append([run.record.folder, template, *scores, score(run.test_gap, signed=True)])
    return table(["run", "winner", "dev", "test", "test, less the first run's"], rows)
