"""From a search's settings to its plan: reading the data, and opening each base."""

import logging
from dataclasses import replace
from importlib.metadata import version
from typing import NamedTuple

from embedders.backends import Embedders, local
from embedders.endpoint.address import announce
from embedders.errors import SettingError
from embedders.library import EXAMPLE
from embedders.memory import can_keep
from embedders.precision import EXACT, Precision
from embedders.protocol import Embedder
from embedders.recipe import DEFAULT_BASE, ENDPOINT, LOCAL, Kind, Recipe, digest
from embedders.template import SENTENCE
from generators.protocol import Generator, Setting, Traits
from generators.readouts import searched_layers
from prompt_search.commands import steps
from prompt_search.commands.following import search_data
from prompt_search.commands.plugins import find_generator
from prompt_search.commands.present import (
    Present,
    compared,
    find_present,
    find_shipped,
    in_probed_precisions,
)
from prompt_search.commands.spending import tokens_of_a_pass, tokens_of_a_search
from prompt_search.data.corpus import Corpus
from prompt_search.fitting.texts import fitting_texts
from prompt_search.improving.contest import Racing
from prompt_search.improving.improve import Step
from prompt_search.improving.race import Rules
from prompt_search.improving.stages import Stage, Start
from prompt_search.plan import Baseline, Plan, identity_of
from prompt_search.runs.folder import earlier_record
from prompt_search.runs.hosting import Host
from prompt_search.runs.identity import Identity
from prompt_search.runs.study.database import Database
from prompt_search.runs.study.study import NAME
from prompt_search.runs.workers import other_devices
from prompt_search.scoring.system import System
from prompt_search.scoring.vocabulary import unknown_tokens
from prompt_search.settings.searches import SearchSettings
from prompt_search.steps.fits import map_layers
from prompt_search.steps.templates import Templates
from prompt_search.tasks.reading.sources import Sources

log = logging.getLogger("prompt_search")

_ITEMS_TO_FILL_A_GPU = 256


class _Base(NamedTuple):
    start: Start
    templates: Templates
    baselines: list[Baseline]
    corpus: Corpus | None


