"""Opening a run's study: in its folder, or in a database that several machines share."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from embedders.errors import PromptSearchError
from prompt_search.runs import folder
from prompt_search.runs.plan import Plan
from prompt_search.runs.study.database import Database
from prompt_search.runs.study.shared import SharedStudy
from prompt_search.runs.study.study import NAME, Study, quiet_optuna

log = logging.getLogger("prompt_search")


@contextmanager
def open_study(plan: Plan) -> Iterator[Study]:
    """Start the study or resume it. A run that is refused before it has begun leaves nothing."""
    opened = _shared(plan, plan.host.database) if plan.host.database else _in_the_folder(plan)
    with quiet_optuna(), opened as study:
        yield study


def database_of(plan: Plan) -> Database:
    """Give the database that a run's workers meet in."""
    return plan.host.database or Database.of_file(plan.folder / folder.STUDY)


@contextmanager
def _in_the_folder(plan: Plan) -> Iterator[Study]:
    identity, size = plan.identity, plan.trial_size
    with folder.claim(plan.folder), ExitStack() as opened:
        study = opened.enter_context(Study.in_file(plan.folder / folder.STUDY, identity, size))
        if plan.host.other_devices:
            study = opened.enter_context(
                SharedStudy.joined(database_of(plan), NAME, identity, size)
            )
        try:
            yield study
        except PromptSearchError:
            if not plan.has_begun(study):
                opened.close()
                plan.discard()
            raise


@contextmanager
def _shared(plan: Plan, database: Database) -> Iterator[Study]:
    name, identity, size = plan.host.study, plan.shared_identity, plan.trial_size
    folder.check_free(plan.folder, database.shown, name)
    with SharedStudy.joined(database, name, identity, size, keeps_the_record=True) as study:
        log.info("Working on the study %r in %s.", name, database.shown)
        folder.mark(plan.folder, database.shown, name)
        try:
            yield study
        except PromptSearchError:
            if not plan.has_begun(study) and study.discard():
                plan.discard()
            raise
