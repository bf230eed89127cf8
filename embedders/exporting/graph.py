"""An ONNX graph from token ids to the sentence embedding, with a tokenizer for each side."""

import io
import logging
import shutil
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn.functional import linear, normalize, pad
from torch.nn.utils.rnn import pad_sequence

from embedders.errors import ExportError, first_line
from embedders.exporting import tokenizer as tokens
from embedders.exporting.formats import ExportPrecision, LinearLabels, maps_queries_alone, sides
from embedders.files import write_json
from embedders.local.embedder import LocalEmbedder
from embedders.local.encoders import hidden_states
from embedders.local.head import transform
from embedders.local.loading import quietly
from embedders.local.tokens import FIRST_SLOT
from embedders.recipe import Recipe, Role
from embedders.transforms import as_affine, map_tensors, mapped

GRAPH, LABELS = "model.onnx", "labels.json"
_OUTPUT, _OF_DOCUMENTS = "sentence_embedding", "document_embedding"
PROBABILITIES = "probabilities"
_INT8_BLOCK = 32  # weights and activations each get a scale for so many values


class Graph(nn.Module):
    """Does what `LocalEmbedder.embed` does, as one function of a right-padded batch."""

    blanks: Tensor
    word_weights: Tensor

    def __init__(self, embedder: LocalEmbedder, recipe: Recipe) -> None:
        super().__init__()
        self.model, self.recipe = embedder.base.model, recipe
        self.mlm = embedder.head if recipe.top_k else None
        self._first, self._layer = tokens.first_new_id(embedder), recipe.layer or embedder.depth
        self._mask = embedder.base.tokenizer.mask_token_id or 0
        self.prompt, self.head = (
            _parameters(arrays.to_tensors(embedder.device) if arrays else {})
            for arrays in (recipe.prompt, recipe.head)
        )
        if recipe.linear_map:
            self.linear_map = _parameters(map_tensors(recipe.linear_map, embedder.device))
        if recipe.whitening:
            weight, bias = as_affine(recipe.whitening)
            self.affine = _parameters({"weight": weight, "bias": bias})
        if recipe.denoising != "none":  # [sides, tokens, width]
            tables = [embedder.blanks(side) for side in sides(recipe).values()]
            self.register_buffer("blanks", pad_sequence(tables, batch_first=True).clone())
        if recipe.word_weight:  # the last row is for every id beyond the vocabulary
            weights = torch.zeros(self._first + 1)
            weights[tokens.word_ids(embedder)] = recipe.word_weight
            self.register_buffer("word_weights", weights)
        self._empty_texts = _empty_texts(embedder, recipe)

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> list[Tensor]:
        """Give the vectors, and after them a document's, if those pass the linear map by."""
        new = input_ids - self._first
        is_slot, is_read = new >= tokens.READ_IDS, (new >= 0) & (new < tokens.READ_IDS)
        ids = torch.where(is_read, self._mask, input_ids)
        ids = torch.where(is_slot, FIRST_SLOT + tokens.READ_IDS - new, ids)
        layers = self.recipe.layers or (self._layer,)
        states = hidden_states(self.model, ids, attention_mask, layers, dict(self.prompt))
        pooled = [self._pool(each, input_ids, attention_mask, is_read) for each in states]
        vectors = torch.cat(list(map(normalize, pooled)), 1) if self.recipe.layers else pooled[0]
        if self.head:
            vectors = transform(vectors, dict(self.head))
        if self.recipe.denoising != "none":
            vectors = vectors - self.blanks[(new * is_read).amax(1), attention_mask.sum(1)]
        kept = self.recipe.truncate_dim
        if self.recipe.whitening:
            vectors = linear(vectors[:, :kept], self.affine["weight"], self.affine["bias"])
        if self.recipe.unit:
            vectors = normalize(vectors)
        vectors = vectors[:, :kept]
        for template, vector in self._empty_texts:
            vectors = torch.where(_is_only(template, input_ids, attention_mask), vector, vectors)
        if not self.recipe.linear_map:
            return [vectors]
        unmapped = [vectors] if maps_queries_alone(self.recipe) else []
        return [mapped(vectors, dict(self.linear_map)), *unmapped]

    def _pool(self, states: Tensor, input_ids: Tensor, seen: Tensor, is_read: Tensor) -> Tensor:
        recipe, lengths = self.recipe, seen.sum(1, keepdim=True)
        if recipe.readout == "mean":
            return (states * seen[..., None]).sum(1) / lengths
        if recipe.word_weight:
            weights = (self.word_weights[input_ids.clamp(max=self._first)] + is_read) * seen
            return (states * weights[..., None]).sum(1) / weights.sum(1, keepdim=True)
        if recipe.readout == "mask":
            places = is_read.float().topk(len(recipe.masks) or 1).indices
        elif recipe.readout == "last":
            places = lengths - 1
        else:
            places = lengths * 0
        read = states.gather(1, places[..., None].expand(-1, -1, states.shape[2]))
        if self.mlm:
            read = self.mlm(read.flatten(0, 1), recipe.top_k).unflatten(0, read.shape[:2])
        return read.mean(1)


class Classifying(nn.Module):
    """Gives a graph's vectors, and after them each label's probability."""

    def __init__(self, graph: Graph, labels: LinearLabels) -> None:
        super().__init__()
        self.encoder, self._labels = graph, labels
        layer = {"weight": labels.weight, "bias": labels.bias}
        self.layer = _parameters({name: torch.tensor(layer[name]).float() for name in layer})

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> list[Tensor]:
        outputs = self.encoder(input_ids, attention_mask)
        vectors = normalize(outputs[0]) if self._labels.reads_units else outputs[0]
        logits = linear(vectors, self.layer["weight"], self.layer["bias"])
        return [*outputs, logits.sigmoid() if self._labels.has_several else logits.softmax(1)]


