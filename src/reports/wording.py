"""How figures and conclusions are put into words, the same in every view."""

import re
from collections.abc import Mapping
from difflib import SequenceMatcher
from typing import Any

from reports.record import (
    Baseline,
    Course,
    Entry,
    Fit,
    ReadoutSearch,
    Record,
    Score,
    Spread,
    TrainedOn,
)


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


def cut(texts: int) -> str:
    return f"Texts cut to the length limit: {texts:,}."


def refinements(recipe: Mapping[str, Any]) -> str:
    """How a recipe is read, where that is not as the paper reads its template."""
    trained = {"weights": "trained weights", "prompt": "a soft prompt", "head": "a head"}
    parts = [what for name, what in trained.items() if name in recipe]
    if stage := recipe.get("second_stage"):
        parts.append(f"second stage “{stage}”")
    if masks := recipe.get("masks"):
        parts.append(f"mask{'s' * (len(masks) > 1)} {' and '.join(map(str, masks))}")
    if layer := recipe.get("layer"):
        parts.append(f"layer {layer}")
    if top_k := recipe.get("top_k"):
        parts.append(f"the top {top_k:,} tokens")
    if "denoising" in recipe:
        parts.append("denoised with [PAD]" if recipe["denoising"] == "pad" else "denoised")
    if recipe["readout"] == "mask" and (end := recipe["end_punctuation"]) != ".":
        parts.append(f"end punctuation “{end}”" if end else "no end punctuation")
    if whitening := recipe.get("whitening"):
        power, size = whitening["power"], whitening["dimensions"]
        how = f"whitened with power {power:g}" if power else "centred"
        parts.append(f"{how}, in {size} dimensions" if size else how)
    return "; ".join(parts)


def whole_recipe(recipe: Mapping[str, Any]) -> str:
    refined = refinements(recipe)
    return f"{recipe['template']}  ({refined})" if refined else str(recipe["template"])


def fitted_on(fit: Fit) -> str:
    verb = "cross-fitted" if fit.cross_fitted else "fitted"
    counts = {"test": fit.test_texts_removed, "dev": fit.dev_texts_removed}
    removed = " and ".join(f"{count:,} {split}" for split, count in counts.items() if count)
    note = f", from which {removed} texts were removed" if removed else ""
    return f"The whitening is {verb} on {fit.texts:,} texts of {fit.name}{note}."


def corpus(about: TrainedOn) -> str:
    counts = {
        "repeats": about.repeats_removed,
        "with a dev text": about.dev_removed,
        "with a test text": about.test_removed,
    }
    removed = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    line = f"The corpus is {about.examples:,} {about.kind} of {about.name}"
    return f"{line} (left out: {removed})." if removed else f"{line}."


def diverged(step: int, kept: int) -> str:
    return (
        f"Training stopped after step {step:,}: its numbers were no longer finite. The best "
        f"checkpoint, of step {kept:,}, is kept. Try a lower --learning-rate, with another --out."
    )


def spread(scores: Spread | None) -> str:
    return "–" if scores is None else f"{scores.mean:.2f} ± {scores.deviation:.2f}"


def is_tuning(record: Record) -> bool:
    return bool(record.training and any(course.choices for course in record.training.courses))


def choices(course: Course) -> str:
    """A prompt's settings, but for its template."""
    told = course.choices
    return (
        f"{told['depth']}, {told['extra vectors']} extra, rate {told['learning rate']}, "
        f"temperature {told['temperature']}"
    )


def is_cross_fitted(record: Record) -> bool:
    whitened = record.winner and "whitening" in record.winner.recipe
    return bool(
        whitened and record.readout and record.readout.fit and record.readout.fit.cross_fitted
    )


def edits(before: str, after: str) -> list[tuple[str, str]]:
    """The pieces of both templates in order, each marked as kept, removed or added."""
    old, new = (re.findall(r"\[X\]|\[MASK\]|\w+|.", text, re.DOTALL) for text in (before, after))
    pieces = []
    for kind, a, b, c, d in SequenceMatcher(str.isspace, old, new, autojunk=False).get_opcodes():
        if kind == "equal":
            pieces.append(("kept", "".join(new[c:d])))
        else:
            pieces += [("removed", "".join(old[a:b])), ("added", "".join(new[c:d]))]
    return [(kind, text) for kind, text in pieces if text]


def verdict(record: Record) -> str:
    """The answer in a sentence or two, judged on test where there is a test score."""
    if record.stages and record.winner:
        return _pipeline_verdict(record)
    if record.training and record.winner is None:
        return "No checkpoint has been scored in full yet, so there is no model."
    if record.training and record.training.kept is None:
        return "Training did not improve the score on dev, so the model is kept as it was before."
    if record.winner is None:
        return "No template has been scored in full yet, so there is no winner."
    split = "test" if record.winner.test else "dev"
    sentences = []
    for baseline in record.baselines:
        gain = baseline.test_gain if record.winner.test else baseline.dev_gain
        if gain is None or baseline.kind == "cls":
            continue
        sentence = _compare(baseline, gain, split)
        if record.training:
            return sentence.replace("The winner", "The trained model")
        if baseline.kind == "present" and gain.low <= 0:
            return f"Keep your prompt. {sentence}"
        sentences.append(sentence)
    return " ".join(sentences) or "The winner has not been compared with the baselines yet."


def _pipeline_verdict(record: Record) -> str:
    sentences = []
    for stage in record.stages:
        gain, split = (stage.test_gain, "test") if stage.test_gain else (stage.dev_gain, "dev")
        if gain:
            sentences.append(f"{stage.name} {gain.score:+.2f} on {split} ({judgement(gain)})")
    return f"What each stage gained: {'; '.join(sentences)}." if sentences else "No gain is scored."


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
        notes.append(cut(record.winner.cut_texts))
    if training := record.training:
        chosen = [c for c in training.courses if c.dev or not is_tuning(record)]
        notes += [diverged(len(c.losses), c.kept_step) for c in chosen if c.diverged]
        if training.whitening_dropped:
            notes.append(
                "The whitening was fitted before training, so it is dropped. "
                "`prompt_search.whiten` fits a new one."
            )
    if is_cross_fitted(record):
        notes.append(
            "The winner's dev score is cross-fitted: each pair met a whitening that was fitted "
            "without it. The saved one is fitted on all of dev, so `evaluate` gives it more there."
        )
    return notes


def effort(record: Record) -> str:
    if record.stages:
        return f"{', '.join(stage.name for stage in record.stages)}, in {duration(record.seconds)}"
    if training := record.training:
        steps = sum(len(course.losses) for course in training.courses)
        what = "prompts" if is_tuning(record) else "seeds"
        seeds = f" over {len(training.courses)} {what}" * (len(training.courses) > 1)
        return (
            f"{steps:,} step{'s' * (steps != 1)}{seeds} at batch {training.batch_size:,}, "
            f"in {duration(record.search_seconds)}"
        )
    count = len(record.entries)
    return (
        f"{count:,} candidate{'s' * (count != 1)} in {duration(record.search_seconds)}, "
        f"for the work of {record.passes:.1f} full passes"
    )


def readout_effort(search: ReadoutSearch) -> str:
    line = f"{search.tried:,} read-outs were tried, in {duration(search.seconds)}."
    if search.readout is None:
        return f"{line} None beat the words alone."
    if search.fit and "whitening" in search.entries[0].recipe:
        return f"{line} {fitted_on(search.fit)}"
    return line
