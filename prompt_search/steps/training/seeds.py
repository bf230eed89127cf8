"""The step that trains as the paper does, once for each seed. A classifier is trained so too."""

from dataclasses import dataclass, replace

from prompt_search.improving.context import RunContext
from prompt_search.improving.journal import Trial
from prompt_search.scoring.system import System
from prompt_search.settings.trainings import MethodOptions
from prompt_search.steps.training.method import is_too_short_for_a_head, read_bare
from prompt_search.steps.training.trainer import Trainer, TrainingStep


@dataclass(frozen=True, kw_only=True)
class Train(TrainingStep):
    from_words: bool = False
    """Whether a soft prompt is put aside first. Weights train better from its template's words."""

    def propose(self, best: System, run: RunContext) -> list[System]:
        if self.from_words:
            best = System.of(replace(best.recipe.as_embedder(), prompt=None))
        options, method = self.options, self._method(best, run)
        schedule = self._schedule(method, run, options.learning_rate)
        if isinstance(options, MethodOptions) and self.corpus.examples.kind == "triplets":
            is_asked_for = options.head is not None or options.denoising is not None
            has_new_head = method.recipe.head is not None and best.recipe.head is None
            if has_new_head and not is_asked_for and is_too_short_for_a_head(schedule):
                method = read_bare(method, best.recipe)
        trainer = Trainer(self, method, schedule, run)
        seeds = range(run.seed, run.seed + self.seeds)
        trials = [Trial(f"seed {seed}", method, replace(schedule, seed=seed)) for seed in seeds]
        finalists = []
        for number, trial in enumerate(trials, start=1):
            trainer.train(trial, steps_after=schedule.steps * (len(trials) - number))
            finalists.append(trainer.finalist(trial))
            if run.budget.is_cut:
                break
        trainer.log.seeds = [system.recipe for system in finalists]
        return finalists
