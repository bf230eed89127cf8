"""The options that several commands have."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, NonNegativeInt, SkipValidation

from prompt_search.settings.option import Option, Settings
from prompt_search.settings.values import (
    DEFAULT_ENCODING,
    ColumnNames,
    Named,
    Place,
    SampleSize,
    TaskName,
    parse_duration,
)
from prompt_search.status import Status

DATA, READOUT, METHOD, BUDGET, MACHINE = "Data", "Read-out", "Method", "Budget", "Machine"
MODEL_HELP = "A run, a saved model, a Hugging Face id or folder, or an endpoint."

AnyModel = Annotated[Any, Option(MODEL_HELP, flag=False, toml=False, resume="free")]
Template = Annotated[str | None, Option("A template to use in place of the model's own.")]
MaxLength = Annotated[
    int | None,
    Option(
        "The most tokens of a text in its template. Only the text is cut.",
        "the model's own limit, or at most 512 for a language model",
        toml=False,
    ),
]
DataToChooseOn = Annotated[
    Named,
    Option(
        "Your labelled data: a table or a BEIR folder. Or a public set, as NAME[:SPLIT].",
        "stsb, or starter if that cannot be downloaded",
        DATA,
        flag=list[str],
        toml=str | list[str],
        resume="free",
    ),
]
DataDir = Annotated[
    Place | None,
    Option("The folder of named data sets.", "$PROMPT_SEARCH_DATA", DATA, flag=Path, resume="free"),
]
Encoding = Annotated[str, Option("The encoding of your files.", panel=DATA, resume="free")]
Out = Annotated[
    Place | None,
    Option(
        "The run's folder. Give it again to resume.",
        "under runs/",
        flag=Path,
        toml=False,
        resume="free",
    ),
]
Device = Annotated[str, Option("auto, cpu, mps, cuda or cuda:N.", panel=MACHINE, resume="free")]
UseCache = Annotated[bool, Option("Keep scores across runs.", panel=MACHINE, resume="free")]
Trust = Annotated[bool, Option("Let a model's own code run.", panel=MACHINE, resume="free")]
ServedModel = Annotated[
    str | None,
    Option("The model's name at an endpoint, which is given as http://HOST/v1.", resume="free"),
]
Endpoint = Annotated[
    str | None,
    Option("The URL that a saved model may send texts to.", "$OPENAI_BASE_URL"),
]
OnProgress = Annotated[
    Callable[[Status], None] | None,
    Option(
        "A function that is told how far the work has got.", flag=False, toml=False, resume="free"
    ),
]
ENCODING_PRECISION = (
    "auto is float16 or bfloat16 where the device is quick at it and it suits the model, and else "
    "float32."
)


@dataclass(frozen=True, kw_only=True)
class TableOptions(Settings):
    """How a user's table is found and read."""

    task: Annotated[
        TaskName | None,
        Option("The kind of task that the file holds.", "detected", DATA, resume="free"),
    ] = None
    columns: Annotated[
        ColumnNames,
        Option(
            "The columns by name or number, in the task's order: query,answer or 3,1.",
            "detected",
            DATA,
            flag=str,
            toml=str | list[str],
            resume="free",
        ),
    ] = None
    data_dir: DataDir = None
    encoding: Encoding = DEFAULT_ENCODING


@dataclass(frozen=True, kw_only=True)
class ScoringOptions(TableOptions):
    """What every command that scores a model has."""

    device: Device = "auto"
    cache: UseCache = True
    trust_remote_code: Trust = False
    progress: OnProgress = None


@dataclass(frozen=True, kw_only=True)
class RunSettings(ScoringOptions):
    """What every command that makes a run has."""

    out: Out = None
    seed: Annotated[
        NonNegativeInt, Option("The seed of the held-out part, and of every other random choice.")
    ] = 0
    max_length: MaxLength = None
    test_data: Annotated[
        Named,
        Option(
            "The data to test the winner on, one for each --data.",
            "a held-out part, or the test split of named data",
            DATA,
            flag=list[str],
            toml=str | list[str],
            resume="free",
        ),
    ] = None
    pool: Annotated[
        Place | None,
        Option(
            "A folder of Markdown and text files. --data then has questions, each with the name of "
            "the file that answers it.",
            panel=DATA,
            flag=Path,
            resume="free",
        ),
    ] = None
    holdout: Annotated[
        Annotated[float, Field(ge=0, lt=1)] | None,
        Option(
            "The share of a file that is held out for the test. It may be 0.",
            "0.25, but a search on under 500 items is cross-validated",
            DATA,
            resume="free",
        ),
    ] = None
    sample: Annotated[
        SampleSize | None,
        Option(
            "The most items in dev, and in the held-out part. 0 takes all.",
            5000,
            DATA,
            resume="free",
        ),
    ] = None
    dev_share: Annotated[
        Annotated[float, Field(gt=0, le=1)] | None,
        Option(
            "The share of a file that is dev once a part is held out. The rest is to train on.",
            flag=False,
            toml=False,
            resume="free",
        ),
    ] = None
    time_limit: Annotated[
        SkipValidation[str | float | None],
        Option(
            "A time limit for the whole command, such as 90s, 20m or 2h.",
            panel=BUDGET,
            flag=str,
            toml=str | float,
            resume="free",
        ),
    ] = None

    @property
    def seconds(self) -> float | None:
        """Give the time limit in seconds."""
        return parse_duration(self.time_limit)

    @property
    def named_models(self) -> list[str]:
        """Give the models that the user has named in this call, of which any may be an endpoint."""
        return []

    @property
    def most_tokens(self) -> int | None:
        """Give the number of tokens that the command may pay for, if that is limited."""
        return None

    def check(self) -> None:
        parse_duration(self.time_limit)
