"""The commands that train."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import prompt_search
from embedders.saving import RECIPE_FILE
from prompt_search.cli.console import session, show_run
from prompt_search.cli.options import (
    Command,
    Json,
    ModelArgument,
    OtherBase,
    as_keywords,
    one_model,
    options_of,
    with_flags,
)
from prompt_search.settings.option import Declaration, declarations
from prompt_search.settings.pipeline import TOP_OPTIONS
from prompt_search.settings.shared import BUDGET, RunSettings
from prompt_search.settings.trainings import FinetuneSettings, OptiPromptSettings, TrainSettings

Source = Annotated[
    Path | None, Option("--from", help="A run's winner or a saved model, in place of MODEL.")
]


def training_command(name: str, summary: str, options: list[Declaration]) -> Command:
    """Make the command that calls the public function of this name."""

    def command(
        model: ModelArgument = None,
        base: OtherBase = None,
        source: Source = None,
        json: Json = False,
        **options: Any,
    ) -> None:
        with session(resumable=True) as progress:
            trainer = getattr(prompt_search, name)
            run = trainer(_model(model, base, source), progress=progress, **as_keywords(options))
        if os.environ.get("RANK", "0") == "0":  # of several processes, the first speaks for all
            show_run(run, json)

    command.__name__, command.__doc__ = name, summary
    return with_flags(options)(command)


train = training_command(
    "train",
    "Train all of a model's weights, on your labels or on a corpus.",
    options_of(TrainSettings),
)
optiprompt = training_command(
    "optiprompt",
    "Train a soft prompt for a frozen model.",
    options_of(OptiPromptSettings),
)
finetune = training_command(
    "finetune",
    "Train a model together with a linear classifier.",
    options_of(FinetuneSettings, "task", "data_dir"),
)


def _overruling(option: Declaration) -> Declaration:
    """Give an option no default, so that a flag overrules the file only when it is given."""
    if option.default is None or option.default is False:
        return option
    shown = replace(option.option, default="on" if option.default is True else option.default)
    return option._replace(default=None, option=shown)


@with_flags([declarations(RunSettings)["out"], *map(_overruling, TOP_OPTIONS.values())])
def pipeline(
    config: Annotated[
        Path | None, Option(help="A TOML file of settings. Options overrule it.")
    ] = None,
    stages: Annotated[
        str | None,
        Option(
            help="The stages to run. An embedder on your own data skips optiprompt.",
            show_default="search,optiprompt,train",
        ),
    ] = None,
    skip: Annotated[str | None, Option(help="The stages not to run, such as optiprompt.")] = None,
    max_candidates: Annotated[
        int | None,
        Option(help="Stop the search after this many templates.", rich_help_panel=BUDGET),
    ] = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Improve an embedder as `greedy` does, and then train its weights.

    Its stages are a search, `optiprompt` and `train`. The report says what each gained.
    """
    for name in ("base", "data", "test_data"):
        if len(options[name] or ()) == 1:
            [options[name]] = options[name]
    with session(resumable=True) as progress:
        run = prompt_search.pipeline(
            config=config,
            stages=None if stages is None else stages.split(","),
            skip=None if skip is None else skip.split(","),
            max_candidates=max_candidates,
            progress=progress,
            **as_keywords(options),
        )
    show_run(run, json)


def _model(model: str | None, base: str | None, source: Path | None) -> str:
    """Give the one model that is named. --base may repeat the base of the run that --from names."""
    is_saved_model = source and (source.expanduser() / RECIPE_FILE).is_file()
    if source and not is_saved_model and base == prompt_search.open_run(source).record.base:
        base = None
    return one_model(model, base, str(source or ""))
