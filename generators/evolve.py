"""The evolve generator: the base model's own MLM head rewrites the best templates so far."""

import random
import re
import string
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice

from embedders.backends import local
from embedders.errors import SettingError
from embedders.recipe import digest
from embedders.template import MASK, SENTENCE, check_template
from generators.predictions import likely_words
from generators.protocol import Candidate, Context, template_key

STARTS = ('"[X]" [MASK].', '"[X]" "[MASK]".', '"[X]" = [MASK].', '[X] : "[MASK]".')
"""These default starting templates hold no word of any language."""
DEFAULT_GENERATIONS = 9

_CHILDREN = 16
_PARENT_WEIGHTS = (4, 2, 1)
_MOVES = {"insert": 5, "replace": 2, "delete": 1, "quote": 1, "crossover": 1}
_PLACE_WEIGHTS = (2, 3, 1)  # before, between and after the sentence and the mask
_ATTEMPTS = 100
_CHILDREN_A_MOVE = 3
_TEXTS = 8  # that the head reads for each place

_QUOTINGS = ("{}", '"{}"', "'{}'", "({})")
_OPENING, _CLOSING = "\"'(“‘«„「", "\"')”’»“」"
_PAIRED = {*_OPENING, *_CLOSING, *"[]{}"}
_SLOT = f"{re.escape(SENTENCE)}|{re.escape(MASK)}"
_QUOTED_SLOT = re.compile(f"[{_OPENING}]({_SLOT})[{_CLOSING}]|({_SLOT})")
_MARKS = re.escape(string.punctuation + _OPENING + _CLOSING + "，。：；！？")
# A slot and its quotes are one piece, so that an edit cannot part them.
_PIECE = re.compile(rf"\s*(?:{_QUOTED_SLOT.pattern}|[{_MARKS}]|[^\s{_MARKS}]+)")

Edit = tuple[str, str]
"""An edit is a new template, with a note of what was done to its parent."""


class Evolve:
    """Evolves templates by letting the base model's MLM head edit the best ones so far.

    Args:
        starts: The templates to start from, besides the user's own. With neither, it starts from
            `STARTS`, which are only punctuation.
        generations: The number of rounds of edits. Each makes up to 16 children of the three best
            templates.
    """

    name = "evolve"

    def __init__(self, starts: Iterable[str] = (), generations: int = DEFAULT_GENERATIONS) -> None:
        self.starts = [starts] if isinstance(starts, str) else list(starts)
        self.generations = generations
        if generations < 1:
            raise SettingError(f"--generations {generations} must be at least 1.")
        for template in self.starts:
            check_template(template)

    @property
    def report_settings(self) -> dict[str, str]:
        return {"starts": "  |  ".join(self.starts) or "none"}

    def __length_hint__(self) -> int:
        return len(self.starts or STARTS) + self.generations * _CHILDREN

    def propose(self, context: Context) -> Iterator[Sequence[Candidate]]:
        # A base without a head is refused before anything is scored.
        _ = local(context.embedder, self.name).head
        make = context.recipe.with_template
        starts = [context.template, *self.starts] if context.template else self.starts
        yield [Candidate(make(start), step="start") for start in starts or STARTS]
        for generation in range(self.generations):
            tried = [trial.candidate.recipe.template for trial in context.trials()]
            if not tried:
                return
            breed = partial(_breed, context, tried, random.Random(f"{context.seed} {generation}"))
            children = context.remember(f"evolve {digest([generation, tried])}", breed)
            yield [Candidate(make(child), make(parent), step) for child, parent, step in children]


def _breed(context: Context, tried: Sequence[str], rng: random.Random) -> list[list[str]]:
    """Breed new children of the best of `tried`, each as its template, its parent and its step."""
    parents = tried[: len(_PARENT_WEIGHTS)]
    seen = {None, *(template_key(context, template) for template in tried)}

    def unseen(edit: Edit) -> bool:
        key = template_key(context, edit[0])
        is_new = key not in seen
        seen.add(key)
        return is_new

    def children() -> Iterator[list[str]]:
        for _ in range(_ATTEMPTS):
            [parent] = rng.choices(parents, _PARENT_WEIGHTS[: len(parents)])
            [move] = rng.choices(list(_MOVES), list(_MOVES.values()))
            if move == "crossover":
                edits = _cross(parent, rng.choice(tried[: 2 * len(parents)]), rng)
            elif move == "quote":
                edits = _requote(parent, rng)
            else:
                edits = _mutate(context, parent, move, rng)
            for child, step in islice(filter(unseen, edits), _CHILDREN_A_MOVE):
                yield [child, parent, step]

    return list(islice(children(), _CHILDREN))


def _mutate(context: Context, parent: str, move: str, rng: random.Random) -> Iterator[Edit]:
    pieces = [piece[0] for piece in _PIECE.finditer(f" {parent}")]  # each with the space before it
    words = [at for at, piece in enumerate(pieces) if not _QUOTED_SLOT.search(piece)]
    places = range(len(pieces) + 1) if move == "insert" else words
    if not places:
        return
    passed = [sum(at not in words for at in range(place)) for place in places]
    [at] = rng.choices(places, [_PLACE_WEIGHTS[min(slots, 2)] for slots in passed])
    end = at if move == "insert" else at + 1
    before, after = "".join(pieces[:at]), "".join(pieces[end:])
    if move == "delete":
        yield (before + after).strip(), f"delete {pieces[at].strip()}"
        return
    gapped = context.recipe.changed(
        template=f"{before} {MASK}{after}".strip(), masks=(before.count(MASK) + 1,)
    )
    if template_key(context, gapped.template) is None:  # it has outgrown the length limit
        return
    texts = rng.sample(context.texts, min(_TEXTS, len(context.texts)))
    step = "insert" if move == "insert" else f"replace {pieces[at].strip()} with"
    for word in likely_words(local(context.embedder, Evolve.name), gapped, texts):
        if _PAIRED.isdisjoint(word):
            yield (before + word + after).strip(), f"{step} {word.strip()}"


def _requote(parent: str, rng: random.Random) -> Iterator[Edit]:
    found = rng.choice(list(_QUOTED_SLOT.finditer(parent)))
    quoted = rng.choice(_QUOTINGS).format(found[1] or found[2])
    yield parent[: found.start()] + quoted + parent[found.end() :], f"quote as {quoted}"


def _cross(parent: str, other: str, rng: random.Random) -> Iterator[Edit]:
    """Join the start of one template to the end of the other, at the sentence or at the mask."""
    slot = rng.choice([SENTENCE, MASK])
    first, second = rng.sample([parent, other], 2)
    one, two = (
        next(found.end() for found in _QUOTED_SLOT.finditer(template) if slot in found[0])
        for template in (first, second)
    )
    child = first[:one] + second[two:]
    if child.count(MASK) == parent.count(MASK):
        yield child, f"cross with {other}"
