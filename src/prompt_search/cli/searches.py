"""The search commands. Each only builds a generator; they share every other option."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import prompt_search
from embedders.recipe import DEFAULT_BASE, DEFAULT_MAX_LENGTH
from generators.protocol import Generator
from prompt_search.cli import options as o
from prompt_search.cli.console import session, show
from prompt_search.data.text import DEFAULT_ENCODING
from reports import terminal


def greedy(
    encoding: str,
    words: Annotated[
        Path | None, Option(help="A TOML file of word lists, in place of the built-in ones.")
    ] = None,
) -> Generator:
    """Search word by word: the relation, the prefix, the quoting and the ending."""
    return prompt_search.read_words(words, encoding)


def grid(
    encoding: str,
    templates: Annotated[
        Path | None,
        Option(help="One template a line, or a TOML file of slots.", show_default="built in"),
    ] = None,
) -> Generator:
    """Search a list of templates, or every combination of some slots."""
    return prompt_search.read_grid(templates, encoding)


def _shared(
    base: o.Base = DEFAULT_BASE,
    template: Annotated[
        str | None, Option(help="Your present template: a baseline, and where greedy starts.")
    ] = None,
    max_length: o.MaxLength = DEFAULT_MAX_LENGTH,
    out: o.Out = None,
    seed: o.Seed = 0,
    json: o.Json = False,
    data: o.Data = None,
    test_data: o.TestData = None,
    data_dir: o.DataDir = None,
    encoding: o.Encoding = DEFAULT_ENCODING,
    max_candidates: o.MaxCandidates = None,
    time_limit: o.TimeLimit = None,
    exhaustive: o.Exhaustive = False,
    device: o.Device = "auto",
    precision: o.RacingPrecision = "auto",
    cache: o.UseCache = True,
) -> None:
    """Only the signature is used: Typer has no other way to share options."""


def search_command(build: Callable[..., Generator]) -> Callable[..., None]:
    """A command with the options of `build`, after its first, and those of every search."""
    _, *own = inspect.signature(build).parameters.values()

    def command(json: bool, **options: Any) -> None:
        with session(resumable=True) as progress:
            generator = build(options["encoding"], *(options.pop(option.name) for option in own))
            run = prompt_search.search(generator=generator, progress=progress, **options)
        show(
            run.to_json() if json else None,
            terminal.leaderboard(run.record),
            f"Report: {run.report}",
        )

    parameters = [*own, *inspect.signature(_shared).parameters.values()]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {option.name: option.annotation for option in parameters}
    command.__name__, command.__doc__ = build.__name__, build.__doc__
    return command
