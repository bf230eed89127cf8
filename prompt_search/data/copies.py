"""Finding the copies and near copies among texts, by their spelling alone.

Two texts are near copies if they differ only in case, punctuation and words with a digit in them,
such as ticket numbers and dates; or if the rest is spelled almost alike, as it is after a typo or
with a greeting added. No model has a say, so the groups favour no candidate.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import regex
from numpy.typing import NDArray

Groups = NDArray[np.intp]
"""Each text has a number, which its copies share. They count from 0, in the texts' order."""

# Only ASCII letters go with their digits: a script without spaces would lose its whole sentence.
_CODE = regex.compile(r"(?<![a-z])[a-z]*+[0-9][0-9a-z]*+")
_WORD = regex.compile(r"[\p{L}\p{M}]+")

_LEAST_COSINE = 0.8
# A typo changes several trigrams of a short text, and hardly which letters it has.
_LEAST_COSINE_WITH_TYPOS, _LETTERS_IN_TYPOS = 0.5, 4
_CHARACTERS_A_TEXT = 2000
_MOST_CHARACTERS = 15_000_000  # of all the distinct texts: more would take minutes to compare
_SORTS, _HASHES = 16, 3
# Likeness is not transitive, so a chain of near copies must not swallow a whole topic.
_LARGEST_SHARE, _LARGEST_AT_LEAST = 0.1, 20


def wording_of(text: str) -> str:
    """Give a text's words alone, in lower case. A text without words stands for itself."""
    folded = text.casefold()
    words = _WORD.findall(_CODE.sub(" ", folded))
    return " ".join(words or folded.split())


def find_groups(wordings: Sequence[str]) -> Groups:
    """Group the `wording_of` some texts, in a way that their order has no say in."""
    from scipy.cluster.hierarchy import DisjointSet

    distinct = sorted(set(wordings))
    largest = max(_LARGEST_AT_LEAST, _LARGEST_SHARE * len(distinct))
    joined = DisjointSet(range(len(distinct)))
    for one, other in _alike(distinct):
        if joined.subset_size(one) + joined.subset_size(other) <= largest:
            joined.merge(one, other)
    roots = {wording: joined[place] for place, wording in enumerate(distinct)}
    return numbered([roots[wording] for wording in wordings])


def numbered(values: Sequence[Any]) -> Groups:
    """Number the values from 0, so that equal ones get the same number."""
    numbers: dict[Any, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values], np.intp)


def _alike(texts: Sequence[str]) -> list[tuple[int, int]]:
    """Find the pairs of texts that are spelled almost alike, the most alike first.

    Trigrams are weighted by rarity, so a signature that every text has makes none of them alike.
    """
    from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

    padded = [f" {text[:_CHARACTERS_A_TEXT]}  " for text in texts]
    if len(texts) < 2 or sum(map(len, padded)) > _MOST_CHARACTERS:
        return []
    vectors = TfidfVectorizer(analyzer=_trigrams, binary=True).fit_transform(padded)
    letters = CountVectorizer(analyzer=list).fit_transform(padded)
    for matrix in (vectors, letters):
        matrix.sort_indices()  # which makes the products below much quicker
    cosines: dict[tuple[int, int], float] = {}
    for order in _minhash_orders(vectors):
        ones, others = order[:-1], order[1:]
        products = np.asarray(vectors[ones].multiply(vectors[others]).sum(1)).ravel()
        changed = np.asarray(abs(letters[ones] - letters[others]).sum(1)).ravel()
        least = np.where(changed <= _LETTERS_IN_TYPOS, _LEAST_COSINE_WITH_TYPOS, _LEAST_COSINE)
        for at in np.flatnonzero(products >= least):
            cosines[int(ones[at]), int(others[at])] = float(products[at])
    return sorted(cosines, key=lambda pair: (-round(cosines[pair], 4), pair))


def _trigrams(text: str) -> list[str]:
    return [text[start : start + 3] for start in range(len(text) - 2)]


def _minhash_orders(vectors: Any) -> Iterator[NDArray[np.intp]]:
    """Yield orders in which texts that share most of their trigrams tend to be neighbours.

    Comparing only neighbours takes linear time, where comparing all pairs would take quadratic.
    """
    rng = np.random.default_rng(0)
    for _ in range(_SORTS):
        hashes = rng.random((_HASHES, vectors.shape[1]), np.float32)
        least = [np.minimum.reduceat(row[vectors.indices], vectors.indptr[:-1]) for row in hashes]
        yield np.lexsort(least)
