"""The T5 generator: LM-BFF's span filling, as PromptBERT used it."""

import random
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

from embedders.backends import local
from embedders.errors import DataError, ModelError, SettingError
from embedders.local.tokens import ended
from embedders.recipe import digest
from embedders.template import MASK, SENTENCE
from generators.grid import Grid
from generators.predictions import telling_words
from generators.protocol import Candidate, Context, template_key

DEFAULT_T5 = "t5-base"
DEFAULT_TEMPLATES = 100
MAX_TEMPLATES = 1000
EXAMPLES = 24
"""This many examples are drawn from a longer list. Time and memory grow with them."""

ORDERS = ((SENTENCE, MASK, ""), ("", MASK, SENTENCE))
_NARROWEST_BEAM = 8
_OPENING = re.compile(r"""(^| )["'(\[“‘]$""")


class Example(NamedTuple):
    """A word with its definition, or with any text that the word sums up."""

    word: str
    sentence: str

    @property
    def written(self) -> str:
        """Give the sentence with a capital and a stop, as the texts that a base reads have."""
        return ended(self.sentence[:1].upper() + self.sentence[1:], ".")


class T5Generate:
    """Has T5 write templates, by filling the gaps around words and their definitions.

    Args:
        examples: Pairs of a word and its definition, of which up to 24 are drawn. With None, they
            are the task's texts and the words that the base predicts for them.
        t5: The Hub id or the folder of a T5 or mT5 that fills spans.
        num_templates: How many distinct templates to propose, from 1 to 1,000.
    """

    name = "t5-generate"

    def __init__(
        self,
        examples: Iterable[tuple[str, str]] | None,
        t5: str = DEFAULT_T5,
        num_templates: int = DEFAULT_TEMPLATES,
    ) -> None:
        self.examples = None if examples is None else [Example(*pair) for pair in examples]
        self.t5, self.num_templates = t5, num_templates
        if self.examples == []:
            raise DataError("There are no examples for T5. Give some words with their definitions.")
        if not 1 <= num_templates <= MAX_TEMPLATES:
            raise SettingError(f"--num-templates {num_templates} must be 1 to {MAX_TEMPLATES:,}.")

    @property
    def report_settings(self) -> dict[str, str]:
        examples = "the task's texts"
        if self.examples:
            examples = f"{len(self.examples):,}, with hash {digest(self.examples)[:12]}"
        return {"t5": self.t5, "examples": examples, "num_templates": str(self.num_templates)}

    def __length_hint__(self) -> int:
        return self.num_templates

    def propose(self, context: Context) -> Iterator[Sequence[Candidate]]:
        if context.recipe.readout != "mask":
            raise ModelError(
                "T5 writes templates with a mask, and this base is not read at one. "
                "Use `greedy` or `grid`."
            )
        name = f"t5 {digest([self.report_settings, context.template])}"
        yield from Grid(context.remember(name, lambda: self._write(context))).propose(context)

    def _write(self, context: Context) -> list[str]:
        """Write distinct templates that the base can take, likeliest first, alternating orders."""
        from generators.filling import Filler

        examples = self._draw(context)
        filler = Filler(self.t5, context.embedder.device)
        # Many fills differ only in what the base's tokenizer ignores, so each order writes extra.
        width = max(_NARROWEST_BEAM, self.num_templates // 2)

        def write(number: int, order: Sequence[str]) -> list[str]:
            def proceed(share: float) -> bool:
                return context.proceed("T5 is writing templates", (number + share) / len(ORDERS))

            gapped = [shown(example, order) for example in examples]
            return [_join(fills, order) for fills in filler.search(gapped, width, proceed)]

        lists = [write(number, order) for number, order in enumerate(ORDERS)]
        distinct: dict[str, str] = {}
        for template in filter(None, chain(*zip_longest(*lists))):
            if template.count(MASK) != 1:
                continue
            if key := template_key(context, template):
                distinct.setdefault(key, template)
        if not distinct:
            raise ModelError(
                f"{self.t5!r} wrote no template that {context.recipe.base!r} can take. "
                "Use other examples, a higher --max-length, or a longer --time-limit."
            )
        return list(distinct.values())[: self.num_templates]

    def _draw(self, context: Context) -> list[Example]:
        rng = random.Random(context.seed)
        if self.examples:
            return rng.sample(self.examples, min(EXAMPLES, len(self.examples)))
        texts = rng.sample(context.texts, min(EXAMPLES, len(context.texts)))
        recipe = context.recipe.with_template(context.template or context.recipe.template)
        words = telling_words(local(context.embedder, "--task-examples"), recipe, texts)
        if not any(words):
            raise DataError("The base model has no word for the task's texts. Give --examples.")
        return [Example(word, text) for word, text in zip(words, texts, strict=True) if word]


def shown(example: Example, order: Sequence[str]) -> list[str]:
    """Lay out an example for T5."""
    return [{SENTENCE: example.written, MASK: example.word}.get(slot, "") for slot in order]


def _join(fills: Sequence[str], order: Sequence[str]) -> str:
    template = order[0]
    for fill, slot in zip(fills, order[1:], strict=True):
        template += fill
        if not _OPENING.search(template):
            template += " "
        template += slot
    return " ".join(template.split())
