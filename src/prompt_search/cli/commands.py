"""The commands. None imports torch before it runs, so --help answers at once."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import prompt_search
from embedders.errors import SettingError
from embedders.exporting.formats import ExportPrecision, Format
from embedders.precision import EXACT
from embedders.recipe import DEFAULT_BASE, Role
from prompt_search.cli import options as o
from prompt_search.cli import searches, trainers, views
from prompt_search.cli.console import session, show
from prompt_search.data.text import DEFAULT_ENCODING
from reports import terminal

app = Typer(
    help="Find the prompt that turns a language model into a good sentence embedder.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for build in (
    searches.greedy,
    searches.grid,
    searches.t5_generate,
    searches.evolve,
    searches.search,
):
    app.command()(searches.search_command(build))
for trainer in (trainers.optiprompt, trainers.train):
    app.command()(trainers.training_command(trainer))
app.command()(trainers.pipeline)

_MODEL = "A run, a saved model, or a Hugging Face model."


@app.command()
def evaluate(
    arguments: Annotated[list[str] | None, Argument(metavar="[MODEL]", help=_MODEL)] = None,
    base: Annotated[
        str | None,
        Option(help="A Hugging Face model, in place of MODEL.", show_default=DEFAULT_BASE),
    ] = None,
    template: o.Template = None,
    max_length: o.OwnMaxLength = None,
    json: o.Json = False,
    data: o.ManyData = None,
    task: o.Task = None,
    columns: o.Columns = None,
    pool: o.Pool = None,
    sample: o.ScoredSample = None,
    without: o.Without = None,
    data_dir: o.DataDir = None,
    encoding: o.Encoding = DEFAULT_ENCODING,
    readout: o.Readout = None,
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
    """Score one model or template."""
    from prompt_search.data.sources import is_data

    with session() as progress:
        # In `--data a b`, b arrives as an argument. A model is never a file or a data set's name.
        more = [word for word in arguments or [] if data and is_data(word)]
        models = [word for word in [*(arguments or []), base] if word and word not in more]
        if len(models) > 1:
            raise SettingError(f"Both {models[0]!r} and {models[1]!r} name a model. Give one.")
        evaluation = prompt_search.evaluate(
            models[0] if models else DEFAULT_BASE,
            [*(data or []), *more],
            template=template,
            readout=readout,
            max_length=max_length,
            data_dir=data_dir,
            encoding=encoding,
            device=device,
            precision=precision,
            cache=cache,
            progress=progress,
            without=without,
            plain=plain,
            layer=layer,
            top_k=top_k,
            denoising=denoising,
            end_punctuation=end_punctuation,
            second_stage=second_stage,
            masks=None if masks is None else _numbers(masks),
            corpus=corpus,
            whiten_dimensions=whiten_dimensions,
            whiten_power=whiten_power,
            task=task,
            columns=columns,
            pool=pool,
            sample=sample,
            trust_remote_code=trust_remote_code,
        )
    show(evaluation.to_json() if json else None, *views.evaluation(evaluation))


def _numbers(masks: str) -> list[int]:
    try:
        return [int(number) for number in masks.split(",")]
    except ValueError:
        raise SettingError(f"--masks {masks!r} is not a list of numbers. Write 1 or 1,2.") from None


@app.command()
def embed(
    model: Annotated[str, Argument(help=_MODEL)],
    file: Annotated[Path, Argument(help="A table, or a text file with one text a line.")],
    output: Annotated[Path, Option(help="The .npy file to write, with one row a text.")],
    template: o.Template = None,
    role: Annotated[Role, Option(help="For a recipe with a template for each side.")] = "default",
    columns: Annotated[str | None, Option(help="A table's column, by name or number.")] = None,
    json: o.Json = False,
    encoding: o.Encoding = DEFAULT_ENCODING,
    device: o.Device = "auto",
    precision: o.Precision = "auto",
    trust_remote_code: o.Trust = False,
) -> None:
    """Turn a file of texts into vectors."""
    with session() as progress:
        done = prompt_search.embed(
            model,
            file,
            output,
            template=template,
            role=role,
            columns=columns,
            trust_remote_code=trust_remote_code,
            encoding=encoding,
            device=device,
            precision=precision,
            progress=progress,
        )
    show(done.to_json() if json else None, views.embedded(done))


@app.command()
def export(
    model: Annotated[str, Argument(help=_MODEL)],
    output: Annotated[Path, Option(help="The folder to write.")],
    format: Annotated[Format, Option(help="What is to run it.")] = "sentence-transformers",
    precision: Annotated[ExportPrecision, Option(help="int8 is for onnx.")] = "float32",
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the folder.")] = False,
    template: o.Template = None,
    nearest: Annotated[
        bool, Option("--nearest", help="Drop what the format cannot express.")
    ] = False,
    corpus: Annotated[str | None, Option(help="Texts to refit its whitening on.")] = None,
    data: Annotated[list[str] | None, Option(help="Further scores for the model card.")] = None,
    json: o.Json = False,
    data_dir: o.DataDir = None,
    encoding: o.Encoding = DEFAULT_ENCODING,
    trust_remote_code: o.Trust = False,
) -> None:
    """Write a model that runs without prompt-search, and check it."""
    options = {name: value for name, value in locals().items() if name != "json"}
    with session():
        done = prompt_search.export(**options)
    show(done.to_json() if json else None, views.exported(done))


@app.command()
def report(
    runs: Annotated[list[str] | None, Argument(help="One run, or several to compare.")] = None,
    out: Annotated[
        Path | None, Option(help="The folder to write to.", show_default="the run, or under runs/")
    ] = None,
    json: o.Json = False,
    storage: o.Storage = None,
    study: o.Study = None,
) -> None:
    """Write a run's leaderboard again, or compare runs."""
    with session():
        done = prompt_search.report(*runs or [], out=out, storage=storage, study=study)
    alone = len(done.runs) == 1
    view = terminal.leaderboard(done.runs[0].record) if alone else terminal.comparison(done.runs)
    show(done.to_json() if json else None, view, f"Report: {done.path}")


@app.command()
def data(
    file: Annotated[str | None, Argument(help="A table, or a BEIR folder.")] = None,
    task: o.Task = None,
    columns: o.Columns = None,
    encoding: o.Encoding = DEFAULT_ENCODING,
    data_dir: o.DataDir = None,
    json: o.Json = False,
) -> None:
    """Show what is understood of a file. Without one, list the named data sets."""
    if file:
        with session():
            found = prompt_search.inspect_data(
                file, task=task, columns=columns, encoding=encoding, data_dir=data_dir
            )
        show(found.to_json() if json else None, *views.inspection(found))
        return
    with session():
        sets = prompt_search.list_data(data_dir)
    show({"data": {s.name: asdict(s) for s in sets}} if json else None, *views.listing(sets))


@app.command()
def cache(
    clear: Annotated[bool, Option("--clear", help="Empty it.")] = False, json: o.Json = False
) -> None:
    """Show or clear the scores that are kept across runs."""
    with session():
        if clear:
            prompt_search.clear_cache()
        info = prompt_search.cache_info()
    show(asdict(info) if json else None, views.cache(info))
