"""All that `analyze` found, as one JSON value. Scores are ×100."""

from typing import Any, Literal

from reports import wording
from reports.decision import Decision
from reports.record import Data, Score, Slot, Value

FORMAT = 1


class Token(Value):
    """A token's static embedding, projected on the vocabulary's first two principal axes."""

    text: str
    x: float
    y: float
    count: int
    has_capital: bool
    kind: Literal["word", "subword", "punctuation"]


class Variant(Value):
    """A recipe with one change, and its paired gain over what it was changed from."""

    name: str
    score: Score
    gain: Score | None
    template: str | None = None


class TokenBias(Value):
    counted_in: str
    tokens: list[Token]
    """These are a sample of the vocabulary."""
    anisotropy: float
    """This is the mean cosine of two tokens."""
    frequent: list[str]
    removals: list[Variant]
    """Each variant removes more tokens than the one before, and is compared with it."""


class Reading(Value):
    readout: str
    layer: int | None
    score: Score
    anisotropy: float
    alignment: float
    uniformity: float


class Prediction(Value):
    text: str
    words: list[tuple[str, float]]
    """Each word comes with its probability."""


class Bias(Value):
    """A template's bias is the vector that it gives with no sentence in it."""

    share: float
    """This is the mean share of an embedding's squared length that lies along the bias."""
    denoised: Variant | None


class Holdings(Value):
    """These findings are about the prompt alone, so any whitening is left out."""

    score: Score
    predictions: list[Prediction]
    drops: list[Variant]
    bias: Bias | None
    slots: list[Slot]
    snapped: Variant | None


class Findings(Value):
    format: int = FORMAT
    recipe: dict[str, Any]
    data: Data
    score: Score
    token_bias: TokenBias
    readings: list[Reading]
    correlation: float | None
    """This is Spearman's correlation between the readings' anisotropies and their scores."""
    prompt: Holdings
    seconds: float
    versions: dict[str, str]


def advise(findings: Findings) -> Decision:
    """Say whether one of the simple changes that were scored is surely better than the recipe."""
    own, prompt = findings.score, findings.prompt
    best = max(findings.readings, key=lambda reading: reading.score.score, default=None)
    if best and best.score.low > own.high:
        layer = f" --layer {best.layer}" if best.layer else ""
        reason = (
            f"That scores {best.score.score:.2f} on this data, and the recipe {own.score:.2f}. "
            f"The evaluate command takes it as --readout {best.readout}{layer}."
        )
        name = f"{best.readout} read-out" + (f" at layer {best.layer}" if best.layer else "")
        return Decision("other", f"Use the {name} instead.", reason)
    variants = {f"without “{drop.name}”": drop for drop in prompt.drops}
    if prompt.bias and prompt.bias.denoised:
        how = "without" if "denoising" in findings.recipe else "with"
        variants[f"{how} denoising"] = prompt.bias.denoised
    gains = {name: v.gain.score for name, v in variants.items() if v.gain and v.gain.low > 0}
    if gains and max(gains.values()) >= wording.TINY:
        name = max(gains, key=gains.__getitem__)
        reason = f"It {_change(variants[name])} {name}, but that is the best of many tries."
        return Decision("confirm", f"Promising: try it {name}, and confirm on more data.", reason)
    reason = (
        f"It scores {own.score:.2f}. No other layer, plain pooling or shorter template was surely "
        "better on this data."
    )
    return Decision("keep", "Keep this recipe.", reason)


def _change(variant: Variant) -> str:
    """Give a paired change, which leaves any whitening out on both sides."""
    gain = variant.gain
    if gain is None:
        return f"scores {variant.score.score:.2f}"
    noise = ", which is within noise" if gain.low <= 0 <= gain.high else ""
    return f"{'gains' if gain.score >= 0 else 'loses'} {abs(gain.score):.2f} points{noise}"


def _most_needed(drops: list[Variant]) -> str:
    missed = [drop for drop in drops if drop.gain and drop.gain.high < 0]
    if not missed:
        return "No single token of the template matters by more than noise."
    worst = min(missed, key=lambda drop: drop.score.score)
    return f"Of its tokens it needs “{worst.name}” most: without that, it {_change(worst)}."


def summarise(findings: Findings) -> list[str]:
    """Give a sentence for each part of an analysis."""
    prompt, (every, *_, fewer) = findings.prompt, findings.token_bias.removals
    lines = [
        f"It scores {findings.score.score:.2f}. The mean of the static embeddings scores "
        f"{every.score.score:.2f}, and {fewer.score.score:.2f} without the biased tokens."
    ]
    if findings.correlation is not None:
        lines.append(
            f"Over {len(findings.readings)} read-outs, anisotropy and score have a rank "
            f"correlation of {findings.correlation:+.2f}. It would be −1 if isotropy decided."
        )
    if prompt.drops:
        lines.append(_most_needed(prompt.drops))
    if prompt.snapped:
        lines.append(f"Snapped to its nearest words, it {_change(prompt.snapped)}.")
    if prompt.bias and prompt.bias.denoised:
        how = "Without" if "denoising" in findings.recipe else "With"
        lines.append(
            f"{how} denoising, which subtracts the template's own vector, it "
            f"{_change(prompt.bias.denoised)}."
        )
    if prompt.bias:
        lines.append(
            f"{prompt.bias.share:.0%} of an embedding's squared length lies along the template's "
            "own bias, which is what it gives with no sentence in it."
        )
    return lines
