"""The options of `train`, `optiprompt` and `finetune`."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated

from pydantic import Field, NonNegativeInt

from embedders.errors import SettingError
from embedders.precision import Precision
from embedders.recipe import DEFAULT_BASE, Denoising, Readout
from embedders.template import check_template
from embedders.training import method
from prompt_search.settings.option import Option, Settings
from prompt_search.settings.shared import (
    BUDGET,
    DATA,
    MACHINE,
    METHOD,
    AnyModel,
    DataToChooseOn,
    RunSettings,
    Template,
)
from prompt_search.settings.values import Count, Named, Rate, Texts

_BY_CORPUS = "the paper's, for the kind of corpus"
_OR_SEARCHED = f"{_BY_CORPUS}; searched on your own labels"
_LABELLED = method.DEFAULTS["labelled texts"]
_VIEWS = (
    "What makes an unlabelled text's two views differ. halves compares it with its two halves, "
    "templates is PromptBERT's method, and dropout is SimCSE's."
)
_USUAL_VIEWS = "halves; templates for a decoder, and dropout for an embedder"
_WORDS = "Average the words' states into the trained vector, each with this weight to a mask's 1."
_DENOISING = "What is subtracted from the mask's state. pad is CoT-BERT's."
_HEAD = "Train layers after the read-out."
_TEMPERATURE = "The temperature of the loss."
_BATCH = "The batch's size, over all processes."
_RATE = "The learning rate at the first step."
_CUT = "The number of tokens at which training cuts a text."
_USUAL_CUT = (
    f"{method.HALVES_TOKENS} on halves; else {method.SENTENCE_TOKENS}, "
    "or what suits your labelled texts"
)
_USUAL_STEPS = f"{method.HALVES_STEPS} on halves; else as the epochs give"

BatchSize = Annotated[int, Field(gt=1)]
TrainingCorpus = Annotated[
    Texts | None,
    Option(
        "What to train on: a text a line; a table of pairs, triplets, NLI rows or scored pairs; or "
        "a name, such as simcse-wiki, simcse-nli or stsb:train.",
        "a part of your labelled file; for scored pairs, simcse-wiki",
        flag=str,
        resume="free",
    ),
]
Seeds = Annotated[
    Count,
    Option("Repeat with this many seeds, for a mean and a spread.", panel=BUDGET, resume="budget"),
]


@dataclass(frozen=True, kw_only=True)
class ScheduleOptions(Settings):
    """How long and how fast a model is trained. Steps see these groups, which name no data."""

    batch_size: Annotated[
        BatchSize | None,
        Option(
            _BATCH,
            "32 on halves and on your labels; else the paper's, or 64 in a short run",
            METHOD,
        ),
    ] = None
    learning_rate: Annotated[Rate | None, Option(_RATE, _OR_SEARCHED, METHOD)] = None
    sentence_tokens: Annotated[
        Count | None,
        Option(_CUT, _USUAL_CUT, METHOD),
    ] = None
    epochs: Annotated[
        Count | None, Option("Passes over the corpus.", _OR_SEARCHED, BUDGET, resume="budget")
    ] = None
    max_steps: Annotated[
        Count | None,
        Option("Train for this many steps.", _USUAL_STEPS, BUDGET, resume="budget"),
    ] = None
    precision: Annotated[
        Precision,
        Option(
            "The precision of the steps. auto is mixed precision on CUDA, and on a processor with "
            "bfloat16.",
            panel=MACHINE,
            resume="budget",
        ),
    ] = "auto"
    held_tokens: Annotated[
        Count | None,
        Option(
            "How many tokens' activations are held at once. Fewer take less memory and more time.",
            "4 GB of them, or half a GPU",
            MACHINE,
            resume="budget",
        ),
    ] = None


@dataclass(frozen=True, kw_only=True)
class MethodOptions(ScheduleOptions):
    """How a contrastive training reads its texts."""

    second_template: Annotated[
        str | None,
        Option(
            "The template of a text's second view.",
            "the paper's; with --views templates, a runner-up",
        ),
    ] = None
    views: Annotated[method.Views | None, Option(_VIEWS, _USUAL_VIEWS, METHOD)] = None
    denoising: Annotated[Denoising | None, Option(_DENOISING, _BY_CORPUS, METHOD)] = None
    head: Annotated[bool | None, Option(_HEAD, _BY_CORPUS, METHOD)] = None
    temperature: Annotated[Rate | None, Option(_TEMPERATURE, method.TEMPERATURE, METHOD)] = None
    word_weight: Annotated[float | None, Option(_WORDS, "the model's own", METHOD)] = None

    def check(self) -> None:
        super().check()
        if self.second_template is not None:
            check_template(self.second_template, masked=False)


@dataclass(frozen=True, kw_only=True)
class PromptOptions(MethodOptions):
    """How a soft prompt is tuned."""

    freeze_lm: Annotated[bool, Option("Train only the prompt.", panel=METHOD)] = True
    deep: Annotated[
        bool | None, Option("Tune vectors at every layer.", "searched, from deep on halves", METHOD)
    ] = None
    extra_vectors: Annotated[
        NonNegativeInt | None,
        Option("How many vectors go before the template's.", "searched, from 0", METHOD),
    ] = None
    learning_rate: Annotated[
        Rate | None,
        Option("The prompt's learning rate.", f"searched, from {method.PROMPT_RATE}", METHOD),
    ] = None
    temperature: Annotated[
        Rate | None, Option(_TEMPERATURE, f"searched, from {method.TEMPERATURE}", METHOD)
    ] = None
    lm_learning_rate: Annotated[
        Rate | None,
        Option("The model's learning rate, if it is not frozen.", "as in train", METHOD),
    ] = None
    head: Annotated[bool, Option(_HEAD, panel=METHOD, names=("--head/--no-head",))] = False
    max_candidates: Annotated[
        Count | None,
        Option(
            "How many prompts are tried. 1 is one plain run.",
            "16, if they fit; 1 for a base-size model on a CPU",
            BUDGET,
            resume="budget",
        ),
    ] = None

    def check(self) -> None:
        super().check()
        if self.lm_learning_rate is not None and self.freeze_lm:
            raise SettingError("--lm-learning-rate needs --no-freeze-lm.")


@dataclass(frozen=True, kw_only=True)
class TrainingSettings(ScheduleOptions, RunSettings):
    """What every command that trains has."""

    model: AnyModel = DEFAULT_BASE
    data: DataToChooseOn = None
    template: Template = None
    readout: Annotated[
        Readout | None,
        Option(
            "What is read. mean and cls train with no template.",
            "the model's own",
            METHOD,
            toml=False,
        ),
    ] = None


@dataclass(frozen=True)
class ContrastiveSettings(MethodOptions, TrainingSettings):
    """What `train` and `optiprompt` both have."""

    model: AnyModel = DEFAULT_BASE
    corpus: TrainingCorpus = None
    _: KW_ONLY
    unlabelled: Annotated[bool, Option("Use only the corpus's texts.")] = False


@dataclass(frozen=True, kw_only=True)
class TrainSettings(ContrastiveSettings):
    """What `train` was asked to do."""

    seeds: Seeds = 1


@dataclass(frozen=True, kw_only=True)
class OptiPromptSettings(PromptOptions, ContrastiveSettings):
    """What `optiprompt` was asked to do."""


@dataclass(frozen=True)
class FinetuneSettings(TrainingSettings):
    """What `finetune` was asked to do."""

    model: AnyModel = DEFAULT_BASE
    data: Annotated[
        Named, Option("A table of texts and their labels.", panel=DATA, flag=str, resume="free")
    ] = None
    _: KW_ONLY
    test_data: Annotated[
        Named,
        Option("Another such table, to test on.", "a held-out part", DATA, flag=str, resume="free"),
    ] = None
    batch_size: Annotated[BatchSize | None, Option(_BATCH, _LABELLED.batch_size, METHOD)] = None
    learning_rate: Annotated[Rate | None, Option(_RATE, _LABELLED.learning_rate, METHOD)] = None
    sentence_tokens: Annotated[Count | None, Option(_CUT, method.LABELLED_TOKENS, METHOD)] = None
    epochs: Annotated[
        Count | None, Option("Passes over the data.", _LABELLED.epochs, BUDGET, resume="budget")
    ] = None
    seeds: Seeds = 1
