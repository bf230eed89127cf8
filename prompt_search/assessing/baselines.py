"""Scoring what else the user could run: the plan's baselines, the predictors, and two mixtures."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from embedders.precision import EXACT
from embedders.recipe import Recipe, digest
from prompt_search.assessing.updates import as_its_test
from prompt_search.improving.choose import choose
from prompt_search.improving.context import RunContext
from prompt_search.improving.history import History
from prompt_search.improving.improve import improve
from prompt_search.improving.journal import Journal
from prompt_search.improving.stages import Work
from prompt_search.plan import Baseline, Plan
from prompt_search.predictors.overlap import WordOverlap
from prompt_search.predictors.table import PREDICTORS, standing_alone
from prompt_search.runs.study.trial import pack, unpack
from prompt_search.scoring.bootstrap import result
from prompt_search.scoring.system import Scored, System
from prompt_search.tasks.division import DESIGN_EFFECT
from prompt_search.tasks.finding import Splits
from prompt_search.tasks.protocol import Outputs, all_items, only

SHARES = (0.1, 0.3, 0.5)  # of word overlap, in a hybrid of pairs


def judge_baselines(work: Work, plan: Plan, run: RunContext) -> list[Baseline]:
    """Give the baselines with their scores. One of the plan's is listed even without any."""
    splits, given = plan.splits, {line.name: line for line in plan.baselines}
    with run.passes:
        run.keep_passes(plan.baselines[0].recipe, ())  # the mean and the first token share a pass
        judged = {
            line.name: _judged(line, work, splits, run) for line in run.study.claim_each(given)
        }
    baselines = [judged[name] for name in given]
    if not splits.is_user_data:
        return baselines

    recipe, others = plan.baselines[0].recipe.as_embedder(), list[Baseline | None]()
    for predictor in PREDICTORS:
        for kind, forms in predictor.baselines(run.dev).items():
            tuned = _tuned([System(recipe, form) for form in forms], run)
            if tuned and (run.train_and_dev or not predictor.uses_labels):
                title = tuned.system.predictor.title
                line = Baseline(kind, title, tuned.system, is_a_predictor=True)
                others.append(_judged(line, work, splits, run))
            elif tuned is None and run.budget.is_cut:  # the verdict must know that it is missing
                system = System(recipe, forms[0])
                others.append(Baseline(kind, forms[0].title, system, is_a_predictor=True))
    if WordOverlap().suits(run.dev):
        others.append(_hybrid(work.best, splits, run))
    if work.best is work.journals[0]:
        others.append(_reindexed(work.best, plan, run))
    baselines += filter(None, others)
    if plan.update and (recipe.weights or recipe.prompt):  # they may have been trained on dev
        return [_without_dev(line, recipe) for line in baselines]
    return baselines


def _without_dev(line: Baseline, trained: Recipe) -> Baseline:
    if line.is_of_the_winner or line.recipe != trained or not line.system.predictor.uses_model:
        return line
    return replace(line, dev=None, vectors_on_dev=None)


def _tuned(systems: Sequence[System], run: RunContext) -> Scored | None:
    scored = [run.score(system, name=system.predictor.title) for system in systems]
    return choose(None, list(filter(None, scored)))


def _judged(line: Baseline, work: Work, splits: Splits, run: RunContext) -> Baseline:
    """Score a baseline on dev, fit it as it would be saved, and score that on test."""
    if line.is_frozen:
        assert splits.test
        tested = run.score(line.system, as_its_test(line.system, splits.test), line.name)
        return replace(line, test=tested.result if tested else None, tested=tested)
    system, saved = line.system, None
    if any(line.recipe in journal.scored for journal in work.journals):  # it was a finalist
        line = replace(line, precision=EXACT)
    for model in filter(None, (journal.model for journal in work.journals)):
        if line.is_the_same(model, run.dev):  # one system has one score
            system, saved = replace(system, recipe=model.recipe), model
            line = replace(line, precision=EXACT)
    dev = as_given = run.score(system, run.dev, line.name, line.precision)
    if dev and not work.best.history.system.is_vectors_alone:  # it is cross-fitted as the winner is
        answering = replace(system, predictor=standing_alone(system.predictor, run.dev))
        dev = run.score(answering, run.dev, line.name, line.precision) or dev
    if dev is None:
        return line
    saved = saved or _with_own_thresholds(run.finished(dev), line)
    line = replace(
        line, system=replace(saved, recipe=line.recipe), dev=dev, vectors_on_dev=as_given
    )
    if splits.folds:
        outputs = _in_folds(system, line, splits, run)
        test = None if outputs is None else result(splits.folded, outputs, DESIGN_EFFECT)
        return replace(line, test=test)
    tested = run.score(saved, splits.test, line.name, line.precision) if splits.test else None
    return replace(line, test=tested.result if tested else None, tested=tested)


def _with_own_thresholds(fitted: System, line: Baseline) -> System:
    """An earlier model's vectors may know today's dev, so its predictor keeps its thresholds."""
    calibration = line.system.predictor.calibration
    if calibration is None or not line.recipe.weights or not fitted.predictor.uses_labels:
        return fitted
    return replace(fitted, predictor=replace(fitted.predictor, calibration=calibration))


def _in_folds(system: System, line: Baseline, splits: Splits, run: RunContext) -> Outputs | None:
    """With folds, dev is a baseline's test too. It gets the labels that each fold's winner has."""
    predictor = standing_alone(system.predictor, run.dev)
    if not predictor.needs_fitting:
        scored = run.score(system, splits.folded, line.name, line.precision)
        return scored.outputs if scored else None

    def work() -> str:
        outputs = np.empty(run.dev.data.items, np.float32)
        encoder = run.evaluator.encoder(system.recipe, line.precision)
        for fold in splits.folds:
            train = only(run.dev, np.setdiff1d(all_items(run.dev), fold))
            outputs[fold] = predictor.fit(train, encoder).outputs(splits.folded, fold, encoder)
        return pack(outputs)

    name = f"folds of {digest([system.recipe.to_json(), predictor.to_json()])}"
    return unpack(run.study.remember(name, work))


def _hybrid(best: Journal, splits: Splits, run: RunContext) -> Baseline | None:
    """Mix the winner with the share of word overlap that does best on dev."""
    assert best.model
    recipe = best.history.system.recipe
    tuned = _tuned([System(recipe, WordOverlap(share=share)) for share in SHARES], run)
    if tuned is None:
        return None
    name = f"the winner with {tuned.system.predictor.title}"
    return _of_the_winner(
        "hybrid", name, run.finished(tuned, best.model.recipe), tuned, splits, run
    )


def _reindexed(search: Journal, plan: Plan, run: RunContext) -> Baseline | None:
    """Fit the search's template again, as if the documents' vectors might change."""
    if not plan.reindexing:
        return None
    chosen = [choice.chosen for choice in search.history.choices]
    start = [one for one in chosen if one.system.is_vectors_alone and not one.recipe.linear_map][-1]
    history = improve(History(start.system, start), plan.reindexing, run)
    if not history.has_new_vectors:
        return None
    assert history.best
    system, name = run.finished(history.best), "the best recipe with a new index"
    return _of_the_winner("reindexed", name, system, history.best, plan.splits, run)


def _of_the_winner(
    kind: str, name: str, system: System, dev: Scored, splits: Splits, run: RunContext
) -> Baseline:
    """With folds it has no test score, since all of dev has chosen its parts."""
    tested = run.score(system, splits.test, name) if splits.test else None
    test = tested.result if tested else None
    return Baseline(kind, name, system, dev=dev, test=test, tested=tested, is_of_the_winner=True)
