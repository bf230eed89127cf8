"""What the predictors of labels share: deciding, probabilities, and how sure they are."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from embedders.arrays import Arrays
from embedders.errors import ModelError
from embedders.exporting.formats import LinearLabels
from embedders.recipe import Recipe
from prompt_search.predictors.chances import chances, fit_curve
from prompt_search.predictors.encoder import Encoder, Matrix
from prompt_search.predictors.protocol import Fold, Predictor
from prompt_search.predictors.words import UNSPACED, spelled_out
from prompt_search.settings.values import NO_LABEL

if TYPE_CHECKING:
    from prompt_search.tasks.protocol import Items, Outputs, Task

_TEXTS_AT_ONCE = 256  # each may have a cosine with every labelled text
_SHARES = np.linspace(0, 1, 201)  # at which the confidences on dev are kept
_LOG_SCALES = (-5, 7)
_SCORES_FOR_A_SCALE = 1_000_000  # one number needs no more


class Scores(NamedTuple):
    labels: Matrix
    """This is [texts, labels]. The highest is the likeliest."""
    confidence: Matrix
    """This is low for a text that belongs to no class, or to one that is hard to tell."""


@dataclass(frozen=True, kw_only=True)
class Labeller(Predictor):
    """Gives each text a label, or where a text may have several, all that score high enough."""

    uses_labels = True
    cut: ClassVar[float] = 0
    """A text that may have several labels gets its best one, and any that score above this."""

    names: bool = False
    """Whether each label's name is one more example of it, where the name is words."""
    labels: tuple[str, ...] = field(default=(), compare=False)
    has_several: bool = field(default=False, compare=False)

    @abstractmethod
    def learn(self, texts: list[str], has_label: Matrix, encoder: Encoder) -> dict[str, Matrix]:
        """Give its arrays. `has_label` is [texts, labels], of 0 and 1."""

    @abstractmethod
    def score(self, texts: Sequence[str], encoder: Encoder) -> Scores: ...

    @property
    def named_labels(self) -> list[str]:
        """List the user's own labels. A text that has none is in a class that only we know of."""
        return [label for label in self.labels if not (self.has_several and label == NO_LABEL)]

    def suits(self, task: Task) -> bool:
        return task.gives in ("labels", "label sets")

    def fit(self, train: Task, encoder: Encoder) -> Self:
        texts, label_sets = train.known_labels()
        labels = tuple(sorted({label for own in label_sets for label in own}))
        named = _names_in_words(labels) if self.names else {}
        knowing = replace(self, labels=labels, has_several=train.gives == "label sets")
        has_label = knowing._marks([*label_sets, *([label] for label in named)])
        arrays = knowing.learn([*texts, *named.values()], has_label, encoder)
        return replace(knowing, arrays=Arrays.of(**arrays))

    def scores(self, texts: Sequence[str], encoder: Encoder) -> Scores:
        starts = range(0, len(texts), _TEXTS_AT_ONCE)
        parts = [self.score(texts[start : start + _TEXTS_AT_ONCE], encoder) for start in starts]
        if not parts:
            return Scores(np.empty((0, len(self.labels)), np.float32), np.empty(0, np.float32))
        return Scores(*(np.concatenate(each) for each in zip(*parts, strict=True)))

    def outputs(self, task: Task, items: Items, encoder: Encoder) -> Outputs:
        return task.answering(items, self.decide(self.scores(task.texts(items), encoder)))

    def decide(self, scores: Scores) -> list[list[str]]:
        """Give each text's labels, the likeliest first."""
        found = []
        for row in scores.labels:
            best = self.labels[row.argmax()]
            if self.has_several and not row.any():  # no rule knows anything of this text
                best = NO_LABEL
            if not self.has_several or best == NO_LABEL:
                found.append([best])
                continue
            above = np.argsort(-row, kind="stable")[: max(1, (row > self.cut).sum())]
            found.append([self.labels[at] for at in above if self.labels[at] != NO_LABEL])
        return found

    def probabilities(self, scores: Scores) -> Matrix:
        return self._probabilities(scores.labels, self._scale)

    def chance_of_being_right(self, scores: Scores) -> Matrix:
        """Give the share of right answers on cross-fitted dev, at each text's confidence."""
        if self.calibration is None or "curve" not in self.calibration.values:
            return np.asarray(self.probabilities(scores).max(1))
        return chances(scores.confidence, self.calibration.values["curve"])

    def as_linear(self, recipe: Recipe) -> LinearLabels | None:
        """Give the one layer from a recipe's vectors to `probabilities`, if that is all it does."""
        return None

    def _linear(self, weight: Matrix, bias: Matrix, *, reads_units: bool) -> LinearLabels:
        labels: list[str | None] = list(self.labels)
        if self.has_several:
            labels = [None if label == NO_LABEL else label for label in self.labels]
            bias = bias - self.cut
        weight, bias = self._scale * weight, self._scale * bias
        return LinearLabels(labels, weight, bias, reads_units, self.has_several)

    @property
    def _scale(self) -> float:
        return float(self.calibration.values["scale"][0]) if self.calibration else 1.0

    def refuses(self, confidence: Matrix, share: float) -> NDArray[np.bool_]:
        """Mark the texts below the confidence that this share of cross-fitted dev was below."""
        if self.calibration is None:
            raise ModelError("This model has no threshold to reject by. Run its command again.")
        if share == 0:
            return np.zeros(len(confidence), bool)
        return confidence < np.interp(share, _SHARES, self.calibration.values["confidences"])

    def calibrated(self, dev: Task, outputs: Outputs, folds: Iterable[Fold]) -> Self:
        wanted = dev.label_sets() or dev.known_labels()[1]
        confidences, labelled, is_right = [], [], []
        stride = 1 + dev.data.items * len(self.labels) // _SCORES_FOR_A_SCALE
        for items, predictor, encoder in folds:
            assert isinstance(predictor, Labeller)
            scores = predictor.scores(dev.texts(items), encoder)
            confidences.append(scores.confidence)
            marks = predictor._marks([wanted[at] for at in items[::stride]])
            labelled.append((scores.labels[::stride], marks))
            for item, given in zip(items, predictor.decide(scores), strict=True):
                is_right.append(set(given) == set(wanted[item]))
        calibration = Arrays.of(
            scale=np.array([self._best_scale(labelled)]),
            confidences=np.quantile(np.concatenate(confidences), _SHARES),
            curve=fit_curve(np.concatenate(confidences), is_right),
        )
        return replace(self, calibration=calibration)

    def _best_scale(self, folds: Sequence[tuple[Matrix, Matrix]]) -> float:
        """Find the temperature with the least log loss. As in Platt's method, no label is sure."""
        from scipy.optimize import minimize_scalar
        from scipy.special import xlogy

        doubt = 1 / (sum(len(scores) for scores, _ in folds) + 2)

        def loss(log_scale: float) -> float:
            total = 0.0
            for scores, has_label in folds:
                given = self._probabilities(scores.astype(float), np.exp(log_scale))
                given = given.clip(1e-12, 1 - 1e-12)
                wanted = has_label * (1 - doubt) + doubt / max(2, scores.shape[1])
                total -= xlogy(wanted, given).sum()
                if self.has_several:
                    total -= xlogy(1 - wanted, 1 - given).sum()
            return total

        return float(np.exp(minimize_scalar(loss, bounds=_LOG_SCALES, method="bounded").x))

    def _probabilities(self, scores: NDArray[np.floating], scale: float) -> Matrix:
        from scipy.special import expit, softmax

        if self.has_several:
            return np.asarray(expit(scale * (scores - self.cut)))
        return np.asarray(softmax(scale * scores, axis=1))

    def _marks(self, label_sets: Sequence[Sequence[str]]) -> Matrix:
        places = {label: place for place, label in enumerate(self.labels)}
        marks = np.zeros((len(label_sets), len(places)), np.float32)
        for row, own in enumerate(label_sets):
            marks[row, [places[label] for label in own if label in places]] = 1
        return marks


def _names_in_words(labels: Sequence[str]) -> dict[str, str]:
    """Spell out the names that say something. `LABEL_3`, `B` and `17` do not."""
    spelled = {label: spelled_out(label) for label in labels if label != NO_LABEL}
    letters = {label: re.sub(r"[\d\s]", "", name) for label, name in spelled.items()}
    uses = Counter(letters.values())
    has_word = re.compile(rf"[^\d\s]{{3}}|[{UNSPACED}]").search
    return {
        label: name
        for label, name in spelled.items()
        if has_word(name) and uses[letters[label]] == 1
    }
