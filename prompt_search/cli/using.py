"""The commands that put a model to use, and those that look at runs, data and the cache."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import prompt_search
from prompt_search.cli import views
from prompt_search.cli.console import session, show
from prompt_search.cli.options import Json, as_keywords, options_of, with_flags
from prompt_search.settings.option import declarations
from prompt_search.settings.searches import SearchSettings
from prompt_search.settings.shared import MODEL_HELP, TableOptions
from prompt_search.settings.using import (
    EmbedSettings,
    ExportSettings,
    PredictSettings,
    ServeSettings,
)
from reports import terminal, wording

_EMBED, _PREDICT = declarations(EmbedSettings), declarations(PredictSettings)


@with_flags([*options_of(EmbedSettings, "precision"), _EMBED["precision"]._replace(default="auto")])
def embed(
    model: Annotated[str, Argument(help=MODEL_HELP)],
    file: Annotated[Path, Argument(help=_EMBED["file"].option.help)],
    json: Json = False,
    **options: Any,
) -> None:
    """Turn a file of texts into vectors."""
    with session() as progress:
        done = prompt_search.embed(model, file, progress=progress, **as_keywords(options))
    line = f"Wrote {done.passages or done.texts:,} × {done.dimensions} vectors to {done.output}."
    if done.passages:
        holder = done.rows or done.output
        line += f" They are passages of {done.texts:,} texts, and {holder} has each one's row."
    if done.listing:
        line += f" {done.listing} has each one's text, with any sparse vector."
    if done.cut_texts:
        line += f" {wording.cut(done.cut_texts)}"
    show(done.to_json() if json else None, line)


@with_flags(options_of(PredictSettings))
def predict(
    model: Annotated[str, Argument(help=_PREDICT["model"].option.help)],
    file: Annotated[Path, Argument(help=_PREDICT["file"].option.help)],
    json: Json = False,
    **options: Any,
) -> None:
    """Add a label, or a match, and its confidence to each row of a file."""
    with session() as progress:
        done = prompt_search.predict(model, file, progress=progress, **options)
    line = f"Wrote {done.rows:,} rows to {done.output}, with {' and '.join(done.columns)}."
    if done.rejected:
        line += f" Rejected, and so left without a label: {done.rejected:,}."
    if done.cut_texts:
        line += f" {wording.cut(done.cut_texts)}"
    show(done.to_json() if json else None, line)


@with_flags(options_of(ServeSettings))
def serve(model: Annotated[str, Argument(help=MODEL_HELP)], **options: Any) -> None:
    """Serve a model's labels, matches and vectors over HTTP.

    POST {"texts": ["..."]} to /predict, or point an OpenAI client at /v1.
    """
    with session(None):
        prompt_search.serve(model, **options)


@with_flags(options_of(ExportSettings))
def export(
    model: Annotated[str, Argument(help=MODEL_HELP)], json: Json = False, **options: Any
) -> None:
    """Write a model that runs without prompt-search, and check it."""
    with session("Exporting, and checking the export"):
        done = prompt_search.export(model, **as_keywords(options))
    show(
        done.to_json() if json else None,
        f"Wrote {done.output}, for {done.format} in {done.precision}. Its vectors have a cosine of "
        f"at least {done.cosine:.5f} with the model's. Its README.md says how to load it.",
    )


@with_flags(declarations(SearchSettings)[name] for name in ("storage", "study"))
def report(
    runs: Annotated[
        list[str] | None, Argument(metavar="[RUN]...", help="One run, or several to compare.")
    ] = None,
    out: Annotated[
        Path | None, Option(help="The folder to write to.", show_default="the run, or under runs/")
    ] = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Write a run's report again, or compare later runs with the first."""
    with session("Writing the report"):
        done = prompt_search.report(*(runs or []), out=out, **options)
    alone = len(done.runs) == 1
    view = terminal.summary(done.runs[0].record) if alone else terminal.comparison(done.runs)
    show(done.to_json() if json else None, view, f"Report: {done.path}")


@with_flags(options_of(TableOptions))
def data(
    file: Annotated[str | None, Argument(help="A table, or a BEIR folder.")] = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Check how a file is read. Without one, list the public data sets."""
    if file:
        with session():
            found = prompt_search.inspect_data(file, **options)
        show(found.to_json() if json else None, *views.inspection(found))
        return
    with session():
        sets = prompt_search.list_data(options["data_dir"])
    show({"data": {s.name: asdict(s) for s in sets}} if json else None, *views.listing(sets))


def cache(
    clear: Annotated[bool, Option("--clear", help="Empty the cache.")] = False, json: Json = False
) -> None:
    """Show or clear the scores that are kept across runs."""
    with session():
        if clear:
            prompt_search.clear_cache()
        info = prompt_search.cache_info()
    size = f"{info.bytes / 1e6:.1f} of {info.limit_bytes / 1e6:.0f} MB"
    show(asdict(info) if json else None, f"{info.path}: {info.entries:,} entries, {size}.")
