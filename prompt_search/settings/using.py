"""The options of the functions that open a model and put it to use."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, SkipValidation

from embedders.errors import SettingError
from embedders.exporting.formats import ExportFormat, ExportPrecision
from embedders.precision import Precision
from embedders.recipe import AnyReadout, Denoising, Role, Whitening
from prompt_search.settings.option import Option, Settings
from prompt_search.settings.shared import (
    DATA,
    ENCODING_PRECISION,
    MACHINE,
    READOUT,
    AnyModel,
    DataDir,
    Device,
    Encoding,
    Endpoint,
    MaxLength,
    OnProgress,
    ServedModel,
    TableOptions,
    Template,
    Trust,
)
from prompt_search.settings.values import DEFAULT_ENCODING, ColumnNames, Count, Named, Place, Texts

KEY_VARIABLE = "PROMPT_SEARCH_API_KEY"
DIMENSIONS_HELP = "How many principal axes a whitening keeps."
POWER_HELP = (
    "A whitening divides each axis by its variance to this power. 0 only centres, and 0.5 whitens "
    "fully."
)

_FILE = Option("A table, a text file with one text a line, or a folder of documents.", flag=False)

OwnPrecision = Annotated[Precision | None, Option(ENCODING_PRECISION, "auto", MACHINE)]


@dataclass(frozen=True, kw_only=True)
class ReadoutOptions(Settings):
    """The parts of a recipe that say how its template is read. None keeps what the recipe has."""

    layer: Annotated[
        int | None, Option("The layer to read, counted from 1.", "the last", READOUT)
    ] = None
    top_k: Annotated[
        int | None,
        Option(
            "Replace a mask's state with the static embeddings of its k likeliest tokens, weighted "
            "by their probability.",
            panel=READOUT,
        ),
    ] = None
    denoising: Annotated[
        Denoising | None,
        Option(
            "Subtract the vector that the template gives with no sentence. With pad, as in "
            "CoT-BERT, [PAD] tokens fill the sentence's place.",
            panel=READOUT,
        ),
    ] = None
    end_punctuation: Annotated[
        str | None,
        Option(
            "What is appended to a sentence that ends in no stop, question mark or quote. '' "
            "appends nothing.",
            "a full stop",
            READOUT,
        ),
    ] = None
    second_stage: Annotated[
        str | None,
        Option(
            "Text with a further mask, which replaces the template's final stop. CoT-BERT's is "
            "', so it can be summarized as [MASK].'.",
            panel=READOUT,
        ),
    ] = None
    masks: Annotated[
        SkipValidation[Sequence[int] | None],
        Option(
            "Which masks to average, counted from 1, such as 1,2.", "the last", READOUT, flag=str
        ),
    ] = None
    word_weight: Annotated[
        float | None,
        Option(
            "Average the words' states in too, each with this weight to a mask's 1. The template's "
            "words count, and punctuation does not. It does not go with --top-k.",
            0,
            READOUT,
        ),
    ] = None


@dataclass(frozen=True, kw_only=True)
class ReadingOptions(ReadoutOptions):
    """All that may be changed in a model's recipe when it is opened."""

    template: Template = None
    max_length: MaxLength = None
    readout: Annotated[
        AnyReadout | None,
        Option(
            "Read the mask's state, or pool the bare sentence. first-last averages the first "
            "layer's input and the last layer's output, and static the word embeddings alone.",
            panel=READOUT,
        ),
    ] = None
    plain: Annotated[
        bool,
        Option(
            "Keep the model's template and weights, and drop its read-out and soft prompt.",
            panel=READOUT,
        ),
    ] = False


@dataclass(frozen=True)
class LoadSettings(ReadingOptions):
    """What `load` was asked to do."""

    model: AnyModel
    _: KW_ONLY
    base: Annotated[
        Any,
        Option(
            "A loaded model whose weights are to be shared, or the place that a saved recipe's "
            "base has moved to. It must be the very model that the recipe names."
        ),
    ] = None
    served_model: ServedModel = None
    endpoint: Endpoint = None
    device: Device = "auto"
    precision: OwnPrecision = None
    trust_remote_code: Trust = False


@dataclass(frozen=True, kw_only=True)
class OpeningOptions(Settings):
    """How a command that puts a model to use opens it."""

    served_model: ServedModel = None
    endpoint: Endpoint = None
    device: Device = "auto"
    precision: OwnPrecision = None
    trust_remote_code: Trust = False


@dataclass(frozen=True, kw_only=True)
class FileOptions(OpeningOptions):
    """What the commands have that work through a file's rows."""

    columns: Annotated[
        ColumnNames, Option("The column of texts, by name or number.", "detected", flag=str)
    ] = None
    header: Annotated[bool | None, Option("Whether the first row is a header.", "detected")] = None
    keep: Annotated[
        ColumnNames, Option("The columns to copy into the output: id,title.", "all", flag=str)
    ] = None
    encoding: Encoding = DEFAULT_ENCODING
    progress: OnProgress = None


