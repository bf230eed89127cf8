"""The one place where a template and a sentence become token ids."""

import copy
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Any

import regex
from tokenizers import normalizers

from embedders.errors import ModelError
from embedders.recipe import Denoising, Recipe, Role
from embedders.template import EOL_TEMPLATE, MASK, SENTENCE, template_error

# PromptBERT's list, which leaves out "!", and the stops and closing quotes of other scripts.
_SENTENCE_END = regex.compile(r"""(?!!)[\p{Sentence_Terminal}"'」』]""")
# No tokenizer gets more than this into a token, so the rest of a huge text need not be read.
_CHARACTERS_PER_TOKEN = 100
_REMEMBERED_TOKENS = 1_000_000
_CHARACTERS_LIKE_A_TOKEN = 8  # in the memory that they take
# A part of a character's bytes decodes to the replacement character.
_OF_A_WORD = regex.compile(r"[\p{L}\p{N}\p{M}\ufffd]")
_POOLED_AT = {"cls": (0,), "last": (-1,)}

Ids = tuple[int, ...]
HIDDEN = -1
"""This id stands for a token that takes up its position, and that no other may attend to."""
FIRST_SLOT = -2
"""This id stands for a soft prompt's first vector. The next is one lower, and so on."""


@dataclass(frozen=True)
class Frame:
    """A template's tokens, the model's own special ones included, around the sentence's place.

    Args:
        before: The token ids before the sentence.
        after: The token ids after it.
        space: The text that is tokenised with the sentence, whose first token it can change. It is
            the prefix's last space, or the whole of an embedder's prefix, which its servers join as
            a string.
        read_at: The positions that are read, counted from the end if negative. None reads the mean.
        room: How many of a sentence's tokens fit.
        masks: The positions of all the masks, read or not.
        nothing: The ids that stand for an empty text, where the template has no token either.
        space_alone: What is left of `space` when the text is empty.
    """

    before: list[int]
    after: list[int]
    space: str
    read_at: tuple[int, ...] | None
    room: int
    masks: tuple[int, ...]
    nothing: Ids = ()
    space_alone: str = ""

    def around(self, sentence: Sequence[int]) -> Ids:
        return (*self.before, *sentence[: self.room], *self.after) or self.nothing

    def blank(self, filled: Ids, filler: int = HIDDEN) -> Ids:
        """Replace the sentence in `filled` by `filler`, so the template keeps its positions."""
        return self.around([filler] * (len(filled) - len(self.before) - len(self.after)))


def is_ended(text: str) -> bool:
    return bool(_SENTENCE_END.match(text[-1:]))


def ended(text: str, end_punctuation: str) -> str:
    return text if is_ended(text) else text + end_punctuation


def lower_cased(tokenizer: Any) -> Any:
    """Copy a tokenizer, and have the copy lower-case as sentence-transformers makes it do."""
    lowered = copy.deepcopy(tokenizer)
    steps = [normalizers.Lowercase()]
    if lowered.backend_tokenizer.normalizer is not None:
        steps.append(lowered.backend_tokenizer.normalizer)
    lowered.backend_tokenizer.normalizer = normalizers.Sequence(steps)
    return lowered


