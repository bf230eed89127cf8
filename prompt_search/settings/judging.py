"""The options of the commands that score and explain a model."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Annotated

from pydantic import SkipValidation

from embedders.precision import EXACT, Precision
from embedders.recipe import DEFAULT_BASE, Whitening
from prompt_search.settings.option import Option, Settings
from prompt_search.settings.searches import WhiteningCorpus
from prompt_search.settings.shared import (
    DATA,
    ENCODING_PRECISION,
    MACHINE,
    READOUT,
    AnyModel,
    DataDir,
    Device,
    Endpoint,
    OnProgress,
    Out,
    ScoringOptions,
    ServedModel,
    TableOptions,
    Template,
    UseCache,
)
from prompt_search.settings.using import DIMENSIONS_HELP, POWER_HELP, ReadingOptions
from prompt_search.settings.values import Named, Place, SampleSize, Texts

CountIn = Annotated[
    Texts | None, Option("Texts to count tokens' frequencies in.", "stsb:train", DATA, flag=str)
]


@dataclass(frozen=True)
class EvaluateSettings(ReadingOptions, ScoringOptions):
    """What `evaluate` was asked to do."""

    model: AnyModel
    data: Annotated[
        Named,
        Option(
            "What to score on: a table, FILE:test for its held-out part, a BEIR folder, "
            "NAME[:SPLIT], sts or transfer.",
            "stsb:test, or starter:test if that cannot be downloaded",
            DATA,
            flag=list[str],
        ),
    ] = None
    _: KW_ONLY
    probe: Annotated[bool, Option("Score a logistic regression on the vectors.", panel=DATA)] = (
        False
    )
    pool: Annotated[
        Named,
        Option(
            "Data or a folder of documents to search in, or data to fit the probe on.",
            "the data's own",
            DATA,
            flag=str,
        ),
    ] = None
    predictor: Annotated[
        bool, Option("Score what `predict` or `rank` gives, and not the vectors alone.")
    ] = True
    sample: Annotated[
        SampleSize | None, Option("The most items to score of each data set.", "all", DATA)
    ] = None
    without: Annotated[
        Named, Option("Leave out the items that this data has.", panel=DATA, flag=str)
    ] = None
    count_in: CountIn = None
    remove: Annotated[
        SkipValidation[str | Sequence[str] | None],
        Option(
            "What --readout static leaves out: all, or some of frequent (the 36 commonest tokens "
            "of --count-in), subwords, case, punctuation and special, joined by commas. A text "
            "that would lose every token keeps them all.",
            panel=READOUT,
            flag=str,
        ),
    ] = None
    corpus: WhiteningCorpus = None
    whiten_dimensions: Annotated[int | None, Option(DIMENSIONS_HELP, "all", READOUT)] = None
    whiten_power: Annotated[float | None, Option(POWER_HELP, Whitening.power, READOUT)] = None
    served_model: ServedModel = None
    endpoint: Endpoint = None
    precision: Annotated[Precision, Option(ENCODING_PRECISION, panel=MACHINE)] = EXACT


@dataclass(frozen=True)
class AnalyzeSettings(ScoringOptions):
    """What `analyze` was asked to do."""

    model: AnyModel = DEFAULT_BASE
    data: Annotated[
        Named, Option("A table, a BEIR folder, or NAME[:SPLIT].", "stsb:dev", DATA, flag=str)
    ] = None
    _: KW_ONLY
    template: Template = None
    texts: Annotated[
        Texts | None, Option("Sentences to predict words for, or a file of them.", flag=Path)
    ] = None
    out: Annotated[Place | None, Option("The folder to write to.", "under runs/", flag=Path)] = None
    sample: Annotated[
        SampleSize | None, Option("How many items; 0 takes all.", "a third, 200 to 500", DATA)
    ] = None
    count_in: CountIn = None


@dataclass(frozen=True)
class InspectSettings(TableOptions):
    """What `inspect_data` was asked to do."""

    data: Annotated[Texts, Option("A table, a BEIR folder, or NAME[:SPLIT].", flag=False)]


@dataclass(frozen=True)
class ReproduceSettings(Settings):
    """What `reproduce` was asked to do."""

    tables: Annotated[
        SkipValidation[str | Iterable[str] | None],
        Option("Which tables to run.", "all", flag=False),
    ] = None
    _: KW_ONLY
    reduced: Annotated[bool, Option("Score 200 items of each set, and train for 20 steps.")] = False
    training: Annotated[bool, Option("Run the rows that train or fit on a corpus.")] = True
    dry_run: Annotated[bool, Option("Only state the cost.")] = False
    base: Annotated[SkipValidation[str | None], Option("A model in place of the paper's.")] = None
    corpus: Annotated[SkipValidation[str | None], Option("Texts to train on.", "simcse-wiki")] = (
        None
    )
    triplets: Annotated[
        SkipValidation[str | None], Option("NLI triplets to train on.", "simcse-nli")
    ] = None
    out: Out = None
    data_dir: DataDir = None
    device: Device = "auto"
    cache: UseCache = True
    progress: OnProgress = None
