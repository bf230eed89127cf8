"""What a search varies, and what its winner has to beat, for each kind of base and of task."""

from dataclasses import dataclass, replace

from embedders.errors import SettingError
from embedders.protocol import Shipped
from embedders.recipe import Kind, Recipe
from embedders.template import SENTENCE
from prompt_search.runs.final_scores import Reference
from prompt_search.settings.values import Sides
from prompt_search.tasks.protocol import Task
from prompt_search.tasks.sides import for_task, without_unused_sides


@dataclass(frozen=True)
class Start:
    kind: Kind
    recipe: Recipe
    """Generators vary its `template`, which on retrieval is the queries'."""
    references: list[Reference]
    """The baselines are in the order in which a short time limit should spend on them."""
    both_sides: bool
    """Whether the documents get a template of their own."""

    @property
    def present(self) -> Recipe | None:
        """Give the recipe that the user's stored vectors were made with, as far as is known."""
        first = self.references[0]
        return first.recipe if first.kind in ("present", "documented", "none") else None


def find_start(
    shipped: Shipped, task: Task, present: str | None, documents: str | None, sides: Sides | None
) -> Start:
    """Choose what is varied and the baselines. `present` and `documents` are the user's prompts."""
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


def _of_an_embedder(recipe: Recipe, both_sides: bool) -> list[Reference]:
    bare = (recipe.side("default") if both_sides else recipe).with_template(SENTENCE)
    none = Reference("none", "no prompt", bare)
    if recipe.template == SENTENCE:
        return [none]
    return [Reference("documented", "the model's documented prompt", recipe), none]


def _of_a_model(recipe: Recipe) -> list[Reference]:
    mean = Reference("mean", "mean pooling", recipe.with_readout("mean"))
    if recipe.readout == "last":
        return [Reference("paper", "PromptEOL's template", recipe), mean]
    first = Reference("cls", "CLS pooling", recipe.with_readout("cls"))
    return [Reference("paper", "the paper's template", recipe), mean, first]
