"""A recipe with its loaded base: the object that users hold."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from embedders.backends import Embedders
from embedders.errors import DataError, ModelError, SettingError, check_keywords
from embedders.precision import Precision
from embedders.protocol import Embedder
from embedders.recipe import Recipe, Role
from embedders.saving import check_replaceable
from prompt_search.data.held import is_frame
from prompt_search.models import answers
from prompt_search.models.answers import Documents, Hit, Prediction
from prompt_search.models.langchain import LangChainEmbeddings, join_langchain
from prompt_search.predictors.bm25 import BM25, SparseVector
from prompt_search.predictors.cosine import Comparer, Cosine
from prompt_search.predictors.encoder import Encoder
from prompt_search.predictors.labeller import Labeller
from prompt_search.predictors.protocol import Predictor
from prompt_search.predictors.saving import save_system
from prompt_search.predictors.table import plain_for
from prompt_search.tasks.vectors import EmbedRequest

if TYPE_CHECKING:
    from torch import Tensor


log = logging.getLogger("prompt_search")

Vectors = NDArray[np.float32]
Inputs = str | Iterable[str]


class Encoding(TypedDict, total=False):
    """The options that `Model.encode` explains. Most are named as in sentence-transformers."""

    role: Role
    precision: Precision | None
    sentences: Inputs
    prompt_name: Role | None
    normalize_embeddings: bool
    truncate_dim: int | None
    show_progress_bar: bool | None
    convert_to_numpy: bool
    batch_size: int


@dataclass(frozen=True, repr=False)
class Model(LangChainEmbeddings):
    """A recipe with its loaded base and its predictor. `prompt_search.load` gives one."""

    embedder: Embedder
    recipe: Recipe
    precision: Precision = "auto"
    predictor: Predictor = field(default_factory=Cosine)

    def __post_init__(self) -> None:
        if self.predictor == Cosine() and self.recipe.classifier:
            object.__setattr__(self, "predictor", plain_for(self.recipe))
        # Both refuse what the loaded base cannot do, before any text is embedded.
        self.embedder.key(self.recipe)
        self.embedder.resolve(self.precision)
        join_langchain()

    def __repr__(self) -> str:
        return f"Model({self.recipe})"

    @property
    def dimensions(self) -> int:
        """Give the length of each vector."""
        return self.embedder.width_of(self.recipe)

    @property
    def embedders(self) -> Embedders:
        """Give what an evaluator needs to score this model's recipes on its loaded base."""
        return Embedders().add(self.embedder, self.recipe)

    def get_sentence_embedding_dimension(self) -> int:
        """Give `dimensions`, under the name that sentence-transformers has for it."""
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
        """Embed texts as float32 vectors: a row for each text, or one vector for one string.

        Args:
            texts: A string, or any iterable of strings. A text that is too long is cut, with a
                warning.
            convert_to_tensor: Give a tensor on the model's device, and not a numpy array.
            role: "query" or "document" chooses that side's template, if the model has one. A
                retrieval run whose sides differ needs it. By default: "default".
            precision: The precision to compute in, for this call. By default: the model's.
            sentences: sentence-transformers' name for `texts`.
            prompt_name: sentence-transformers' name for `role`.
            normalize_embeddings: Scale each vector to length 1, after any truncation.
            truncate_dim: Keep only this many leading dimensions.
            show_progress_bar: Show a bar that counts tokens.
            convert_to_numpy: False gives a tensor, as `convert_to_tensor` does.
            batch_size: This has no effect, since batches are sized by their tokens.
        """
        from torch.nn.functional import normalize

        check_keywords(options, Encoding)
        size = options.get("truncate_dim")
        if size is not None and size < 1:
            raise SettingError(f"truncate_dim {size} must be at least 1.")
        texts = options.get("sentences", texts)
        batch, role = _strings(texts), options.get("prompt_name") or options.get("role", "default")
        model = replace(self, precision=options.get("precision") or self.precision)
        vectors = model._vectors(batch, role, bool(options.get("show_progress_bar")))[:, :size]
        if cut := self.embedder.count_cut(self.recipe, batch, role):
            advice = ""
            if self.recipe.passages and role != "query":
                advice = " The model was scored on passages, which `model.passages` gives."
            log.warning("Texts cut to the length limit: %d.%s", cut, advice)
        # A copy, because autograd refuses what was made in inference mode.
        vectors = normalize(vectors) if options.get("normalize_embeddings") else vectors.clone()
        if isinstance(texts, str):
            vectors = vectors[0]
        is_array = options.get("convert_to_numpy", True) and not convert_to_tensor
        return vectors.cpu().numpy() if is_array else vectors

    def encode_query(self, texts: Inputs, **options: Any) -> Any:
        """Embed texts as queries, with the model's query template if it has one.

        Args:
            texts: A string, or any iterable of strings.
            options: Any option of `encode` but `role`.
        """
        return self.encode(texts, role="query", **options)

    def encode_document(self, texts: Inputs, **options: Any) -> Any:
        """Embed texts as documents, with the model's document template if it has one.

        Args:
            texts: A string, or any iterable of strings.
            options: Any option of `encode` but `role`.
        """
        return self.encode(texts, role="document", **options)

    def passages(self, texts: Inputs) -> list[list[str]]:
        """Divide each document into the passages that a run scores it by. A short one is whole.

        Args:
            texts: A string, or any iterable of strings.
        """
        return self.embedder.passages(self.recipe, _strings(texts), "document")

    @property
    def labels(self) -> list[str]:
        """List the labels that it can give, in the order of the columns of `predict_proba`."""
        return self.predictor.named_labels if isinstance(self.predictor, Labeller) else []

    def predict(self, texts: Any, reject: float = 0) -> Any:
        """Give a list of answers, or one answer for one string. They are what the run has scored.

        After a run on labelled texts, an answer is a label, or a list of them where a text may have
        several. After a run on duplicates, give pairs: an answer is True or False.

        Args:
            texts: A string, or any iterable of strings or of pairs of them.
            reject: Give None for the texts that it is least sure of: those below the confidence
                that this share of dev was below.
        """
        found = [each.answer for each in self.predict_with_confidence(texts, reject)]
        return found[0] if isinstance(texts, str) else found

    def predict_with_confidence(self, texts: Any, reject: float = 0) -> list[Prediction]:
        """Give each of `predict`'s answers with its confidence: the chance that it is right.

        Args:
            texts: A string, or any iterable of strings or of pairs of them.
            reject: As in `predict`. The texts that it rejects have the lowest confidence.
        """
        predictor = self.predictor
        if isinstance(predictor, Comparer) and predictor.judges_pairs:
            if reject:
                raise SettingError("`reject` is for labels, and this model compares pairs.")
            return answers.matches_of(_pairs(texts), predictor, self._encoder)
        return answers.labels_of(_strings(texts), self._labeller, self._encoder, reject)

    def predict_proba(self, texts: Inputs) -> Vectors:
        """Give a row of probabilities for each text, in the order of `labels`.

        Where a text may have several labels, each has a probability of its own.

        Args:
            texts: Any iterable of strings, or one string, which gives one vector.
        """
        rows = answers.probabilities_of(_strings(texts), self._labeller, self._encoder)
        return rows[0] if isinstance(texts, str) else rows

    def rank(
        self, queries: Inputs, documents: Iterable[str] | Documents, top_k: int = 10
    ) -> list[list[Hit]]:
        """Give each query's best documents, as sentence-transformers' `semantic_search` does.

        A hit has a `corpus_id`, which is the document's place, and a `score`. After a run on
        retrieval, that is from the passages and the share of keywords that the run chose.

        Args:
            queries: A string, or any iterable of strings. There is a list of hits for each.
            documents: Any iterable of strings, or what `prepare` gave.
            top_k: The number of hits for each query.
        """
        if not isinstance(documents, Documents):
            documents = self.prepare(documents)
        if documents.made_by != (self.recipe, self._comparer):
            raise SettingError("Another model has prepared these documents. Prepare them again.")
        return answers.rank(_strings(queries), documents, top_k)

    def prepare(self, documents: Iterable[str]) -> Documents:
        """Embed and index documents once, for any number of calls of `rank`.

        Args:
            documents: Any iterable of strings.
        """
        return answers.prepare(_strings(documents), self._comparer, self._encoder)

    def keywords(self, query: str) -> SparseVector:
        """Give a query's sparse vector, for a search engine that holds what `embed` wrote.

        Args:
            query: One string.
        """
        if not isinstance(self.predictor, BM25):
            raise ModelError("This model ranks without keywords, so it has no sparse vectors.")
        return self.predictor.of_a_query(*_strings([query]))

    def similarity(self, embeddings1: ArrayLike, embeddings2: ArrayLike) -> "Tensor":
        """Give the cosine of each of n vectors with each of m others, as an [n, m] tensor.

        Args:
            embeddings1: One vector or n of them, as `encode` gives them.
            embeddings2: One vector or m of them, with the same number of dimensions.
        """
        one, other = _units(embeddings1, embeddings2)
        return one @ other.T

    def similarity_pairwise(self, embeddings1: ArrayLike, embeddings2: ArrayLike) -> "Tensor":
        """Give the cosine of each vector with the one in the same row of the other argument.

        Args:
            embeddings1: One vector or several, as `encode` gives them.
            embeddings2: As many vectors, with the same number of dimensions.
        """
        one, other = _units(embeddings1, embeddings2)
        if len(one) != len(other):
            raise DataError(f"{len(one)} vectors cannot be paired with {len(other)}. Give as many.")
        return (one * other).sum(1)

    def embed(self, texts: Sequence[str], role: Role) -> tuple[Vectors, int]:
        """Give the texts' vectors, and the number of texts that were cut to the length limit.

        Args:
            texts: A sequence of strings.
            role: "query", "document" or "default", as in `encode`.
        """
        vectors = self._vectors(texts, role, show=False).cpu().numpy()
        return vectors, self.embedder.count_cut(self.recipe, texts, role)

    def save(self, folder: str | Path) -> None:
        """Write a folder that `prompt_search.load` opens.

        Args:
            folder: The folder to write. A model that it already holds is replaced.
        """
        folder = Path(folder).expanduser()
        check_replaceable(folder)
        save_system(self.recipe, self.predictor, folder)

    @property
    def _labeller(self) -> Labeller:
        if not isinstance(self.predictor, Labeller):
            raise ModelError(
                "This model has no classifier. Run a search or a training on labelled texts."
            )
        return self.predictor

    @property
    def _comparer(self) -> Comparer:
        return self.predictor if isinstance(self.predictor, Comparer) else Cosine()

    @property
    def _encoder(self) -> Encoder:
        def embed(recipe: Recipe, request: EmbedRequest) -> "Tensor":
            model = Model(self.embedder, recipe, self.precision)
            return model.encode(request.texts, role=request.role, convert_to_tensor=True)

        return Encoder(self.recipe, embed, self.embedder.passages, self.embedder.device)

    def _vectors(self, texts: Sequence[str], role: Role, show: bool) -> "Tensor":
        from tqdm.auto import tqdm

        if role == "default" and self.recipe.needs_role:
            raise SettingError(
                "This model embeds queries and documents differently. Say which these texts are: "
                "--role query or --role document, or encode_query or encode_document in Python."
            )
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


def with_recipe(model: Model, recipe: Recipe) -> Model:
    """Give a model other vectors. A predictor that was fitted to the old ones is left out."""
    return replace(model, recipe=recipe, predictor=kept_for(recipe, model.recipe, model.predictor))


def kept_for(recipe: Recipe, old: Recipe, predictor: Predictor) -> Predictor:
    """Give the predictor of a changed recipe. A length limit moves no short text's vector."""
    if replace(recipe, max_length=old.max_length) == old:
        return predictor
    if predictor.all_arrays and not old.classifier:
        log.warning("The model's predictor was fitted to another recipe, so it is left out.")
    return plain_for(recipe)


def _pairs(pairs: Any) -> list[list[str]]:
    if isinstance(pairs, str) or is_frame(pairs) or not isinstance(pairs, Iterable):
        raise DataError("This model compares pairs. Give a list of them, each of two strings.")
    found = []
    for row, pair in enumerate(pairs):
        texts = _strings(pair)
        if len(texts) != 2:
            raise DataError(f"Pair {row} is not two strings. Give a list of pairs.")
        found.append(texts)
    return found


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
