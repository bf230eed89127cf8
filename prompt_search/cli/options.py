"""The options that commands share."""

import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from embedders import precision, recipe
from embedders.errors import SettingError
from embedders.template import unescaped
from prompt_search.settings.values import TaskName

_DATA, _READOUT, BUDGET, MACHINE = "Data", "Read-out", "Budget", "Machine"

Base = Annotated[
    str, Option(help="A masked model, a decoder or a sentence embedder: its id, or its folder.")
]
MODEL = "A run, a saved model, or a Hugging Face model."
Model = Annotated[str | None, Argument(help=MODEL)]
OtherBase = Annotated[
    str | None,
    Option(help="A Hugging Face model, in place of MODEL.", show_default=recipe.DEFAULT_BASE),
]
_LENGTH = "The most tokens of a filled template. Only the sentence is cut."
OwnMaxLength = Annotated[int | None, Option(help=_LENGTH, show_default="the model's own")]
Json = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]
Out = Annotated[
    Path | None,
    Option(help="The run's folder. Give it again to resume.", show_default="under runs/"),
]
Seed = Annotated[int, Option(help="Draws the held-out part, and shuffles for the race.")]

Data = Annotated[
    list[str] | None,
    Option(
        help="What to choose on: a table, a BEIR folder, or NAME[:SPLIT]. May be repeated.",
        show_default="stsb, or starter where that is out of reach",
        rich_help_panel=_DATA,
    ),
]
ManyData = Annotated[
    list[str] | None,
    Option(
        help="A table, FILE:test for its held-out part, a BEIR folder, NAME[:SPLIT], sts or "
        "transfer. May be repeated.",
        show_default="stsb:test, or starter:test where that is out of reach",
        rich_help_panel=_DATA,
    ),
]
TestData = Annotated[
    list[str] | None,
    Option(
        help="What the winner is tested on: one for each --data.",
        show_default="a held-out part, or the test split of named data",
        rich_help_panel=_DATA,
    ),
]
DataDir = Annotated[
    Path | None,
    Option(
        help="The folder of named data sets.",
        show_default="$PROMPT_SEARCH_DATA",
        rich_help_panel=_DATA,
    ),
]
Encoding = Annotated[str, Option(help="The encoding of your files.", rich_help_panel=_DATA)]


def _data(text: str, default: str) -> Any:
    return Option(help=text, show_default=default, rich_help_panel=_DATA)


Task = Annotated[TaskName | None, _data("What a file is for.", "recognised")]
Columns = Annotated[
    str | None, _data("By name or number, in the task's order: query,answer or 3,1.", "recognised")
]
Holdout = Annotated[
    float | None,
    _data("The share of a file that is held out; may be 0.", "0.25, or folds if it is small"),
]
OneData = Annotated[str | None, _data("A table, a BEIR folder, or NAME[:SPLIT].", "stsb:dev")]
Pool = Annotated[str | None, _data("Data to search in, or to fit --probe on.", "the data's own")]
Probe = Annotated[
    bool, Option("--probe", help="Score by a logistic regression.", rich_help_panel=_DATA)
]
CountIn = Annotated[str | None, _data("Texts to count tokens' frequencies in.", "stsb:train")]
AnalysedSample = Annotated[int | None, _data("How many items; 0 takes all.", "a third, 200 to 500")]
Sample = Annotated[int | None, _data("The most items of dev, and held out; 0 takes all.", "5000")]
ScoredSample = Annotated[int | None, _data("The most items to score of each data set.", "all")]


def _yours(text: str) -> Any:
    return Option(help=text, rich_help_panel="Your present model")


Baseline = Annotated[str | None, _yours("Your present prompt: a prefix, or a template.")]
DocumentBaseline = Annotated[str | None, _yours("The same for the documents in your index.")]
Compare = Annotated[
    list[str] | None, _yours("A sentence-transformers model to measure against. May be repeated.")
]
Domain = Annotated[str | None, Option(help="What your texts are about, such as banking.")]
Sides = Annotated[
    Literal["query", "both"] | None,
    Option(
        help="Whose template is searched, on retrieval.",
        show_default="query for an embedder, else both",
    ),
]
Trust = Annotated[
    bool, Option("--trust-remote-code", help="Let a model's own code run.", rich_help_panel=MACHINE)
]

MaxCandidates = Annotated[
    int | None, Option(help="Stop after this many templates.", rich_help_panel=BUDGET)
]
TimeLimit = Annotated[
    str | None, Option(help="For the whole command: 90s, 20m or 2h.", rich_help_panel=BUDGET)
]
Exhaustive = Annotated[
    bool,
    Option("--exhaustive", help="Score every template on all of dev.", rich_help_panel=BUDGET),
]

