"""The commands, in the groups of --help. None imports torch before it runs."""

from collections.abc import Callable
from importlib.metadata import version
from typing import Annotated

from typer import Exit, Option, Typer

from prompt_search.cli import judging, searches, trainers, using
from prompt_search.cli.searches import search_command

app = Typer(
    help="Find the prompt that turns a language model into a good sentence embedder.\n\n"
    "A first search: prompt-search greedy --base bert-base-uncased --data YOUR_FILE",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"prompt-search {version('prompt-search')}")
        raise Exit


_VERSION = Option("--version", help="Show the version.", callback=_print_version, is_eager=True)


@app.callback()
def _before_any_command(version: Annotated[bool, _VERSION] = False) -> None:
    pass


def _group(name: str, *commands: Callable[..., None]) -> None:
    for command in commands:
        app.command(rich_help_panel=name)(command)


_group("Start here", using.data, search_command(searches.greedy), judging.evaluate)
_group("Use the winner", using.embed, using.export)
_group("Other searches", search_command(searches.grid), search_command(searches.t5_generate))
_group("Other searches", search_command(searches.evolve), search_command(searches.search))
_group("Train", trainers.optiprompt, trainers.train, trainers.finetune, trainers.pipeline)
_group("Understand", using.report, judging.analyze, judging.reproduce)
_group("Upkeep", using.cache)
