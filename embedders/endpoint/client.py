"""One request to an endpoint, through OpenAI's client, which does the waiting and the retries."""

import os
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import openai
from numpy.typing import NDArray

from embedders.endpoint.address import KEY_VARIABLE, Address
from embedders.errors import EndpointError, FaultyReplyError, TooLargeError, first_line

RETRIES = 6
_SECONDS = 300
_TOO_LARGE = re.compile(
    r"too (large|long)|too many (inputs|tokens)|context (length|size|window)|batch size"
    r"|(max|maximum|less than) .{0,30}(length|tokens)",
    re.IGNORECASE,
)
_GOES_ON = "The vectors so far are cached, and the same command goes on."


class Reply(NamedTuple):
    """The vectors in the order of the texts, and the tokens charged, if the server counts them."""

    vectors: NDArray[np.float32]
    tokens: int | None


class Client:
    """The key stays in here, and is struck out of whatever a server says."""

    def __init__(self, address: Address) -> None:
        self._address, self._key = address, os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise EndpointError(f"${KEY_VARIABLE} has characters that no key has. Set it again.")
        # A redirect would take the texts to a host that nobody named.
        http = openai.DefaultHttpxClient(
            follow_redirects=False, event_hooks={"response": [_mark_too_large]}
        )
        self._client = openai.OpenAI(
            base_url=address.url,
            api_key=self._key or "none",
            max_retries=RETRIES,
            timeout=_SECONDS,
            http_client=http,
        )

    def embed(self, texts: Sequence[str]) -> Reply:
        """Send some texts. An empty one goes as a space, since OpenAI refuses it."""
        inputs = [text or " " for text in texts]
        try:
            reply = self._client.embeddings.create(model=self._address.model, input=inputs)
            return _in_order(reply, len(texts))
        except openai.APIStatusError as error:
            raise self._refusal(error) from None
        except openai.APIError as error:
            raise EndpointError(
                f"{self._address.host} does not answer: {self._quoted(error.__cause__ or error)}. "
                f"Check the URL and the server. {_GOES_ON}"
            ) from None
        except (AttributeError, TypeError, ValueError):
            raise FaultyReplyError(
                f"{self._address.url} did not reply with a vector for each text. Check that it is "
                f"an OpenAI-compatible endpoint, and that {self._address.model!r} is an embedder."
            ) from None

    def _refusal(self, error: openai.APIStatusError) -> EndpointError:
        host, status = self._address.host, error.status_code
        if status in (401, 403):  # its message may quote a part of the key
            return EndpointError(
                f"{host} refuses the key ({status}). Set ${KEY_VARIABLE} to its own."
            )
        said = f"{host} answered {status}: {self._quoted(error.response.text)}."
        if status == 413:
            return TooLargeError(said)
        if status == 429 or status >= 500:
            return EndpointError(f"{said} It is busy or down. {_GOES_ON}")
        return EndpointError(
            f"{said} Check the URL, which usually ends in /v1, and --served-model."
        )

    def _quoted(self, said: BaseException | str) -> str:
        text = said if isinstance(said, str) else first_line(said)
        if self._key:
            text = text.replace(self._key, "***")
        return " ".join(text.split())[:300].rstrip(".") or "nothing"


def _mark_too_large(response: Any) -> None:
    """Give every such refusal one status. llama.cpp's is a 500, which the client would retry."""
    if response.status_code in (400, 422, 500):
        response.read()
        if _TOO_LARGE.search(response.text):
            response.status_code = 413


def _in_order(reply: Any, count: int) -> Reply:
    rows = sorted(reply.data, key=lambda row: row.index)
    vectors = np.array([row.embedding for row in rows], np.float32)
    is_whole = [row.index for row in rows] == list(range(count))
    if not (is_whole and vectors.ndim == 2 and vectors.size and np.isfinite(vectors).all()):
        raise ValueError("some vectors are missing")
    return Reply(vectors, getattr(reply.usage, "prompt_tokens", None))
