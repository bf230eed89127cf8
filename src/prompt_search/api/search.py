"""Searching for a template."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from embedders.errors import PromptSearchError, SettingError
from embedders.precision import Precision
from embedders.recipe import DEFAULT_BASE, Readout, Recipe, check_choice
from embedders.template import MASK, as_template, check_template
from generators.protocol import Generator, Setting
from prompt_search.api.run import Run
from prompt_search.cache import Cache
from prompt_search.data.sources import Sources
from prompt_search.data.text import DEFAULT_ENCODING
from prompt_search.fitting import fitting_texts
from prompt_search.plugins import find_generator
from prompt_search.scoring import Scorer
from prompt_search.searching.budget import Budget, parse_duration
from prompt_search.searching.clock import Clock
from prompt_search.searching.folder import STUDY, claim, default, discard, earlier_record
from prompt_search.tasks.finding import FileOptions, Named, find_tasks, listed, select
from prompt_search.tasks.protocol import Sides, Task
from reports.record import Status

if TYPE_CHECKING:
    from embedders.shipped import Shipped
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
    corpus: str | Path | None = None,
    trust_remote_code: bool = False,
    progress: Callable[[Status], None] | None = None,
    **files: Unpack[FileOptions],
) -> Run:
    """Find the best template for `base` on `data`, and write the run to `out`.

    `baseline` is your present prompt: a template, or a prefix. `template` is where `greedy` and
    `evolve` start, and each stands in for the other. Calling again with the same `out` resumes.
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
    if corpus and not readout_search:
        raise SettingError("--corpus is for the read-out search, which is turned off. Drop one.")
    sources, earlier = Sources(data_dir, encoding), earlier_record(out)
    tasks = find_tasks(sources, select(data, test_data, seed, files, earlier), may_fold=True)
    dev, test = tasks.dev, tasks.test

    from embedders.embedder import Embedder
    from prompt_search.searching.plan import Plan
    from prompt_search.searching.rivals import find_rival
    from prompt_search.searching.start import find_start

    masked = getattr(proposer, "needs_mask", True) or MASK in (present or "") + (template or "")
    masked |= bool(earlier and earlier.settings.get("readout", "mask") == "mask")
    shipped = _find_base(str(base), readout, masked, max_length, trust_remote_code)
    if corpus and shipped.kind == "embedder":
        raise SettingError("--corpus is for a whitening, and an embedder keeps its own pooling.")
    readout_search &= shipped.kind != "embedder"
    drawn = fitting_texts(sources, corpus, dev, test, seed) if readout_search else None
    embedder = Embedder.of(shipped.recipe, device, trust_remote_code)
    pinned = replace(shipped, recipe=embedder.pin(shipped.recipe))
    start = find_start(pinned, dev, present, documents, sides)
    for line in start.references:  # refuses what this model cannot take, before a run exists
        embedder.key(line.recipe)
    if suited := getattr(proposer, "suited", None):
        proposer = suited(Setting(start.kind, _families(dev), domain, start.recipe.template))
    plan = Plan(
        folder=Path(),
        generator=proposer,
        start=start,
        width=embedder.width,
        template=template,
        rivals=[
            find_rival(str(m), str(embedder.device), trust_remote_code) for m in listed(compare)
        ],
        selection=tasks.selection,
        dev=dev,
        test=test,
        folds=tasks.folds,
        budget=budget,
        device=str(embedder.device),
        precision=embedder.racing_precision()
        if precision == "auto" and not exhaustive
        else embedder.resolve(precision),
        readout_search=readout_search,
        corpus=drawn,
    )
    extras: list[Any] = [drawn.texts] if corpus and drawn else []
    extras += [[present, documents, sides]] if present != template or documents or sides else []
    folder = Path(out).expanduser() if out else _default_folder(plan, shipped.recipe, extras)
    return _run(replace(plan, folder=folder), Scorer(embedder, store), started, progress)


def _check(precision: Precision, sides: Sides | None, readout: Readout | None, seed: int) -> None:
    check_choice("precision", precision, Precision)
    check_choice("choice of sides", sides or "both", Sides)
    check_choice("read-out", readout or "mask", Readout)
    if seed < 0:
        raise SettingError(f"The seed {seed} must not be negative.")


def _find_base(
    base: str, readout: Readout | None, masked: bool, max_length: int | None, trusted: bool
) -> "Shipped":
    """A base that is given another read-out than its own is searched as an embedder with it."""
    from embedders.shipped import Shipped, find_shipped

    shipped = find_shipped(base, pooled=not (readout or masked), trust_remote_code=trusted)
    if readout == "mask":
        shipped = Shipped("masked", Recipe(base))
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


def _run(
    plan: "Plan", scorer: Scorer, started: float, show: Callable[[Status], None] | None
) -> Run:
    from prompt_search.searching.driver import drive
    from prompt_search.searching.study import WORDS, Study, quiet_optuna

    folder, data, limit = plan.folder, plan.dev.data, plan.budget.seconds
    with claim(folder):
        log.info("Searching on %s (%s), in %s.", data.name, data.source, folder)
        scorer.fit_on(plan.corpus, plan.track)
        if limit:
            scorer.find_pace(plan.recipe, plan.dev)
        clock, size = Clock(started, limit, scorer.seconds_for), plan.track.data.items
        with quiet_optuna(), closing(Study(folder / STUDY, plan.identity, size)) as study:
            try:
                return Run(drive(plan, scorer, study, clock, show))
            except PromptSearchError:
                if not study.outcomes(WORDS):
                    study.close()
                    discard(folder)
                raise


def _default_folder(plan: "Plan", recipe: Recipe, extras: list[Any]) -> Path:
    """The same command finds the same folder again, however long it is given."""
    dev, test, (name, words) = plan.dev.data, plan.test and plan.test.data, plan.proposals
    settings = [recipe.to_json(), plan.template, test and test.fingerprint, plan.seed]
    settings += [plan.budget.max_candidates, plan.budget.exhaustive, *extras]
    return default(name, recipe.base, dev.name, [dev.fingerprint, words, settings])
