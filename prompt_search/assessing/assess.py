"""The one assessment of a command, after all its choices have been made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from embedders.recipe import Recipe, digest
from prompt_search.assessing.advice import advise
from prompt_search.assessing.baselines import judge_baselines
from prompt_search.assessing.cut_offs import refusals, thresholds
from prompt_search.assessing.failures import find_failures
from prompt_search.assessing.folds import cross_validate
from prompt_search.assessing.side_effects import side_effects
from prompt_search.assessing.updates import weigh
from prompt_search.improving.context import RunContext
from prompt_search.improving.journal import Journal
from prompt_search.improving.stages import Work
from prompt_search.plan import Baseline, Plan
from prompt_search.predictors.table import fitting_tokens
from prompt_search.runs.progress import BASELINES, RETRAINING, SIDE_EFFECTS, TESTING
from prompt_search.scoring.evaluator import count_cut
from prompt_search.scoring.speed import speed_and_size
from prompt_search.scoring.system import System
from prompt_search.tasks.protocol import all_items
from reports.record import (
    WINNER,
    Advice,
    Failures,
    Mistake,
    Refusal,
    Result,
    SideEffect,
    SpeedAndSize,
    Threshold,
    Update,
)


@dataclass(frozen=True)
class Assessment:
    baselines: Sequence[Baseline]
    on_test: Mapping[System, Result] = field(default_factory=dict)
    """This has each stage's model and its vectors, each seed's, and a search's template alone."""
    retrained: Sequence[System] = ()
    """These are the winner's training again, with dev's labels too, once for each seed."""
    folds: Sequence[str] = ()
    """These are the templates that won without each fold."""
    refusals: Sequence[Refusal] = ()
    thresholds: Sequence[Threshold] = ()
    side_effects: Sequence[SideEffect] = ()
    speeds: Mapping[Recipe, SpeedAndSize] = field(default_factory=dict)
    cut_texts: Mapping[Recipe, int] = field(default_factory=dict)
    update: Update | None = None
    failures: Failures | None = None
    mistakes: Sequence[Mistake] = ()
    advice: Advice | None = None


def assess(work: Work, plan: Plan, run: RunContext) -> Assessment:
    """Score the stages' ends and the baselines, as far as the budget allows."""
    best, splits = work.best, plan.splits
    if best.model is None:
        return Assessment(plan.baselines)
    run = run.beginning(best.history)
    if not best.history.has_new_vectors:
        run.progress.drop(SIDE_EFFECTS)
    run.progress.begin(RETRAINING)
    retrained = _retrain_with_dev(best, run)
    if retrained:
        best.model = retrained[0]

    run.budget.closing, run.budget.later_steps = (), 0  # what was kept back is now to be spent
    run.progress.begin(TESTING)
    on_test = _score_on_test([best.model, *retrained, *_ends(work)], plan, run)
    run.progress.begin(BASELINES)
    baselines = judge_baselines(work, plan, run)
    cross_validated = cross_validate(plan, run)
    if cross_validated:
        on_test[System.of(best.model.recipe)] = cross_validated.vectors_alone
        # A winner that is one of the baselines must not lose to itself.
        alike = (
            line.test for line in baselines if line.test and line.is_the_same(best.model, run.dev)
        )
        on_test[best.model] = next(alike, cross_validated.result)

    models = [journal.model.recipe for journal in work.journals if journal.model]
    tested = splits.test if best.model in on_test else None
    run.progress.begin(SIDE_EFFECTS)
    effects = side_effects(work, plan, run)
    return Assessment(
        baselines=baselines,
        on_test=on_test,
        retrained=retrained,
        folds=cross_validated.templates if cross_validated else (),
        refusals=refusals(best, tested, run),
        thresholds=thresholds(best, tested, run),
        side_effects=effects,
        speeds={r: _speed(r, run) for r in [*models, *(line.recipe for line in plan.baselines)]},
        cut_texts={r: count_cut(run.embedder(r), r, [splits.dev, splits.test]) for r in models},
        update=_update(best.model, baselines, plan, run) if tested else None,
    )


