"""Word overlap: the cosine of TF-IDF vectors, which is what keyword search knows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from embedders.errors import ScoreError
from prompt_search.tasks.protocol import Task, searched_texts
from reports.instructions import WORD


class WordOverlap:
    """A word's rarity is counted in the texts that a task searches. No label is used."""

    def __init__(self, task: Task) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer

        self._tf_idf = TfidfVectorizer(token_pattern=WORD, sublinear_tf=True, dtype=np.float32)
        try:
            self._tf_idf.fit(searched_texts(task))
        except ValueError as error:
            raise ScoreError(f"{task.data.name!r} has no words to count.") from error

    def vectors(self, texts: Sequence[str]) -> Any:
        """Give a sparse matrix with a row of length 1, or of 0, for each text."""
        return self._tf_idf.transform(texts)
