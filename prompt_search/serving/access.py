"""Who may call: anyone with the key, or without one, only this machine."""

from contextlib import suppress
from ipaddress import ip_address
from secrets import compare_digest
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from prompt_search.serving.errors import RequestError
from prompt_search.settings.using import KEY_VARIABLE

HEALTH = "/health"


class Access:
    """This middleware guards every path but the health check, before any body is read."""

    def __init__(self, app: ASGIApp, key: str | None) -> None:
        self._app, self._key = app, key

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["path"] != HEALTH and (error := self._error(Headers(scope=scope))):
            app = error.response()
        await app(scope, receive, send)

    def _error(self, headers: Headers) -> RequestError | None:
        if self._key is None:
            # A web page can point its own name at 127.0.0.1, and a proxy can pass the world on.
            if _names_this_machine(headers.get("host", "localhost")):
                return None
            advice = f"To serve another name, start it with ${KEY_VARIABLE}."
            return RequestError(403, f"Without a key, this server is only for localhost. {advice}")
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and compare_digest(given.encode(), self._key.encode()):
            return None
        message = "The key is missing or wrong. Send it as `Authorization: Bearer KEY`."
        return RequestError(401, message, code="invalid_api_key")


def _names_this_machine(host: str) -> bool:
    with suppress(ValueError):
        name = urlsplit(f"//{host}").hostname or ""
        return name == "localhost" or ip_address(name).is_loopback
    return False
