"""The commands, in the groups of --help. None imports torch before it runs."""

from importlib.metadata import version
from typing import Annotated

from typer import Exit, Option, Typer

from prompt_search.cli import judging, searches, trainers, using
from prompt_search.cli.help import CommandHelp, ProgramHelp
from prompt_search.cli.options import Command
from prompt_search.cli.searches import search_command

_TWO_JOBS = """\
Improve an embedder on your data: labelled texts, pairs, or questions and answers.
`greedy` leaves its weights alone. `pipeline` takes longer, and trains them too.

  prompt-search greedy --base sentence-transformers/all-MiniLM-L6-v2 --data tickets.csv

Search for a template that makes a language model an embedder, as PromptBERT does.

  prompt-search greedy --base bert-base-uncased --data stsb

`prompt-search COMMAND --help` lists a command's options."""

app = Typer(
    cls=ProgramHelp,
    help=_TWO_JOBS,
    rich_markup_mode=None,
    context_settings={"max_content_width": 100},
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
    "Improve an embedder": [using.data, search_command(searches.greedy), trainers.pipeline],
    "Use the result": [using.predict, using.embed, using.serve, using.export],
    "Search for templates in other ways": [
        search_command(build)
        for build in (searches.grid, searches.t5_generate, searches.evolve, searches.search)
    ],
    "Train": [trainers.train, trainers.optiprompt, trainers.finetune],
    "Measure and explain": [judging.evaluate, using.report, judging.analyze, judging.reproduce],
    "Maintain": [using.cache],
}
for group, commands in _GROUPS.items():
    for command in commands:
        app.command(cls=CommandHelp, rich_help_panel=group)(command)
