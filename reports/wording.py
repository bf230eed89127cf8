"""How figures, data and recipes are put into words, the same in every view."""

import re
from collections.abc import Mapping
from difflib import SequenceMatcher
from typing import Any

from reports.record import (
    Base,
    BaselineScores,
    Data,
    Entry,
    FittedOn,
    Record,
    Score,
    SideEffect,
    Spread,
    TrainedOn,
    TrainingTrial,
    Understood,
    Winner,
)

TINY = 1.0
"""A gain of fewer points is not worth a change, however sure it is."""
WITHOUT_PASSAGES = (
    "The run scored a long document by its best passage. An export gives one vector a text, of its "
    "beginning, and its card's scores are of that. To do as well as the run, divide long documents "
    "before you embed them."
)


def without_predictor(title: str) -> str:
    return (
        f"The run answers by {title}. This export has no predictor: it gives the vectors alone, "
        "and its card's scores are of those. `prompt-search serve` gives the answers too."
    )


def metric(data: Data) -> str:
    return data.about_metric.name


def unit(data: Data) -> str:
    return data.about_metric.unit


def size(data: Data) -> str:
    items = f"{data.items:,} {unit(data)}"
    return f"{items}, in a pool of {data.pool:,}" if data.pool else items


def _plural(noun: str, count: int) -> str:
    return noun if count == 1 else f"{noun}s"


def scale(record: Record) -> str:
    line = f"Scores are {metric(record.dev)} ×100, with 95% bootstrap intervals."
    if record.track is None:
        return line
    return (
        f"{line} To save time, candidates were first compared on {record.track.items:,} "
        f"{unit(record.track)} with a smaller pool to search in. The best few then met all of it."
    )


def test_name(record: Record) -> str:
    """Name the kind of test score that a run has."""
    if record.folds is not None:
        return "cross-validation"
    if record.test and any(part.split == "held_out" for part in record.test.parts or [record.test]):
        return "held-out data"
    return "test"


def understood(about: Understood) -> str:
    columns = ", ".join(f"{role} = {column}" for role, column in about.columns.items())
    sentences = [f"{about.file}: {about.task} ({columns}). Rows read: {about.rows:,}."]
    for each in about.skipped:
        place = f"{_plural(about.unit, each.count)} {', '.join(map(str, each.lines))}"
        if each.count > len(each.lines):
            place += ", …"
        if each.is_data:
            sentences.append(f"Skipped {each.count:,}: {each.why} ({place}).")
        else:
            sentences.append(f"Not data: {each.why} ({place}).")
    return " ".join(sentences + about.notes)


def figure(score: Score | None, *, signed: bool = False) -> str:
    style = "+.2f" if signed else ".2f"
    return "–" if score is None else format(score.score, style)


def interval(score: Score | None, *, signed: bool = False) -> str:
    if score is None:
        return ""
    style = "+.1f" if signed else ".1f"
    if signed and any(0 < abs(end) < 0.05 for end in (score.low, score.high)):
        return f"{score.low:+.2g} to {score.high:+.2g}"  # or an end would read as zero
    return f"{score.low:{style}} to {score.high:{style}}"


def judgement(gain: Score | None) -> str:
    if gain is None:
        return "not scored"
    if gain.low > 0:
        return "more than noise" if gain.score >= TINY else "real but tiny"
    return "worse" if gain.high < 0 else "within noise"


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.0f}%"


def status(entry: Entry, unit: str) -> str:
    """Say what keeps a candidate's score from being a whole one, if anything does."""
    if entry.dev is None:
        return entry.status
    parts = [f"partial, on {entry.dev.items:,} {unit}"] if entry.status == "partial" else []
    if entry.precision != "float32":
        parts.append(f"in {entry.precision}")
    return ", ".join(parts)


def vectors_column(record: Record) -> str:
    """Head a column of the scores of vectors on dev, which for labels are not a predictor's."""
    if record.vectors_metric in (None, record.dev.about_metric):
        return "Dev"
    return "Dev, by nearest text"


def race_column(record: Record) -> str:
    return "Race score" if record.track else vectors_column(record)


def curve_column(record: Record) -> str:
    """Head a column of the scores that were taken during a training."""
    assert record.training
    if record.training.look_items < record.dev.items:
        return "Sample of dev"
    return vectors_column(record)


def command(record: Record) -> str:
    """Name the command that the user gave, whichever generator it came to use."""
    return record.generator if record.stages else record.command or record.generator


