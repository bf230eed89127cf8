"""One loaded base model, which serves any number of recipes."""

import copy
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from itertools import accumulate
from typing import get_args

import torch
from torch import Tensor

from embedders import int8
from embedders.devices import choose_device, is_out_of_memory, needing_memory
from embedders.encoders import Encoder, can_pack, make_encoder, make_int8_encoder
from embedders.errors import DeviceError, ModelError
from embedders.loading import load_base
from embedders.precision import EXACT, Precision
from embedders.probes import CALIBRATION, CHECK, PROBE_TEMPLATE
from embedders.recipe import Recipe, Role, check_choice, digest
from embedders.tokens import TemplateTokenizer

# A CPU is at its quickest while a batch stays in its cache. A GPU wants all it can get.
_TOKEN_BUDGETS = {"cpu": 1024, "mps": 8192, "cuda": 131_072}
# A narrower model gains nothing from int8. docs/performance.md has the errors of real ones.
_INT8_WIDTH = 512
_INT8_ERROR = 0.15


class Embedder:
    def __init__(self, base: str, revision: str | None = None, device: str = "auto") -> None:
        self.device = choose_device(device)
        self.base = load_base(base, revision)
        self.tokenizer = TemplateTokenizer(self.base.tokenizer, self.base.limit)
        self.packed = can_pack(self.base.model)
        self.token_budget = _TOKEN_BUDGETS[self.device.type]
        with needing_memory(self.device):
            self.base.model.to(self.device)
        self._encoders: dict[Precision, Encoder] = {}

    @property
    def width(self) -> int:
        return int(self.base.model.config.hidden_size)

    def pin(self, recipe: Recipe) -> Recipe:
        """`recipe`, naming exactly the model that is loaded."""
        return replace(recipe, base=self.base.name, revision=self.base.revision)

    def key(self, recipe: Recipe) -> str:
        """A recipe's hash, by tokens: templates that the model cannot tell apart share one."""
        if recipe != self.pin(recipe):
            raise ModelError(
                f"The recipe is for {recipe.base!r} at revision {recipe.revision}, but "
                f"{self.base.name!r} at {self.base.revision} is loaded."
            )
        frames = [self.tokenizer.frame(recipe, role) for role in get_args(Role)]
        # A space before the sentence counts only where the tokenizer sees it.
        tokens = [
            asdict(frame) | {"space": self.tokenizer.sentences(recipe, frame, ["a"])}
            for frame in frames
        ]
        rest = {name: value for name, value in recipe.to_json().items() if "template" not in name}
        return digest([rest, tokens])

    def resolve(self, precision: Precision) -> Precision:
        """What "auto" means here: half precision on a GPU, float32 on a CPU."""
        check_choice("precision", precision, Precision)
        if precision == "int8" and not self._has_int8:
            raise DeviceError(
                "int8 needs an x86 processor with AVX2, --device cpu, and a model that is built "
                "like BERT. Use another --precision."
            )
        if precision != "auto":
            return precision
        return EXACT if self.device.type == "cpu" else "float16"

    def racing_precision(self) -> Precision:
        """The quickest precision that ranks templates as float32 does, for this model."""
        if self._has_int8 and self.width >= _INT8_WIDTH and self.int8_error() < _INT8_ERROR:
            return "int8"
        return self.resolve("auto")

    def int8_error(self) -> float:
        """How far int8 moves some texts' vectors, as a share of how far apart they are."""
        exact, rough = (self.embed(self._probe, CHECK, precision=p) for p in (EXACT, "int8"))
        error = rough - exact
        return float((error - error.mean(0)).norm() / (exact - exact.mean(0)).norm())

    def count_tokens(self, recipe: Recipe, texts: Sequence[str]) -> int:
        """How many tokens it takes to embed these texts, which is what the time goes by."""
        return sum(map(len, self._sequences(recipe, list(dict.fromkeys(texts)), "default")))

    def count_cut(self, recipe: Recipe, texts: Sequence[str], role: Role = "default") -> int:
        """How many of these texts lose their end to the length limit."""
        frame = self.tokenizer.frame(recipe, role)
        return sum(len(ids) > frame.room for ids in self.tokenizer.sentences(recipe, frame, texts))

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
        """Float32 vectors on the device, [texts, width]. `on_tokens` hears of each batch."""
        read_at = self.tokenizer.frame(recipe, role).read_at
        sequences = self._sequences(recipe, texts, role)
        # Longest first, so that a lack of memory shows at once.
        distinct = sorted(dict.fromkeys(map(tuple, sequences)), key=len, reverse=True)
        row_of = {ids: row for row, ids in enumerate(distinct)}
        with needing_memory(self.device):
            encoder = self._encoder(self.resolve(precision))
            vectors = torch.empty(len(distinct), self.width, device=self.device)
            for rows, block in self._run(encoder, distinct, read_at):
                vectors[rows] = block
                on_tokens(sum(map(len, distinct[rows])))
            return vectors[[row_of[tuple(ids)] for ids in sequences]]

    def _sequences(self, recipe: Recipe, texts: Sequence[str], role: Role) -> list[list[int]]:
        frame = self.tokenizer.frame(recipe, role)
        sentences = self.tokenizer.sentences(recipe, frame, texts)
        return [frame.before + ids[: frame.room] + frame.after for ids in sentences]

    def _run(
        self, encoder: Encoder, sequences: Sequence[tuple[int, ...]], read_at: int | None
    ) -> Iterator[tuple[slice, Tensor]]:
        """Encode in batches under the token budget, which halves when memory runs out."""
        offsets = [0, *accumulate(map(len, sequences))]
        start = 0
        while start < len(sequences):
            if self.packed:
                stop = bisect_right(offsets, offsets[start] + self.token_budget) - 1
            else:  # padding takes up the budget too
                stop = start + self.token_budget // len(sequences[start])
            rows = slice(start, min(max(stop, start + 1), len(sequences)))
            try:
                block = encoder([list(ids) for ids in sequences[rows]], read_at)
            except RuntimeError as error:
                if rows.stop - start == 1 or not is_out_of_memory(error):
                    raise
                self.token_budget = min(self.token_budget, offsets[rows.stop] - offsets[start]) // 2
                continue
            yield rows, block
            start = rows.stop

    def _encoder(self, precision: Precision) -> Encoder:
        if precision not in self._encoders:
            self._encoders[precision] = self._build_encoder(precision)
        return self._encoders[precision]

    def _build_encoder(self, precision: Precision) -> Encoder:
        model = self.base.model
        if precision == "int8":
            return make_int8_encoder(model, self._sequences(self._probe, CALIBRATION, "default"))
        if precision != EXACT:  # the float32 weights stay, for the finalists
            model = copy.deepcopy(model).to(getattr(torch, precision))
        return make_encoder(model, pack=self.packed)

    @property
    def _has_int8(self) -> bool:
        return self.device.type == "cpu" and self.packed and int8.available()

    @property
    def _probe(self) -> Recipe:
        return Recipe(self.base.name, self.base.revision, PROBE_TEMPLATE)
