"""Cross-validation: the whole choice is made again without each fold, and scored on that fold.

The folds' outputs together estimate what the search's winner scores on new data. The searches
share the vectors that they have in common.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from embedders.recipe import digest
from prompt_search.fitting.fitter import cross_fitting_texts
from prompt_search.runs.clock import Clock
from prompt_search.runs.study.study import Study
from prompt_search.runs.study.trial import WORDS, pack, unpack
from prompt_search.searching.choosing import choose
from prompt_search.searching.contest import Venue
from prompt_search.searching.plan import Plan
from prompt_search.tasks.protocol import Items, Outputs, all_items
from reports.record import Status

DESIGN_EFFECT = 2.0
"""The folds' searches share most of their items, so a candidate that is lucky on the file tends to
win them all. Each item then counts twice: once as a test, and once in the other folds' choices."""


@dataclass(frozen=True)
class HeldOut:
    outputs: Outputs
    """For all of dev, each from the winner of a search that never saw it."""
    templates: list[str]

    @classmethod
    def stored(cls, plan: Plan, study: Study) -> Self | None:
        stored = (_stored(plan, study, number) for number in range(len(plan.folds)))
        notes = [note for note in stored if note]
        if not notes or len(notes) < len(plan.folds):
            return None
        outputs = np.empty(plan.dev.data.items, np.float32)
        for fold, note in zip(plan.folds, notes, strict=True):
            outputs[fold] = unpack(note["outputs"])
        return cls(outputs, [note["template"] for note in notes])


def cross_validate(venue: Venue, show: Callable[[Status], None] | None) -> None:
    plan, study = venue.plan, venue.study
    numbered = {_note(plan, number): (number, fold) for number, fold in enumerate(plan.folds)}
    candidates = _candidates(study)
    for number, fold in study.claim_each(numbered):
        if (earlier := _stored(plan, study, number)) and earlier["whole"]:
            continue

        def tell(status: Status, title: str = f"Fold {number + 1} of {len(plan.folds)}") -> None:
            if show:
                changes = {"stage": f"{title}. {status.stage}", "seconds_left": None}
                show(status.model_copy(update=changes))

        clock = venue.clock.share(1 / (len(plan.folds) - number))
        note = _search(venue, fold, clock, tell) if venue.clock.allows(0) else None
        venue.cut_short |= not (note and note["whole"])
        if note is None:
            return
        study.set_note(_note(plan, number), note | {"candidates": candidates})
        venue.checkpoint()


def _search(
    venue: Venue, fold: Items, clock: Clock, show: Callable[[Status], None]
) -> dict[str, Any] | None:
    whole, scorer = venue.plan, venue.scorer
    dev = whole.dev.subset(np.setdiff1d(all_items(whole.dev), fold), fold)
    corpus = whole.corpus
    if corpus and corpus.about.cross_fitted:
        corpus = cross_fitting_texts(dev, whole.selection, whole.dev.texts(fold))
    plan = replace(whole, dev=dev, folds=[], corpus=corpus, closes=False)
    scorer.fit_on(corpus, plan.track)
    own = Venue.open(plan, scorer, Study.in_memory(plan.track.data.items), clock, show)
    own.notes = venue.study
    verdict = choose(own)
    if verdict is None:
        return None
    outputs = whole.folded.comparable(scorer.outputs(verdict.recipe, whole.folded))[fold]
    return {
        "outputs": pack(outputs),
        "template": verdict.recipe.template,
        "whole": not own.cut_short,
    }


def _stored(plan: Plan, study: Study, number: int) -> dict[str, Any] | None:
    """Give a fold's result, unless the search has tried further candidates since."""
    note: dict[str, Any] | None = study.note(_note(plan, number))
    if note and "candidates" in note and note["candidates"] < _candidates(study):
        return None
    return note


def _candidates(study: Study) -> int:
    return len({outcome.request.key for outcome in study.outcomes(WORDS)})


def _note(plan: Plan, number: int) -> str:
    """A search with other candidates or settings is another procedure, with another estimate."""
    budget, corpus = plan.budget, plan.corpus and plan.corpus.texts
    starts = [line.recipe.to_json() for line in plan.start.references], plan.start.both_sides
    search = [budget.max_candidates, budget.exhaustive, plan.readout_search, plan.template]
    if plan.generations:
        search.append(plan.generations)
    return f"fold {number} {digest([plan.proposals, starts, search, corpus])}"
