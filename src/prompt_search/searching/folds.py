"""Cross-validation: the whole choice is made again without each fold, and scored on that fold.

The folds' outputs together estimate what the search's winner scores on new data. The searches
share the vectors that they have in common.
"""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np

from embedders.recipe import digest
from prompt_search.fitting import cross_fitting_texts
from prompt_search.searching.choosing import choose
from prompt_search.searching.clock import Clock
from prompt_search.searching.contest import Venue
from prompt_search.searching.folder import STUDY
from prompt_search.searching.plan import Plan
from prompt_search.searching.study import Study
from prompt_search.searching.trial import pack, unpack
from prompt_search.tasks.protocol import Items, Outputs, all_items
from reports.record import Status


@dataclass(frozen=True)
class HeldOut:
    outputs: Outputs
    """For all of dev, each from the winner of a search that never saw it."""
    templates: list[str]

    @classmethod
    def stored(cls, plan: Plan, study: Study) -> Self | None:
        notes = [study.note(_note(plan, number)) for number in range(len(plan.folds))]
        if not (notes and all(notes)):
            return None
        outputs = np.empty(plan.dev.data.items, np.float32)
        for fold, note in zip(plan.folds, notes, strict=True):
            outputs[fold] = unpack(note["outputs"])
        return cls(outputs, [note["template"] for note in notes])


def cross_validate(venue: Venue, show: Callable[[Status], None] | None) -> None:
    plan, study = venue.plan, venue.study
    numbered = {_note(plan, number): (number, fold) for number, fold in enumerate(plan.folds)}
    for number, fold in study.turns(numbered):
        if (earlier := study.note(_note(plan, number))) and earlier["whole"]:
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
        study.set_note(_note(plan, number), note)
        venue.checkpoint()


def _search(
    venue: Venue, fold: Items, clock: Clock, show: Callable[[Status], None]
) -> dict[str, Any] | None:
    whole, scorer = venue.plan, venue.scorer
    dev = whole.dev.subset(np.setdiff1d(all_items(whole.dev), fold), fold)
    corpus = whole.corpus
    if corpus and corpus.about.cross_fitted:
        corpus = cross_fitting_texts(dev, whole.seed, whole.dev.texts(fold))
    plan = replace(whole, dev=dev, folds=[], corpus=corpus, closes=False)
    scorer.fit_on(corpus, plan.track)
    with (
        TemporaryDirectory() as scratch,
        closing(Study.in_file(Path(scratch, STUDY), plan.identity, plan.track.data.items)) as study,
    ):
        own = Venue.open(plan, scorer, study, clock, show)
        own.notes = venue.study
        if (verdict := choose(own)) is None:
            return None
    outputs = whole.dev.comparable(scorer.outputs(verdict.recipe, whole.dev))[fold]
    return {
        "outputs": pack(outputs),
        "template": verdict.recipe.template,
        "whole": not own.cut_short,
    }


def _note(plan: Plan, number: int) -> str:
    """A search with other candidates or settings is another procedure, with another estimate."""
    budget, corpus = plan.budget, plan.corpus and plan.corpus.texts
    starts = [line.recipe.to_json() for line in plan.start.references], plan.start.both_sides
    search = [budget.max_candidates, budget.exhaustive, plan.readout_search, plan.template]
    return f"fold {number} {digest([plan.proposals, starts, search, corpus])}"
