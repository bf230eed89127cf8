"""Listening on an address, until a signal says to stop."""

import logging
import signal
import socket
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from ipaddress import ip_address

import uvicorn

from embedders.errors import SettingError
from prompt_search.models.answers import kind_of_answer
from prompt_search.models.model import Model
from prompt_search.serving.admission import Queue
from prompt_search.serving.batching import Batcher
from prompt_search.serving.routes import Routes
from prompt_search.serving.work import Embed, Predict
from prompt_search.settings.using import KEY_VARIABLE, ServeSettings

log = logging.getLogger("prompt_search")

_KEEP_ALIVE = 75  # seconds, which outlast a client's and a load balancer's own
_FIRST_TEXT = "Hello."


@contextmanager
def bound(settings: ServeSettings) -> Iterator[socket.socket]:
    """Take the address before the model is loaded, so that a mistake shows at once."""
    host, port = settings.host, settings.port
    with ExitStack() as stack:
        try:
            [(family, kind, protocol, _, address), *_] = socket.getaddrinfo(
                host or None, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE
            )
            if settings.key is None and not ip_address(address[0]).is_loopback:
                raise SettingError(
                    f"Other machines can reach {host!r}, so it needs a key. Set ${KEY_VARIABLE} "
                    "to a long secret, which clients then send as their API key."
                )
            listener = stack.enter_context(socket.socket(family, kind, protocol))
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.bind(address)
        except (OSError, UnicodeError) as error:
            raise _unusable(settings, error) from error
        yield listener


@contextmanager
def server_of(
    model: Model, name: str, listener: socket.socket, settings: ServeSettings
) -> Iterator[uvicorn.Server]:
    """Give a server whose model is warm, and whose socket already takes connections."""
    with ThreadPoolExecutor(1, "model") as executor:
        executor.submit(_warm_up, model).result()
        routes = Routes(model, name, Batcher(executor), Queue(settings.max_queue))
        config = uvicorn.Config(
            routes.app(settings.key),
            lifespan="off",
            ws="none",
            log_config=None,
            log_level="error",
            access_log=False,  # a path may hold a text
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE,
        )
        server = uvicorn.Server(config)
        with _stopping_on_sigterm(server):
            try:
                listener.listen(config.backlog)
            except OSError as error:
                raise _unusable(settings, error) from error
            log.info("Serving %s at %s", " and ".join(routes.names), url_of(listener))
            yield server


def url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _warm_up(model: Model) -> None:
    Embed(model, "query")([[(_FIRST_TEXT,)]])
    if kind_of_answer(model.predictor):
        Predict(model, 0)([[(_FIRST_TEXT,) * (1 if model.labels else 2)]])


@contextmanager
def _stopping_on_sigterm(server: uvicorn.Server) -> Iterator[None]:
    """uvicorn finishes what it has accepted, and then passes the signal on. That must not kill."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, server.handle_exit)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _unusable(settings: ServeSettings, error: Exception) -> SettingError:
    cause = getattr(error, "strerror", None) or error
    return SettingError(
        f"Cannot listen on {settings.host!r} at port {settings.port}: {cause}. "
        "Give another --host or --port."
    )