class SearchPlanner:
    def __init__(
        self, settings: SearchSettings, embedders: Embedders, later_corpus: str | None = None
    ) -> None:
        """`later_corpus` is what a pipeline trains on after this search."""
        self._embedders, self._later_corpus = embedders, later_corpus
        self._generator = find_generator(settings.generator)
        self._database = None if settings.storage is None else Database.at(settings.storage)
        self._earlier = earlier_record(settings.out)
        self.sources = Sources(settings.data_dir, settings.encoding)
        self._settings, self._splits, self._previous = search_data(settings, self.sources)

    def plan(self, command: str | None = None) -> Plan:
        """Make the plan of this search, or of a `command` that begins with it."""
        settings, splits = self._settings, self._splits
        first, *others = bases = [self._base(name) for name in settings.bases]
        if splits.is_user_data and settings.bases == [DEFAULT_BASE]:
            log.warning(
                "For your own data, a trained embedder is a better start than %s. Try --base %s.",
                *(DEFAULT_BASE, EXAMPLE),
            )
        keeps_index = splits.dev.has_documents and not first.templates.both_sides
        if others and keeps_index:
            raise SettingError(
                "Another --base needs a new index. Add --sides both, or give the others as "
                "--compare."
            )
        baselines = list(first.baselines)
        for name in settings.compared:
            announce(name, tokens_of_a_pass(splits))
            baselines.append(compared(name, self._embedders, settings.trust_remote_code))
        for recipe in (base.templates.racing.recipe for base in others):
            baselines.append(Baseline("compare", recipe.base, System.of(recipe)))
        corpus = _corpus_for_all(bases)
        device = self._embedders.of(first.start.recipe).device
        plan = Plan(
            command=command or self._generator.name,
            settings=settings,
            identity=self._identity(bases, baselines, corpus),
            splits=splits,
            starts=[base.start for base in bases],
            baselines=baselines,
            corpus=corpus,
            reindexing=steps.and_a_predictor(steps.FITS)
            if keeps_index and first.start.fits
            else (),
            host=Host(
                self._database, settings.study or NAME, other_devices(device, settings.workers)
            ),
        )
        return self._previous.leading(plan) if self._previous else plan

    def _base(self, name: str) -> _Base:
        """Open one base, list its steps, and refuse whatever it cannot do."""
        settings, splits = self._settings, self._splits
        shipped = find_shipped(name, settings, needs_mask=Traits.of(self._generator).needs_mask)
        is_embedder = shipped.kind == "embedder"
        reads_out = self._reads_out(shipped.kind, shipped.recipe)
        corpus = None
        if reads_out:
            corpus = fitting_texts(self.sources, settings.corpus, splits, self._later_corpus)
        embedder = self._open(name, shipped.recipe)
        present = find_present(
            replace(shipped, recipe=embedder.pin(shipped.recipe)), splits.dev, settings
        )
        recipe, baselines = present.recipe, present.baselines
        for line in baselines:
            embedder.key(line.recipe)
        if not is_embedder and settings.precision == "auto":
            baselines = in_probed_precisions(baselines, splits, embedder)
            if corpus and not corpus.about.cross_fitted:  # else dev's own states serve
                corpus = replace(corpus, precision=_racing_precision(settings, embedder))

        fits = self._fits(present)
        layers = map_layers(embedder, recipe, splits.dev) if fits is steps.FITS else ()
        if reads_out:
            layers = tuple(searched_layers(local(embedder, "The read-out search")))
        generator = self._suited(shipped.kind, recipe.template)
        racing = self._racing(present, embedder, generator, is_embedder=is_embedder)
        # Only a candidate that must embed a pool costs much before it can be dropped.
        pays_for_a_pool = splits.dev.data.pool and not racing.shares_pool
        has_scouts = is_embedder and pays_for_a_pool and not settings.exhaustive
        templates = Templates(
            generator,
            racing,
            settings.max_candidates,
            own_prompts=[line.recipe for line in baselines] if is_embedder else [],
            both_sides=present.both_sides,
            layers=layers,
            scouts=Traits.of(generator).scouts if has_scouts else None,
        )
        shown = self._shown(templates, embedder)
        stage = Stage(
            "search", steps.search(templates, fits, reads_out=reads_out), generator.name, shown
        )
        unknown = unknown_tokens(embedder, name, splits.texts()[0])
        # The user's prompt is for the first base. Any other starts as it is shipped.
        first = baselines[0].recipe if name == settings.bases[0] else recipe
        start = Start(first, is_embedder, [stage], unknown, fits, layers)
        return _Base(start, templates, baselines, corpus)

    def _reads_out(self, kind: Kind, recipe: Recipe) -> bool:
        """Say whether the read-out is searched."""
        settings = self._settings
        if settings.corpus is not None and kind == "embedder":
            raise SettingError(
                "--corpus is for a whitening, and an embedder keeps its own pooling."
            )
        if not settings.readout_search:
            return False
        if recipe.backend == LOCAL:
            return kind != "embedder"
        if kind != "embedder":
            log.info("The read-out search is skipped: this base gives only vectors.")
        if self._splits.is_user_data:
            log.info("Rare words and several layers are skipped: this base gives only vectors.")
        return False

    def _fits(self, present: Present) -> list[Step]:
        if not (self._settings.readout_search and self._splits.is_user_data):
            return []
        if self._splits.dev.has_documents and not present.both_sides:
            return steps.FITS_THAT_KEEP_THE_INDEX
        return steps.FITS

    def _open(self, name: str, recipe: Recipe) -> Embedder:
        """Open a base. Before an endpoint is paid anything, say what the search will cost."""
        if recipe.backend != ENDPOINT:
            return self._embedders.of(recipe)
        if Traits.of(self._generator).needs_mask:
            raise SettingError(
                f"This {self._generator.name} search needs a mask, and an endpoint gives only "
                "vectors. Use greedy, or a grid of prefixes."
            )
        generator = self._suited("embedder", SENTENCE)
        announce(name, tokens_of_a_search(self._splits, generator, self._settings))
        # A served model has no exact revision, so a resumed run asks for the one that it met.
        begun = self._earlier.settings if self._earlier else {}
        if begun.get("base") == recipe.base and begun.get("revision"):
            recipe = replace(recipe, revision=str(begun["revision"]))
        return self._embedders.of(recipe)

    def _suited(self, kind: Kind, documented: str) -> Generator:
        """Let the generator choose its words for the base and the task."""
        dev, suited = self._splits.dev, Traits.of(self._generator).suited
        if suited is None:
            return self._generator
        families = dict.fromkeys(task.family for task in [part for part, _ in dev.parts] or [dev])
        return suited(Setting(kind, list(families), self._settings.domain, documented))

    def _racing(
        self, present: Present, embedder: Embedder, generator: Generator, *, is_embedder: bool
    ) -> Racing:
        settings, dev = self._settings, self._splits.dev
        precision = _racing_precision(settings, embedder)
        rules = Rules(first_rung=dev.first_rung)
        # An embedder's own prompt is confirmed beside its near-ties, so it cannot lose by luck.
        if not is_embedder and precision != EXACT and not settings.exhaustive:
            rules = rules.thrifty()
        if Traits.of(generator).climbs_far:
            rules = rules.for_a_long_climb()
        if embedder.device.type == "cuda" and precision != EXACT:
            rules = replace(rules, least_items=_ITEMS_TO_FILL_A_GPU)
        shares_documents = dev.has_documents and not (present.both_sides or dev.parts)
        numbers = embedder.width_of(present.recipe) * dev.data.pool
        shares_pool = shares_documents and can_keep(numbers)
        return Racing(
            present.recipe, settings.start, rules, precision, settings.exhaustive, shares_pool
        )

    def _shown(self, templates: Templates, embedder: Embedder) -> dict[str, object]:
        """Give the settings for the report."""
        settings, recipe = self._settings, templates.racing.recipe
        return settings.changed() | {
            "base": recipe.base,
            "revision": recipe.revision,
            "template": settings.start,
            "readout": recipe.readout,
            "max_length": recipe.max_length,
            "seed": settings.seed,
            "max_candidates": settings.max_candidates,
            "time_limit": settings.seconds,
            "max_tokens": settings.max_tokens,
            "exhaustive": settings.exhaustive,
            "device": str(embedder.device),
            "racing_precision": templates.racing.precision,
            "readout_search": settings.readout_search,
            **Traits.of(templates.generator).report_settings,
        }

    def _identity(
        self, bases: list[_Base], baselines: list[Baseline], corpus: Corpus | None
    ) -> Identity:
        settings, (first, *others) = self._settings, bases
        generator, racing = first.templates.generator, first.templates.racing
        fixed = identity_of("a search", settings, racing.recipe, self._splits)
        fixed["the documents' template"] = racing.recipe.document_template
        fixed["the further bases"] = ", ".join(base.start.recipe.base for base in others) or None
        traits = Traits.of(generator)
        proposals = digest(repr([traits.words, traits.templates, traits.report_settings]))
        budgets = settings.flags("budget") | {
            "the generator": f"{generator.name} with hash {proposals[:12]}",
            "--generations": traits.generations,
            "the corpus's hash": digest(corpus.texts)[:12] if corpus else None,
        }
        of_the_machine = {
            "--precision": racing.precision,
            "the least items of a trial": racing.rules.least_items or None,
            "the baselines": [line.name for line in baselines],
            "the number of folds": len(self._splits.folds),
            "prompt-search's version": version("prompt-search"),
        }
        return Identity(fixed, budgets, of_the_machine)


def _corpus_for_all(bases: list[_Base]) -> Corpus | None:
    """Any base may win, so a whitening's texts leave float32 only if that suits them all."""
    corpora = [base.corpus for base in bases if base.corpus]
    if len({corpus.precision for corpus in corpora}) > 1:
        return replace(corpora[0], precision=EXACT)
    return corpora[0] if corpora else None


def _racing_precision(settings: SearchSettings, embedder: Embedder) -> Precision:
    """On a CPU, an exhaustive search has no half precision."""
    if settings.precision != "auto":
        return embedder.resolve(settings.precision)
    precision = embedder.resolve("auto") if settings.exhaustive else embedder.racing_precision()
    if settings.exhaustive and embedder.device.type == "cpu" and precision == "bfloat16":
        return EXACT
    return precision