@dataclass(frozen=True)
class EmbedSettings(FileOptions):
    """What `embed` was asked to do."""

    model: AnyModel
    file: Annotated[Place, _FILE]
    output: Annotated[
        Place,
        Option("A .npy file, or a .parquet file that has your columns beside.", flag=Path),
    ]
    _: KW_ONLY
    template: Template = None
    role: Annotated[
        Role,
        Option(
            "Whether the texts are queries or documents, for a model that treats them differently."
        ),
    ] = "default"
    passages: Annotated[
        bool | None,
        Option(
            "Write a vector for each passage of a long text, with the row that each came from. Or "
            "cut long texts, for one vector a row.",
            "cut, but ask if the run was scored in passages",
        ),
    ] = None


@dataclass(frozen=True)
class PredictSettings(FileOptions):
    """What `predict` was asked to do."""

    model: Annotated[Any, Option("A run on labels or on duplicates, or its model.", flag=False)]
    file: Annotated[Place, _FILE]
    output: Annotated[Place, Option("A .csv, .tsv, .jsonl or .parquet file.", flag=Path)]
    _: KW_ONLY
    reject: Annotated[
        Annotated[float, Field(ge=0, lt=1)],
        Option("Leave about this share of usual texts without a label: the least confident."),
    ] = 0
    overwrite: Annotated[bool, Option("Replace an earlier file of predictions.")] = False


@dataclass(frozen=True)
class ServeSettings(OpeningOptions):
    """What `serve` was asked to do."""

    model: AnyModel
    _: KW_ONLY
    name: Annotated[
        str | None, Option("The name that clients give as `model`.", "that of the run's folder")
    ] = None
    host: Annotated[str, Option("The address to listen on. Any but loopback needs a key.")] = (
        "127.0.0.1"
    )
    port: Annotated[
        Annotated[int, Field(ge=0, le=65535)], Option("The port. 0 takes a free one.")
    ] = 8000
    api_key: Annotated[
        SkipValidation[str | None], Option("The key that clients must send.", f"${KEY_VARIABLE}")
    ] = field(default=None, repr=False)
    max_queue: Annotated[Count, Option("How many requests may wait. Any more get a 503.")] = 256

    @property
    def key(self) -> str | None:
        """Give the key. An empty one is none."""
        return (self.api_key or os.environ.get(KEY_VARIABLE, "")).strip() or None

    def check(self) -> None:
        if self.key and not (self.key.isascii() and self.key.isprintable()):
            raise SettingError("The key has characters that HTTP cannot carry. Use plain ASCII.")


@dataclass(frozen=True)
class ExportSettings(TableOptions):
    """What `export` was asked to do."""

    model: AnyModel
    output: Annotated[Place, Option("The folder to write.", flag=Path)]
    format: Annotated[
        ExportFormat,
        Option(
            "The runtime to export for. numpy writes only the linear map.",
        ),
    ] = "sentence-transformers"
    _: KW_ONLY
    precision: Annotated[ExportPrecision, Option("The weights' format. int8 is for onnx.")] = (
        "float32"
    )
    overwrite: Annotated[bool, Option("Replace an earlier export in the folder.")] = False
    template: Template = None
    nearest: Annotated[bool, Option("Take the best recipe that the format can express.")] = False
    corpus: Annotated[
        Texts | None, Option("Texts to fit the nearest recipe's whitening on.", flag=str)
    ] = None
    data: Annotated[
        Named, Option("Further data to score, for the model card.", panel=DATA, flag=list[str])
    ] = None
    trust_remote_code: Trust = False

    def check(self) -> None:
        if self.precision == "int8" and self.format != "onnx":
            raise SettingError("--precision int8 needs --format onnx.")
        if self.format == "numpy" and (self.template or self.nearest or self.data is not None):
            raise SettingError("--format numpy takes no --template, --nearest or --data.")
        if self.corpus is not None and not self.nearest:
            raise SettingError("--corpus fits the whitening of the nearest recipe. Add --nearest.")


@dataclass(frozen=True)
class WhitenSettings(Settings):
    """What `whiten` was asked to do."""

    model: AnyModel
    corpus: Annotated[
        Texts, Option("A file, the name of a data set, a table in memory, or the texts themselves.")
    ]
    _: KW_ONLY
    dimensions: Annotated[int | None, Option(DIMENSIONS_HELP, "all")] = None
    power: Annotated[float, Option(POWER_HELP)] = Whitening.power
    held_out: Annotated[
        SkipValidation[Iterable[str]], Option("Texts that it must not be fitted on.")
    ] = ()
    seed: Annotated[int, Option("It draws the texts from a larger corpus.")] = 0
    data_dir: DataDir = None
    encoding: Encoding = DEFAULT_ENCODING
