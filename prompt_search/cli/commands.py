"""The commands, in the groups of --help. None imports torch before it runs."""

from importlib.metadata import version
from typing import Annotated

from typer import Exit, Option, Typer

from prompt_search.cli import judging, searches, trainers, using
from prompt_search.cli.options import Command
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


_GROUPS: dict[str, list[Command]] = {
    "Start here": [using.data, search_command(searches.greedy), judging.evaluate],
    "Use the winner": [using.predict, using.embed, using.serve, using.export],
    "Other searches": [
        search_command(build)
        for build in (searches.grid, searches.t5_generate, searches.evolve, searches.search)
    ],
    "Train": [trainers.optiprompt, trainers.train, trainers.finetune, trainers.pipeline],
    "Understand": [using.report, judging.analyze, judging.reproduce],
    "Upkeep": [using.cache],
}
for group, commands in _GROUPS.items():
    for command in commands:
        app.command(rich_help_panel=group)(command)
