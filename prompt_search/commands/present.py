"""What a search varies, and what its winner has to beat, for each kind of base and of task."""

import logging
import math
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from embedders.backends import Embedders, shipped_as
from embedders.endpoint.address import is_url
from embedders.errors import SettingError
from embedders.library import check_sentence_embedder
from embedders.precision import EXACT, Precision
from embedders.protocol import Embedder, Shipped
from embedders.recipe import LOCAL, Recipe
from embedders.template import MASK, SENTENCE
from prompt_search.plan import Baseline
from prompt_search.scoring.system import System
from prompt_search.settings.searches import SearchSettings
from prompt_search.tasks.finding import Splits
from prompt_search.tasks.protocol import Task
from prompt_search.tasks.sides import for_task, without_unused_sides

log = logging.getLogger("prompt_search")

_MOST_MOVE = 0.1  # points, that a reduced precision may move a baseline's score
_MOST_PAIRS = 1500  # that average an error out; rounded weights move all pairs alike
_POOLING_ERROR = 0.5  # of a mask's, since the same error has moved a pooled score further


class Present(NamedTuple):
    recipe: Recipe
    """Generators vary its `template`, which on retrieval is the queries'."""
    baselines: list[Baseline]
    both_sides: bool
    """Whether the documents get a template of their own."""


def find_shipped(base: str, settings: SearchSettings, *, needs_mask: bool) -> Shipped:
    """A sentence embedder keeps its pooling, unless something asks for another read-out."""
    readout = settings.readout
    has_mask = MASK in (settings.present or "") + (settings.start or "")
    pooled = not (readout or needs_mask or has_mask)
    shipped = shipped_as(base, pooled=pooled, trust_remote_code=settings.trust_remote_code)
    recipe = shipped.recipe
    if readout == "mask":
        shipped = Shipped("masked", Recipe(recipe.base, backend=recipe.backend))
    elif readout and readout != recipe.readout:
        shipped = Shipped("embedder", recipe.with_readout(readout))
    elif shipped.kind == "embedder" and recipe.backend == LOCAL:
        log.info("%s is a sentence embedder, and keeps its %s pooling.", base, recipe.readout)
    if settings.max_length is None:
        return shipped
    return replace(shipped, recipe=replace(shipped.recipe, max_length=settings.max_length))


def find_present(shipped: Shipped, task: Task, settings: SearchSettings) -> Present:
    """Choose what is varied, and the baselines, of which the first is what the user has."""
    present, documents, sides = settings.present, settings.present_for_documents, settings.sides
    if (documents or sides) and not task.has_documents:
        raise SettingError(
            f"--sides and --document-baseline are for retrieval, and {task.data.name!r} has no "
            "documents. Drop them, or give --task retrieval."
        )
    kind, recipe = shipped.kind, shipped.recipe
    both = task.has_documents and (sides == "both" or (sides is None and kind != "embedder"))
    if kind == "embedder":
        documented = without_unused_sides(for_task(recipe, task))
        if documented.template == SENTENCE:  # a model's only prompt may be its queries'
            documented = documented.with_template(recipe.side("query").template)
        recipe = replace(documented, document_template=documents or documented.document_template)
    elif task.has_documents and not both:
        recipe = replace(recipe, document_template=documents or present or recipe.template)
    baselines = _of_an_embedder(recipe, both) if kind == "embedder" else _of_a_model(recipe)
    if present or documents:
        own = replace(recipe, document_template=documents or recipe.document_template)
        name = "your prompt" if kind == "embedder" else "your template"
        baselines.insert(0, _line("present", name, own.with_template(present or own.template)))
    return Present(recipe, baselines, both)


def mean_pooling(recipe: Recipe) -> Baseline:
    return _line("mean", "mean pooling", recipe.with_readout("mean"))


def compared(name: str, embedders: Embedders, trust_remote_code: bool) -> Baseline:
    """Open another sentence embedder as it is shipped. A bare language model is refused."""
    if not is_url(name):
        check_sentence_embedder(name)
    recipe = shipped_as(name, trust_remote_code=trust_remote_code).recipe
    return _line("compare", name, embedders.of(recipe).pin(recipe))


def in_probed_precisions(
    lines: list[Baseline], splits: Splits, embedder: Embedder
) -> list[Baseline]:
    """The user's own prompt stays exact, and so does a task where rounding can flip a neighbour.

    On pairs, a score moves by about the size of the vectors' errors over √pairs.
    """
    tasks = list(filter(None, [splits.dev, splits.test]))
    if not all(task.has_linear_outputs for task in tasks):
        return lines
    pairs = min(_MOST_PAIRS, *(task.data.items for task in tasks))
    error = _MOST_MOVE / 100 * math.sqrt(pairs)

    @cache
    def precision_of(template: str) -> Precision:
        """The read-outs of a template share its pass, and so its precision."""
        recipes = [line.recipe for line in lines if line.recipe.template == template]
        is_pooled = any(recipe.readout in ("mean", "cls") for recipe in recipes)
        found = embedder.precision_within(recipes, error * _POOLING_ERROR if is_pooled else error)
        # On the user's data a baseline may be saved, and it would not be served in int8.
        return EXACT if found == "int8" and splits.is_user_data else found

    def probed(line: Baseline) -> Baseline:
        return replace(line, precision=precision_of(line.recipe.template))

    return [line if line.kind == "present" else probed(line) for line in lines]


def _of_an_embedder(recipe: Recipe, both_sides: bool) -> list[Baseline]:
    bare = (recipe.side("default") if both_sides else recipe).with_template(SENTENCE)
    none = _line("none", "no prompt", bare)
    if recipe.template == SENTENCE:
        return [none]
    return [_line("documented", "the model's documented prompt", recipe), none]


def _of_a_model(recipe: Recipe) -> list[Baseline]:
    if recipe.readout == "last":
        return [_line("paper", "PromptEOL's template", recipe), mean_pooling(recipe)]
    first = _line("cls", "CLS pooling", recipe.with_readout("cls"))
    return [_line("paper", "the paper's template", recipe), mean_pooling(recipe), first]


def _line(kind: str, name: str, recipe: Recipe) -> Baseline:
    return Baseline(kind, name, System.of(recipe))
