"""The search commands. Each only builds a generator; they share every other option."""

import inspect
from collections.abc import Callable
from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import prompt_search
from embedders.errors import RunError, SettingError
from generators.evolve import DEFAULT_GENERATIONS
from generators.protocol import Generator
from generators.t5 import DEFAULT_T5, DEFAULT_TEMPLATES
from prompt_search.cli.console import session, show_run
from prompt_search.cli.options import Command, Json, as_keywords, options_of, with_flags
from prompt_search.settings.option import declarations
from prompt_search.settings.searches import PROMPTS, SearchSettings

_FROM_A_RUN = 4


def greedy(
    encoding: str,
    words: Annotated[
        Path | None,
        Option(
            help="The words to try: a TOML file of lists, or de or zh.",
            show_default="English",
            rich_help_panel=PROMPTS,
        ),
    ] = None,
) -> Generator:
    """Improve an embedder without training it, or search for a template word by word.

    On your own data it tries prompts, fits a linear map, and chooses a classifier or a share of
    BM25. It ends with a report that says whether to switch.
    """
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


def t5_generate(
    encoding: str,
    t5: Annotated[str, Option(help="A span-filling T5: its id, or its folder.")] = DEFAULT_T5,
    num_templates: Annotated[
        int, Option(help="How many templates it writes, at most 1,000.")
    ] = DEFAULT_TEMPLATES,
    examples: Annotated[
        Path | None, Option(help="A table of words and their definitions.", show_default="built in")
    ] = None,
    task_examples: Annotated[
        bool,
        Option(
            "--task-examples",
            help="Use dev texts as the examples, each with the word that the base predicts.",
        ),
    ] = False,
) -> Generator:
    """Have T5 write the templates, from words and their definitions."""
    if examples and task_examples:
        raise SettingError("--examples and --task-examples each name the examples. Give one.")
    given = None if task_examples else prompt_search.read_examples(examples, encoding)
    return prompt_search.T5Generate(given, t5, num_templates)


def evolve(
    encoding: str,
    from_run: Annotated[
        Path | None, Option("--from", help="Start from a run's best templates, and update it.")
    ] = None,
    generations: Annotated[int, Option(help="How many rounds of edits.")] = DEFAULT_GENERATIONS,
) -> Generator:
    """Have the base model rewrite its best templates, in any language."""
    starts = prompt_search.open_run(from_run).templates[:_FROM_A_RUN] if from_run else []
    if from_run and not starts:
        raise RunError(f"The run {str(from_run)!r} has scored nothing yet. Run its command again.")
    return prompt_search.Evolve(starts, generations)


def search(
    encoding: str, name: Annotated[str, Argument(help="The generator's registered name.")]
) -> str:
    """Search with a generator that another package provides."""
    return name


def search_command(build: Callable[..., Generator | str]) -> Command:
    """Make a command with the options of `build`, after its first, and those of every search."""
    _, *own = inspect.signature(build).parameters.values()

    def command(json: bool, **options: Any) -> None:
        with session(resumable=True) as progress:
            generator = build(options["encoding"], *(options[option.name] for option in own))
            shared = {
                name: options[name] for name in declarations(SearchSettings) if name in options
            }
            run = prompt_search.search(
                generator=generator, progress=progress, **as_keywords(shared)
            )
        show_run(run, json)

    json = Parameter("json", Parameter.KEYWORD_ONLY, default=False, annotation=Json)
    command.__signature__ = inspect.Signature([*own, json])  # type: ignore[attr-defined]
    command.__name__, command.__doc__ = build.__name__, build.__doc__
    return with_flags(options_of(SearchSettings))(command)