def diagnose(found: Assessment, name: str, work: Work, plan: Plan, run: RunContext) -> Assessment:
    """Add where the system of this name fails, and the advice on the data. The verdict is made."""
    model, test = work.best.model, plan.splits.test
    if model is None:
        return found
    run = run.beginning(work.best.history)
    tested = run.score(model, test) if test and model in found.on_test else None
    winner = Baseline("winner", WINNER, model, dev=work.best.history.best, tested=tested)
    advised = next(line for line in [winner, *found.baselines] if line.name == name)
    present = found.baselines[0]
    if present.is_the_same(advised.system, run.dev) and not present.is_frozen:
        present = advised
    failures, mistakes = find_failures(advised, present, test, run)
    advice = advise(plan.baselines[0].recipe, test, run)
    return replace(found, failures=failures, mistakes=mistakes, advice=advice)


def _update(
    winner: System, baselines: Sequence[Baseline], plan: Plan, run: RunContext
) -> Update | None:
    if not (plan.update and plan.splits.test and baselines[0].test):
        return None
    options = {WINNER: winner} | {line.name: line.system for line in baselines if line.test}
    return weigh(plan.update, baselines[0].system, options, plan.splits.test, run.score)


def estimate(plan: Plan, run: RunContext) -> list[float]:
    """Estimate the tokens of the winner's score on test, and then those of each baseline."""
    start, dev, test = plan.starts[0], plan.splits.dev, plan.splits.test

    def on_test(recipe: Recipe) -> float:
        if test is None:
            return 0
        return run.embedder(recipe).count_tokens(recipe, test.texts(all_items(test)))

    def on_dev(line: Baseline) -> float:
        if line.is_frozen or (start.is_in_use and line.recipe == start.recipe):
            return 0
        tokens = run.evaluator.tokens_for(line.system, dev, line.precision)
        if line.recipe.side("document") == start.recipe.side("document"):  # its pool is kept
            own = run.embedder(line.recipe).count_tokens(line.recipe, dev.texts(all_items(dev)))
            return min(tokens, own)
        return tokens

    baselines = (job for line in plan.baselines for job in (on_dev(line), on_test(line.recipe)))
    return [on_test(start.recipe), *baselines, *([fitting_tokens(dev)] if dev.gives else [])]


def _retrain_with_dev(best: Journal, run: RunContext) -> list[System]:
    """Repeat a winning training on the user's labels, and its fits, on all that is not held out."""
    log, winner, retrained = best.training, best.history.best, list[System]()
    if not (log and log.retrain and best.history.has_new_vectors) or run.budget.is_cut:
        return []
    assert run.train_and_dev and winner
    for seed in range(run.seed, run.seed + log.settings["seeds"]):
        recipe = log.retrain(winner.recipe, run.train_and_dev, f"with dev, seed {seed}", seed)
        if recipe is None:
            break
        retrained.append(run.finished(winner, recipe))
    return retrained


def _ends(work: Work) -> list[System]:
    """List what the reports give a test score for."""
    systems = []
    for journal in work.journals:
        if journal.model:
            systems += [journal.model, System.of(journal.model.recipe)]
        if journal.race and journal.history.choices:
            systems.append(journal.history.choices[0].chosen.system)
        if journal.training:
            systems += map(System.of, journal.training.seeds)
    return systems


def _score_on_test(systems: Sequence[System], plan: Plan, run: RunContext) -> dict[System, Result]:
    results: dict[System, Result] = {}
    if plan.splits.test is None:
        return results
    winner = systems[0]
    with run.passes:
        # A map or a whitening shares one pass with its plain template.
        run.keep_passes(winner.recipe, winner.recipe.layers)
        for system in dict.fromkeys(systems):
            name = WINNER if system == winner else "a step on the way"
            if scored := run.score(system, plan.splits.test, name):
                results[system] = scored.result
            if system.recipe.weights not in (None, winner.recipe.weights):
                run.evaluator.embedders.drop(system.recipe)  # or every seed's would stay in memory
    return results


def _speed(recipe: Recipe, run: RunContext) -> SpeedAndSize:
    """A resumed run may embed nothing, so the study keeps what was measured."""
    note = run.study.remember(
        f"speed of {digest(recipe.to_json())}",
        lambda: speed_and_size(run.evaluator, recipe, run.dev).model_dump(),
    )
    return SpeedAndSize(**note)