Device = Annotated[str, Option(help="auto, cpu, mps, cuda or cuda:N.", rich_help_panel=MACHINE)]
Precision = Annotated[
    precision.Precision,
    Option(
        help="auto is float32 on a CPU, and on a GPU the first of float16, bfloat16 and float32 "
        "that suits the model.",
        rich_help_panel=MACHINE,
    ),
]
RacingPrecision = Annotated[
    precision.Precision,
    Option(
        help="Of the race; finalists are scored in float32. auto is the first that suits the "
        "model: int8 on a CPU, float16 or bfloat16 on a GPU, and else float32.",
        rich_help_panel=MACHINE,
    ),
]
UseCache = Annotated[bool, Option(help="Keep scores across runs.", rich_help_panel=MACHINE)]


def _sharing(text: str, *names: str, **more: Any) -> Any:
    return Option(*names, help=text, rich_help_panel="Many workers", **more)


Workers = Annotated[int, _sharing("How many processes search on this machine: one for each GPU.")]
Storage = Annotated[
    str | None, _sharing("A database that workers share: postgresql://USER@HOST/DATABASE.")
]
Study = Annotated[
    str | None,
    _sharing("The search's name in it.", "--study", "--study-name", show_default="prompt-search"),
]

Template = Annotated[str | None, Option(help="A template to use in place of the model's own.")]
Without = Annotated[
    str | None, Option(help="Leave out the items that this data has.", rich_help_panel=_DATA)
]


def _reading(text: str, *names: str, **more: Any) -> Any:
    return Option(*names, help=text, rich_help_panel=_READOUT, **more)


Readout = Annotated[
    recipe.Readout | None, _reading("Read the mask's state, the mean, the first token or the last.")
]
AnyReadout = Annotated[
    recipe.AnyReadout | None,
    _reading("The mask's state, a mean, the first token or the last; static reads no layer."),
]
Remove = Annotated[
    str | None,
    _reading("From the static mean: all, or some of frequent,subwords,case,punctuation,special."),
]
Plain = Annotated[bool, _reading("Keep the model's template, and drop its read-out.", "--plain")]
Layer = Annotated[int | None, _reading("Counted from 1.", show_default="the last")]
TopK = Annotated[int | None, _reading("Average the static embeddings of the likeliest k tokens.")]
Denoising = Annotated[recipe.Denoising | None, _reading("Subtract the template's own vector.")]
EndPunctuation = Annotated[
    str | None, _reading("Appended to a sentence that has none; may be ''.", show_default=".")
]
SecondStage = Annotated[str | None, _reading("Text with a further mask, after the template.")]
Masks = Annotated[
    str | None, _reading("Which masks to average, such as 1,2.", show_default="the last")
]
WhitenDimensions = Annotated[
    int | None, _reading("How many a whitening keeps.", show_default="all")
]
WhitenPower = Annotated[
    float | None,
    _reading("0 only centres, and 0.5 whitens fully.", show_default=str(recipe.Whitening.power)),
]
Corpus = Annotated[
    str | None,
    _reading(
        "Texts to fit a whitening on: a text file, a table, or NAME[:SPLIT].",
        show_default="the data's train split",
    ),
]
ReadoutSearch = Annotated[bool, _reading("End by searching how the best templates are read.")]


def others(given: Mapping[str, Any], *own: str) -> dict[str, Any]:
    """Those of a command's options that its function takes as they are."""
    options = {name: value for name, value in given.items() if name not in ("json", *own)}
    for name in ("template", "second_template", "second_stage"):
        if options.get(name):
            options[name] = unescaped(options[name])
    return options


def one_model(*given: str | None) -> str:
    if len(models := list(filter(None, given))) > 1:
        raise SettingError(f"Both {models[0]!r} and {models[1]!r} name a model. Give one.")
    return next(iter(models), recipe.DEFAULT_BASE)


def command_of(
    run: Callable[..., None], named_like: Callable[..., Any], options: list[inspect.Parameter]
) -> Callable[..., None]:
    """`run`, with a signature that is put together: Typer has no other way to share options."""
    run.__signature__ = inspect.Signature(options)  # type: ignore[attr-defined]
    run.__annotations__ = {option.name: option.annotation for option in options}
    run.__name__, run.__doc__ = named_like.__name__, named_like.__doc__
    return run
