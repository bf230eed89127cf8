"""The commands that score and explain."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import prompt_search
from embedders.errors import SettingError
from embedders.precision import EXACT
from prompt_search.cli import options as o
from prompt_search.cli import views
from prompt_search.cli.console import session, show
from prompt_search.reproducing.tables import TABLES
from prompt_search.settings.values import DEFAULT_ENCODING


def evaluate(
    arguments: Annotated[list[str] | None, Argument(metavar="[MODEL]", help=o.MODEL)] = None,
    base: o.OtherBase = None,
    template: o.Template = None,
    max_length: o.OwnMaxLength = None,
    json: o.Json = False,
    data: o.ManyData = None,
    task: o.Task = None,
    columns: o.Columns = None,
    probe: o.Probe = False,
    pool: o.Pool = None,
    sample: o.ScoredSample = None,
    without: o.Without = None,
    data_dir: o.DataDir = None,
    encoding: o.Encoding = DEFAULT_ENCODING,
    readout: o.AnyReadout = None,
    remove: o.Remove = None,
    count_in: o.CountIn = None,
    plain: o.Plain = False,
    layer: o.Layer = None,
    top_k: o.TopK = None,
    denoising: o.Denoising = None,
    end_punctuation: o.EndPunctuation = None,
    second_stage: o.SecondStage = None,
    masks: o.Masks = None,
    corpus: o.Corpus = None,
    whiten_dimensions: o.WhitenDimensions = None,
    whiten_power: o.WhitenPower = None,
    device: o.Device = "auto",
    precision: o.Precision = EXACT,
    cache: o.UseCache = True,
    trust_remote_code: o.Trust = False,
) -> None:
    """Score one model or template, on STS, transfer tasks or your data."""
    options = o.others(locals(), "arguments", "base", "data", "masks")

    from prompt_search.tasks.reading.sources import is_data

    with session() as progress:
        # In `--data a b`, b arrives as an argument. A model is never a file or a data set's name.
        more = [word for word in arguments or [] if data and is_data(word)]
        model = o.one_model(*(word for word in arguments or [] if word not in more), base)
        options["masks"] = None if masks is None else _numbers(masks)
        named = [*(data or []), *more]
        evaluation = prompt_search.evaluate(model, named, progress=progress, **options)
    show(evaluation.to_json() if json else None, *views.evaluation(evaluation))


def _numbers(masks: str) -> list[int]:
    try:
        return [int(number) for number in masks.split(",")]
    except ValueError:
        raise SettingError(f"--masks {masks!r} is not a list of numbers. Write 1 or 1,2.") from None


def analyze(
    model: o.Model = None,
    base: o.OtherBase = None,
    template: o.Template = None,
    text: Annotated[
        list[str] | None, Option(help="A sentence to predict words for. May be repeated.")
    ] = None,
    texts: Annotated[Path | None, Option(help="A file of such sentences.")] = None,
    out: Annotated[Path | None, Option(help="The folder.", show_default="under runs/")] = None,
    json: o.Json = False,
    data: o.OneData = None,
    task: o.Task = None,
    columns: o.Columns = None,
    sample: o.AnalysedSample = None,
    count_in: o.CountIn = None,
    data_dir: o.DataDir = None,
    encoding: o.Encoding = DEFAULT_ENCODING,
    device: o.Device = "auto",
    cache: o.UseCache = True,
    trust_remote_code: o.Trust = False,
) -> None:
    """Explain a template: token bias, anisotropy, and what the prompt holds."""
    options = o.others(locals(), "model", "base", "text", "texts")
    with session() as progress:
        if text and texts:
            raise SettingError("--text and --texts each name the sentences. Give one.")
        model = o.one_model(model, base)
        done = prompt_search.analyze(model, texts=text or texts, progress=progress, **options)
    show(done.to_json() if json else None, *views.analysis(done))


def reproduce(
    tables: Annotated[
        list[str] | None, Argument(metavar="[TABLE]...", help=f"Of {', '.join(TABLES)}; or all.")
    ] = None,
    reduced: Annotated[bool, Option("--reduced", help="Score samples, and train briefly.")] = False,
    training: Annotated[bool, Option(help="Run the rows that train.")] = True,
    dry_run: Annotated[bool, Option("--dry-run", help="Only state the cost.")] = False,
    base: Annotated[str | None, Option(help="A model in place of the paper's.")] = None,
    corpus: Annotated[str | None, Option(help="Texts.", show_default="simcse-wiki")] = None,
    triplets: Annotated[str | None, Option(help="NLI triplets.", show_default="simcse-nli")] = None,
    out: o.Out = None,
    json: o.Json = False,
    data_dir: o.DataDir = None,
    device: o.Device = "auto",
    cache: o.UseCache = True,
) -> None:
    """Run the paper's tables again, beside its figures."""
    options = o.others(locals())
    with session(resumable=True) as progress:
        done = prompt_search.reproduce(progress=progress, **options)
    show(done.to_json() if json else None, *views.reproduction(done))
