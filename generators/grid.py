"""The grid generator: a list of templates, or every combination of some slots' words."""

import heapq
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import Self

from embedders.errors import TemplateError
from embedders.template import MASK, check_template
from generators.protocol import Candidate, Context, Generator, Setting

DOMAIN = "{domain}"
MAX_TEMPLATES = 100_000
# A search that is cut short then has a leader that is worth something.
_ROUND = 128
_CHECKED_FIRST = 500
_SLOT = re.compile(r"\{([\w-]+)\}")


class Grid:
    """Proposes every template of a list. `Grid.from_slots` builds the list from slots' words.

    Args:
        templates: Up to 100,000 templates, each with one [X]. If any has a [MASK], all must have
            one. A `{domain}` in them is filled with the search's domain.
    """

    name = "grid"

    def __init__(self, templates: Iterable[str]) -> None:
        self.templates = [templates] if isinstance(templates, str) else list(templates)
        _check_size(len(self.templates))
        self._masked = any(MASK in template for template in self.templates)
        for template in self.templates:
            check_template(template, masked=self._masked)

    @property
    def needs_mask(self) -> bool:
        return self._masked

    def suited(self, setting: Setting) -> Generator:
        """Fill any {domain} with the user's domain."""
        if not any(DOMAIN in template for template in self.templates):
            return self
        return Grid(in_domain(template, setting.domain) for template in self.templates)

    @classmethod
    def from_slots(cls, pattern: str, slots: Mapping[str, Sequence[str]]) -> Self:
        """Fill each `{slot}` of `pattern` with each of its words."""
        used = set(_SLOT.findall(pattern))
        if unknown := sorted(used - set(slots)):
            raise TemplateError(f"{pattern!r} has a slot {{{unknown[0]}}} with no words. Add them.")
        if unused := sorted(set(slots) - used):
            raise TemplateError(
                f"{pattern!r} never uses {{{unused[0]}}}. Add it, or drop its list."
            )
        _check_size(math.prod(map(len, slots.values())))
        fills = (dict(zip(slots, words, strict=True)) for words in product(*slots.values()))
        return cls(_fill(pattern, fill) for fill in fills)

    def __length_hint__(self) -> int:
        return len(self.templates)

    def propose(self, context: Context) -> Iterator[Sequence[Candidate]]:
        templates, make = self.templates, context.recipe.with_template
        # One that this model cannot take is refused now, and not hours in. Checking all of a huge
        # grid would take minutes, so its longest stand for the rest.
        for template in heapq.nlargest(_CHECKED_FIRST, templates, key=len):
            context.embedder.key(make(template))
        for start in range(0, len(templates), _ROUND):
            yield [Candidate(make(template)) for template in templates[start : start + _ROUND]]


def in_domain(text: str, domain: str | None) -> str:
    if domain:
        return text.replace(DOMAIN, domain)
    return text.replace(f"{DOMAIN} ", "").replace(DOMAIN, "")


def _fill(pattern: str, words: Mapping[str, str]) -> str:
    # An empty word must not leave two spaces, which some tokenizers would see.
    return re.sub(" {2,}", " ", _SLOT.sub(lambda slot: words[slot[1]], pattern)).strip(" ")


def _check_size(size: int) -> None:
    if size == 0:
        raise TemplateError("The grid has no templates. Give at least one, and no empty slot.")
    if size > MAX_TEMPLATES:
        raise TemplateError(
            f"The grid has {size:,} candidates, over the limit of {MAX_TEMPLATES:,}. "
            "Shorten its lists, or let `greedy` search them slot by slot."
        )
