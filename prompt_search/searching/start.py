"""What a search varies, and what its winner has to beat, for each kind of base and of task."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from embedders.errors import SettingError
from embedders.recipe import Kind, Recipe
from embedders.template import SENTENCE
from prompt_search.searching.closing import Reference
from prompt_search.tasks.protocol import Sides, Task
from reports.record import Deployment

if TYPE_CHECKING:
    from embedders.shipped import Shipped


@dataclass(frozen=True)
class Start:
    kind: Kind
    recipe: Recipe
    """Generators vary its `template`, which on retrieval is the queries'."""
    references: list[Reference]
    """In the order in which a short time limit should spend on them."""
    both_sides: bool
    """Whether the documents get a template of their own."""

    @property
    def present(self) -> Recipe | None:
        """What the user's stored vectors were made with, as far as is known."""
        first = self.references[0]
        return first.recipe if first.kind in ("present", "documented", "none") else None


def for_task(recipe: Recipe, task: Task) -> Recipe:
    """Make `template` that of the task's own texts, and fix the other roles' as they are."""
    if not task.has_documents:
        return recipe.side("default").with_sides_of(recipe)
    return replace(recipe.side("query"), document_template=recipe.side("document").template)


def without_unused_sides(recipe: Recipe) -> Recipe:
    """Keep, of what `for_task` gave, only the templates that the task uses.

    Queries have a template of their own there only if the task has no queries and no documents.
    """
    if recipe.query_template is None:
        return recipe
    return recipe.side("default")


def with_unused_sides(winner: Recipe, start: Recipe, task: Task) -> Recipe:
    """Give a winner on plain texts the query and document prompts that `for_task` kept."""
    if start.query_template is None or task.has_documents:
        return winner
    return winner.with_sides_of(start)


def find_start(
    shipped: "Shipped", task: Task, present: str | None, documents: str | None, sides: Sides | None
) -> Start:
    """`present` and `documents` are the user's present templates."""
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
    references = _of_an_embedder(recipe, both) if kind == "embedder" else _of_a_model(recipe)
    if present or documents:
        own = replace(recipe, document_template=documents or recipe.document_template)
        name = "your prompt" if kind == "embedder" else "your template"
        references.insert(0, Reference("present", name, own.with_template(present or own.template)))
    return Start(kind, recipe, references, both)


def deployment(winner: Recipe, task: Task, changes_vectors: bool) -> Deployment:
    def prefix(recipe: Recipe) -> str | None:
        is_prefix = recipe.template.endswith(SENTENCE) and recipe.readout != "mask"
        is_plain = recipe == recipe.plain() and not recipe.weights
        return recipe.template.removesuffix(SENTENCE) if is_prefix and is_plain else None

    return Deployment(
        prefix=prefix(winner),
        document_prefix=prefix(winner.side("document")) if task.has_documents else None,
        needs_reindexing=changes_vectors,
    )


def _of_an_embedder(recipe: Recipe, both_sides: bool) -> list[Reference]:
    bare = (recipe.side("default") if both_sides else recipe).with_template(SENTENCE)
    documented = [Reference("documented", "the model's documented prompt", recipe)]
    return [*documented * (recipe.template != SENTENCE), Reference("none", "no prompt", bare)]


def _of_a_model(recipe: Recipe) -> list[Reference]:
    mean = Reference("mean", "mean pooling", recipe.with_readout("mean"))
    if recipe.readout == "last":
        return [Reference("paper", "PromptEOL's template", recipe), mean]
    first = Reference("cls", "CLS pooling", recipe.with_readout("cls"))
    return [Reference("paper", "the paper's template", recipe), mean, first]
