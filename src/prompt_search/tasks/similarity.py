"""Scored pairs, judged by the Spearman correlation of their cosines with their labels."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from embedders.errors import DataError
from embedders.recipe import digest
from prompt_search.data.corpus import identity
from prompt_search.data.pairs import Pair, Pairs
from prompt_search.tasks.protocol import Floats, Items, Outputs
from reports.record import Data, Mistake

if TYPE_CHECKING:
    from torch import Tensor

_FEWEST_PAIRS = 3


class SimilarityTask:
    def __init__(self, pairs: Pairs) -> None:
        self.pairs = pairs.rows
        self.labels = np.array([pair.score for pair in self.pairs])
        if len(self.pairs) < _FEWEST_PAIRS:
            raise DataError(
                f"{pairs.name!r} has too few pairs to rank: {len(self.pairs)}. "
                f"Give at least {_FEWEST_PAIRS}, and hundreds to tell templates apart."
            )
        if not np.isfinite(self.labels).all():
            raise DataError(f"{pairs.name!r} has a score that is not a number. Remove its row.")
        if np.ptp(self.labels) == 0:
            raise DataError(
                f"Every pair in {pairs.name!r} has the score {self.labels[0]:g}, so there is no "
                "ranking to match. Give pairs with different scores."
            )
        self.data = Data(
            name=pairs.name,
            source=pairs.source,
            metric="spearman",
            items=len(self.pairs),
            fingerprint=digest(self.pairs),
        )

    def shuffled(self, rng: np.random.Generator) -> Items:
        return rng.permutation(len(self.pairs))

    def texts(self, items: Items) -> list[str]:
        return [text for item in items for text in self.pairs[item][:2]]

    def outputs(self, items: Items, vectors: "Tensor") -> Outputs:
        units = vectors / vectors.norm(dim=1, keepdim=True)
        # The cosine, in the form that gives equal texts exactly 1: rounding must not rank them.
        cosines: Outputs = (1 - (units[0::2] - units[1::2]).square().sum(1) / 2).cpu().numpy()
        return cosines

    def metric(self, items: Items, outputs: Outputs, weights: Floats) -> Floats:
        x, y = centred_ranks(outputs, weights), centred_ranks(self.labels[items], weights)
        xy, xx, yy = (np.einsum("ri,ri,ri->r", weights, a, b) for a, b in [(x, y), (x, x), (y, y)])
        scale = np.sqrt(xx * yy)
        scores: Floats = 100 * np.divide(xy, scale, out=np.zeros_like(xy), where=scale > 1e-9)
        return scores

    def mistakes(self, outputs: Outputs, count: int) -> list[Mistake]:
        once = np.ones((1, len(outputs)))
        wanted, given = (
            100 * (centred_ranks(values, once)[0] / len(outputs) + 0.5)
            for values in (self.labels, outputs)
        )
        return [
            Mistake(
                texts=list(self.pairs[item][:2]),
                label=self.pairs[item].score,
                output=float(outputs[item]),
                label_percentile=wanted[item],
                output_percentile=given[item],
            )
            for item in np.argsort(-abs(wanted - given), kind="stable")[:count]
        ]

    def geometry(self, items: Items, vectors: "Tensor") -> tuple[float, float]:
        """Alignment and uniformity (Wang and Isola 2020), from the vectors of `texts(items)`.

        The pairs that should align are those in the top fifth of the labels' range.
        """
        import torch

        labels, units = self.labels[items], torch.nn.functional.normalize(vectors.cpu())
        alike = labels >= labels.max() - np.ptp(labels) / 5
        alignment = (units[0::2] - units[1::2]).square().sum(1).numpy()[alike].mean()
        distances = (2 - 2 * units @ units.T)[~torch.eye(len(units), dtype=torch.bool)]
        return float(alignment), float((-2 * distances).exp().mean().log())

    def shared(self, others: Iterable[Pair]) -> NDArray[np.bool_]:
        """Which of these pairs are among `others`, in either order and any case."""
        theirs = set(map(_identity, others))
        return np.array([_identity(pair) in theirs for pair in self.pairs])

    def subset(self, items: Items) -> "SimilarityTask":
        rows = [self.pairs[item] for item in items]
        return SimilarityTask(Pairs(self.data.name, self.data.source, rows))


def centred_ranks(values: NDArray[np.floating], weights: Floats) -> Floats:
    """Mid-ranks about their mean, [rows, items], as if item i were there `weights[row, i]` times.

    One sort serves every row, which makes a bootstrap several times quicker than ranking afresh.
    """
    _, group, sizes = np.unique(values, return_inverse=True, return_counts=True)
    up_to = weights[:, np.argsort(values)].cumsum(1)[:, sizes.cumsum() - 1]  # [rows, distinct]
    middles: Floats = up_to - (np.diff(up_to, prepend=0) + up_to[:, -1:]) / 2
    return middles[:, group]


def _identity(pair: Pair) -> frozenset[str]:
    return frozenset(map(identity, pair[:2]))
