"""What a search takes over from the run that `--from` names."""

import logging
from dataclasses import replace
from typing import Any

from embedders.backends import shipped_as
from embedders.endpoint.address import address_of
from embedders.errors import SettingError
from embedders.recipe import ENDPOINT
from embedders.template import MASK
from prompt_search.commands.source import select_after
from prompt_search.commands.update import Previous
from prompt_search.quiet import quiet_logs
from prompt_search.runs.folder import earlier_record
from prompt_search.runs.run import open_run, run_of
from prompt_search.settings.searches import SearchSettings
from prompt_search.tasks.finding import Splits, find_splits, select
from prompt_search.tasks.reading.sources import Sources
from reports import wording

log = logging.getLogger("prompt_search")

_AS_GIVEN = ("sides", "domain")


def search_data(
    settings: SearchSettings, sources: Sources
) -> tuple[SearchSettings, Splits, Previous | None]:
    """Give a search's whole settings and its data, and the model that it updates, if any."""
    data, test_data = sources.hold(settings.data), sources.hold(settings.test_data)
    earlier = earlier_record(settings.out)
    if settings.from_run is None:
        selection = select(settings, data, test_data, settings.seed, earlier)
        return settings, find_splits(sources, selection, may_fold=True), None

    source = run_of(settings.from_run) or open_run(settings.from_run)
    if not (source.record.has_ended and source.record.winner):
        log.warning("%s is unfinished, so it has no model to update.", source.path)
        return search_data(replace(settings, from_run=None), sources)
    previous = Previous(source, sources, settings.from_run)
    settings = _inheriting(settings, previous)
    plain = select_after(source.record, sources, data, test_data, settings, earlier)
    update = previous.selection(plain, settings)
    selection = (update or plain).model_copy(update={"dev_share": settings.dev_share or 1})
    splits = find_splits(sources, selection, may_fold=True)
    if update:
        return settings, splits, previous
    if splits.is_user_data and source.record.dev.is_own:
        note = (
            f"Too few {wording.unit(splits.dev.data)} are of its task and new to {source.path}, so "
            "the verdict is not against its model. Keep that until you have more."
        )
        log.warning("%s", note)
        splits.dev.noting(note)
    return settings, splits, None


def _inheriting(settings: SearchSettings, previous: Previous) -> SearchSettings:
    """Start from the earlier model's base and prompts, wherever the user says nothing else."""
    recipe = previous.system.recipe
    if settings.base is None and recipe.backend == ENDPOINT:  # only the user may name a host
        address = address_of(recipe.base)
        raise SettingError(
            f"That run's model would send your texts to {address.host}. To allow that, give "
            f"--base {address.url} --served-model {address.model}."
        )
    if settings.base is not None and settings.bases[0] != recipe.base:
        return settings
    with quiet_logs():
        shipped = shipped_as(recipe.base, trust_remote_code=settings.trust_remote_code).recipe
    theirs: dict[str, Any] = {name: previous.record.settings.get(name) for name in _AS_GIVEN}
    theirs["base"] = recipe.base
    if recipe.max_length != shipped.max_length:
        theirs["max_length"] = recipe.max_length
    if settings.readout is None and settings.start is None:
        if recipe.readout != shipped.readout and MASK not in recipe.template:
            theirs["readout"] = recipe.readout
        if recipe.template not in (shipped.template, shipped.side("query").template):
            theirs["template"] = recipe.template
    if recipe.needs_role and recipe.side("document").template != shipped.side("document").template:
        theirs["document_baseline"] = recipe.side("document").template
    return replace(settings, **{n: v for n, v in theirs.items() if getattr(settings, n) is None})
