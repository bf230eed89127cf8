"""A training's part of a record: its trials, their curves and its method."""

from collections.abc import Iterable, Sequence
from statistics import fmean, stdev
from typing import Any

from embedders.recipe import Recipe
from prompt_search.assessing.assess import Assessment
from prompt_search.improving.journal import Journal, TrainingLog, TrialState
from prompt_search.improving.leaderboard import ranked, scored_entry
from prompt_search.improving.stages import Stage
from prompt_search.plan import BEFORE
from prompt_search.scoring.system import System
from prompt_search.tasks.protocol import Task
from reports.record import DevScore, Entry, Result, Score, Spread, Training, TrainingTrial

_TEMPLATES = 5  # of a search, to show beside the soft prompts


def describe_training(
    stage: Stage, journal: Journal, found: Assessment, dev: Task, searched: Sequence[Entry]
) -> dict[str, Any]:
    """Give the record's fields. `searched` are the lines of a pipeline's search."""
    log, history = journal.training, journal.history
    assert log
    on_dev = {recipe: scored.result for recipe, scored in journal.scored.items()}
    trials = [_trial(state, on_dev, found) for state in log.trials.values()]
    kept = _kept(journal)
    model = journal.model or history.system
    is_retrained = model.recipe.weights != history.system.recipe.weights
    seeds = [*map(System.of, log.seeds)] or (found.retrained if is_retrained else [])
    training = Training(
        corpus=log.corpus,
        steps=log.schedule.steps,
        batch_size=log.schedule.batch_size,
        look_items=log.look_items,
        courses=trials,
        kept=kept,
        dev=_spread(map(on_dev.get, log.seeds)),
        test=_spread(map(found.on_test.get, seeds)),
        whitening_dropped=bool(history.start.recipe.whitening and kept),
        slots=log.slots(history.system.recipe) if log.slots and kept else [],
        refitted=is_retrained,
    )
    looked_at = sum(len(trial.looks) for trial in trials) * log.look_items
    return {
        "settings": _settings(stage, log, history.start.recipe),
        "search_seconds": sum(trial.seconds for trial in trials),
        "passes": looked_at / dev.data.items + sum(trial.dev is not None for trial in trials),
        "entries": _entries(stage, journal, on_dev, dev, log.templates or searched),
        "training": training,
    }


def _kept(journal: Journal) -> str | None:
    """Name the trial that the stage's best system comes from."""
    assert journal.training
    best = journal.history.system.recipe
    for name, state in journal.training.trials.items():
        is_its = (
            state.kept and state.kept in journal.scored and _learned(state.kept) == _learned(best)
        )
        if is_its and journal.history.has_new_vectors:
            return name
    return None


def _learned(recipe: Recipe) -> tuple[object, ...]:
    return recipe.weights, recipe.prompt, recipe.classifier


def _trial(state: TrialState, on_dev: dict[Recipe, Result], found: Assessment) -> TrainingTrial:
    trial, curve, kept = state
    dev = on_dev.get(kept) if kept else None
    test = found.on_test.get(System.of(kept)) if kept else None
    return TrainingTrial(
        name=trial.name,
        seed=trial.schedule.seed,
        choices=trial.choices,
        losses=curve.losses,
        looks=[DevScore(**look._asdict()) for look in curve.looks],
        kept_step=curve.best.step,
        diverged=curve.diverged,
        seconds=curve.seconds,
        dev=dev.score if dev else None,
        test=test.score if test else None,
    )


def _entries(
    stage: Stage, journal: Journal, on_dev: dict[Recipe, Result], dev: Task, words: Sequence[Entry]
) -> list[Entry]:
    """A trial that has no score on all of dev shows its best one during the training."""
    log, present, entries = journal.training, journal.history.present, []
    assert log
    scored = [on_dev[state.kept] for state in log.trials.values() if state.kept in on_dev]
    top = max(scored, key=lambda result: result.score.score, default=None)
    for name, (trial, curve, kept) in log.trials.items():
        recipe, best = kept or trial.method.recipe, curve.best
        result = on_dev.get(kept) if kept else None
        entry = scored_entry(
            name, recipe, stage.generator, f"{name}, step {best.step}", result, top
        )
        score = entry.dev or Score(
            score=best.score, low=best.low, high=best.high, items=log.look_items
        )
        status = "full" if score.items == dev.data.items else "partial"
        entries.append(
            entry.model_copy(update={"dev": score, "status": status, "seconds": curve.seconds})
        )
    if log.slots and words:
        apart = {"gap": None, "step": "words"}
        entries += [entry.model_copy(update=apart) for entry in words[:_TEMPLATES] if entry.dev]
    elif log.slots and present:
        entries.append(scored_entry(BEFORE, present.recipe, "given", "words", present.result, None))
    return ranked(entries)


def _settings(stage: Stage, log: TrainingLog, start: Recipe) -> dict[str, Any]:
    """Give the options that were set, and what the method made of the others."""
    method, schedule = log.method, log.schedule
    settings = {
        **stage.settings,
        **log.settings,
        "base": start.base,
        "revision": start.revision,
        "starting_weights": start.weights.hash if start.weights else None,
        "template": start.template,
        "readout": start.readout,
        "max_length": start.max_length,
        "batch_size": schedule.batch_size,
        "normalised_gradients": schedule.normalised,
        "steps": schedule.steps,
        "sentence_tokens": method.sentence_tokens,
    }
    if log.slots:  # each prompt has a rate and a temperature of its own
        settings["lm_learning_rate"] = None if method.frozen else schedule.learning_rate
    else:
        settings["learning_rate"] = schedule.learning_rate
    if method.recipe.classifier:
        return settings
    if not log.slots:
        settings["temperature"] = method.temperature
    if method.halves:
        settings["views"] = "halves"
    if method.frozen_layers and not method.frozen:
        settings["frozen_layers"] = method.frozen_layers
    if method.recipe.word_weight:
        settings["word_weight"] = method.recipe.word_weight
    head = "kept" if method.recipe.head else None
    if method.projection or method.drops_head:
        head = "dropped"
    return settings | {
        "second_template": method.partner,
        "denoising": method.denoising,
        "head": head,
    }


def _spread(results: Iterable[Result | None]) -> Spread | None:
    """Give the mean and the deviation of several seeds' scores, if there are several."""
    values = [result.score.score for result in results if result]
    if len(values) < 2:
        return None
    return Spread(mean=fmean(values), deviation=stdev(values), seeds=len(values))
