"""Texts as weighted words. A word is kept only as its hash."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prompt_search.predictors.encoder import Matrix

UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
"""These scripts put no space between words, so each of their characters counts as one."""
RUNS_OF_LETTERS, _WORDS = 2**20, 2**24  # the numbers of hashes, which float32 holds exactly

_STOP_WORDS = {
    "english": "EN_PLUS",
    **{name: name.upper() for name in ("german", "dutch", "french", "spanish", "portuguese")},
    **{name: name.upper() for name in ("italian", "russian", "swedish", "norwegian", "danish")},
    "turkish": "TURKISH",
}
_LEAST_STOP_WORDS = 0.15  # of a text's words, for its language to count as known
_TEXTS_FOR_A_LANGUAGE = 300


def words_of(text: str) -> list[str]:
    """Give a text's words in lower case, with their accents and vowel signs."""
    import regex

    word = rf"[{UNSPACED}]|[^\W{UNSPACED}]+"
    return regex.findall(word, unicodedata.normalize("NFKC", text).lower())


def stop_words(language: str) -> frozenset[str]:
    from bm25s import stopwords

    return frozenset(getattr(stopwords, f"STOPWORDS_{_STOP_WORDS[language]}"))


def language_of(texts: Sequence[str]) -> str:
    """Name the language whose stop words fill these texts, if there is one."""
    sample = texts[:: 1 + len(texts) // _TEXTS_FOR_A_LANGUAGE]
    counts = Counter(word for text in sample for word in words_of(text))
    found = {name: sum(counts[word] for word in stop_words(name)) for name in _STOP_WORDS}
    best = max(found, key=found.__getitem__)
    return best if found[best] > _LEAST_STOP_WORDS * counts.total() else ""


def spelled_out(label: str) -> str:
    """Give the words of a name such as `cardNotWorking` or `CARD_NOT_WORKING`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[_./:|>-]", " ", label)
    return " ".join(spaced.lower().split())


def count_words(texts: Sequence[str]) -> Any:
    return _counts(texts, n_features=_WORDS, analyzer=words_of)


def count_letters(texts: Sequence[str]) -> Any:
    """Count runs of a few letters, which a typo or an ending leaves mostly as they are.

    No run crosses a space, so each distinct word is taken apart only once.
    """
    from sklearn.feature_extraction.text import CountVectorizer

    counter = CountVectorizer(analyzer=lambda text: text.split() or [""], dtype=np.float32)
    uses, words = counter.fit_transform(texts), counter.get_feature_names_out()
    runs = _counts(words, n_features=RUNS_OF_LETTERS, analyzer="char_wb", ngram_range=(2, 5))
    return (uses @ runs).sorted_indices()


def rarities(counts: Any) -> dict[str, Matrix]:
    """Give the arrays that `tf_idf` needs: in how many of these texts each feature is."""
    features, holders = np.unique(counts.indices, return_counts=True)
    arrays = {"features": features, "holders": holders, "texts": np.array([counts.shape[0]])}
    return {name: values.astype(np.float32) for name, values in arrays.items()}


def tf_idf(counts: Any, fitted: Mapping[str, Matrix]) -> Any:
    """Weigh counts as scikit-learn's sublinear TF-IDF does. An unseen feature is the rarest."""
    from sklearn.preprocessing import normalize

    holders = looked_up(counts.indices.astype(np.float32), fitted["features"], fitted["holders"])
    rarity = 1 + np.log((1 + fitted["texts"][0]) / (1 + holders))
    weighted = counts.copy()
    weighted.data = (1 + np.log(counts.data)) * rarity
    return normalize(weighted)


def looked_up(asked: NDArray[Any], keys: NDArray[Any], values: NDArray[Any]) -> NDArray[Any]:
    """Give the value of each key that is asked for, or 0. `keys` are sorted."""
    if not len(keys):
        return np.zeros(len(asked), values.dtype)
    places = np.searchsorted(keys, asked).clip(max=len(keys) - 1)
    return np.where(keys[places] == asked, values[places], 0)


def _counts(texts: Sequence[str], **how: Any) -> Any:
    from sklearn.feature_extraction.text import HashingVectorizer

    return HashingVectorizer(alternate_sign=False, norm=None, dtype=np.float32, **how).transform(
        texts
    )
