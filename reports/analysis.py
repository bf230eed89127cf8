"""All that `analyze` found, as one JSON value. Scores are ×100."""

from typing import Any, Literal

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
        worst = min(prompt.drops, key=lambda drop: drop.score.score)
        lines.append(f"It depends most on “{worst.name}”: without it, {worst.score.score:.2f}.")
    if prompt.snapped:
        lines.append(f"Snapped to its nearest words, it scores {prompt.snapped.score.score:.2f}.")
    if prompt.bias:
        lines.append(
            f"{prompt.bias.share:.0%} of an embedding's squared length lies along the template's "
            "own bias, which is what it gives with no sentence in it."
        )
    return lines