def gains(gain: Score, split: str) -> str:
    """Give a paired change as a predicate: its size, its split and how sure it is."""
    verb = "gains" if gain.score >= 0 else "loses"
    return f"{verb} {abs(gain.score):.2f} points on {split}, which is {how_sure(gain)}"


def how_sure(gain: Score) -> str:
    if gain.low <= 0 <= gain.high:
        return "within noise"
    return "real but tiny" if abs(gain.score) < TINY else "more than noise"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def cut(texts: int) -> str:
    return f"Texts cut to the length limit: {texts:,}."


def unknown_tokens(base: str, share: float) -> str:
    return (
        f"The tokenizer of {base} does not know {share:.0%} of these texts' tokens, so the model "
        "cannot read them well. Use one that was made for their language."
    )


def cut_in_training(about: TrainedOn) -> str:
    return (
        f"Texts that training cuts at {about.cut_at:,} tokens: {about.cut_texts:,}. "
        "--sentence-tokens moves the cut, up to the model's own limit."
    )


def option(line: BaselineScores) -> str:
    """Name a baseline for a reader who knows neither the paper nor the run."""
    if line.kind == "paper" and line.name == "the paper's template":
        return "the PromptBERT paper's template"
    if line.kind == "none":
        return "the original model with no prompt"
    is_on_their_vectors = line.kind in ("logistic", "class_mean", "hybrid")
    if is_on_their_vectors and not line.is_of_the_winner:
        return f"{line.name} on your present vectors"
    return line.name


def footprint(texts_per_second: float | None, parameters: int | None, dimensions: int) -> str:
    """Give a speed and a size."""
    parts = [f"{dimensions:,} dimensions"]
    if parameters:
        parts.insert(0, f"{parameters / 1e6:,.0f}M weights")
    if texts_per_second:
        parts.insert(0, f"{float(f'{texts_per_second:.2g}'):,g} texts a second")
    return ", ".join(parts)


def base(about: Base) -> str:
    """Give a raced base's score, speed and size."""
    score = f"{figure(about.dev)} on dev" if about.dev else "out after the first round"
    size = footprint(about.texts_per_second, about.parameters, about.dimensions)
    return f"{about.name} ({score}, {size})"


def cost(about: SideEffect) -> str:
    """Say what a fit did to the score on other texts."""
    change = f"from {about.shipped.score:.2f} to {about.winner.score:.2f}"
    if about.gain.high >= 0:
        noise = ", which is within noise" if about.gain.low <= 0 else ""
        return f"On {about.name} the score goes {change}{noise}."
    return (
        f"The fit to your labels has a cost: on {about.name} the score falls {change}. Keep the "
        "model as it was for such texts."
    )


def copies(data: Data) -> str:
    return (
        f"{data.name}: {data.copies:,} of {data.items:,} {unit(data)} are copies or near copies of "
        "another. Each such group counts as one in the intervals."
    )


def not_your_data(scored: Data) -> str:
    return f"Nothing is measured on your data, only on {scored.name}: give --data for that."


def refinements(recipe: Mapping[str, Any]) -> str:
    """Describe how a recipe differs from the way in which the paper reads its template."""
    trained = {"weights": "trained weights", "prompt": "a soft prompt", "head": "a head"}
    parts = [what for name, what in trained.items() if name in recipe]
    if labels := recipe.get("labels"):
        parts.append(f"a classifier of {len(labels):,} labels")
    if removed := recipe.get("remove"):
        parts.append(f"without {', '.join(removed)}")
    for side in ("query", "document"):
        own = recipe.get(f"{side}_template")
        if own and own != recipe["template"]:
            parts.append(f"a {side} as “{own}”")
    if stage := recipe.get("second_stage"):
        parts.append(f"second stage “{stage}”")
    if masks := recipe.get("masks"):
        parts.append(f"{_plural('mask', len(masks))} {' and '.join(map(str, masks))}")
    if layer := recipe.get("layer"):
        parts.append(f"layer {layer}")
    if layers := recipe.get("layers"):
        parts.append(f"layers {', '.join(map(str, layers))} side by side")
    if top_k := recipe.get("top_k"):
        parts.append(f"the top {top_k:,} tokens")
    if weight := recipe.get("word_weight"):
        parts.append(f"each word at {weight:g}")
    if "denoising" in recipe:
        parts.append("denoised with [PAD]" if recipe["denoising"] == "pad" else "denoised")
    is_worded = recipe["readout"] in ("mask", "last") and not recipe["template"].endswith("[X]")
    if is_worded and recipe["end_punctuation"] != ".":
        end = recipe["end_punctuation"]
        parts.append(f"end punctuation “{end}”" if end else "no end punctuation")
    if whitening := recipe.get("whitening"):
        power, size = whitening["power"], whitening["dimensions"]
        how = f"whitened with power {power:g}" if power else "centred"
        parts.append(f"{how}, in {size} dimensions" if size else how)
    if linear_map := recipe.get("linear_map"):
        side = " of the query" if linear_map.get("queries_only") else ""
        size = f" to {linear_map['dimensions']} dimensions" if "dimensions" in linear_map else ""
        how = f"{linear_map['fit']}, strength {linear_map['strength']:g}"
        parts.append(f"a linear map{side}{size} ({how})")
    if rare_words := recipe.get("rare_words"):
        parts.append(f"rare words, at {rare_words['share']:.0%}")
    if recipe.get("passages"):
        parts.append("long documents in passages")
    return "; ".join(parts)


