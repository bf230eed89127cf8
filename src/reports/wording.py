"""How figures and conclusions are put into words, the same in every view."""

from reports.record import Baseline, Entry, Record, Score


def figure(score: Score | None, *, signed: bool = False) -> str:
    return "–" if score is None else format(score.score, "+.2f" if signed else ".2f")


def interval(score: Score | None, *, signed: bool = False) -> str:
    style = "+.1f" if signed else ".1f"
    return "" if score is None else f"{score.low:{style}} to {score.high:{style}}"


def judgement(gain: Score | None) -> str:
    if gain is None:
        return "not scored"
    return "more than noise" if gain.low > 0 else "worse" if gain.high < 0 else "within noise"


def status(entry: Entry) -> str:
    return entry.status if entry.precision == "float32" else f"{entry.status}, {entry.precision}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def verdict(record: Record) -> str:
    """The answer in a sentence or two, judged on test where there is a test score."""
    if record.winner is None:
        return "No template has been scored in full yet, so there is no winner."
    split = "test" if record.winner.test else "dev"
    sentences = []
    for baseline in record.baselines:
        gain = baseline.test_gain if record.winner.test else baseline.dev_gain
        if gain is None or baseline.kind == "cls":
            continue
        sentence = _compare(baseline, gain, split)
        if baseline.kind == "present" and gain.low <= 0:
            return f"Keep your prompt. {sentence}"
        sentences.append(sentence)
    return " ".join(sentences) or "The winner has not been compared with the baselines yet."


def _compare(baseline: Baseline, gain: Score, split: str) -> str:
    name = baseline.name
    if gain.low > 0:
        return f"The winner beats {name} by {gain.score:.2f} on {split}, which is more than noise."
    if gain.high < 0:
        return f"The winner loses to {name} by {-gain.score:.2f} on {split}: more than noise."
    if gain.low == gain.high == 0:
        return f"The winner scores exactly as {name} does."
    return f"The winner's {gain.score:+.2f} against {name} on {split} is within noise."


def caveats(record: Record) -> list[str]:
    """What a reader must know before trusting the figures."""
    notes = []
    if record.state != "finished":
        cause = {
            "running": "This run had not ended when the report was written.",
            "interrupted": "This run was interrupted.",
            "out of time": "The time limit cut this run short.",
        }[record.state]
        notes.append(f"{cause} Run the command again to go on from here.")
    for data in (record.dev, record.test):
        if data and data.name.startswith("starter:"):
            notes.append(f"Scored on `starter`, the bundled, model-labelled set ({data.name}).")
            break
    if record.test is None:
        notes.append(
            "There is no test data. The winner was chosen on dev, which flatters its dev score: "
            "give --test-data for a fair one."
        )
    if record.shared_items:
        notes.append(f"Dev pairs that are also in the test data: {record.shared_items:,}.")
    if record.winner and record.winner.cut_texts:
        notes.append(f"Texts cut to the length limit: {record.winner.cut_texts:,}.")
    return notes


def effort(record: Record) -> str:
    count = len(record.entries)
    return (
        f"{count:,} candidate{'s' * (count != 1)} in {duration(record.search_seconds)}, "
        f"for the work of {record.passes:.1f} full passes"
    )
