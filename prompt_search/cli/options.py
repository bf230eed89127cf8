"""Making a command's flags out of its settings, and the few that only the command line has."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from inspect import Parameter
from typing import Annotated, Any

import typer

from embedders.errors import SettingError
from embedders.recipe import DEFAULT_BASE
from embedders.template import unescaped
from prompt_search.settings.option import Declaration, Settings, declarations, flag_of
from prompt_search.settings.shared import MODEL_HELP

Command = Callable[..., None]

Json = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]
ModelArgument = Annotated[str | None, typer.Argument(help=MODEL_HELP)]
OtherBase = Annotated[
    str | None,
    typer.Option(help="A Hugging Face model, in place of MODEL.", show_default=DEFAULT_BASE),
]


def with_flags(options: Iterable[Declaration]) -> Callable[[Command], Command]:
    """Give a command a flag for each option, in the place of its `**options`.

    A parameter that the command has itself comes first, and overrules an option of the same name.
    """

    def decorate(command: Command) -> Command:
        own = inspect.signature(command).parameters
        parameters = [each for each in own.values() if each.kind != each.VAR_KEYWORD]
        parameters += [_flag(each) for each in options if each.option.flag and each.name not in own]
        # Typer has no other way to share options.
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {each.name: each.annotation for each in parameters}
        return command

    return decorate


def options_of(settings: type[Settings], *without: str) -> list[Declaration]:
    """Give the options of some settings, less those that are named."""
    return [each for each in declarations(settings).values() if each.name not in without]


def _flag(declaration: Declaration) -> Parameter:
    name, _, kind, default, option = declaration
    if option.flag is not True:
        kind = option.flag
    if default is None:
        kind = kind | None
    if kind == list[str] and isinstance(default, str):
        default = [default]
    names = option.names
    if default is False and not names:  # a switch has no --no- form
        names = (flag_of(name),)
    shown = True if option.default is None else str(option.default)
    flag = typer.Option(*names, help=option.help, show_default=shown, rich_help_panel=option.panel)
    return Parameter(
        name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, flag]
    )


def as_keywords(options: Mapping[str, Any]) -> dict[str, Any]:
    """Give the flags' values as a function takes them. In a template, \\n is a line break."""
    keywords = dict(options)
    for name in ("template", "second_template", "second_stage"):
        if keywords.get(name):
            keywords[name] = unescaped(keywords[name])
    return keywords


def one_model(*given: str | None) -> str:
    """Give the one model that is named, or the default base."""
    models = [name for name in given if name]
    if len(models) > 1:
        raise SettingError(f"Both {models[0]!r} and {models[1]!r} name a model. Give one.")
    return models[0] if models else DEFAULT_BASE
