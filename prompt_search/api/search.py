"""Searching for a template."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from embedders.backends import Embedders, shipped_as
from embedders.errors import SettingError
from embedders.precision import Precision
from embedders.recipe import DEFAULT_BASE, Readout, Recipe, check_choice
from embedders.template import MASK, as_template, check_template
from generators.protocol import Generator, Setting, Traits
from prompt_search.data.held import listed
from prompt_search.fitting.fitter import fitting_texts
from prompt_search.hushing import hushed
from prompt_search.runs.folder import default, earlier_record, older_runs
from prompt_search.runs.run import Run
from prompt_search.scoring.cache import Cache
from prompt_search.scoring.scorer import Scorer
from prompt_search.searching.plugins import find_generator
from prompt_search.settings.budget import Budget, parse_duration
from prompt_search.settings.values import DEFAULT_ENCODING, Named, Sides, Texts
from prompt_search.tasks.finding import FileOptions, as_in_format_4, find_tasks, select
from prompt_search.tasks.protocol import Task
from prompt_search.tasks.reading.sources import Sources
from reports.record import Selection, Status

if TYPE_CHECKING:
    from embedders.protocol import Shipped
    from prompt_search.searching.hosting import Host
    from prompt_search.searching.plan import Plan

log = logging.getLogger("prompt_search")


def search(
    base: str | Path = DEFAULT_BASE,
    data: Named = None,
    generator: str | Generator = "greedy",
    *,
    template: str | None = None,
    baseline: str | None = None,
    document_baseline: str | None = None,
    compare: str | Path | Sequence[str | Path] | None = None,
    domain: str | None = None,
    sides: Sides | None = None,
    readout: Readout | None = None,
    test_data: Named = None,
    data_dir: str | Path | None = None,
    encoding: str = DEFAULT_ENCODING,
    out: str | Path | None = None,
    max_candidates: int | None = None,
    time_limit: str | float | None = None,
    exhaustive: bool = False,
    max_length: int | None = None,
    device: str = "auto",
    precision: Precision = "auto",
    seed: int = 0,
    cache: bool = True,
    readout_search: bool = True,
    corpus: Texts | None = None,
    trust_remote_code: bool = False,
    storage: str | None = None,
    study: str | None = None,
    workers: int = 1,
    progress: Callable[[Status], None] | None = None,
    **files: Unpack[FileOptions],
) -> Run:
    """Find the best template for `base` on `data`, and write the run to `out`.

    `baseline` is your present prompt: a template, or a prefix. `template` is where `greedy` and
    `evolve` start, and each stands in for the other. Calling again with the same `out` resumes.
    Calls with the same `storage`, a database's URL, and the same `study` share one search.
    The other arguments are the command line's options.
    """
    started = time.perf_counter()
    budget = Budget(max_candidates, parse_duration(time_limit), exhaustive)
    proposer, store = find_generator(generator), Cache(enabled=cache)
    present = template if baseline is None else as_template(baseline)
    documents = None if document_baseline is None else as_template(document_baseline)
    template = present if template is None else template
    for given in {template, present, documents} - {None}:
        check_template(given or "", masked=False)
    _check(precision, sides, readout, seed)
    if corpus is not None and not readout_search:
        raise SettingError("--corpus is for the read-out search, which is turned off. Drop one.")
    sources, earlier = Sources(data_dir, encoding), earlier_record(out)
    selection = select(sources.hold(data), sources.hold(test_data), seed, files, earlier)
    host = _find_host(storage, study, workers)
    masked = Traits.of(proposer).needs_mask or MASK in (present or "") + (template or "")
    masked |= bool(earlier and earlier.settings.get("readout", "mask") == "mask")
    extras: list[Any] = []
    if present != template or documents or sides:
        extras.append([present, documents, sides])
    if host.database:
        extras.append([host.database.shown, host.study])

    embedders = Embedders(device, trust_remote_code)

    def prepare(selection: Selection) -> "Plan":
        tasks = find_tasks(sources, selection, may_fold=True)

        from embedders.local.shipped.released import find_as_released
        from prompt_search.searching.baselines import find_baseline
        from prompt_search.searching.plan import Plan
        from prompt_search.searching.start import find_start

        find = shipped_as if selection.near_copies else find_as_released
        found = find(str(base), pooled=not (readout or masked), trust_remote_code=trust_remote_code)
        shipped = _read_as(found, readout, max_length)
        if corpus is not None and shipped.kind == "embedder":
            raise SettingError(
                "--corpus is for a whitening, and an embedder keeps its own pooling."
            )
        searches_readout = readout_search and shipped.kind != "embedder"
        drawn = fitting_texts(sources, corpus, tasks) if searches_readout else None
        embedder = embedders.of(shipped.recipe)
        pinned = replace(shipped, recipe=embedder.pin(shipped.recipe))
        start = find_start(pinned, tasks.dev, present, documents, sides)
        for line in start.references:  # refuses what this model cannot take, before a run exists
            embedder.key(line.recipe)
        setting = Setting(start.kind, _families(tasks.dev), domain, start.recipe.template)
        suited = Traits.of(proposer).suited
        on = str(embedder.device)
        plan = Plan(
            folder=Path(out or "").expanduser(),
            generator=suited(setting) if suited else proposer,
            start=start,
            width=embedder.width_of(start.recipe),
            template=template,
            rivals=[
                find_baseline(str(model), embedders, trust_remote_code) for model in listed(compare)
            ],
            selection=tasks.selection,
            dev=tasks.dev,
            test=tasks.test,
            folds=tasks.folds,
            budget=budget,
            device=on,
            precision=embedder.racing_precision()
            if precision == "auto" and not exhaustive
            else embedder.resolve(precision),
            readout_search=searches_readout,
            corpus=drawn,
        )
        if not out:
            texts = [drawn.texts] if corpus is not None and drawn else []
            plan = replace(plan, folder=_default_folder(plan, shipped.recipe, [*texts, *extras]))
        return plan

    plan = prepare(selection)
    if not out and (older := older_runs(plan.folder)):
        with hushed():
            begun = prepare(as_in_format_4(selection))
        if begun.folder in older:
            plan = begun
    return Run(host.run(plan, trust_remote_code, Scorer(embedders, store), started, progress))


def _check(precision: Precision, sides: Sides | None, readout: Readout | None, seed: int) -> None:
    check_choice("precision", precision, Precision)
    check_choice("choice of sides", sides or "both", Sides)
    check_choice("read-out", readout or "mask", Readout)
    if seed < 0:
        raise SettingError(f"The seed {seed} must not be negative.")


def _read_as(shipped: "Shipped", readout: Readout | None, max_length: int | None) -> "Shipped":
    """A base that is given another read-out than its own is searched as an embedder with it."""
    from embedders.protocol import Shipped

    base = shipped.recipe.base
    if readout == "mask":
        shipped = Shipped("masked", Recipe(base, backend=shipped.recipe.backend))
    elif readout and readout != shipped.recipe.readout:
        shipped = Shipped("embedder", shipped.recipe.with_readout(readout))
    elif shipped.kind == "embedder":
        log.info(
            "%s is a sentence embedder, and keeps its %s pooling.", base, shipped.recipe.readout
        )
    if max_length is None:
        return shipped
    return replace(shipped, recipe=replace(shipped.recipe, max_length=max_length))


def _families(dev: Task) -> list[str]:
    """As the bundled instructions are grouped."""
    own = {"neighbour_accuracy": "classification", "ndcg@10": "retrieval"}
    return list(dict.fromkeys(own.get(d.metric, "pairs") for d in dev.data.parts or [dev.data]))


def _find_host(storage: str | None, study: str | None, workers: int) -> "Host":
    if study is not None and not (storage and study):
        raise SettingError("--study takes a name, and needs the --storage that holds it.")
    if workers < 1:
        raise SettingError(f"--workers {workers} must be at least 1.")

    from prompt_search.runs.study.database import Database
    from prompt_search.runs.study.study import NAME
    from prompt_search.searching.hosting import Host

    return Host(None if storage is None else Database.at(storage), study or NAME, workers)


def _default_folder(plan: "Plan", recipe: Recipe, extras: list[Any]) -> Path:
    """The same command finds the same folder again, however long it is given."""
    dev, test, (name, words) = plan.dev.data, plan.test and plan.test.data, plan.proposals
    settings = [recipe.to_json(), plan.template, test and test.fingerprint, plan.seed]
    settings += [plan.budget.max_candidates, plan.budget.exhaustive, *extras]
    return default(name, recipe.base, dev.name, [dev.fingerprint, words, settings])
