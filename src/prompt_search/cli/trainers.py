"""The commands that train."""

import os
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import prompt_search
from embedders import precision, recipe
from embedders.errors import SettingError
from embedders.recipe import DEFAULT_BASE
from embedders.saving import RECIPE_FILE
from embedders.training import method
from prompt_search.cli import options as o
from prompt_search.cli.console import session, show_run
from prompt_search.data.text import DEFAULT_ENCODING


def _how(text: str, default: object, *names: str) -> Any:
    return Option(*names, help=text, show_default=str(default), rich_help_panel="Method")


def _budget(text: str, default: str) -> Any:
    return Option(help=text, show_default=default, rich_help_panel=o.BUDGET)


_BY_CORPUS = "the paper's, for the kind of corpus"

Corpus = Annotated[
    str | None,
    Option(
        help="A text a line; a table of pairs, triplets, NLI rows or scored pairs; or a name, "
        "such as simcse-wiki, simcse-nli or stsb:train.",
        show_default="simcse-wiki, or else the data's training texts",
    ),
]
Unlabelled = Annotated[bool, Option("--unlabelled", help="Use only the corpus's texts.")]
Second = Annotated[
    str | None, Option(help="For a text's second view.", show_default="a runner-up, or the paper's")
]
Views = Annotated[method.Views | None, _how("What makes a text's two views differ.", "templates")]
Readout = Annotated[recipe.Readout | None, _how("mean and cls train with no template.", "mask")]
Denoising = Annotated[recipe.Denoising | None, _how("pad is CoT-BERT's.", _BY_CORPUS)]
Head = Annotated[bool | None, _how("Layers after the read-out.", _BY_CORPUS, "--head/--no-head")]
BatchSize = Annotated[int | None, _how("Over all processes.", "the paper's; 64 in a short run")]
LearningRate = Annotated[float | None, _how("At the first step.", _BY_CORPUS)]
Temperature = Annotated[float | None, _how("Of the loss.", method.TEMPERATURE)]
SentenceTokens = Annotated[int | None, _how("Where training cuts a text.", method.SENTENCE_TOKENS)]
Epochs = Annotated[int | None, _budget("Passes over the corpus.", _BY_CORPUS)]
MaxSteps = Annotated[int | None, _budget("Train for this many steps.", "as the epochs give")]
Seeds = Annotated[int, _budget("Repeat with this many seeds, for a mean and a spread.", "1")]
Precision = Annotated[
    precision.Precision,
    Option(help="Of the steps. auto is mixed precision on CUDA.", rich_help_panel=o.MACHINE),
]
HeldTokens = Annotated[
    int | None,
    Option(
        help="How many tokens' activations are held at once. Fewer take less memory and more time.",
        show_default="4 GB of them, or half a GPU",
        rich_help_panel=o.MACHINE,
    ),
]


def train(
    base: Annotated[
        str | None, Option(help="A masked model: its id, or its folder.", show_default=DEFAULT_BASE)
    ] = None,
    source: Annotated[
        Path | None, Option("--from", help="Start from a run's winner, or from a saved model.")
    ] = None,
    corpus: Corpus = None,
    unlabelled: Unlabelled = False,
    template: o.Template = None,
    second_template: Second = None,
    max_length: o.OwnMaxLength = None,
    out: o.Out = None,
    seed: Annotated[int, Option(help="For the data's order and the dropout.")] = 0,
    json: o.Json = False,
    data: o.Data = None,
    test_data: o.TestData = None,
    data_dir: o.DataDir = None,
    encoding: o.Encoding = DEFAULT_ENCODING,
    views: Views = None,
    readout: Readout = None,
    denoising: Denoising = None,
    head: Head = None,
    batch_size: BatchSize = None,
    learning_rate: LearningRate = None,
    temperature: Temperature = None,
    sentence_tokens: SentenceTokens = None,
    epochs: Epochs = None,
    max_steps: MaxSteps = None,
    seeds: Seeds = 1,
    time_limit: o.TimeLimit = None,
    device: o.Device = "auto",
    precision: Precision = "auto",
    held_tokens: HeldTokens = None,
    cache: o.UseCache = True,
) -> None:
    """Train the whole model, contrastively."""
    options = {name: v for name, v in locals().items() if name not in ("base", "source", "json")}
    with session(resumable=True) as progress:
        run = prompt_search.train(_model(base, source), progress=progress, **options)
    if os.environ.get("RANK", "0") == "0":  # of several processes, the first speaks for all
        show_run(run, json)


def _model(base: str | None, source: Path | None) -> str | Path:
    if source is None:
        return base or DEFAULT_BASE
    if not (source.expanduser() / RECIPE_FILE).is_file():
        own = prompt_search.open_run(source).record.base
        base = None if base == own else base
    if base:
        raise SettingError(
            f"Both --base {base!r} and --from {str(source)!r} name a model. Give one."
        )
    return source
