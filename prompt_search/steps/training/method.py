"""From a user's options to the method."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from embedders.arrays import Arrays
from embedders.errors import ModelError, SettingError
from embedders.recipe import Readout, Recipe, check_choice
from embedders.template import EOL_PARTNER, EOL_TEMPLATE, PAPER_PARTNER, PAPER_TEMPLATE, SENTENCE
from embedders.training.examples import Examples, Kind
from embedders.training.method import (
    DEFAULTS,
    HALVES_TOKENS,
    SENTENCE_TOKENS,
    TEMPERATURE,
    Method,
    Schedule,
)
from prompt_search.settings.trainings import MethodOptions
from prompt_search.tasks.protocol import Task
from prompt_search.tasks.sides import for_task, without_unused_sides

if TYPE_CHECKING:
    from embedders.local.embedder import LocalEmbedder

log = logging.getLogger("prompt_search")

_COUNTED_EXAMPLES = 5000
_FROZEN_SHARE = 1 / 3  # of the layers, in a training on halves


def is_on_halves(start: Recipe, kind: Kind, options: MethodOptions) -> bool:
    """Halves are the default for unlabelled texts that are read at the mask."""
    if options.views:
        return options.views == "halves"
    return kind == "texts" and start.readout == "mask"


def choose_method(
    embedder: "LocalEmbedder",
    start: Recipe,
    kind: Kind,
    options: MethodOptions,
    others: Sequence[str],
) -> Method:
    """`start` is the model as given, and `others` are its search's templates, best first."""
    masked, contrasted = start.readout == "mask", kind in ("pairs", "triplets")
    recipe = for_new_weights(without_unused_sides(start))
    worded = masked or (start.readout == "last" and not start.template.endswith(SENTENCE))
    # A decoder has no dropout to tell two views apart.
    views = options.views if masked or not worded else "templates"
    halves = is_on_halves(start, kind, options)
    two = worded and kind == "texts" and views != "dropout"
    if halves and kind != "texts":
        raise SettingError("--views halves is for unlabelled texts. Drop it, or add --unlabelled.")
    if not two and (options.views == "templates" or options.second_template):
        raise SettingError(
            "Two templates are for unlabelled texts that are read at the mask. Drop "
            "--second-template and --views, or add --unlabelled."
        )
    is_denoised = masked and (two or halves or contrasted)
    denoising = options.denoising or ("template" if is_denoised else "none")
    if denoising != "none" and not masked:
        raise SettingError(f"--denoising needs --readout mask, not {start.readout}.")
    embedder.tokenizer.filler(denoising)
    wants_head = options.head
    # The loss sees the mask alone, and the words join it afterwards.
    if kind == "texts" or options.word_weight:
        recipe = replace(recipe, word_weight=start.word_weight)
    if kind != "texts":
        keeps_head = masked and contrasted if wants_head is None else wants_head
        head = (start.head or _mlm_transform(embedder)) if keeps_head else None
        recipe = replace(recipe, denoising=denoising, head=head)
    partner = None
    if two:  # halves differ from the whole text already, and need no runner-up
        partner = _partner(embedder, recipe, options.second_template, [] if halves else others)
    return Method(
        recipe=recipe,
        partner=partner,
        denoising=denoising,
        projection=kind == "texts" and wants_head is not False,
        temperature=options.temperature or TEMPERATURE,
        sentence_tokens=options.sentence_tokens or (HALVES_TOKENS if halves else SENTENCE_TOKENS),
        halves=halves,
        frozen_layers=int(_FROZEN_SHARE * embedder.depth) if halves else 0,
    )


def is_too_short_for_a_head(schedule: Schedule) -> bool:
    """Say whether a run on triplets has a smaller batch than the paper's, as a short one does.

    A few steps fit the head and denoising to the corpus's kind of text, and they cost on any other.
    """
    return schedule.batch_size < DEFAULTS["triplets"].batch_size


def read_bare(method: Method, start: Recipe) -> Method:
    """Let the head and denoising serve in training only, as they do on unlabelled texts."""
    recipe = replace(method.recipe, denoising="none", word_weight=start.word_weight)
    return replace(method, recipe=recipe, drops_head=True)


def text_lengths(embedder: "LocalEmbedder", recipe: Recipe, examples: Examples) -> NDArray[np.intp]:
    """Count the tokens of the texts in an even sample of the examples, [columns, examples]."""
    stride, frame = 1 + len(examples) // _COUNTED_EXAMPLES, embedder.tokenizer.apart(recipe)
    columns = (embedder.tokenizer.sentences(recipe, frame, c[::stride]) for c in examples.columns)
    return np.array([list(map(len, column)) for column in columns])


def suited_cut(embedder: "LocalEmbedder", method: Method, examples: Examples) -> int:
    """Give a cut that leaves 19 texts of 20 whole in each column, if the model reads that far.

    Unlabelled texts keep their cut: any part of one is as good a view as the whole.
    """
    if examples.kind == "texts":
        return method.sentence_tokens
    lengths = text_lengths(embedder, method.recipe, examples)
    longest = int(np.ceil(np.percentile(lengths, 95, axis=1).max()))
    return max(SENTENCE_TOKENS, min(longest, embedder.tokenizer.frame(method.recipe).room))


def as_start(recipe: Recipe, dev: Task) -> Recipe:
    """Give the embedder that a training starts from, with the template of the task's own texts."""
    recipe = recipe.as_embedder()
    if recipe.readout == "mask" or recipe.prompt:
        return recipe
    return for_task(recipe, dev)


def for_new_weights(recipe: Recipe) -> Recipe:
    """Drop what was searched or fitted for the old weights, which says nothing of new ones."""
    check_choice("read-out to train", recipe.readout, Readout)
    return recipe.unrefined()


def clearly_different(template: str, others: Sequence[str]) -> list[str]:
    """List the templates that differ in two words or more, and then those that do in one."""

    def changed_words(other: str) -> int:
        ours, theirs = (Counter(re.findall(r"\w+", text.casefold())) for text in (template, other))
        return max((ours - theirs).total(), (theirs - ours).total())

    return sorted(filter(changed_words, others), key=lambda other: changed_words(other) == 1)


def _partner(
    embedder: "LocalEmbedder", recipe: Recipe, given: str | None, others: Sequence[str]
) -> str:
    own = embedder.key(recipe.plain())
    published = (
        (PAPER_TEMPLATE, PAPER_PARTNER) if recipe.readout == "mask" else (EOL_TEMPLATE, EOL_PARTNER)
    )
    for template in [given] if given else [*clearly_different(recipe.template, others), *published]:
        if embedder.key(recipe.plain().with_template(template)) != own:
            return template
    raise SettingError(
        f"The model reads --second-template {given!r} just as it reads the first. Give another, "
        "or train on one with --views dropout."
    )


def _mlm_transform(embedder: "LocalEmbedder") -> Arrays | None:
    try:
        head = embedder.head.first_part()
    except ModelError:
        head = None
    if head is None:
        log.warning("%s has no MLM transform, so it trains with no head.", embedder.base.name)
    return head
