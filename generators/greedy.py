"""The greedy generator: PromptBERT's search, one slot of the template at a time."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from unicodedata import east_asian_width

from embedders.errors import TemplateError
from embedders.template import EOL_TEMPLATE, MASK, SENTENCE
from generators.protocol import Candidate, Context

START = f"{SENTENCE} {MASK}."
SLOTS = ("relation", "prefix", "sentence", "mask", "ending")
"""The slots are searched in this order."""

_PLACES = {"sentence": SENTENCE, "mask": MASK}
_QUOTED = r"""["'“‘«„「《（(\[] ?{} ?["'”’»“」》）)\]]"""
_AFTER_THE_WORDS = re.compile(r"(?=\W*\Z)")
_RETRIED_AT_LEAST = 4
_USUAL_PASSES = 3


class Greedy:
    """Tries the words of one slot at a time, and goes round until nothing improves.

    Args:
        words: A list of words for each slot that is to be searched. The slots are "relation",
            "prefix", "sentence", "mask" and "ending". A "sentence" word must hold [X], and a "mask"
            word [MASK].
    """

    name = "greedy"
    _most_passes = math.inf
    _retried_share = 1 / 4
    """After the first pass, a slot tries again only the best words, up to this share."""

    def __init__(self, words: Mapping[str, Sequence[str]]) -> None:
        if unknown := sorted(set(words) - set(SLOTS)):
            raise TemplateError(f"There is no slot {unknown[0]!r}. Use: {', '.join(SLOTS)}.")
        self.words = {slot: list(words[slot]) for slot in SLOTS if words.get(slot)}
        for slot, options in self.words.items():
            for word in options:
                _check_word(slot, word)

    def __length_hint__(self) -> int:
        retries = int(min(self._most_passes, _USUAL_PASSES)) - 1
        return sum(len(words) + retries * self._retried(words) for words in self.words.values())

    def propose(self, context: Context) -> Iterator[Sequence[Candidate]]:
        default = START if context.recipe.readout == "mask" else EOL_TEMPLATE
        start = context.template or default
        mask_first = 0 <= start.find(MASK) < start.index(SENTENCE)
        recipe = context.recipe.with_template(start)
        yield [Candidate(recipe, step="start", choices=self._split(start))]

        lists, passes, improved = dict(self.words), 0, True
        while improved and passes < self._most_passes and context.trials():
            improved = False
            for slot, words in lists.items():
                leader = context.trials()[0].candidate
                options = [{**leader.choices, slot: word} for word in words]
                yield [
                    Candidate(recipe.with_template(_join(o, mask_first)), leader.recipe, slot, o)
                    for o in options
                ]
                if not context.trials():  # none has a score, which the search reports
                    return
                improved |= context.trials()[0].candidate != leader
                if passes == 0:
                    ranked = (trial.candidate.choices for trial in context.trials())
                    best = [choices[slot] for choices in ranked if choices in options]
                    lists[slot] = best[: self._retried(words)]
            passes += 1

    def _retried(self, words: Sequence[str]) -> int:
        return max(_RETRIED_AT_LEAST, math.ceil(self._retried_share * len(words)))

    def _split(self, template: str) -> dict[str, str]:
        """Read any template as slots. The sentence's and the mask's take their quotes along."""
        found: list[tuple[str, re.Match[str]]] = []
        for slot, place in _PLACES.items():
            forms = [_QUOTED.format(re.escape(place)), re.escape(place)]
            forms += [rf"(?<!\w){re.escape(word)}" for word in self.words.get(slot, [])]
            matches = list(filter(None, (re.search(form, template) for form in forms)))
            # A decoder's template has no mask, and its ending is what follows its last word.
            if not matches:
                matches = list(_AFTER_THE_WORDS.finditer(template, found[0][1].end()))
            found.append((slot, max(matches, key=lambda match: len(match[0]))))
        (one, first), (other, second) = sorted(found, key=lambda pair: pair[1].start())
        ending = template[second.end() :]
        return {
            "prefix": template[: first.start()].strip(),
            one: first[0],
            "relation": template[first.end() : second.start()].strip(),
            other: template[max(first.end(), second.start()) : second.end()],
            "ending": ending.strip() if MASK in template else ending,
        }


def _join(words: Mapping[str, str], mask_first: bool) -> str:
    first, second = ("mask", "sentence") if mask_first else ("sentence", "mask")
    body = reduce(_spaced, filter(None, (words[s] for s in ("prefix", first, "relation", second))))
    ending = words["ending"]
    return _spaced(body, ending) if ending[:1].isalnum() else body + ending


def _spaced(left: str, right: str) -> str:
    """Join two words by a space, except after a line break or beside a script that uses none."""
    is_wide = any(east_asian_width(character) in "WF" for character in (left[-1], right[0]))
    return left + ("" if is_wide or left[-1].isspace() else " ") + right


def _check_word(slot: str, word: str) -> None:
    for owner, place in _PLACES.items():
        count, need = (1, "exactly one") if slot == owner else (0, "no")
        if word.count(place) != count:
            raise TemplateError(f"The {slot} word {word!r} must hold {need} {place}. Correct it.")
