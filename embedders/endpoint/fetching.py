"""Getting texts' vectors into the store. Requests shrink until the server takes them.

Servers differ, by their documentation and their users' reports:

- OpenAI takes 2,048 texts and 300,000 tokens a request, and no empty text.
- Gemini takes 100 texts, gives its first vector no `index`, and reports no `usage`.
- Text Embeddings Inference takes 32 texts. It and Ollama cut a long text silently.
- Ollama can fail a whole request with a 500 for one text.
- llama.cpp refuses a long text with a 500, and ignores `dimensions`.
"""

import logging
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from embedders.budget import estimate_tokens
from embedders.endpoint.store import Store
from embedders.errors import EndpointError, RefusedError

log = logging.getLogger("prompt_search")

Vectors = NDArray[np.float32]

# These are well within OpenAI's limits, so that little is lost with a request that is in flight.
_MOST_TEXTS, _MOST_TOKENS = 128, 30_000
_SHORTENING, _SHORTEST = 0.75, 16
_QUOTED = 200


class Fetcher:
    """Only the texts that the store lacks are sent."""

    def __init__(self, request: Callable[[Sequence[str]], Vectors], store: Store) -> None:
        self._request, self._store = request, store
        self._most_texts, self._most_taken = _MOST_TEXTS, 0

    def vectors(self, texts: Sequence[str], on_tokens: Callable[[int], object] = int) -> Vectors:
        """Give a vector for each text. One that is refused for its length is shortened."""
        known = self._store.get(texts)
        # By length, so that the texts which a server refuses spoil few requests.
        missing = sorted((text for text in dict.fromkeys(texts) if text not in known), key=len)
        for batch in self._batches(missing):
            self._fetch(batch)
            on_tokens(estimate_tokens(batch))
        known |= self._store.get(missing)
        return np.stack([known[text] for text in texts])

    def if_taken(self, text: str) -> Vectors | None:
        """Give the vector of a text just as it is, or None if the server refuses it."""
        if not self._store.get([text]):
            try:
                self._store.put([text], self._request([text]), is_cut=False)
            except RefusedError:
                return None
        if self._store.cut([text]):
            return None
        return self._store.get([text])[text]

    def _batches(self, texts: Sequence[str]) -> Iterator[list[str]]:
        batch, tokens = list[str](), 0
        for text in texts:
            own = estimate_tokens([text])
            if batch and (len(batch) >= self._most_texts or tokens + own > _MOST_TOKENS):
                yield batch
                batch, tokens = [], 0
            batch.append(text)
            tokens += own
        if batch:
            yield batch

    def _fetch(self, texts: Sequence[str]) -> bool:
        """Store the texts' vectors, in halves if need be. Say whether none had to be shortened."""
        if len(texts) <= self._most_texts:
            try:
                self._store.put(texts, self._request(texts), is_cut=False)
                self._most_taken = max(self._most_taken, len(texts))
                return True
            except RefusedError as error:
                if len(texts) == 1:
                    return self._fetch_refused(texts[0], error)
                log.debug("Halving a request: %s", error)
        half = (len(texts) + 1) // 2
        are_whole = all([self._fetch(texts[:half]), self._fetch(texts[half:])])
        if are_whole and len(texts) > self._most_taken:  # so it was their number that was too much
            self._most_texts = min(self._most_texts, max(half, self._most_taken))
        return are_whole

    def _fetch_refused(self, text: str, refusal: RefusedError) -> bool:
        """Shorten a text if its length is at fault, and otherwise try once more, or name it."""
        vector = self._of_beginning(text)
        if vector is not None:
            self._store.put([text], vector[None], is_cut=True)
            return False
        if self.if_taken(text) is not None:
            return True
        raise EndpointError(
            f"{refusal} It takes other texts, but not {text[:_QUOTED]!r}, which has {len(text):,} "
            "characters. Change or remove that text. The vectors so far are cached."
        )

    def _of_beginning(self, refused: str) -> Vectors | None:
        """Give the vector of as much as the server takes, unless something in the text fails."""
        while len(refused) >= _SHORTEST:
            kept = refused[: int(_SHORTENING * len(refused))]
            vector = self.if_taken(kept)
            if vector is None:
                refused = kept
                continue
            is_length_refused = self.if_taken(f"{kept} {kept}") is None
            is_rest_taken = self.if_taken(refused[len(kept) // 2 :]) is not None
            return vector if is_length_refused and is_rest_taken else None
        return None
