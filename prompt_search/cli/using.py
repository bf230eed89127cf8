"""The commands that put a model to use, and those that look at runs, data and the cache."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import prompt_search
from embedders.exporting.formats import ExportPrecision, Format
from embedders.recipe import Role
from prompt_search.cli import options as o
from prompt_search.cli import views
from prompt_search.cli.console import session, show
from prompt_search.settings.values import DEFAULT_ENCODING
from reports import terminal


def embed(
    model: Annotated[str, Argument(help=o.MODEL)],
    file: Annotated[Path, Argument(help="A table, or a text file with one text a line.")],
    output: Annotated[Path, Option(help="The .npy file to write, with one row a text.")],
    template: o.Template = None,
    role: Annotated[Role, Option(help="For a recipe with a template for each side.")] = "default",
    columns: Annotated[str | None, Option(help="A table's column, by name or number.")] = None,
    header: Annotated[
        bool | None, Option(help="Whether the first row is a header.", show_default="recognised")
    ] = None,
    json: o.Json = False,
    encoding: o.Encoding = DEFAULT_ENCODING,
    device: o.Device = "auto",
    precision: o.Precision = "auto",
    trust_remote_code: o.Trust = False,
) -> None:
    """Turn a file of texts into vectors."""
    options = o.others(locals())
    with session() as progress:
        done = prompt_search.embed(progress=progress, **options)
    show(done.to_json() if json else None, views.embedded(done))


def export(
    model: Annotated[str, Argument(help=o.MODEL)],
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
    task: o.Task = None,
    columns: o.Columns = None,
    json: o.Json = False,
    data_dir: o.DataDir = None,
    encoding: o.Encoding = DEFAULT_ENCODING,
    trust_remote_code: o.Trust = False,
) -> None:
    """Write a model that runs without prompt-search, and check it."""
    options = o.others(locals())
    with session():
        done = prompt_search.export(**options)
    show(done.to_json() if json else None, views.exported(done))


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


def cache(
    clear: Annotated[bool, Option("--clear", help="Empty it.")] = False, json: o.Json = False
) -> None:
    """Show or clear the scores that are kept across runs."""
    with session():
        if clear:
            prompt_search.clear_cache()
        info = prompt_search.cache_info()
    show(asdict(info) if json else None, views.cache(info))
