"""From a user's options to the method: the paper's, wherever they say nothing."""

import logging
import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypedDict

from embedders.arrays import Arrays
from embedders.errors import ModelError, SettingError
from embedders.recipe import Denoising, Recipe, check_choice
from embedders.template import PAPER_PARTNER, PAPER_TEMPLATE, check_template
from embedders.training.examples import Kind
from embedders.training.method import SENTENCE_TOKENS, TEMPERATURE, Method, Views

if TYPE_CHECKING:
    from embedders.embedder import Embedder

log = logging.getLogger("prompt_search")

_COUNTS = ("batch_size", "epochs", "max_steps", "sentence_tokens", "held_tokens")
_RATES = ("learning_rate", "temperature")


class Choices(TypedDict, total=False):
    """How to train. docs/training.md says what each is when it is left out, or None."""

    second_template: str | None
    views: Views | None
    denoising: Denoising | None
    head: bool | None
    batch_size: int | None
    learning_rate: float | None
    epochs: int | None
    max_steps: int | None
    temperature: float | None
    sentence_tokens: int | None
    held_tokens: int | None


def check_choices(choices: Choices) -> None:
    if unknown := sorted(choices.keys() - Choices.__annotations__.keys()):
        raise TypeError(f"train() got an unexpected keyword argument {unknown[0]!r}")
    for name in (*_COUNTS, *_RATES):
        value, least = choices.get(name), 1 if name == "batch_size" else 0
        if isinstance(value, int | float) and not least < value < math.inf:
            raise SettingError(f"--{name.replace('_', '-')} {value} must be more than {least}.")
    check_choice("kind of views", choices.get("views") or "templates", Views)
    check_choice("denoising", choices.get("denoising") or "none", Denoising)
    if (second := choices.get("second_template")) is not None:
        check_template(second)


def choose_method(
    embedder: "Embedder", start: Recipe, kind: Kind, choices: Choices, rivals: Sequence[str]
) -> Method:
    """`start` is the model as given, and `rivals` are its search's templates, best first."""
    masked, contrasted = start.readout == "mask", kind in ("pairs", "triplets")
    # What was searched or fitted for the old weights' states says nothing of the new ones.
    recipe = replace(start, layer=None, top_k=None, whitening=None, denoising="none", head=None)
    two = choices.get("views") != "dropout" and masked and kind == "texts"
    if not two and (choices.get("views") == "templates" or choices.get("second_template")):
        raise SettingError(
            "Two templates are for unlabelled texts that are read at the mask. Drop "
            "--second-template and --views, or add --unlabelled."
        )
    denoising = choices.get("denoising") or (
        "template" if two or (masked and contrasted) else "none"
    )
    if denoising != "none" and not masked:
        raise SettingError(f"--denoising needs --readout mask, not {start.readout}.")
    embedder.tokenizer.filler(denoising)
    wants_head = choices.get("head")
    if kind != "texts":
        keeps_head = masked and contrasted if wants_head is None else wants_head
        head = (start.head or _mlm_transform(embedder)) if keeps_head else None
        recipe = replace(recipe, denoising=denoising, head=head)
    return Method(
        recipe=recipe,
        partner=_partner(embedder, recipe, choices.get("second_template"), rivals) if two else None,
        denoising=denoising,
        projection=kind == "texts" and wants_head is not False,
        temperature=choices.get("temperature") or TEMPERATURE,
        sentence_tokens=choices.get("sentence_tokens") or SENTENCE_TOKENS,
    )


def clearly_different(template: str, rivals: Sequence[str]) -> list[str]:
    """Those that differ from `template` in two words or more, and then those that do in one."""

    def changed_words(rival: str) -> int:
        ours, theirs = (Counter(re.findall(r"\w+", text.casefold())) for text in (template, rival))
        return max((ours - theirs).total(), (theirs - ours).total())

    return sorted(filter(changed_words, rivals), key=lambda rival: changed_words(rival) == 1)


def _partner(embedder: "Embedder", recipe: Recipe, given: str | None, rivals: Sequence[str]) -> str:
    own = embedder.key(recipe.plain())
    others = [*clearly_different(recipe.template, rivals), PAPER_TEMPLATE, PAPER_PARTNER]
    for template in [given] if given else others:
        if embedder.key(recipe.plain().with_template(template)) != own:
            return template
    raise SettingError(
        f"The model reads --second-template {given!r} just as it reads the first. Give another, "
        "or train on one with --views dropout."
    )


def _mlm_transform(embedder: "Embedder") -> Arrays | None:
    try:
        head = embedder.head.first_part()
    except ModelError:
        head = None
    if head is None:
        log.warning("%s has no MLM transform, so it trains with no head.", embedder.base.name)
    return head
