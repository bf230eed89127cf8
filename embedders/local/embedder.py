"""One loaded base model, which serves any number of recipes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from typing import Any, Self, get_args

import torch
from torch import Tensor

from embedders.devices import choose_device, needing_memory
from embedders.errors import ModelError, SettingError
from embedders.local.auto_precision import AutoPrecision, relative_error
from embedders.local.encoders import Taps
from embedders.local.head import Head, transform
from embedders.local.loading import load_base
from embedders.local.passages import split
from embedders.local.passes import Passes
from embedders.local.probes import CALIBRATION, CHECK, probe_recipe
from embedders.local.shipped.finding import find_shipped
from embedders.local.static import Static
from embedders.local.tokens import Frame, Ids, TemplateTokenizer
from embedders.memory import Memory
from embedders.precision import EXACT, Precision
from embedders.protocol import Embedder, Shipped
from embedders.recipe import Recipe, Role, Weights, digest
from embedders.transforms import transformed, transformed_width

_IN_THE_FRAME = {"template", "query_template", "document_template", "second_stage", "masks"}
_COUNTED_TEXTS = 20_000  # the tokens of more are estimated
_SPLIT_TEXTS = 20_000  # the passages of so many are kept
_ROOM_FOR_TWO = 1.4  # a template's states, at the most that can be kept, and its challenger's


class LocalEmbedder(Embedder):
    """A Hugging Face model in this process's memory."""

    def __init__(
        self,
        base: str,
        revision: str | None = None,
        device: str = "auto",
        weights: Weights | None = None,
        trust_remote_code: bool = False,
    ) -> None:
        self.device = choose_device(device)
        self.base = load_base(base, revision, weights, trust_remote_code)
        self.tokenizer = TemplateTokenizer(self.base.tokenizer, self.base.limit)
        sample = partial(self.tokenizer.sequences, probe_recipe(self.base), CALIBRATION)
        with needing_memory(self.device):
            self.passes = Passes(self.base, self.device, sample)
        self.auto_precision = AutoPrecision(self.base, self.tokenizer, self.passes)
        self.static = Static(self.base, self.tokenizer)
        self._split = lru_cache(_SPLIT_TEXTS)(partial(split, self.base.tokenizer))
        self._memory: Memory | None = None
        self._kept_layers: Sequence[int] = ()
        self._keeps_words = False

    @classmethod
    def shipped(cls, base: str, *, pooled: bool, trust_remote_code: bool) -> Shipped:
        return find_shipped(base, pooled=pooled, trust_remote_code=trust_remote_code)

    @classmethod
    def of(cls, recipe: Recipe, device: str = "auto", trust_remote_code: bool = False) -> Self:
        return cls(recipe.base, recipe.revision, device, recipe.weights, trust_remote_code)

    @property
    def packed(self) -> bool:
        return self.passes.packed

    @property
    def width(self) -> int:
        """Return the number of dimensions of a hidden state."""
        return int(self.base.model.config.hidden_size)

    @property
    def depth(self) -> int:
        return int(self.base.model.config.num_hidden_layers)

    @cached_property
    def head(self) -> Head:
        """Load the MLM head on first use. A base without one raises a `ModelError`."""
        with needing_memory(self.device):
            return Head(self.base)

    def width_of(self, recipe: Recipe) -> int:
        if recipe.rare_words:
            return self.width_of(replace(recipe, rare_words=None)) + self.static.words.shape[1]
        width = self.width * (len(recipe.layers) or 1)
        if recipe.top_k or recipe.readout == "static":
            width = int(self.base.model.get_input_embeddings().embedding_dim)
        return transformed_width(width, recipe)

    def pin(self, recipe: Recipe) -> Recipe:
        return replace(
            recipe, base=self.base.name, revision=self.base.revision, weights=self.base.weights
        )

    def key(self, recipe: Recipe) -> str:
        """Hash a recipe by its tokens, so that templates with the same tokens share a key."""
        self._check(recipe)
        frames = [self._identify(recipe, role) for role in get_args(Role)]
        rest = {name: v for name, v in recipe.to_json().items() if name not in _IN_THE_FRAME}
        if recipe.layer == self.depth:
            del rest["layer"]
        return digest([rest, frames])

    def resolve(self, precision: Precision) -> Precision:
        """Turn "auto" into the quickest half precision that is accurate, or else float32."""
        return self.auto_precision.resolve(precision)

    def racing_precision(self) -> Precision:
        return self.auto_precision.for_racing()

    def precision_within(self, recipes: Sequence[Recipe], error: float) -> Precision:
        def is_accurate(recipe: Recipe, precision: Precision) -> bool:
            rough, exact = (self.embed(recipe, CHECK, precision=p) for p in (precision, EXACT))
            return relative_error(rough, exact) < error

        for precision in dict.fromkeys([self.resolve("auto"), self.racing_precision()]):
            if precision != EXACT and all(is_accurate(recipe, precision) for recipe in recipes):
                return precision
        return EXACT

    def count_tokens(self, recipe: Recipe, texts: Sequence[str], role: Role = "default") -> int:
        """Count the tokens that embedding these texts takes, which estimates of time go by."""
        distinct = list(dict.fromkeys(texts))
        stride = 1 + len(distinct) // _COUNTED_TEXTS
        frame = self.tokenizer.frame(recipe, role)
        sentences = self.tokenizer.sentences(recipe, frame, distinct[::stride])
        sequences = list(map(frame.around, sentences))
        taps = Taps((self.depth,), frame.read_at)
        has_prompt = recipe.side(role).prompt is not None
        shared = self.passes.shared_start(sequences, taps, has_prompt=has_prompt)
        return stride * sum(len(ids) - len(shared) for ids in sequences)

    def count_cut(self, recipe: Recipe, texts: Sequence[str], role: Role = "default") -> int:
        frame = self.tokenizer.frame(recipe, role)
        return sum(len(ids) > frame.room for ids in self.tokenizer.sentences(recipe, frame, texts))

    def unknown_share(self, texts: Sequence[str]) -> float:
        tokenizer = self.base.tokenizer
        rows = tokenizer(list(texts), add_special_tokens=False, verbose=False)["input_ids"]
        unknown = sum(ids.count(tokenizer.unk_token_id) for ids in rows)
        return float(unknown / max(sum(map(len, rows)), 1))

    def passages(self, recipe: Recipe, texts: Sequence[str], role: Role) -> list[list[str]]:
        frame = self.tokenizer.frame(recipe, role)
        [prefix, *sentences] = self.tokenizer.sentences(recipe, frame, ["", *texts])
        return [
            self._split(text, frame.room - len(prefix)) if len(ids) > frame.room else [text]
            for text, ids in zip(texts, sentences, strict=True)
        ]

    @torch.inference_mode()
    def embed(
        self,
        recipe: Recipe,
        texts: Sequence[str],
        *,
        role: Role = "default",
        precision: Precision = EXACT,
        on_tokens: Callable[[int], None] = lambda tokens: None,
    ) -> Tensor:
        """Return float32 vectors on the device, [texts, width].

        `on_tokens` is called with the number of tokens in each batch.
        """
        recipe, precision = recipe.side(role), self.resolve(precision)
        frame = self.tokenizer.frame(recipe)
        if len(texts) == 0:
            return torch.empty(0, self.width_of(recipe), device=self.device)
        read = partial(self._read, recipe, frame, precision, on_tokens)
        with needing_memory(self.device):
            if recipe.readout == "static":
                return transformed(self.static.embed(recipe, texts), recipe)
            sequences = self.tokenizer.sequences(recipe, texts)
            vectors = read(sequences)
            if recipe.denoising != "none":
                filler = self.tokenizer.filler(recipe.denoising)
                vectors -= read([frame.blank(ids, filler) for ids in sequences])
            vectors = transformed(vectors, recipe)
            if recipe.rare_words:
                return self.static.with_rare_words(vectors, recipe, texts)
            return vectors

    @torch.inference_mode()
    def blanks(self, recipe: Recipe) -> Tensor:
        """Return what denoising subtracts, indexed by the number of tokens in a filled template."""
        frame, filler = self.tokenizer.frame(recipe), self.tokenizer.filler(recipe.denoising)
        blanks = [frame.around([filler] * length) for length in range(frame.room + 1)]
        vectors = self._read(recipe, frame, EXACT, lambda tokens: None, blanks)
        return torch.nn.functional.pad(vectors, (0, 0, len(blanks[0]), 0))

    @contextmanager
    def remembering(self, layers: Sequence[int] = ()) -> Iterator[None]:
        """Cache states within this block, so that a text goes through a template only once.

        The cache serves any mask of these `layers`. Without them, it serves recipes that read the
        same layer and masks, and both the mean and the first token.
        """
        if self._memory:  # an outer block keeps them already
            yield
            return
        self._memory, self._kept_layers = Memory(_ROOM_FOR_TWO), layers
        try:
            yield
        finally:
            self._memory, self._kept_layers, self._keeps_words = None, (), False

    def forget_all_but(self, recipe: Recipe) -> None:
        templates = {recipe.side(role).template for role in get_args(Role)}
        if self._memory:
            self._memory.keep_only(lambda table: table[0] in templates)

    def _read(
        self,
        recipe: Recipe,
        frame: Frame,
        precision: Precision,
        on_tokens: Callable[[int], None],
        sequences: Sequence[Ids],
    ) -> Tensor:
        memory = self._memory or Memory()
        layer = recipe.layer or self.depth
        layers = recipe.layers or (layer,)
        if recipe.readout == "first-last":
            layers = (0, layer)
        words = None
        if recipe.word_weight:
            words = self.tokenizer.words
        wanted = Taps(layers, frame.read_at, words=words)
        taps = self._shared_taps(recipe, frame, wanted)
        run = partial(self.auto_precision.run, taps=taps, precision=precision, on_tokens=on_tokens)
        if recipe.prompt:
            run = partial(run, prompt=recipe.prompt.to_tensors(self.device))
        pool = partial(_pooled, sequences, words, recipe.word_weight)
        # Each template has a table of its own, so that a new one evicts an old one, and not itself.
        table = recipe.template, precision, recipe.prompt

        if recipe.layers:
            kept = memory.recall((*table, taps), sequences, run)
            each = (taps.pick(kept, replace(wanted, layers=(layer,))) for layer in recipe.layers)
            return torch.cat([torch.nn.functional.normalize(pool(one)) for one in each], 1)

        def states(some: Sequence[Ids]) -> Tensor:
            return taps.pick(memory.recall((*table, taps), some, run), wanted)

        if recipe.head:
            return transform(pool(states(sequences)), recipe.head.to_tensors(self.device))
        top_k = recipe.top_k
        if not top_k:
            return pool(states(sequences))
        what = (*table, wanted, top_k)
        return memory.recall(what, sequences, lambda s: self.head.blend(states(s), top_k)).mean(1)

    def _shared_taps(self, recipe: Recipe, frame: Frame, wanted: Taps) -> Taps:
        """While states are kept, read a pass wherever a later recipe may want it."""
        if not self._memory:
            return wanted
        # The words take the last layer of every token, so they are not summed unless it pays.
        self._keeps_words |= bool(wanted.words)
        has_words = frame.masks and (self._keeps_words or self._kept_layers)
        words = self.tokenizer.words if has_words else None
        if self._kept_layers:  # the pass is read at all of them, and at every mask
            layers = tuple(sorted({*self._kept_layers, *wanted.layers}))
            return Taps(layers, frame.masks or wanted.places, words=words)
        if recipe.readout in ("mean", "cls") and not recipe.layers:
            return Taps(wanted.layers, None, with_first=True)
        return replace(wanted, words=words)

    def _identify(self, recipe: Recipe, role: Role) -> dict[str, Any]:
        """Return a frame's part of a recipe's hash. Stored runs hold it, so it must not change."""
        frame = self.tokenizer.frame(recipe, role)
        places = frame.read_at
        return {
            "before": frame.before,
            "after": frame.after,
            # A space before the sentence counts only where the tokenizer sees it.
            "space": self.tokenizer.sentences(recipe, frame, ["a"]),
            "read_at": places[0] if places and len(places) == 1 else places,
            "room": frame.room,
        }

    def _check(self, recipe: Recipe) -> None:
        if recipe.weights != self.base.weights:
            raise ModelError(f"The recipe is for other weights of {recipe.base!r} than are loaded.")
        if recipe != self.pin(recipe):
            raise ModelError(
                f"The recipe is for {recipe.base!r} at revision {recipe.revision}, but "
                f"{self.base.name!r} at {self.base.revision} is loaded."
            )
        width = self.width_of(recipe.untransformed())
        for what, asked, most in [
            ("layers", max([recipe.layer or 0, *recipe.layers]), self.depth),
            ("tokens", recipe.top_k, self.base.model.config.vocab_size),
            ("dimensions", recipe.whitening.dimensions if recipe.whitening else None, width),
        ]:
            if asked and asked > most:
                raise SettingError(
                    f"{recipe.base!r} has {most} {what}, not {asked}. Ask for fewer."
                )
        if recipe.top_k:
            _ = self.head


def _pooled(
    sequences: Sequence[Ids], words: frozenset[int] | None, word_weight: float, states: Tensor
) -> Tensor:
    """Average the places of some states. If there are `words`, the last place is their sum."""
    if not words:
        return states.mean(1)
    read, sums = states[:, :-1], states[:, -1]
    counts = states.new_tensor([[sum(token in words for token in ids)] for ids in sequences])
    return (read.sum(1) + word_weight * sums) / (read.shape[1] + word_weight * counts)
