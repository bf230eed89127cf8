"""The losses, each over a batch's vectors: [examples, views, width]."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, cross_entropy, normalize


def info_nce(vectors: Tensor, identities: Tensor, temperature: float) -> Tensor:
    """Compute the loss of finding each anchor's positive among all positives and hard negatives.

    `identities`, [examples, views], is equal for equal texts. No copy of an anchor or of its
    positive counts as a negative, and nor does the positive of an equal anchor.
    """
    count, units = len(vectors), normalize(vectors, dim=2)
    logits = units[:, 0] @ units[:, 1:].transpose(0, 1).flatten(0, 1).T / temperature
    anchors, positives, candidates = identities[:, :1], identities[:, 1:2], identities[:, 1:].T
    false = (candidates.flatten() == anchors) | (candidates.flatten() == positives)
    false[:, :count] |= anchors == anchors.T
    own = torch.arange(count, device=vectors.device)
    false[own, own] = False
    return cross_entropy(logits.masked_fill(false, -torch.inf), own)


def among_classes(
    vectors: Tensor, classes: Sequence[frozenset[str]], identities: Tensor, temperature: float
) -> Tensor:
    """Compute the loss of finding, for every text, the batch's other texts of its classes.

    This is supervised contrastive learning. `classes` go column by column. A text with several
    classes is to find another in proportion to the square of the F1 between theirs.
    """
    units, texts = normalize(vectors.transpose(0, 1).flatten(0, 1)), identities.T.flatten()
    is_copy = texts[:, None] == texts
    f1 = [[2 * len(one & other) / (len(one) + len(other)) for other in classes] for one in classes]
    wanted = torch.tensor(f1, device=vectors.device).square().masked_fill(is_copy, 0)
    logits = (units @ units.T / temperature).masked_fill(is_copy, torch.finfo(units.dtype).min)
    totals = wanted.sum(1)
    losses = -(wanted * logits.log_softmax(1)).sum(1) / totals.clamp(min=1e-9)
    return losses.sum() / (totals > 0).sum().clamp(min=1)


def cosent(vectors: Tensor, scores: Tensor, temperature: float) -> Tensor:
    """Compute log(1 + Σ exp((cos_j − cos_i) / τ)), over pairs i that are scored above pairs j."""
    cosines = cosine_similarity(vectors[:, 0], vectors[:, 1]) / temperature
    gaps = (cosines - cosines[:, None]).masked_fill(scores[:, None] <= scores, -torch.inf)
    return torch.cat([gaps.new_zeros(1), gaps.flatten()]).logsumexp(0)