class TemplateTokenizer:
    """Tokenises a sentence once, whatever the number of templates that it is put into."""

    def __init__(self, tokenizer: Any, limit: int) -> None:
        self._tokenizer = tokenizer
        self._limit = limit
        self.special = set(tokenizer.all_special_ids) - {tokenizer.unk_token_id}
        wrapped, bare = tokenizer("a")["input_ids"], self._template_ids("a")
        start = wrapped.index(bare[0])
        self._head, self._tail = wrapped[:start], wrapped[start + len(bare) :]
        self._remembered: dict[bool, dict[str, list[int]]] = {}  # by `lower_case`, then by text
        self._remembered_tokens = 0

    def tokenizer_for(self, lower_case: bool) -> Any:
        """Give the model's own tokenizer, or its lower-casing copy."""
        return self._lower_cased if lower_case else self._tokenizer

    @cached_property
    def _lower_cased(self) -> Any:
        return lower_cased(self._tokenizer)

    @cached_property
    def words(self) -> frozenset[int]:
        """Give the ids of words and of their pieces: all but marks, spaces and special tokens."""
        texts = self._tokenizer.batch_decode([[token] for token in range(len(self._tokenizer))])
        found = (token for token, text in enumerate(texts) if _OF_A_WORD.search(text))
        return frozenset(found) - self.special

    def frame(self, recipe: Recipe, role: Role = "default") -> Frame:
        recipe = recipe.side(role)
        frame = self.apart(recipe)
        prefix, suffix = recipe.template.split(SENTENCE)
        words = frame.before[len(self._head) :]
        if recipe.readout == "mask" or suffix or recipe.prompt:
            return frame
        if self.special.isdisjoint(words):
            frame = replace(frame, before=self._head, space=prefix, room=frame.room + len(words))
        alone = frame.space if recipe.keep_spaces else frame.space.rstrip()
        return replace(frame, space_alone=alone)

    def sentences(self, recipe: Recipe, frame: Frame, texts: Sequence[str]) -> list[list[int]]:
        """Tokenise each text without its template, and without cutting it to the frame's room."""
        if self._remembered_tokens > _REMEMBERED_TOKENS:
            self._remembered, self._remembered_tokens = {}, 0
        known = self._remembered.setdefault(recipe.lower_case, {})
        spelled = [self._spell(text, recipe, frame) for text in texts]
        if new := [text for text in dict.fromkeys(spelled) if text not in known]:
            for text, ids in zip(new, self._text_ids(new, recipe.lower_case), strict=True):
                known[text] = self._as_text(ids[: self._limit + 1])
                # The text is kept too, and may be long though it has few tokens.
                self._remembered_tokens += 1 + max(len(ids), len(text) // _CHARACTERS_LIKE_A_TOKEN)
        return [known[text] for text in spelled]

    def sequences(self, recipe: Recipe, texts: Sequence[str], role: Role = "default") -> list[Ids]:
        """Tokenise each text within its template."""
        frame = self.frame(recipe, role)
        return list(map(frame.around, self.sentences(recipe, frame, texts)))

    def tunable(self, recipe: Recipe) -> list[int]:
        """List the template's tokens that a soft prompt stands in for: all but the special ones."""
        frame = self.apart(replace(recipe.side("default"), prompt=None))
        return [token for token in frame.before + frame.after if token not in self.special]

    def after_a_word(self, token: int) -> str:
        """Decode a token as it follows a word: after a space, unless it continues that word."""
        anchor, decode = self._template_ids("a"), self._tokenizer.decode
        return str(decode([*anchor, token])).removeprefix(decode(anchor))

    def filler(self, denoising: Denoising) -> int:
        """Return the id that takes the sentence's place in a blank template."""
        if denoising != "pad":
            return HIDDEN
        if self._tokenizer.pad_token_id is None:
            raise ModelError("This model has no padding token. Use --denoising template.")
        return int(self._tokenizer.pad_token_id)

    def apart(self, recipe: Recipe) -> Frame:
        """Build a frame in which the template's text is tokenised apart from the sentence."""
        template = recipe.template_for("default")
        prefix, suffix = template.split(SENTENCE)
        space = " " if prefix.endswith(" ") else ""
        before = self._head + self._template_ids(prefix.removesuffix(" "), recipe.lower_case)
        after = self._template_ids(suffix, recipe.lower_case)
        if not (recipe.readout == "last" and after):  # else the template's own end is read
            after += self._tail
        if recipe.prompt:
            before, after = self._slotted(before, after, len(recipe.prompt.values["vectors"]))
        limit = min(recipe.max_length, self._limit)
        room = limit - len(before) - len(after)
        if room < 1:
            raise template_error(template, f"leaves no room for a sentence in {limit} tokens")
        if recipe.readout == "last" and MASK in template and not self._tokenizer.mask_token:
            raise template_error(template, f"has a {MASK}, and a decoder has none", EOL_TEMPLATE)
        if recipe.readout != "mask":
            nothing = (self._tokenizer.eos_token_id or 0,)
            return Frame(before, after, space, _POOLED_AT.get(recipe.readout), room, (), nothing)
        masks = self._find_masks(recipe, template, before, after)
        read_at = tuple(masks[number - 1] for number in recipe.masks) or masks[-1:]
        return Frame(before, after, space, read_at, room, masks)

    def _slotted(self, before: list[int], after: list[int], size: int) -> list[list[int]]:
        """Give each ordinary token its own slot, even a repeated one. Extra slots go in front."""
        extra = size - sum(token not in self.special for token in before + after)
        if extra < 0:
            raise ModelError("The soft prompt was not made for this template. Save it again.")
        slots, start = count(FIRST_SLOT, -1), len(self._head)
        before = [*before[:start], *[FIRST_SLOT] * extra, *before[start:]]
        return [[t if t in self.special else next(slots) for t in ids] for ids in (before, after)]

    def _spell(self, text: str, recipe: Recipe, frame: Frame) -> str:
        if not recipe.keep_spaces:
            text = text.strip()
        if not text:
            return frame.space_alone
        text = text[: self._limit * _CHARACTERS_PER_TOKEN]
        return frame.space + ended(text, recipe.end_punctuation)

    def _text_ids(self, texts: list[str], lower_case: bool) -> list[list[int]]:
        encoded = self.tokenizer_for(lower_case)(
            texts, add_special_tokens=False, split_special_tokens=True, verbose=False
        )
        return list(encoded["input_ids"])

    def _as_text(self, ids: list[int]) -> list[int]:
        """Spell out special tokens: a unigram vocabulary finds them even when told not to."""
        if self.special.isdisjoint(ids):
            return ids
        tokens = self._tokenizer.convert_ids_to_tokens(ids)
        spelled = [
            part
            for token, token_id in zip(tokens, ids, strict=True)
            for part in (token if token_id in self.special else [token])
        ]
        return list(self._tokenizer.convert_tokens_to_ids(spelled))

    def _template_ids(self, part: str, lower_case: bool = False) -> list[int]:
        if mask := self._tokenizer.mask_token:
            # The word that a mask stands for brings its own leading space.
            part = re.sub(f" *{re.escape(MASK)}", lambda _: str(mask), part)
        tokenizer = self.tokenizer_for(lower_case)
        return list(tokenizer(part, add_special_tokens=False, verbose=False)["input_ids"])

    def _find_masks(
        self, recipe: Recipe, template: str, before: list[int], after: list[int]
    ) -> tuple[int, ...]:
        mask = self._tokenizer.mask_token_id
        if mask is None:
            raise ModelError(
                f"{recipe.base!r} has no mask token, so it cannot fill a template. "
                "Use a masked model, such as bert-base-uncased or roberta-base."
            )
        if (before + after).count(mask) != template.count(MASK):
            raise template_error(template, f"has {self._tokenizer.mask_token} in place of {MASK}")
        tokens = [*enumerate(before), *enumerate(after, start=-len(after))]
        return tuple(place for place, token in tokens if token == mask)
