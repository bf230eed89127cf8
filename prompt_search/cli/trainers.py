"""The commands that train."""

import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import prompt_search
from embedders import precision, recipe
from embedders.recipe import DEFAULT_BASE
from embedders.saving import RECIPE_FILE
from embedders.training import method
from prompt_search.cli import options as o
from prompt_search.cli.console import session, show_run
from prompt_search.settings.values import DEFAULT_ENCODING

if TYPE_CHECKING:
    from prompt_search.runs.run import Run


def _how(text: str, default: object, *names: str) -> Any:
    return Option(*names, help=text, show_default=str(default), rich_help_panel="Method")


def _budget(text: str, default: str) -> Any:
    return Option(help=text, show_default=default, rich_help_panel=o.BUDGET)


_LABELLED = method.DEFAULTS["labelled texts"]
_BY_CORPUS = "the paper's, for the kind of corpus"
_VIEWS = "What makes a text's two views differ."
_PAD = "pad is CoT-BERT's."
_HEAD = "Layers after the read-out."

Base = Annotated[
    str | None, Option(help="A model: its id, or its folder.", show_default=DEFAULT_BASE)
]
Source = Annotated[
    Path | None, Option("--from", help="A run's winner or a saved model, in place of MODEL.")
]
Corpus = Annotated[
    str | None,
    Option(
        help="A text a line; a table of pairs, triplets, NLI rows or scored pairs; or a name, "
        "such as simcse-wiki, simcse-nli or stsb:train.",
        show_default="a part of your labelled file; for scored pairs, simcse-wiki",
    ),
]
Seed = Annotated[int, Option(help="For the data's order and the dropout.")]
Unlabelled = Annotated[bool, Option("--unlabelled", help="Use only the corpus's texts.")]
Second = Annotated[
    str | None, Option(help="For a text's second view.", show_default="a runner-up, or the paper's")
]
Views = Annotated[method.Views | None, _how(_VIEWS, "templates")]
Readout = Annotated[
    recipe.Readout | None, _how("mean and cls train with no template.", "the model's own")
]
Denoising = Annotated[recipe.Denoising | None, _how(_PAD, _BY_CORPUS)]
Head = Annotated[bool | None, _how(_HEAD, _BY_CORPUS, "--head/--no-head")]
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
    views: Views = None,
    denoising: Denoising = None,
    head: Head = None,
    learning_rate: LearningRate = None,
    temperature: Temperature = None,
    seeds: Seeds = 1,
) -> None:
    """Train the whole model, contrastively."""


def optiprompt(
    freeze_lm: Annotated[bool, _how("Train only the prompt.", "freeze-lm")] = True,
    deep: Annotated[bool | None, _how("Vectors at every layer.", "searched, from no-deep")] = None,
    extra_vectors: Annotated[int | None, _how("Beyond the template's.", "searched, from 0")] = None,
    learning_rate: Annotated[
        float | None, _how("The prompt's.", f"searched, from {method.PROMPT_RATE}")
    ] = None,
    temperature: Annotated[
        float | None, _how("Of the loss.", f"searched, from {method.TEMPERATURE}")
    ] = None,
    lm_learning_rate: Annotated[float | None, _how("With --no-freeze-lm.", "as in train")] = None,
    views: Annotated[method.Views | None, _how(_VIEWS, "dropout")] = None,
    denoising: Annotated[recipe.Denoising | None, _how(_PAD, "none, for texts")] = None,
    head: Annotated[bool, _how(_HEAD, "no-head")] = False,
    max_candidates: Annotated[
        int | None, _budget("How many prompts are tried. 1 is one plain run.", "16, if they fit")
    ] = None,
) -> None:
    """Tune the template as vectors: a plug-in prompt for a frozen model."""


def _shared(
    model: o.Model = None,
    base: o.OtherBase = None,
    source: Source = None,
    corpus: Corpus = None,
    unlabelled: Unlabelled = False,
    template: o.Template = None,
    second_template: Second = None,
    max_length: o.OwnMaxLength = None,
    out: o.Out = None,
    seed: Seed = 0,
    json: o.Json = False,
    data: o.Data = None,
    test_data: o.TestData = None,
    task: o.Task = None,
    columns: o.Columns = None,
    holdout: o.Holdout = None,
    sample: o.Sample = None,
    data_dir: o.DataDir = None,
    encoding: o.Encoding = DEFAULT_ENCODING,
    readout: Readout = None,
    batch_size: BatchSize = None,
    sentence_tokens: SentenceTokens = None,
    epochs: Epochs = None,
    max_steps: MaxSteps = None,
    time_limit: o.TimeLimit = None,
    device: o.Device = "auto",
    precision: Precision = "auto",
    held_tokens: HeldTokens = None,
    cache: o.UseCache = True,
    trust_remote_code: o.Trust = False,
) -> None:
    """Only the signature is used."""