def whole_recipe(recipe: Mapping[str, Any]) -> str:
    refined = refinements(recipe)
    template = "the text with no prompt" if recipe["template"] == "[X]" else recipe["template"]
    return f"{template}  ({refined})" if refined else str(template)


def whole_system(winner: Winner) -> str:
    recipe = whole_recipe(winner.recipe)
    if winner.predictor is None or winner.predictor.is_plain:
        return recipe
    return f"{recipe}, and then {winner.predictor.title}"


def fitted_on(fit: FittedOn) -> str:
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
    """Say whether the courses are candidate prompts."""
    return bool(record.training and any("depth" in c.choices for c in record.training.courses))


def is_halving(record: Record) -> bool:
    """Say whether the courses are candidate rates and lengths."""
    return bool(record.training and any("steps" in c.choices for c in record.training.courses))


def choices(course: TrainingTrial) -> str:
    """Describe a candidate prompt's hyperparameters, without its template."""
    told = course.choices
    return (
        f"{told['depth']}, {told['extra vectors']} extra, rate {told['learning rate']}, "
        f"temperature {told['temperature']}"
    )


def is_cross_fitted(record: Record) -> bool:
    """Say whether the winner's dev score is of whitenings that each had not seen the item."""
    if not (record.winner and "whitening" in record.winner.recipe):
        return False
    if any("whitening" in each.recipe for each in record.finalists):  # it met the pool as saved
        return False
    return bool(record.readout and record.readout.fit and record.readout.fit.cross_fitted)


def edits(before: str, after: str) -> list[tuple[str, str]]:
    """Give the pieces of both templates in order, each marked as kept, removed or added."""
    old, new = (re.findall(r"\[X\]|\[MASK\]|\w+|.", text, re.DOTALL) for text in (before, after))
    pieces = []
    for kind, a, b, c, d in SequenceMatcher(str.isspace, old, new, autojunk=False).get_opcodes():
        if kind == "equal":
            pieces.append(("kept", "".join(new[c:d])))
        else:
            pieces += [("removed", "".join(old[a:b])), ("added", "".join(new[c:d]))]
    return [(kind, text) for kind, text in pieces if text]


def effort(record: Record) -> str:
    if record.stages:
        return f"{', '.join(stage.name for stage in record.stages)}, in {duration(record.seconds)}"
    if training := record.training:
        steps = sum(len(course.losses) for course in training.courses)
        what = "seeds"
        if is_tuning(record):
            what = "prompts"
        elif is_halving(record):
            what = "trials"
        seeds = f" over {len(training.courses)} {what}" if len(training.courses) > 1 else ""
        return (
            f"{steps:,} {_plural('step', steps)}{seeds} at batch {training.batch_size:,}, "
            f"in {duration(record.search_seconds)}"
        )
    count = len(record.entries)
    return (
        f"{count:,} {_plural('candidate', count)} in {duration(record.search_seconds)}, "
        f"as much work as scoring {record.passes:.1f} of them on all of dev"
    )


def origin(record: Record) -> str:
    line = f"`prompt-search {command(record)}`: {effort(record)}"
    if record.training:
        line += f", on {record.training.corpus.examples:,} {record.training.corpus.kind}"
    return line


def readout_effort(record: Record) -> str:
    search, winner = record.readout, record.winner
    assert search and winner
    line = f"{search.tried:,} read-outs were tried, in {duration(search.seconds)}."
    if search.readout is None:
        whole = [e.gap.score for e in search.entries if e.gap and e.status == "full"]
        best = max(whole, default=0)
        if best <= 0:
            return f"{line} On all of dev, none gained over the words alone."
        return f"{line} The best gained {best:.2f} on all of dev: too little to be worth a change."
    if search.fit and "whitening" in winner.recipe:
        return f"{line} {fitted_on(search.fit)}"
    return line
