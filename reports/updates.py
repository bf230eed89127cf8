"""What a verdict says of an update: its gain, the old classes, and the stored vectors."""

from reports import wording
from reports.record import WINNER, BaselineScores, Record, Replacement, Score


def gain(record: Record, advised: BaselineScores | None) -> Score | None:
    """Give the gain over the earlier model of a baseline, or else of the winner."""
    return advised.lead if advised else record.baselines[0].test_gain


def replacement(record: Record, advised: BaselineScores | None) -> Replacement:
    assert record.update
    return record.update.options[advised.name if advised else WINNER]


def harms_old_classes(record: Record, advised: BaselineScores | None) -> bool:
    change = replacement(record, advised).old_classes_gain
    return change is not None and change.high < 0 and change.score <= -wording.TINY


def sentences(record: Record, advised: BaselineScores | None) -> list[str]:
    """Say what follows from switching to a baseline, or else to the winner."""
    assert record.update and record.test
    previous, own, unit = (
        record.baselines[0],
        replacement(record, advised),
        wording.unit(record.test),
    )
    found = []
    score = advised.test if advised else record.test_score
    if change := _change(previous.test, score, gain(record, advised)):
        found.append(
            f"On the {record.test.items:,} {unit} that neither has learned from, {change}."
        )
    before = replacement(record, previous).old_classes
    if before and (change := _change(before, own.old_classes, own.old_classes_gain)):
        found.append(f"On the {before.items:,} of them in the old classes, {change}.")
    if own.keeps_vectors:
        return [*found, "Your stored vectors stay valid."]
    return [*found, "Your stored vectors do not stay valid: embed their texts again."]


def of_keeping(record: Record) -> list[str]:
    assert record.update
    found = []
    if record.update.is_repeat:
        found.append(f"The rows are those that {record.update.run} has had.")
    if record.update.new_classes:
        found.append(f"New classes, which it cannot give: {record.update.new_classes}.")
    return [*found, "If you keep it, your stored vectors stay valid."]


def _change(before: Score | None, after: Score | None, paired: Score | None) -> str:
    if not (before and after and paired):
        return ""
    amount = f"{wording.figure(paired, signed=True)}, {wording.interval(paired, signed=True)}"
    return f"the score goes from {before.score:.2f} to {after.score:.2f} ({amount})"
