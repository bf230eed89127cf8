"""The generators that stand before and after the user's: given recipes, and a template a side."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from embedders.recipe import Recipe
from embedders.template import SENTENCE
from generators.protocol import Candidate, Context

_TEMPLATES = 5


@dataclass(frozen=True)
class Given:
    """Proposes an embedder's baselines, so that the winner is never a step back from them."""

    name = "baseline"
    recipes: Sequence[Recipe]

    def propose(self, context: Context) -> Iterator[Sequence[Candidate]]:
        yield list(map(Candidate, self.recipes))


class Sides:
    """Tries the best templates on the leader's documents alone, and then on its queries alone."""

    name = "sides"

    def propose(self, context: Context) -> Iterator[Sequence[Candidate]]:
        trials = context.trials()
        if not trials:
            return
        best = list(dict.fromkeys(trial.candidate.recipe.template for trial in trials))[:_TEMPLATES]
        leader = trials[0].candidate.recipe
        for_documents = best if leader.readout == "mask" else [*best, SENTENCE]
        yield [
            Candidate(replace(leader, document_template=template), leader, "documents")
            for template in for_documents
        ]
        leader = context.trials()[0].candidate.recipe
        fixed = replace(leader, document_template=leader.side("document").template)
        yield [Candidate(replace(fixed, template=t), leader, "queries") for t in best]
