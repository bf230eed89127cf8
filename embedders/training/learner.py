"""A model in training: its parameters, and the way from a batch of examples to its loss."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from embedders.arrays import Arrays
from embedders.classifier import logits
from embedders.errors import SettingError
from embedders.local import cpu
from embedders.local.auto_precision import overflowed
from embedders.local.embedder import LocalEmbedder
from embedders.local.encoders import Taps, layer_list
from embedders.local.head import transform
from embedders.local.tokens import Frame, Ids
from embedders.precision import EXACT, Precision
from embedders.recipe import Recipe
from embedders.training import caching
from embedders.training.examples import Examples
from embedders.training.halves import halves, with_words_dropped
from embedders.training.losses import among_classes, cosent, info_nce
from embedders.training.method import Method
from embedders.training.seeding import seeded

_INITIAL_SPREAD = 0.02  # BERT's, for a new layer


class Learner(nn.Module):
    def __init__(
        self,
        embedder: LocalEmbedder,
        method: Method,
        seed: int = 0,
        precision: Precision = EXACT,
        held_tokens: int | None = None,
    ) -> None:
        """Unless they are frozen, `embedder`'s weights change, so it must be this learner's own."""
        super().__init__()
        self.embedder, self.method, self.precision = embedder, method, precision
        self.held_tokens = held_tokens or caching.affordable_tokens(embedder, method.frozen)
        self.model = embedder.base.model.requires_grad_(not method.frozen)
        if method.frozen_layers:
            _freeze_lower_layers(self.model, method.frozen_layers)
        self.head, self.prompt, self.classifier = (
            nn.ParameterDict(arrays.to_tensors(embedder.device) if arrays else {})
            for arrays in (method.recipe.head, method.recipe.prompt, method.recipe.classifier)
        )
        width = method.recipe.truncate_dim or embedder.width
        with seeded(embedder.device, seed):
            self.projection = _projection(width) if method.projection else nn.Identity()
        self.to(embedder.device).eval()
        self._is_auto = precision == "auto"
        if self._is_auto:
            self.precision = embedder.auto_precision.for_training(_mixed_precisions(embedder))

    @property
    def trained(self) -> list[nn.Parameter]:
        return [parameter for parameter in self.parameters() if parameter.requires_grad]

    @property
    def recipe(self) -> Recipe:
        """Return the recipe with the head, soft prompt and classifier as they are at this step."""
        parts = (self.head, self.prompt, self.classifier)
        head, prompt, classifier = (Arrays.of_tensors(dict(p)) if p else None for p in parts)
        if self.method.drops_head:
            head = None
        return replace(self.method.recipe, head=head, prompt=prompt, classifier=classifier)

    def vectors(self, batch: Examples) -> Tensor:
        """Compute the vectors that the loss compares, [examples, views, width]."""
        jobs, places = zip(*self._jobs(batch), strict=True)
        states = self._read(jobs, self.precision)
        if self._is_auto and self.precision != EXACT and any(overflowed(s).any() for s in states):
            del states  # frees their activations
            states = self._read(jobs, EXACT)
        views = []
        for block, blanks in zip(states, places, strict=True):
            if self.head:
                block = transform(block, dict(self.head))
            views.append(block[: len(blanks)] - block[blanks] if blanks else block)
        columns = torch.cat(views)[:, : self.method.recipe.truncate_dim].split(len(batch))
        if self.method.halves:
            whole, first, second = columns
            columns = whole, (first + second) / 2
        vectors: Tensor = self.projection(torch.stack(columns, dim=1))
        return vectors

    def loss(self, batch: Examples, vectors: Tensor) -> Tensor:
        device, temperature = vectors.device, self.method.temperature
        if batch.labels:
            wanted = torch.tensor(list(map(self.method.recipe.labels.index, batch.labels)))
            return cross_entropy(logits(vectors[:, 0], dict(self.classifier)), wanted.to(device))
        if batch.scores is not None:
            return cosent(vectors, torch.tensor(batch.scores, device=device), temperature)
        # Texts are equal if the model cannot tell them apart: by their tokens, once cut.
        frame, numbers = self._frame(self.method.recipe), dict[Ids, int]()
        identities = [
            [numbers.setdefault(ids, len(numbers)) for ids in self._fill(frame, texts)]
            for _, texts in self._views(batch)
        ]
        same = torch.tensor(identities, device=device).T
        if batch.classes:
            classes = [batch.classes[text] for column in batch.columns for text in column]
            return among_classes(vectors, classes, same, temperature)
        return info_nce(vectors, same, temperature)

    def work(self, batch: Examples) -> int:
        """Estimate a step's cost, in the tokens that plain inference would get through."""
        sequences = (ids for (job, _), _ in self._jobs(batch) for ids in job)
        tokens = sum(caching.count_tokens(self.embedder, ids) for ids in sequences)
        return 3 * tokens + max(0, tokens - self.held_tokens)

    def _read(self, jobs: Sequence[caching.Job], precision: Precision) -> list[Tensor]:
        read = partial(caching.read, self.embedder, jobs, dict(self.prompt), self.held_tokens)
        if precision == EXACT:
            return read()
        with torch.autocast(self.embedder.device.type, getattr(torch, precision)):
            return read()

    def _views(self, batch: Examples) -> list[tuple[Recipe, Sequence[str]]]:
        recipe, partner = self.method.recipe, self.method.partner
        if batch.kind != "texts":
            anchors, *others = batch.columns
            documents = [(recipe.side("document"), texts) for texts in others]
            return [(recipe.side("query"), anchors), *documents]
        recipe = recipe.side("default")
        second = replace(recipe.plain(), template=partner) if partner else recipe
        return [(recipe, batch.columns[0]), (second, batch.columns[0])]

    def _readings(self, batch: Examples) -> list[tuple[Recipe, Sequence[str]]]:
        """List what goes through the model: each view, or the halves in the second one's place."""
        if not self.method.halves:
            return self._views(batch)
        whole, (recipe, texts) = self._views(batch)
        tokenizer, most_tokens = self.embedder.base.tokenizer, self.method.sentence_tokens
        firsts, seconds = zip(*(halves(tokenizer, t, most_tokens) for t in texts), strict=True)
        firsts = tuple(map(with_words_dropped, firsts))
        seconds = tuple(map(with_words_dropped, seconds))
        return [whole, (recipe, firsts), (recipe, seconds)]

    def _jobs(self, batch: Examples) -> Iterator[tuple[caching.Job, list[int]]]:
        """Yield each template's texts followed by its blanks, and the row of each text's blank.

        A blank depends on nothing but a sentence's length, so there is one for each length.
        """
        for recipe, views in groupby(self._readings(batch), key=lambda view: view[0]):
            frame = self._frame(recipe)
            filled = self._fill(frame, [text for _, texts in views for text in texts])
            taps = Taps((self.embedder.depth,), frame.read_at)
            if self.method.denoising == "none":
                yield (filled, taps), []
                continue
            filler = self.embedder.tokenizer.filler(self.method.denoising)
            blanks = {len(ids): frame.blank(ids, filler) for ids in filled}
            places = {length: place for place, length in enumerate(blanks, start=len(filled))}
            yield ([*filled, *blanks.values()], taps), [places[len(ids)] for ids in filled]

    def _frame(self, recipe: Recipe) -> Frame:
        frame = self.embedder.tokenizer.frame(recipe)
        [prefix] = self.embedder.tokenizer.sentences(recipe, frame, [""])  # if it is joined
        return replace(frame, room=min(frame.room, len(prefix) + self.method.sentence_tokens))

    def _fill(self, frame: Frame, texts: Sequence[str]) -> list[Ids]:
        sentences = self.embedder.tokenizer.sentences(self.method.recipe, frame, texts)
        return list(map(frame.around, sentences))


