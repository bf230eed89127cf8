"""A served model as an embedder. Requests shrink until the server takes them."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from embedders import extras
from embedders.budget import BYTES_A_TOKEN, Budget, estimate_tokens
from embedders.endpoint import probe
from embedders.endpoint.address import address_of
from embedders.endpoint.store import Store
from embedders.errors import EndpointError, FaultyReplyError, TooLargeError
from embedders.local.passages import passages_of
from embedders.opaque import OpaqueEmbedder, filled, opaque_recipe
from embedders.protocol import Shipped
from embedders.recipe import ENDPOINT, Recipe, Role

log = logging.getLogger("prompt_search")

_MAX_LENGTH = 8192  # OpenAI's
# These are well within OpenAI's limits, so that little is lost with a request that is in flight.
_MOST_TEXTS, _MOST_TOKENS = 128, 30_000
_SHORTENING, _SHORTEST = 0.75, 16
_TRIES_OF_ONE_TEXT = 3
_PASSAGE_TOKENS = 200  # a server does not tell its limit, and small models read 256
# About a token: a few letters of a script that has spaces, or one of any other.
_PIECE = re.compile(r"[\x21-\u07ff]{1,6}|\S")


class EndpointEmbedder(OpaqueEmbedder):
    """Opening it costs one probe. After that, only the texts that the store lacks are sent."""

    device = torch.device("cpu")

    def __init__(self, recipe: Recipe) -> None:
        extras.require("openai", "An endpoint")
        from embedders.endpoint.client import Client

        address = address_of(recipe.base)
        self._client, self._store = Client(address), Store(recipe.base)
        self._budget, self._most_texts, self._most_taken = Budget(), _MOST_TEXTS, 0
        known = [recipe.revision] if recipe.revision else self._store.revisions()
        log.info("Probing %s, with %d tokens.", address.host, estimate_tokens(probe.TEXTS))
        vectors = self._probe()
        found = probe.sketch(vectors)
        revision = next((each for each in known if probe.is_same_model(each, found)), found)
        if recipe.revision not in (None, revision):
            raise EndpointError(
                f"The model that {address.host} serves as {address.model!r} is not the one that "
                "this was made for: its vectors have changed. Restore it, or search again with "
                "another --out."
            )
        if known and revision not in known:
            log.warning("%s has changed, so its cached vectors are not used.", address)
        self._store.use(revision)
        super().__init__(replace(recipe, revision=revision), vectors.shape[1])

    @classmethod
    def shipped(cls, base: str, *, pooled: bool, trust_remote_code: bool) -> Shipped:
        recipe = opaque_recipe(str(address_of(base)), ENDPOINT)
        return Shipped("embedder", replace(recipe, max_length=_MAX_LENGTH))

    @classmethod
    def of(cls, recipe: Recipe, device: str, trust_remote_code: bool) -> Self:
        return cls(recipe)

    def charge_to(self, budget: Budget) -> None:
        self._budget = budget

    def count_cut(self, recipe: Recipe, texts: Sequence[str], role: Role = "default") -> int:
        side = recipe.side(role)
        sent = _inputs(side, texts)
        refused = self._store.cut(sent)
        pairs = zip(sent, filled(side, texts), strict=True)
        return sum(each != whole or each in refused for each, whole in pairs)

    def passages(self, recipe: Recipe, texts: Sequence[str], role: Role) -> list[list[str]]:
        room = min(_PASSAGE_TOKENS, recipe.max_length)
        return [passages_of(t, [m.span() for m in _PIECE.finditer(t)], room) for t in texts]

    def _vectors(
        self, recipe: Recipe, texts: Sequence[str], role: Role, on_tokens: Callable[[int], None]
    ) -> Tensor:
        inputs = _inputs(recipe, texts)
        known = self._store.get(inputs)
        # By length, so that the texts which a server refuses spoil few requests.
        missing = sorted((text for text in dict.fromkeys(inputs) if text not in known), key=len)
        for batch in self._batches(missing):
            self._fetch(batch)
            on_tokens(estimate_tokens(batch))
        known |= self._store.get(missing)
        return torch.from_numpy(np.stack([known[text] for text in inputs]))

    def _probe(self) -> np.ndarray:
        try:
            return self._client.embed(probe.TEXTS).vectors
        except (TooLargeError, FaultyReplyError):
            return np.vstack([self._client.embed([text]).vectors for text in probe.TEXTS])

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
        if len(texts) == 1:
            return self._fetch_one(texts[0])
        if len(texts) <= self._most_texts:
            try:
                self._store.put(texts, self._request(texts), is_cut=False)
                self._most_taken = max(self._most_taken, len(texts))
                return True
            except (TooLargeError, FaultyReplyError) as error:
                log.debug("Halving a request: %s", error)
        half = (len(texts) + 1) // 2
        are_whole = all([self._fetch(texts[:half]), self._fetch(texts[half:])])
        if are_whole and len(texts) > self._most_taken:  # so it was their number that was too much
            self._most_texts = min(self._most_texts, max(half, self._most_taken))
        return are_whole

    def _fetch_one(self, text: str) -> bool:
        sent, tries = text, _TRIES_OF_ONE_TEXT
        while True:
            try:
                self._store.put([text], self._request([sent]), is_cut=sent != text)
                return sent == text
            except TooLargeError:
                if len(sent) < _SHORTEST:
                    raise
                sent = sent[: int(_SHORTENING * len(sent))]
            except FaultyReplyError:
                tries -= 1
                if not tries:
                    raise

    def _request(self, texts: Sequence[str]) -> np.ndarray:
        estimate = estimate_tokens(texts)
        self._budget.require(estimate)
        try:
            vectors, tokens = self._client.embed(texts)
        except FaultyReplyError:
            self._budget.spent += estimate
            raise
        self._budget.spent += tokens or estimate
        if vectors.shape[1] != self._width:
            raise EndpointError(f"{self._opened.base} has changed its model. Restore it.")
        return vectors


def _inputs(side: Recipe, texts: Sequence[str]) -> list[str]:
    """Give what is sent for each text: its beginning, as far as it fits, within the template."""
    return filled(side, [text[: side.max_length * BYTES_A_TOKEN] for text in texts])
