"""Sharing the model's batches among requests.

A request waits in line with one piece of its texts at a time, so a long one takes turns with the
others. A batch is whatever is waiting when the model comes free, so a lone request never waits.
"""

import asyncio
import logging
import traceback
from collections import deque
from collections.abc import Awaitable, Callable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, TypeVar

from embedders.errors import PromptSearchError
from prompt_search.serving.errors import RequestError

log = logging.getLogger("prompt_search")

Item = tuple[str, ...]
"""An item is one text, or a pair."""
Result = TypeVar("Result")
Work = Callable[[Sequence[Sequence[Item]]], Sequence[Result]]
"""Work gives a result for each of some pieces. The pieces of equal works share a batch."""

_PIECE, _BATCH = 4000, 32_000  # characters
_AROUND_A_TEXT = 20  # characters, that its template and its special tokens count as


@dataclass(eq=False)
class _Piece:
    work: Work[Any]
    items: Sequence[Item]
    future: asyncio.Future[Any]


class Batcher:
    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self._waiting = deque[_Piece]()
        self._draining: asyncio.Task[None] | None = None

    async def run(
        self, work: Work[Result], items: Sequence[Item], has_left: Callable[[], Awaitable[bool]]
    ) -> list[Result]:
        """Give the result of each piece of a request, unless its client leaves first."""
        results: list[Result] = []
        for some in _pieces(items):
            if results and await has_left():
                raise RequestError(408, "The client has left.")
            piece = _Piece(work, some, asyncio.get_running_loop().create_future())
            self._waiting.append(piece)
            if self._draining is None or self._draining.done():
                self._draining = asyncio.create_task(self._drain())
            results.append(await piece.future)
        return results

    async def _drain(self) -> None:
        while self._waiting:
            await self._answer(self._next_batch())

    def _next_batch(self) -> list[_Piece]:
        """Take the oldest piece, and the later ones of its work that fit beside it."""
        batch = [self._waiting.popleft()]
        size = _size(batch[0].items)
        for piece in [each for each in self._waiting if each.work == batch[0].work]:
            size += _size(piece.items)
            if size > _BATCH:
                break
            batch.append(piece)
            self._waiting.remove(piece)
        return batch

    async def _answer(self, batch: Sequence[_Piece]) -> None:
        loop, work = asyncio.get_running_loop(), batch[0].work
        try:
            results = await loop.run_in_executor(self._executor, work, [p.items for p in batch])
        except Exception as error:
            if len(batch) > 1:  # one request's fault must not fail the others
                for piece in batch:
                    await self._answer([piece])
            elif not batch[0].future.done():
                batch[0].future.set_exception(_failure(error))
            return
        for piece, result in zip(batch, results, strict=True):
            if not piece.future.done():
                piece.future.set_result(result)


def _failure(error: Exception) -> RequestError:
    """Log where the model failed. The error's message is left out, since it may quote a text."""
    [*_, frame] = traceback.extract_tb(error.__traceback__)
    kind = type(error).__name__
    log.error("A request failed with %s, in %s at line %s.", kind, frame.filename, frame.lineno)
    message = str(error) if isinstance(error, PromptSearchError) else f"The model raised {kind}."
    return RequestError(500, message)


def _pieces(items: Sequence[Item]) -> Iterator[list[Item]]:
    piece, size = [], 0
    for item in items:
        piece.append(item)
        size += _size([item])
        if size >= _PIECE:
            yield piece
            piece, size = [], 0
    if piece:
        yield piece


def _size(items: Sequence[Item]) -> int:
    return sum(len(text) + _AROUND_A_TEXT for item in items for text in item)
