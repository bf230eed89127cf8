"""The limits on one request, and on all that are waiting. They bound the server's memory."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass

from fastapi import Request
from starlette.requests import ClientDisconnect

from prompt_search.serving.errors import RequestError

MOST_TEXTS = 2048  # OpenAI's
MOST_CHARACTERS = 100_000
MOST_BYTES = 8_000_000
_WAITING_BYTES = 64_000_000
_BYTES_OF_A_RESULT = 2048
_SECONDS_TO_SEND = 30


@dataclass
class Queue:
    """This counts the requests that are accepted, and not yet answered."""

    most_requests: int
    requests: int = 0
    size: int = 0

    @asynccontextmanager
    async def place_for(self, request: Request) -> AsyncIterator["Place"]:
        """Read a request's body, and hold its place until the block ends."""
        if int(request.headers.get("content-length", 0)) > MOST_BYTES:
            raise _too_large()
        if self.requests >= self.most_requests:
            raise _full()
        place = Place(self)
        self.requests += 1
        try:
            await place.read(request)
            yield place
        finally:
            self.requests -= 1
            self.size -= place.size


class Place:
    def __init__(self, queue: Queue) -> None:
        self.body, self.size, self._queue = bytearray(), 0, queue

    async def read(self, request: Request) -> None:
        try:
            async with asyncio.timeout(_SECONDS_TO_SEND):
                async for chunk in request.stream():
                    self.body += chunk
                    if len(self.body) > MOST_BYTES:
                        raise _too_large()
                    self._take(len(chunk))
        except (TimeoutError, ClientDisconnect):
            raise RequestError(408, f"The body did not come in {_SECONDS_TO_SEND} s.") from None

    def admit(self, texts: Sequence[str], param: str) -> None:
        """Refuse too many texts or too long a one, and take room for their results."""
        if not 0 < len(texts) <= MOST_TEXTS:
            message = f"Send from 1 to {MOST_TEXTS:,} texts in a request, and not {len(texts):,}."
            raise RequestError(400, message, param)
        if max(map(len, texts)) > MOST_CHARACTERS:
            message = f"A text is over the limit of {MOST_CHARACTERS:,} characters. Divide it."
            raise RequestError(400, message, param)
        self._take(_BYTES_OF_A_RESULT * len(texts))

    def _take(self, size: int) -> None:
        if self._queue.size + size > _WAITING_BYTES:
            raise _full()
        self._queue.size += size
        self.size += size


def _too_large() -> RequestError:
    message = f"A request may have {MOST_BYTES:,} bytes. Send fewer texts at a time."
    return RequestError(413, message, code="request_too_large")


def _full() -> RequestError:
    return RequestError(503, "The queue is full. Try again in a moment.", code="overloaded")
