"""The commands that score and explain."""

from typing import Annotated, Any

from typer import Argument, Option

import prompt_search
from embedders.errors import SettingError
from prompt_search.cli import views
from prompt_search.cli.console import session, show
from prompt_search.cli.options import (
    Json,
    ModelArgument,
    OtherBase,
    as_keywords,
    one_model,
    options_of,
    with_flags,
)
from prompt_search.reproducing.tables import TABLES
from prompt_search.settings.judging import AnalyzeSettings, EvaluateSettings, ReproduceSettings
from prompt_search.settings.shared import MODEL_HELP


@with_flags(options_of(EvaluateSettings))
def evaluate(
    arguments: Annotated[list[str] | None, Argument(metavar="[MODEL]", help=MODEL_HELP)] = None,
    base: OtherBase = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Score one model or template, on STS, transfer tasks or your data."""
    from prompt_search.tasks.reading.sources import is_data

    with session() as progress:
        # In `--data a b`, b arrives as an argument. A model is never a file or a data set's name.
        more = [word for word in arguments or [] if options["data"] and is_data(word)]
        model = one_model(*(word for word in arguments or [] if word not in more), base)
        options["data"] = [*(options["data"] or []), *more]
        if options["masks"] is not None:
            options["masks"] = _numbers(options["masks"])
        evaluation = prompt_search.evaluate(model, progress=progress, **as_keywords(options))
    show(evaluation.to_json() if json else None, *views.evaluation(evaluation))


def _numbers(masks: str) -> list[int]:
    try:
        return [int(number) for number in masks.split(",")]
    except ValueError:
        raise SettingError(f"--masks {masks!r} is not a list of numbers. Write 1 or 1,2.") from None


@with_flags(options_of(AnalyzeSettings))
def analyze(
    model: ModelArgument = None,
    base: OtherBase = None,
    text: Annotated[list[str] | None, Option(help="A sentence to predict words for.")] = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Explain a template: token bias, anisotropy, and what the prompt holds."""
    with session() as progress:
        if text and options["texts"]:
            raise SettingError("--text and --texts each name the sentences. Give one.")
        options["texts"] = text or options["texts"]
        done = prompt_search.analyze(
            one_model(model, base), progress=progress, **as_keywords(options)
        )
    show(done.to_json() if json else None, *views.analysis(done))


@with_flags(options_of(ReproduceSettings))
def reproduce(
    tables: Annotated[
        list[str] | None,
        Argument(metavar="[TABLE]...", help=f"Any of {', '.join(TABLES)}; or all."),
    ] = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Run the paper's tables again, beside its figures."""
    with session(resumable=True) as progress:
        done = prompt_search.reproduce(tables, progress=progress, **options)
    show(done.to_json() if json else None, *views.reproduction(done))
