"""All that `analyze` found, as one JSON value. Scores are ×100."""

from typing import Any, Literal

from reports import wording
from reports.decision import Decision
from reports.record import Data, Score, Slot, Value

FORMAT = 1
TEMPLATE = "the template"
"""This names the read-out of a recipe's own template."""
_A_TREND = 0.4  # a rank correlation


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

    @property
    def name(self) -> str:
        name = self.readout if self.readout == TEMPLATE else f"the {self.readout} read-out"
        return f"{name} at layer {self.layer}" if self.layer else name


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
    """Say whether anything that the page scores is surely better than the recipe."""
    own = findings.score
    plain = [each for each in findings.readings if each.readout != TEMPLATE]
    best = max(plain, key=lambda reading: reading.score.score, default=None)
    if best and best.score.low > own.high:
        layer = f" --layer {best.layer}" if best.layer else ""
        reason = (
            f"That scores {best.score.score:.2f} on this data, and the recipe {own.score:.2f}. "
            f"The evaluate command takes it as --readout {best.readout}{layer}."
        )
        return Decision("other", f"Use {best.name} instead.", reason)

    variants = _variants(findings)
    gains = {name: v.gain.score for name, v in variants.items() if v.gain and v.gain.low > 0}
    if gains and max(gains.values()) >= wording.TINY:
        name = max(gains, key=gains.__getitem__)
        reason = f"It {_change(variants[name])} {name}, but that is the best of many tries."
        return Decision("confirm", f"Promising: try it {name}, and confirm on more data.", reason)

    scores = {reading.name: reading.score.score for reading in findings.readings}
    scores |= {f"the static mean, {v.name}": v.score.score for v in findings.token_bias.removals}
    name = max(scores, key=scores.__getitem__)
    if scores[name] - own.score >= wording.TINY:
        reason = (
            f"That scores {scores[name]:.2f} on this data, and the recipe {own.score:.2f}, but it "
            "is the best of many tries."
        )
        return Decision("confirm", f"Promising: try {name}, and confirm on more data.", reason)
    reason = (
        f"It scores {own.score:.2f}. No other layer or pooling is a point ahead on this data, and "
        "no change to the template surely gains a point."
    )
    return Decision("keep", "Keep this recipe.", reason)


def _variants(findings: Findings) -> dict[str, Variant]:
    prompt = findings.prompt
    variants = {f"without “{drop.name}”": drop for drop in prompt.drops}
    if prompt.snapped:
        variants["snapped to its nearest words"] = prompt.snapped
    if prompt.bias and prompt.bias.denoised:
        how = "without" if "denoising" in findings.recipe else "with"
        variants[f"{how} denoising"] = prompt.bias.denoised
    return variants


def _change(variant: Variant) -> str:
    """Give a paired change, which leaves any whitening out on both sides."""
    gain = variant.gain
    if gain is None:
        return f"scores {variant.score.score:.2f}"
    noise = ", which is within noise" if gain.low <= 0 <= gain.high else ""
    return f"{'gains' if gain.score >= 0 else 'loses'} {abs(gain.score):.2f} points{noise}"


def _tokens(drops: list[Variant]) -> str:
    """Name the token that is missed most, and the one that it does best without."""
    gains = [(drop.gain, drop) for drop in drops if drop.gain]
    missed = [(gain.score, drop) for gain, drop in gains if gain.high < 0]
    harmful = [(gain.score, drop) for gain, drop in gains if gain.low > 0]
    sentences = []
    if missed:
        _, drop = min(missed, key=lambda each: each[0])
        sentences.append(f"It needs “{drop.name}” most: without that token, it {_change(drop)}.")
    if harmful:
        _, drop = max(harmful, key=lambda each: each[0])
        sentences.append(f"It does better without “{drop.name}”: it then {_change(drop)}.")
    return " ".join(sentences) or "No single token of the template matters by more than noise."


def _anisotropy(correlation: float, count: int) -> str:
    trend = "the one says little about the other"
    if correlation <= -_A_TREND:
        trend = "the less anisotropic ones tend to score higher"
    elif correlation >= _A_TREND:
        trend = "the more anisotropic ones tend to score higher"
    return (
        f"Over {count} read-outs, anisotropy and score have a rank correlation of "
        f"{correlation:+.2f}: {trend}."
    )


def summarise(findings: Findings) -> list[str]:
    """Give a sentence for each part of an analysis."""
    prompt, (every, *fewer) = findings.prompt, findings.token_bias.removals
    least_biased = max(fewer, key=lambda variant: variant.score.score)
    static = "and leaving tokens out does not raise that"
    if least_biased.score.score > every.score.score:
        static = f"and at best {least_biased.score.score:.2f} with some tokens left out"
    lines = [
        f"It scores {findings.score.score:.2f}. The mean of the static embeddings scores "
        f"{every.score.score:.2f}, {static}."
    ]
    if best := max(findings.readings, key=lambda reading: reading.score.score, default=None):
        lines.append(f"Of the plain read-outs, {best.name} scores most: {best.score.score:.2f}.")
    if findings.correlation is not None:
        lines.append(_anisotropy(findings.correlation, len(findings.readings)))
    if prompt.drops:
        lines.append(_tokens(prompt.drops))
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
