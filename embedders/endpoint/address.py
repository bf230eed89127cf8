"""A served model's name, which is `URL#MODEL`, and the rule for which hosts may be called."""

import logging
import os
import re
import socket
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import ip_address
from typing import NamedTuple
from urllib.parse import urlsplit

from embedders.errors import EndpointError, SettingError

log = logging.getLogger("prompt_search")

SCHEMES = ("http://", "https://")
URL_VARIABLE, KEYS_VARIABLE = "OPENAI_BASE_URL", "PROMPT_SEARCH_KEYS"
URL_HINT = "It usually ends in /v1. Azure's ends in /openai/v1, and its model is the deployment."
_PORTS = {"http": 80, "https": 443}
# Azure's portal shows such URLs. The same host serves each deployment under /openai/v1.
_AZURE = re.compile(
    r"(?P<root>.+/openai)/(v1|deployments/(?P<deployment>[\w.-]+))(/embeddings)?/?"
    r"\?api-version=[\w.-]+"
)


class Origin(NamedTuple):
    """The part of a URL that says who gets a request."""

    scheme: str
    host: str
    port: int

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}:{self.port}".removesuffix(f":{_PORTS[self.scheme]}")

    @property
    def is_loopback(self) -> bool:
        """Say whether the host is this machine, however that is spelled."""
        host = self.host.removesuffix(".")
        with suppress(OSError, ValueError):
            host = socket.inet_ntoa(socket.inet_aton(host))  # such as 127.1
        try:
            address = ip_address(host)
        except ValueError:
            return host.rpartition(".")[2] == "localhost"
        address = getattr(address, "ipv4_mapped", None) or address
        return address.is_loopback or address.is_unspecified


class Address(NamedTuple):
    """An endpoint's URL up to `/embeddings`, and the name under which it serves a model."""

    url: str
    model: str
    origin: Origin

    def __str__(self) -> str:
        return f"{self.url}#{self.model}"

    @property
    def host(self) -> str:
        """Give the host, with any port."""
        return urlsplit(self.url).netloc


def is_url(base: object) -> bool:
    """Say whether a base is behind an endpoint."""
    return isinstance(base, str) and base.startswith(SCHEMES)


def address_of(base: str, served_model: str | None = None) -> Address:
    """Read a URL with its model. A faulty one is never quoted, since it may hold a key."""
    url, _, model = base.partition("#")
    if azure := _AZURE.fullmatch(url):
        url, model = f"{azure['root']}/v1", azure["deployment"] or model
    origin = origin_of(url)
    if origin is None:
        raise SettingError(
            f"An endpoint's URL must have no user, password or query. {URL_HINT} Give a key as "
            f'{KEYS_VARIABLE}="https://HOST=KEY".'
        )
    url = url.rstrip("/").removesuffix("/embeddings")
    if not (model or served_model):
        raise SettingError(f"{url} needs a --served-model: the name that it knows the model by.")
    return Address(url, model or str(served_model), origin)


def with_model(base: str, served_model: str | None) -> str:
    """Give a base's whole name. Any base but a URL stays as it is."""
    return str(address_of(base, served_model)) if is_url(base) else base


def check_served_model(bases: Iterable[object], served_model: str | None) -> None:
    """Refuse the name of a served model where there is no endpoint to serve it."""
    if served_model is not None and not any(map(is_url, bases)):
        raise SettingError("--served-model is for an endpoint. Give its URL, as http://HOST/v1.")


def check_named(base: str, named: Iterable[str]) -> None:
    """Refuse a host that only a saved file names: it would get the user's texts."""
    address = address_of(base)
    urls = (re.split("[?#]", each)[0] for each in [*named, os.environ.get(URL_VARIABLE, "")])
    if address.origin not in map(origin_of, urls):
        raise EndpointError(
            f"This model would send your texts to {address.host}. To allow that, "
            f"give --endpoint {address.url}, or set {URL_VARIABLE} to it."
        )


def announce(base: str, tokens: int) -> None:
    """Say where texts are about to go, and how many tokens, if a base is behind an endpoint."""
    if is_url(base) and tokens:
        log.warning(
            "%s will get your texts: up to about %s tokens, less any whose vectors are cached.",
            *(address_of(base).host, f"{int(float(f'{tokens:.2g}')):,}"),
        )


def origin_of(url: str) -> Origin | None:
    """Give a plain URL's scheme, host and port, and None for any other."""
    if not is_url(url) or set(url) & set("@?\\ ") or not url.isprintable():
        return None
    try:
        parts = urlsplit(url)
        port = parts.port or _PORTS[parts.scheme]
    except ValueError:
        return None
    return Origin(parts.scheme, parts.hostname, port) if parts.hostname else None
