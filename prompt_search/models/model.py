"""A recipe with its loaded base: the object that users hold."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from embedders.backends import Embedders
from embedders.errors import DataError, ModelError, SettingError, check_keywords
from embedders.precision import Precision
from embedders.protocol import Embedder
from embedders.recipe import Recipe, Role
from embedders.saving import check_replaceable, save_recipe
from prompt_search.data.held import is_frame

if TYPE_CHECKING:
    from torch import Tensor


log = logging.getLogger("prompt_search")

Vectors = NDArray[np.float32]
Inputs = str | Iterable[str]


class Encoding(TypedDict, total=False):
    """Beside `role` and `precision`, these are sentence-transformers' arguments."""

    role: Role
    precision: Precision | None
    sentences: Inputs
    """Its name for `texts`."""
    prompt_name: Role | None
    """Its name for `role`."""
    normalize_embeddings: bool
    truncate_dim: int | None
    show_progress_bar: bool | None
    convert_to_numpy: bool
    """False gives a tensor."""
    batch_size: int
    """It has no effect: batches are sized by their tokens."""


@dataclass(frozen=True, repr=False)
class Model:
    embedder: Embedder
    recipe: Recipe
    precision: Precision = "auto"

    def __post_init__(self) -> None:
        # Both refuse what the loaded base cannot do, before any text is embedded.
        self.embedder.key(self.recipe)
        self.embedder.resolve(self.precision)

    def __repr__(self) -> str:
        return f"Model({self.recipe})"

    @property
    def dimensions(self) -> int:
        return self.embedder.width_of(self.recipe)

    @property
    def embedders(self) -> Embedders:
        """Give what a scorer needs to score this model's recipes on its loaded base."""
        return Embedders().add(self.embedder, self.recipe)

    def get_sentence_embedding_dimension(self) -> int:
        return self.dimensions

    @overload
    def encode(
        self,
        texts: Inputs = ...,
        *,
        convert_to_tensor: Literal[False] = False,
        **options: Unpack[Encoding],
    ) -> Vectors: ...

    @overload
    def encode(
        self, texts: Inputs = ..., *, convert_to_tensor: Literal[True], **options: Unpack[Encoding]
    ) -> "Tensor": ...

    def encode(
        self, texts: Inputs = (), *, convert_to_tensor: bool = False, **options: Unpack[Encoding]
    ) -> "Vectors | Tensor":
        """One float32 row a text, in order; or one vector, for one string."""
        from torch.nn.functional import normalize

        check_keywords(options, Encoding)
        if (size := options.get("truncate_dim")) is not None and size < 1:
            raise SettingError(f"truncate_dim {size} must be at least 1.")
        texts = options.get("sentences", texts)
        batch, role = _strings(texts), options.get("prompt_name") or options.get("role", "default")
        model = replace(self, precision=options.get("precision") or self.precision)
        vectors = model._vectors(batch, role, bool(options.get("show_progress_bar")))[:, :size]
        if cut := self.embedder.count_cut(self.recipe, batch, role):
            log.warning("Texts cut to the length limit: %d.", cut)
        # A copy, because autograd refuses what was made in inference mode.
        vectors = normalize(vectors) if options.get("normalize_embeddings") else vectors.clone()
        vectors = vectors[0] if isinstance(texts, str) else vectors
        is_array = options.get("convert_to_numpy", True) and not convert_to_tensor
        return vectors.cpu().numpy() if is_array else vectors

    def encode_query(self, texts: Inputs, **options: Any) -> Any:
        return self.encode(texts, role="query", **options)

    def encode_document(self, texts: Inputs, **options: Any) -> Any:
        return self.encode(texts, role="document", **options)

    def predict(self, texts: Inputs) -> Any:
        """A list with each text's label; or one label, for one string. It needs `finetune`."""
        found = np.array(self.recipe.labels, object)[self.predict_proba(texts).argmax(-1)]
        return found if isinstance(texts, str) else found.tolist()

    def predict_proba(self, texts: Inputs) -> Vectors:
        """[texts, labels], in the order of `recipe.labels`."""
        from embedders.classifier import classify

        vectors = self.encode(texts, convert_to_tensor=True)
        return classify(vectors, self.recipe).softmax(-1).cpu().numpy()

    def similarity(self, embeddings1: ArrayLike, embeddings2: ArrayLike) -> "Tensor":
        """The cosine of each vector of one with each of the other."""
        one, other = _units(embeddings1, embeddings2)
        return one @ other.T

    def similarity_pairwise(self, embeddings1: ArrayLike, embeddings2: ArrayLike) -> "Tensor":
        """The cosines, row by row."""
        one, other = _units(embeddings1, embeddings2)
        if len(one) != len(other):
            raise DataError(f"{len(one)} vectors cannot be paired with {len(other)}. Give as many.")
        return (one * other).sum(1)

    def embed(self, texts: Sequence[str], role: Role) -> tuple[Vectors, int]:
        """The vectors, and how many texts were cut."""
        vectors = self._vectors(texts, role, show=False).cpu().numpy()
        return vectors, self.embedder.count_cut(self.recipe, texts, role)

    def save(self, folder: str | Path) -> None:
        """Write a folder that `prompt_search.load` opens. A model that it holds is replaced."""
        folder = Path(folder).expanduser()
        check_replaceable(folder)
        save_recipe(self.recipe, folder)

    def _vectors(self, texts: Sequence[str], role: Role, show: bool) -> "Tensor":
        from tqdm.auto import tqdm

        embedder, how = self.embedder, dict[str, Any](role=role, precision=self.precision)
        if show:
            with tqdm(total=embedder.count_tokens(self.recipe, texts, role), unit="tokens") as bar:
                how["on_tokens"] = bar.update
                vectors = embedder.embed(self.recipe, texts, **how)
        else:
            vectors = embedder.embed(self.recipe, texts, **how)
        if not vectors.isfinite().all():
            raise ModelError(
                f"{self.recipe.base!r} gave vectors that are not finite in "
                f"{embedder.resolve(self.precision)}. Try --precision float32."
            )
        return vectors


def _strings(texts: Inputs) -> list[str]:
    if is_frame(texts) or not isinstance(texts, Iterable):
        raise DataError(f"Cannot encode a {type(texts).__name__}. Give strings, or one column.")
    batch = [texts] if isinstance(texts, str) else list(texts)
    for row, text in enumerate(batch):
        if not isinstance(text, str):
            raise DataError(f"Text {row} is {text!r}, not a string. Give strings only.")
    return batch


def _units(*embeddings: ArrayLike) -> "list[Tensor]":
    import torch

    try:
        one, other = (
            torch.atleast_2d(e if isinstance(e, torch.Tensor) else torch.tensor(np.asarray(e)))
            for e in embeddings
        )
    except (TypeError, ValueError) as error:
        raise DataError("A similarity is between vectors. Give what `encode` returns.") from error
    if one.shape[1:] != other.shape[1:]:
        raise DataError(f"The vectors have {one.shape[1]} and {other.shape[1]} dimensions.")
    return [torch.nn.functional.normalize(each.to(one.device).float()) for each in (one, other)]
