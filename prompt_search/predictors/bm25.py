"""BM25, alone or added to the model's cosine. A sparse and a dense vector can express both."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import accumulate, chain, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypedDict
from zlib import crc32

import numpy as np

from embedders.arrays import Arrays
from prompt_search.predictors.cosine import Comparer, with_words
from prompt_search.predictors.encoder import Encoder
from prompt_search.predictors.words import UNSPACED, language_of, looked_up, stop_words, words_of
from prompt_search.tasks.vectors import Embed, EmbedRequest, Vectors

if TYPE_CHECKING:
    from prompt_search.tasks.protocol import Task

_SHARES = (0.5, 0.1, 0.3, 0.7, 0.9)  # equal parts are usually best
_PLAIN = {"k1": 1.5, "b": 0.75}  # bm25s's own
_WITH_PHRASES = {"k1": 0.9, "b": 0.4}  # Anserini's, which count a repeated word less
_PHRASE = 0.5  # of a word's weight
_QUERIES, _DOCUMENTS = 128, 2000  # by which the two kinds of score are put on one scale


class SparseVector(TypedDict):
    indices: list[int]
    values: list[float]


class Index(NamedTuple):
    weights: Any
    """This is a sparse matrix, [passages, terms]."""
    columns: dict[int, int]
    """This has each term's column, by the term's hash."""


@dataclass(frozen=True, kw_only=True)
class BM25(Comparer):
    """A passage's score is `1 - share` of its cosine, and `share` of its scaled BM25."""

    name = "bm25"
    share: float = 1
    phrases: bool = False
    """Whether two words that follow each other are a term too."""
    language: str = field(default="", compare=False)
    """`fit` finds this. If it is known, words are stemmed, and stop words are left out."""

    @classmethod
    def baselines(cls, task: Task) -> Mapping[str, list[Self]]:
        if not cls().suits(task):
            return {}
        return {"overlap": [cls()], "hybrid": [cls(share=share) for share in _SHARES]}

    @classmethod
    def rivals(cls, task: Task) -> list[Self]:
        return [cls(share=share, phrases=True) for share in _SHARES if cls().suits(task)]

    @property
    def title(self) -> str:
        if not self.uses_model:
            return "BM25"
        terms = " over words and phrases" if self.phrases else ""
        return f"a hybrid with {self.share:.0%} BM25{terms}"

    @property
    def holds(self) -> str:
        return "your documents' language, and one number that puts BM25 on the cosines' scale"

    @property
    def uses_model(self) -> bool:
        return self.share < 1

    @property
    def judges_pairs(self) -> bool:
        return False

    def suits(self, task: Task) -> bool:
        return task.gives == "rankings"

    def fit(self, train: Task, encoder: Encoder) -> Self:
        """Scale BM25 so that a query's scores spread as far as its cosines do."""
        items = train.shuffled(np.random.default_rng(0))[:_QUERIES]
        queries, *pool = train.requests(items)
        language = language_of(train.searched_texts())
        unscaled = replace(self, language=language, arrays=Arrays.of(scale=np.ones(1)))
        if not self.uses_model:
            return unscaled
        read = unscaled.reading(encoder, pool)
        asked, found = Vectors.of(read(queries)), Vectors.of(read(pool[0]))
        rows = slice(0, None, 1 + len(found.dense) // _DOCUMENTS)
        cosines = (asked.dense @ found.dense[rows].T).cpu().numpy().std(1).mean()
        keywords = (asked.words @ found.words[rows].T).toarray().std(1).mean()
        scale = cosines / keywords if keywords else 1.0
        return replace(unscaled, arrays=Arrays.of(scale=np.array([scale])))

    def reading(self, encoder: Encoder, pool: Sequence[EmbedRequest]) -> Embed:
        blocks = [encoder.passages(each)[0].texts for each in pool if each.role == "document"]
        index = self._index([text for block in blocks for text in block])
        spans = [slice(*span) for span in pairwise([0, *accumulate(map(len, blocks))])]

        def mixed(request: EmbedRequest) -> Vectors:
            if request.role == "document":
                words = index.weights[spans[request.block or 0]]
            else:
                words = self._asking(request.texts, index)
            return with_words(request, encoder, words, self.share)

        return mixed

    def of_a_query(self, query: str) -> SparseVector:
        """Give the vector whose product with a passage's is the keywords' part of its score."""
        weights = self._weights(query)
        return {"indices": list(weights), "values": [self.share * w for w in weights.values()]}

    def weighing(
        self, collection: Iterable[Sequence[str]]
    ) -> Callable[[Sequence[str]], list[SparseVector]]:
        """Count a collection's terms, some passages at a time. Give the way to their vectors.

        The weights are those of the index, for a collection that is too large to hold in one.
        """
        terms, holders = np.empty(0, np.uint32), np.empty(0, np.uint32)
        passages = length = 0
        for bags in map(self._bags, collection):
            passages += len(bags)
            length += sum(bag.total() for bag in bags)
            own, counts = np.unique(np.fromiter(chain(*bags), np.uint32), return_counts=True)
            new = own[looked_up(own, terms, holders) == 0]
            places = np.searchsorted(terms, new)
            terms, holders = np.insert(terms, places, new), np.insert(holders, places, 0)
            holders[np.searchsorted(terms, own)] += counts.astype(np.uint32)
        k1, b = (_WITH_PHRASES if self.phrases else _PLAIN).values()

        def vector(bag: Counter[int]) -> SparseVector:
            counts = np.array(list(bag.values()))
            held = looked_up(np.fromiter(bag, np.uint32), terms, holders)
            rarity = np.log(1 + (passages - held + 0.5) / (held + 0.5))
            saturation = k1 * (1 - b + b * bag.total() * passages / max(length, 1))
            return {
                "indices": list(bag),
                "values": (rarity * counts / (counts + saturation)).tolist(),
            }

        return lambda texts: list(map(vector, self._bags(texts)))

    def _bags(self, passages: Sequence[str]) -> list[Counter[int]]:
        return [Counter(chain(*_terms(text, self.language, self.phrases))) for text in passages]

    def _index(self, passages: Sequence[str]) -> Index:
        return _index(tuple(passages), self.language, self.phrases)

    def _weights(self, query: str) -> dict[int, float]:
        assert self.arrays
        scale = float(self.arrays.values["scale"][0])
        words, phrases = _terms(query, self.language, self.phrases)
        return dict.fromkeys(phrases, _PHRASE * scale) | dict.fromkeys(words, scale)

    def _asking(self, queries: Sequence[str], index: Index) -> Any:
        from scipy.sparse import dok_array

        asked: Any = dok_array((len(queries), len(index.columns)))
        for row, query in enumerate(queries):
            for term, weight in self._weights(query).items():
                if term in index.columns:
                    asked[row, index.columns[term]] = weight
        return asked.tocsr().astype(np.float32)


def _terms(text: str, language: str, with_phrases: bool) -> tuple[list[int], list[int]]:
    """Hash a text's words and its phrases. In a script without spaces, words are such phrases."""
    import regex

    words = words_of(text)
    if language:
        stemmer, left_out = _stemming(language)
        words = stemmer.stemWords([word for word in words if word not in left_out])
    is_unspaced = regex.compile(f"[{UNSPACED}]").match
    phrases = [f"{a} {b}" for a, b in pairwise(words) if with_phrases or is_unspaced(a)]
    return [crc32(w.encode()) for w in words], [crc32(each.encode()) for each in phrases]


@lru_cache
def _stemming(language: str) -> tuple[Any, frozenset[str]]:
    import Stemmer

    return Stemmer.Stemmer(language), stop_words(language)


@lru_cache(maxsize=2)
def _index(passages: tuple[str, ...], language: str, with_phrases: bool) -> Index:
    import bm25s
    from scipy.sparse import csc_matrix, csr_matrix

    columns: dict[int, int] = {}
    bags = []
    for passage in passages:
        words, phrases = _terms(passage, language, with_phrases)
        bags.append([columns.setdefault(term, len(columns)) for term in words + phrases])
    if not columns:
        return Index(csr_matrix(np.empty((len(passages), 0), np.float32)), columns)
    library = bm25s.BM25(**(_WITH_PHRASES if with_phrases else _PLAIN))
    scores = library.build_index_from_ids(list(columns.values()), bags, show_progress=False)
    parts = tuple(scores[name] for name in ("data", "indices", "indptr"))
    return Index(csc_matrix(parts, shape=(len(passages), len(columns))).tocsr(), columns)
