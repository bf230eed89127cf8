"""From a system and a task to per-item outputs: the one path of every score."""

import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Self

import numpy as np

from embedders.backends import Embedders, local
from embedders.errors import ScoreError
from embedders.memory import Memory
from embedders.precision import EXACT, Precision
from embedders.protocol import Embedder
from embedders.recipe import Recipe, Role, digest
from prompt_search.data.corpus import Corpus
from prompt_search.fitting.fitter import Fitter
from prompt_search.predictors.encoder import Encoder
from prompt_search.predictors.protocol import Fold
from prompt_search.scoring.bootstrap import result
from prompt_search.scoring.cache import Cache
from prompt_search.scoring.meter import Meter
from prompt_search.scoring.system import Scored, System
from prompt_search.tasks.protocol import Items, Outputs, Task, all_items
from prompt_search.tasks.vectors import EmbedRequest

if TYPE_CHECKING:
    from torch import Tensor

_STORED = np.dtype([("item", "<u4"), ("output", "<f4")])
_RULES = 5  # raised when the same system may give other outputs, which outdates the cache


@dataclass(frozen=True)
class Evaluator:
    """Every score comes through here. A recipe chooses its own embedder."""

    embedders: Embedders
    cache: Cache
    meter: Meter = field(default_factory=Meter)
    on_batch: Callable[[], None] = lambda: None
    fitter: Fitter | None = None
    keeps_all: bool = False
    """Whether every text's vector is kept for a while, as a pool's always is."""
    _kept: Memory = field(default_factory=Memory)
    _divided: dict[Hashable, list[list[str]]] = field(default_factory=dict)

    def fitting_on(self, corpus: Corpus | None, task: Task, train: Task | None = None) -> Self:
        """Give an evaluator that fits what a recipe still lacks, to score it on `task`."""
        return replace(self, fitter=Fitter(corpus, task, self.kept_vectors, self.embedders, train))

    def score(self, system: System, task: Task, precision: Precision = EXACT) -> Scored:
        """Score a system on all of a task."""
        outputs = self.outputs(system, task, precision=precision)
        if system.predictor.uses_model:
            check_varied(outputs, system.recipe, task)
        return Scored(system, outputs, result(task, outputs))

    def outputs(
        self, system: System, task: Task, items: Items | None = None, precision: Precision = EXACT
    ) -> Outputs:
        """Give the outputs of `items`, or of all. Only those that the cache lacks are computed."""
        if items is None:
            items = all_items(task)
        key = self._key(system, task, precision)
        known = self._recall(key, task)
        missing = items[np.isnan(known[items])]
        for start in range(0, len(missing), task.items_at_once):
            part = missing[start : start + task.items_at_once]
            known[part] = self._compute(system, task, part, precision)
            if not np.isfinite(known[part]).all():
                raise ScoreError(
                    f"The template {system.recipe.template!r} gives vectors that are zero or not "
                    f"finite in {precision}. Check the model's weights, or use another --precision."
                )
            self._remember(key, known)
        return known[items]

    def tokens_for(self, system: System, task: Task, precision: Precision = EXACT) -> int:
        """Count the tokens that are left to score a system on all of a task."""
        if not system.predictor.uses_model:
            return 0
        missing = np.flatnonzero(np.isnan(self._recall(self._key(system, task, precision), task)))
        if not len(missing):
            return 0
        return self.tokens_of(system.recipe, task.requests(missing), precision)

    def tokens_of(
        self, recipe: Recipe, requests: Sequence[EmbedRequest], precision: Precision = EXACT
    ) -> int:
        """Count the tokens of some requests, without the texts whose vectors are kept."""
        texts: dict[Role, list[str]] = defaultdict(list)
        bare, embedder = recipe.before_map(), self.embedders.of(recipe)
        for whole in requests:
            request, _ = self.encoder(recipe).passages(whole)
            table = self._table(bare, request, precision)
            texts[request.role] += self._kept.lacks(table, request.texts)
        return sum(embedder.count_tokens(bare, texts[role], role) for role in texts)

    def find_pace(self, recipe: Recipe, task: Task) -> None:
        """Time a few items in float32, so that there is an estimate before anything is scored."""
        self._timed(recipe, task.texts(all_items(task)[:: max(1, task.data.items // 16)]))

    def kept_vectors(
        self,
        recipe: Recipe,
        texts: Sequence[str],
        *,
        role: Role = "default",
        precision: Precision = EXACT,
    ) -> "Tensor":
        """Embed some texts, and keep their vectors for a while."""
        return self.vectors(recipe, EmbedRequest(texts, role, block=0), precision)

    def vectors(
        self, recipe: Recipe, request: EmbedRequest, precision: Precision = EXACT
    ) -> "Tensor":
        """Give a vector for each text. What a fitted part reads is kept, for every other fit."""
        recipe = recipe.side(request.role)
        kept = request._replace(block=request.block or 0)
        if recipe.rare_words:
            vectors = self.vectors(replace(recipe, rare_words=None), kept, precision)
            static = local(self.embedders.of(recipe), "A recipe with rare words").static
            return static.with_rare_words(vectors, recipe, request.texts)
        if recipe.linear_map:
            from embedders.transforms import map_tensors, mapped

            vectors = self.vectors(recipe.before_map(), kept, precision)
            return mapped(vectors, map_tensors(recipe.linear_map, vectors.device))
        compute = partial(self._timed, recipe, precision=precision, role=request.role)
        if request.block is None and not self.keeps_all:
            return compute(request.texts)
        return self._kept.recall(self._table(recipe, request, precision), request.texts, compute)

    def encoder(self, recipe: Recipe, precision: Precision = EXACT) -> Encoder:
        embed = partial(self.vectors, precision=precision)
        return Encoder(recipe, embed, self._passages, self.embedders.of(recipe).device)

    def folds(self, system: System, items: Items, precision: Precision = EXACT) -> Iterator[Fold]:
        """Yield some places in `items`, each time with the system as it is fitted without them."""
        recipe, predictor = system.recipe, system.predictor
        recipes: Iterable[tuple[Items, Recipe]] = [(np.arange(len(items)), recipe)]
        if self.fitter and recipe.needs_fitting and predictor.uses_model:
            recipes = self.fitter.by_fold(recipe, items)
        for places, fitted in recipes:
            encoder = self.encoder(fitted, precision)
            if not predictor.needs_fitting:
                yield Fold(places, predictor, encoder)
                continue
            assert self.fitter
            for own, train in self.fitter.to_learn_from(items[places], predictor.uses_labels):
                yield Fold(places[own], predictor.fit(train, encoder), encoder)

    def _compute(self, system: System, task: Task, items: Items, precision: Precision) -> Outputs:
        outputs = np.empty(len(items), np.float32)
        for places, predictor, encoder in self.folds(system, items, precision):
            outputs[places] = predictor.outputs(task, items[places], encoder)
        return outputs

    def _passages(self, recipe: Recipe, texts: tuple[str, ...], role: Role) -> list[list[str]]:
        """Keep the last pool's passages, which every fold of every fit asks for again."""
        key = recipe, texts, role
        if key not in self._divided:
            self._divided.clear()
            self._divided[key] = self.embedders.of(recipe).passages(recipe, texts, role)
        return self._divided[key]

    def _timed(
        self,
        recipe: Recipe,
        texts: Sequence[str],
        precision: Precision = EXACT,
        role: Role = "default",
    ) -> "Tensor":
        """Embed some texts, and count the work."""
        mark, before = time.perf_counter(), self.meter.tokens

        def count(tokens: int) -> None:
            nonlocal mark
            self.meter.count(recipe.base, precision, tokens, time.perf_counter() - mark)
            self.on_batch()
            mark = time.perf_counter()

        embedder = self.embedders.of(recipe)
        vectors = embedder.embed(recipe, texts, role=role, precision=precision, on_tokens=count)
        if self.meter.tokens > before:
            vectors[-1].cpu()  # a GPU's time is spent here, in the wait for its results
            count(0)
        return vectors

    def _table(self, recipe: Recipe, request: EmbedRequest, precision: Precision) -> Hashable:
        """Go by one side alone, so that recipes which differ in their queries share documents."""
        side = self.embedders.of(recipe).key(recipe.side(request.role))
        return side, request.role, precision

    def _key(self, system: System, task: Task, precision: Precision) -> str:
        recipe, data = system.recipe, task.data
        key = self.embedders.of(recipe).key(recipe)
        parts = [_RULES, key, data.metric, data.fingerprint, precision, *system.predictor_key]
        if system.needs_fitting and self.fitter:
            parts.append(self.fitter.fingerprint)
        return digest(parts)

    def _recall(self, key: str, task: Task) -> Outputs:
        """Give an output for each item, which is NaN where the cache has none."""
        stored = np.frombuffer(self.cache.get(key) or b"", _STORED)
        known = np.full(task.data.items, np.nan, np.float32)
        known[stored["item"]] = stored["output"]
        return known

    def _remember(self, key: str, known: Outputs) -> None:
        items = np.flatnonzero(~np.isnan(known))
        self.cache.put(key, np.rec.fromarrays([items, known[items]], dtype=_STORED).tobytes())


def check_varied(outputs: Outputs, recipe: Recipe, task: Task) -> None:
    if not task.is_varied(outputs):
        raise ScoreError(
            f"The template {recipe.template!r} gives every pair of {task.data.name!r} the same "
            "similarity, so it has no score. Check that the texts differ and that the model "
            "can read them."
        )


def count_cut(embedder: Embedder, recipe: Recipe, tasks: Sequence[Task | None]) -> int:
    """Count the texts that the length limit cuts. A pool that dev and test share counts once."""
    own: dict[Role, list[str]] = defaultdict(list)
    pooled: dict[Role, set[str]] = defaultdict(set)
    for task in filter(None, tasks):
        for request in task.requests(all_items(task)):
            if request.block is None:
                own[request.role].extend(request.texts)
            else:
                pooled[request.role].update(request.texts)
    roles = {*own, *pooled}
    if recipe.passages:
        roles.discard("document")
    return sum(embedder.count_cut(recipe, [*own[role], *pooled[role]], role) for role in roles)
