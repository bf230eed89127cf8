"""Cross-validation: the whole choice is made again without each fold, and scored on that fold.

The folds' outputs together estimate what the search's winner scores on new data. The searches
share the vectors that they have in common.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from embedders.recipe import digest
from prompt_search.fitting.texts import cross_fitting_texts
from prompt_search.improving.context import RunContext
from prompt_search.improving.history import History
from prompt_search.improving.stages import Work, work_through
from prompt_search.plan import Plan
from prompt_search.runs.progress import FOLDS
from prompt_search.runs.study.study import Study
from prompt_search.runs.study.trial import pack, unpack
from prompt_search.scoring.bootstrap import result
from prompt_search.scoring.system import System
from prompt_search.tasks.division import DESIGN_EFFECT
from prompt_search.tasks.protocol import all_items
from reports.record import Result


class CrossValidated(NamedTuple):
    templates: list[str]
    """These won without each fold."""
    result: Result
    vectors_alone: Result


def cross_validate(plan: Plan, run: RunContext) -> CrossValidated | None:
    """Give the folds' results, if there are folds and all were searched."""
    splits, study = plan.splits, run.study
    # A search with other settings, or one that has tried further candidates, has another estimate.
    search = digest([plan.identity.budgets, len(study.standings().best)])
    names = [f"fold {number} {search}" for number in range(len(splits.folds))]
    for number in study.claim_each({name: number for number, name in enumerate(names)}):
        name = names[number]
        if (study.note(name) or {}).get("is_whole"):
            continue
        run.progress.begin_one_of(FOLDS, f"Fold {number + 1} of {len(names)}", len(names) - number)
        note = _search_without(number, plan, run) if run.budget.allows(0) else None
        if note is None:
            run.budget.note_cut()
            break
        study.set_note(name, note)
    run.progress.drop(FOLDS)
    notes = [study.note(name) for name in names]
    if not (notes and all(notes)):
        return None

    def joined(part: str) -> Result:
        outputs = np.empty(splits.dev.data.items, np.float32)
        for fold, note in zip(splits.folds, notes, strict=True):
            outputs[fold] = unpack(note[part])
        return result(splits.folded, outputs, DESIGN_EFFECT)

    return CrossValidated([note["template"] for note in notes], joined("outputs"), joined("alone"))


def _search_without(number: int, plan: Plan, run: RunContext) -> dict[str, Any] | None:
    """Choose without one fold, and score the choice on it. None means that time ran out."""
    splits, fold, corpus = plan.splits, plan.splits.folds[number], plan.corpus
    dev = splits.dev.subset(np.setdiff1d(all_items(splits.dev), fold), fold)
    if corpus and corpus.about.cross_fitted:
        corpus = cross_fitting_texts(dev, splits.selection, splits.dev.texts(fold))
    progress = run.progress.part()
    evaluator = replace(run.evaluator, on_batch=progress.refresh).fitting_on(corpus, dev)
    own = replace(
        run,
        dev=dev,
        train_and_dev=dev,
        corpus=corpus,
        evaluator=evaluator,
        study=Study.in_memory(),
        budget=run.budget.share(1 / (len(splits.folds) - number)),
        progress=progress,
    )
    own = own.beginning(History(System.of(plan.starts[0].recipe)))
    work = Work(plan.starts[0], journals=[own.journal])
    work_through(plan.starts, own, work)
    model = work.best.model
    if model is None:
        return None
    note = {"template": model.recipe.template, "is_whole": not own.budget.is_cut}
    for part, system in [("outputs", model), ("alone", System.of(model.recipe))]:
        note[part] = pack(splits.folded.comparable(evaluator.outputs(system, splits.folded))[fold])
    return note
