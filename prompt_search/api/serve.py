"""Serving a model over HTTP."""

from os import PathLike
from pathlib import Path

from embedders import extras
from embedders.kernels import keep_few_kernels
from prompt_search.models.load import Loadable, load
from prompt_search.models.model import Model
from prompt_search.runs.layout import MODEL, OTHER_WINNER
from prompt_search.settings.command import command
from prompt_search.settings.using import OpeningOptions, ServeSettings


@command(ServeSettings)
def serve(settings: ServeSettings) -> None:
    """Serve a model's vectors as OpenAI's `/v1/embeddings`, and its answers as `/predict`.

    It returns after SIGTERM, once every request that it has accepted is answered.
    """
    extras.require("serve", "`serve`")
    from prompt_search.serving.server import bound, server_of

    with bound(settings) as listener:
        keep_few_kernels()
        model = load(settings.model, **settings.values_of(OpeningOptions))
        name = settings.name or _name_of(settings.model)
        with server_of(model, name, listener, settings) as server:
            server.run([listener])


def _name_of(model: Loadable) -> str:
    """Give the last part of a run's path, or of a model's id."""
    if isinstance(model, Model):
        model = model.recipe.base
    assert isinstance(model, str | PathLike)
    path = Path(model).expanduser().resolve()
    if path.name in (MODEL, OTHER_WINNER):
        path = path.parent
    return path.name.rpartition("#")[2]