def training_precision(precision: Precision, embedder: LocalEmbedder) -> Precision:
    """Settle "auto" as far as can be done without running the model.

    It is `accelerate launch`'s choice, if there is one.
    Else it stays "auto" where the device has a quicker precision, and a `Learner` probes that.
    """
    if precision == "int8":
        raise SettingError("int8 cannot be trained in. Use auto, float32, bfloat16 or float16.")
    launched: dict[str, Precision] = {"bf16": "bfloat16", "fp16": "float16"}
    if precision != "auto":
        return precision
    asked = os.environ.get("ACCELERATE_MIXED_PRECISION")
    if asked in launched:
        return launched[asked]
    if _mixed_precisions(embedder):
        return "auto"
    return EXACT


def _mixed_precisions(embedder: LocalEmbedder) -> list[Precision]:
    """List what "auto" tries in training. bfloat16 is first, as it needs no loss scaling."""
    device = embedder.device
    if device.type == "cpu":
        return ["bfloat16"] if cpu.gains_from_bfloat16(embedder.base.model) else []
    if device.type == "mps":
        return []
    if device.type == "cuda" and not torch.cuda.is_bf16_supported(including_emulation=False):
        return ["float16"]
    return ["bfloat16", "float16"]


def _freeze_lower_layers(model: nn.Module, count: int) -> None:
    """Train only the layers above the lowest `count`, where the backward pass then ends."""
    layers = layer_list(model)
    if layers is None:  # its layers share their weights, or cannot be told apart
        return
    model.requires_grad_(False)
    layers[count:].requires_grad_(True)


def _projection(width: int) -> nn.Module:
    dense = nn.Linear(width, width)
    nn.init.normal_(dense.weight, std=_INITIAL_SPREAD)
    nn.init.zeros_(dense.bias)
    return nn.Sequential(dense, nn.Tanh())
