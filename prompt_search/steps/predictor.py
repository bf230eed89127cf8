"""The step that chooses how vectors become answers."""

from prompt_search.improving.context import RunContext
from prompt_search.improving.improve import Step
from prompt_search.predictors.table import fitting_tokens, rivals_for, standing_alone
from prompt_search.scoring.system import System


class FitPredictor(Step):
    """Tries the rules for labels and their blends, or some shares of BM25.

    A cosine has met every other labelled text, and a cross-fitted rule only three quarters of them.
    So the nearest text is cross-fitted too, and takes the cosine's place.
    """

    title = "Choosing a predictor"
    rescores_the_best = True

    def estimate(self, best: System, run: RunContext) -> float:
        return fitting_tokens(run.dev) if rivals_for(run.dev) else 0

    def fits(self, best: System, run: RunContext) -> float:
        return len(rivals_for(run.dev))

    def propose(self, best: System, run: RunContext) -> list[System]:
        rivals = rivals_for(run.dev)
        if not (rivals and best.is_vectors_alone and run.train_and_dev):
            return []
        usual, *others = rivals
        plain = standing_alone(best.predictor, run.dev)
        return [System(best.recipe, predictor) for predictor in (usual, plain, *others)]

    def usually_gains(self, run: RunContext) -> bool:
        return True