def _empty_texts(embedder: LocalEmbedder, recipe: Recipe) -> list[tuple[list[int], Tensor]]:
    """List the ids and the right vector of an empty text, for each side where it loses a token.

    A tokenizer's normalizer never sees an empty text, so it cannot add the prompt's last space.
    """
    found = []
    for number, side in enumerate(sides(recipe).values()):
        if not side.keep_spaces:
            continue
        ids = tokens.with_template(embedder, side, number).encode("").ids
        if len(ids) < embedder.count_tokens(side, [""]):
            found.append((ids, embedder.embed(side.before_map(), [""]).clone()))
    return found


def _is_only(template: list[int], input_ids: Tensor, attention_mask: Tensor) -> Tensor:
    """Tell which texts have the template's ids and no others: [texts, 1]."""
    is_same = attention_mask.sum(1) == len(template)
    padded = pad(input_ids, (0, len(template)))
    for place, token in enumerate(template):
        is_same = is_same & (padded[:, place] == token)
    return is_same[:, None]


def write(
    embedder: LocalEmbedder,
    recipe: Recipe,
    folder: Path,
    precision: ExportPrecision,
    labels: LinearLabels | None = None,
) -> None:
    _write_tokenizers(embedder, recipe, folder)
    example = _inputs(folder, ["Two texts.", "They differ in length."], "default")
    axes = {0: "texts", 1: "tokens"}
    outputs = [_OUTPUT]
    if maps_queries_alone(recipe):
        outputs.append(_OF_DOCUMENTS)
    graph = Graph(embedder, recipe)
    if labels:
        outputs.append(PROBABILITIES)
        write_json(folder / LABELS, list(labels.labels))
    try:
        with _quiet_logs():
            program: Any = torch.onnx.export(
                (Classifying(graph, labels) if labels else graph).eval(),
                kwargs={name: torch.from_numpy(value) for name, value in example.items()},
                output_names=outputs,
                dynamic_shapes=dict.fromkeys(example, axes),
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = first_line(error.__cause__ or error).rstrip(".")
        raise ExportError(
            f"torch cannot turn {recipe.base!r} into a graph: {cause}. "
            "Use --format sentence-transformers."
        ) from error
    for node in program.model.graph.all_nodes():  # they hold this machine's paths
        node.metadata_props.clear()
    program.save(folder / GRAPH)
    if precision == "int8":
        _quantise(folder / GRAPH)


def _write_tokenizers(embedder: LocalEmbedder, recipe: Recipe, folder: Path) -> None:
    """Write each side's. fastembed knows one tokenizer to a folder, so a side has a folder too."""
    for number, (role, side) in enumerate(sides(recipe).items()):
        place = folder if role == "default" else folder / role
        place.mkdir(exist_ok=True)
        tokens.write(embedder, side, tokens.with_template(embedder, side, number), place)
        # Earlier versions of fastembed need these two, though they have nothing to add.
        write_json(place / "config.json", {"pad_token_id": tokens.padding(embedder)[0]})
        write_json(place / "special_tokens_map.json", {})
        if role != "default":
            shutil.copy(place / "tokenizer.json", folder / tokenizer_file(role))


def tokenizer_file(role: Role) -> str:
    return "tokenizer.json" if role == "default" else f"tokenizer-{role}.json"


def opened(folder: Path, output: str = _OUTPUT) -> Callable[[Sequence[str], Role], Tensor]:
    """Load an exported folder as a user would, and return the function of one of its outputs."""
    from onnxruntime import InferenceSession

    session = InferenceSession(str(folder / GRAPH), providers=["CPUExecutionProvider"])
    has_documents = _OF_DOCUMENTS in [each.name for each in session.get_outputs()]

    def encode(texts: Sequence[str], role: Role) -> Tensor:
        name = _OF_DOCUMENTS if role == "document" and has_documents else output
        return torch.from_numpy(session.run([name], _inputs(folder, texts, role))[0])

    return encode


def _inputs(folder: Path, texts: Sequence[str], role: Role) -> dict[str, Any]:
    own = folder / tokenizer_file(role)
    file = own if own.exists() else folder / tokenizer_file("default")
    batch = Tokenizer.from_file(str(file)).encode_batch(list(texts))
    return {
        "input_ids": np.array([each.ids for each in batch], np.int64),
        "attention_mask": np.array([each.attention_mask for each in batch], np.int64),
    }


def _quantise(path: Path) -> None:
    """Quantise to int8 by blocks. The usual one scale for a whole batch wrecks the mask's state."""
    import onnx

    with _quiet_logs():
        from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

        quantiser = MatMulNBitsQuantizer(
            onnx.load(path), bits=8, block_size=_INT8_BLOCK, is_symmetric=True, accuracy_level=4
        )
        quantiser.process()
    outside = path.with_name(f"{GRAPH}.data")  # for a graph of over 2 GB
    was_large = outside.exists()
    outside.unlink(missing_ok=True)
    quantiser.model.save_model_to_file(str(path), use_external_data_format=was_large)


def _parameters(tensors: dict[str, Tensor]) -> nn.ParameterDict:
    return nn.ParameterDict(tensors).requires_grad_(False)


@contextmanager
def _quiet_logs() -> Iterator[None]:
    """Silence the exporter and the quantiser, and keep them from setting up the root logger."""
    before, guard = logging.root.manager.disable, logging.NullHandler()
    logging.disable(logging.WARNING)
    logging.root.addHandler(guard)
    try:
        with quietly(), warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.root.removeHandler(guard)
        logging.disable(before)
