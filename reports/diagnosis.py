"""Where a run's model fails, and what to do about the data, in words."""

from collections.abc import Sequence
from pathlib import PurePath

from reports import wording
from reports.decision import decide, subject
from reports.record import WINNER, Advice, ClassScores, Failures, Mistake, Place, Record, shareable

SHOWN = 10
"""A page lists so many rows of a kind. The CSV files have them all."""
AT_FIRST = 100
"""A table of classes shows so many until the reader asks for all."""
_NAMED = 3
_LONGEST_LABEL = 60
_SPLITS = {"dev": "of dev", "test": "of test"}


def in_brief(record: Record) -> list[str]:
    """Give the sentences for the first screen and the terminal."""
    sentences = []
    if record.failures and (weak := weakest(record.failures)[:_NAMED]):
        sentences.append(f"Weakest classes: {', '.join(label(each.label) for each in weak)}.")
    if record.advice and record.advice.doubts:
        sentences.append(f"Rows whose label looks wrong: {len(record.advice.doubts):,}.")
    return sentences


def system_name(record: Record, name: str) -> str:
    """Name the winner or a baseline as the evidence does."""
    if name == WINNER:
        instead = decide(record).instead
        if instead and record.dev.is_own:  # the winner is that very baseline
            return wording.option(instead)
        return subject(record)
    return next(wording.option(line) for line in record.baselines if line.name == name)


def tally(record: Record) -> str:
    assert record.failures
    unit, name = wording.unit(record.dev), system_name(record, record.failures.of)
    counts = [
        f"{each.wrong:,} of the {each.items:,} {unit} {_SPLITS[split]}"
        for split, each in record.failures.splits.items()
    ]
    return f"{name[0].upper()}{name[1:]} is wrong on {', and on '.join(counts)}."


def weakest(failures: Failures) -> list[ClassScores]:
    """List the classes that have an error, the weakest first."""
    judged = [each for each in failures.classes if each.count]
    return [each for each in judged if (each.after.precision, each.after.recall) != (100, 100)]


def classes_on(record: Record) -> str:
    assert record.failures
    splits = record.failures.classes_on
    count = sum(record.failures.splits[split].items for split in splits)
    sentence = f"They are counted on the {count:,} texts of {' and '.join(splits)}"
    if len(splits) > 1:
        return f"{sentence}, since test alone has too few of each class."
    return f"{sentence}."


def doubts(advice: Advice) -> str:
    if not advice.doubts:
        return f"No label of the {advice.checked:,} texts that were checked looks wrong."
    return f"Labels that look wrong: {len(advice.doubts):,}, in {advice.checked:,} texts."


def more_labels(advice: Advice) -> tuple[str, str]:
    """Give the answer, and its reason from the last two points of the learning curve."""
    gain = advice.last_gain
    if gain is None:
        return "Probably.", "There are too few texts of each class even to draw a learning curve."
    *_, half, whole = advice.curve
    reason = (
        f"From {half.texts:,} labelled texts to {whole.texts:,}, the quick classifier goes from "
        f"{half.score:.2f} to {whole.score:.2f} ({wording.figure(gain, signed=True)}, "
        f"{wording.interval(gain, signed=True)})."
    )
    if gain.low > 0 and gain.score >= wording.TINY:
        return "Yes.", f"{reason} Expect less than that from doubling them again."
    if gain.high < 2 * wording.TINY:
        return "Not much.", f"{reason} Cleaner labels, another model or training may do more."
    return "It is too early to say.", f"{reason} That is within noise."


def label(whole: str) -> str:
    name = shareable(whole)
    return name if len(name) <= _LONGEST_LABEL else f"{name[:_LONGEST_LABEL]}…"


def where(place: Place) -> str:
    """Give an item's file and its first rows, or nothing if it is of a public set."""
    if not place.rows:
        return ""
    rows = ", ".join(map(str, place.rows[:_NAMED]))
    if len(place.rows) > _NAMED:
        rows += ", …"
    return f"{PurePath(place.file).name}, {'rows' if place.rows[1:] else 'row'} {rows}"


def first_rows(places: Sequence[Place]) -> list[str]:
    """List some items' first rows, with a line for each file."""
    by_file: dict[str, list[str]] = {}
    for place in places:
        if place.rows:
            by_file.setdefault(place.file, []).append(str(place.rows[0]))
    return [f"{PurePath(file).name}: {', '.join(rows)}" for file, rows in by_file.items()]


def examples(record: Record) -> dict[tuple[int, str], list[Mistake]]:
    """Choose the worst mistakes, by data set and by kind. Of like confusions, one is enough."""
    chosen: dict[tuple[int, str], list[Mistake]] = {}
    for mistake in record.mistakes:
        own = chosen.setdefault((mistake.part, mistake.kind), [])
        about = (record.dev.parts or [record.dev])[mistake.part].about_metric
        shown = [(each.wanted, each.found) for each in own]
        is_repeat = about.counts_cases and (mistake.wanted, mistake.found) in shown
        if len(own) < SHOWN and not is_repeat:
            own.append(mistake)
    return dict(sorted(chosen.items(), key=lambda each: each[0][0]))