def training_command(own: Callable[..., None]) -> Callable[..., None]:
    """A command with the options of `own` and of every trainer. It calls the function so named."""

    def command(
        model: str | None, base: str | None, source: Path | None, json: bool, **options: Any
    ) -> None:
        with session(resumable=True) as progress:
            trainer = getattr(prompt_search, own.__name__)
            run = trainer(_model(model, base, source), progress=progress, **o.others(options))
        _show(run, json)

    options = [p for each in (own, _shared) for p in inspect.signature(each).parameters.values()]
    return o.command_of(command, own, options)


def finetune(
    model: o.Model = None,
    data: Annotated[str | None, Option(help="A table of texts and their labels.")] = None,
    test_data: Annotated[
        str | None, Option(help="Another, to test on.", show_default="a held-out part")
    ] = None,
    base: o.OtherBase = None,
    source: Source = None,
    template: o.Template = None,
    max_length: o.OwnMaxLength = None,
    out: o.Out = None,
    seed: Seed = 0,
    json: o.Json = False,
    columns: o.Columns = None,
    holdout: Annotated[
        float | None, Option(help="The share to test on.", show_default="0.25")
    ] = None,
    sample: o.Sample = None,
    encoding: o.Encoding = DEFAULT_ENCODING,
    readout: Readout = None,
    batch_size: Annotated[int | None, _how("Over all processes.", _LABELLED.batch_size)] = None,
    learning_rate: Annotated[
        float | None, _how("At the first step.", _LABELLED.learning_rate)
    ] = None,
    sentence_tokens: Annotated[
        int | None, _how("Where training cuts a text.", method.LABELLED_TOKENS)
    ] = None,
    epochs: Annotated[int | None, _budget("Passes over the data.", str(_LABELLED.epochs))] = None,
    max_steps: MaxSteps = None,
    seeds: Seeds = 1,
    time_limit: o.TimeLimit = None,
    device: o.Device = "auto",
    precision: Precision = "auto",
    held_tokens: HeldTokens = None,
    cache: o.UseCache = True,
    trust_remote_code: o.Trust = False,
) -> None:
    """Train a classifier on the mask's state, with the whole model."""
    options = o.others(locals(), "model", "base", "source")
    with session(resumable=True) as progress:
        run = prompt_search.finetune(_model(model, base, source), progress=progress, **options)
    _show(run, json)


def pipeline(
    config: Annotated[
        Path | None, Option(help="A TOML file of settings. Options overrule it.")
    ] = None,
    stages: Annotated[
        str | None, Option(help="Which to run.", show_default="search,optiprompt,train")
    ] = None,
    skip: Annotated[str | None, Option(help="Which not to run, such as optiprompt.")] = None,
    base: Base = None,
    template: Annotated[str | None, Option(help="Your present template.")] = None,
    baseline: o.Baseline = None,
    document_baseline: o.DocumentBaseline = None,
    compare: o.Compare = None,
    domain: o.Domain = None,
    corpus: Corpus = None,
    out: o.Out = None,
    seed: Annotated[int | None, Option(help="Of every stage.", show_default="0")] = None,
    json: o.Json = False,
    data: o.Data = None,
    test_data: o.TestData = None,
    task: o.Task = None,
    columns: o.Columns = None,
    holdout: o.Holdout = None,
    sample: o.Sample = None,
    data_dir: o.DataDir = None,
    encoding: Annotated[str | None, Option(help="The encoding of your files.")] = None,
    max_candidates: Annotated[int | None, _budget("Of the search for words.", "all")] = None,
    max_steps: MaxSteps = None,
    time_limit: o.TimeLimit = None,
    device: Annotated[str | None, Option(help="auto, cpu, mps, cuda or cuda:N.")] = None,
    cache: Annotated[
        bool | None,
        Option("--cache/--no-cache", help="Keep scores across runs.", show_default="cache"),
    ] = None,
    trust_remote_code: o.Trust = False,
) -> None:
    """Search, tune the winner as vectors, train it, and report what each stage gained."""
    options = o.others(locals())
    options |= {n: options[n].split(",") for n in ("stages", "skip") if options[n] is not None}
    options |= {n: options[n][0] for n in ("data", "test_data") if len(options[n] or ()) == 1}
    with session(resumable=True) as progress:
        run = prompt_search.pipeline(progress=progress, **options)
    show_run(run, json)


def _show(run: "Run", as_json: bool) -> None:
    if os.environ.get("RANK", "0") == "0":  # of several processes, the first speaks for all
        show_run(run, as_json)


def _model(model: str | None, base: str | None, source: Path | None) -> str:
    """--base may repeat the base of the run that --from names."""
    if source and not (source.expanduser() / RECIPE_FILE).is_file():
        base = None if base == prompt_search.open_run(source).record.base else base
    return o.one_model(model, base, str(source or ""))
