"""Making a public function out of its settings."""

import inspect
import textwrap
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from prompt_search.settings.option import Declaration, Settings, declarations

Arguments = ParamSpec("Arguments")
Chosen = TypeVar("Chosen", bound=Settings)
Returned = TypeVar("Returned")


def command(
    settings: Callable[Arguments, Chosen],
) -> Callable[[Callable[[Chosen], Returned]], Callable[Arguments, Returned]]:
    """Turn a function of some settings into one that takes each of their options as an argument.

    Its signature lists the options, and its docstring explains each.
    """

    def decorate(function: Callable[[Chosen], Returned]) -> Callable[Arguments, Returned]:
        @wraps(function)
        def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Returned:
            return function(settings(*arguments, **keywords))

        _describe(call, settings)
        return call

    return decorate


def explain(function: Callable[..., Any], options: Iterable[Declaration]) -> None:
    """Add a line on each of these options to a function's docstring."""
    lines = inspect.cleandoc(function.__doc__ or "").splitlines()
    if "Args:" not in lines:
        lines += ["", "Args:"]
    for each in options:
        text = f"{each.name}: {each.option.help}"
        if each.option.default is not None:
            text += f" By default: {each.option.default}."
        lines += textwrap.wrap(text, 92, initial_indent=" " * 4, subsequent_indent=" " * 8)
    function.__doc__ = "\n".join(lines)


def _describe(function: Any, settings: Any) -> None:
    declared, result = declarations(settings), function.__annotations__["return"]
    given = inspect.signature(settings).parameters
    positional = [name for name, each in given.items() if each.kind != each.KEYWORD_ONLY]
    names = dict.fromkeys([*positional, *declared])
    parameters = [given[name].replace(annotation=declared[name].type) for name in names]
    function.__signature__ = inspect.Signature(parameters, return_annotation=result)
    function.__annotations__ = {each.name: each.annotation for each in parameters}
    function.__annotations__["return"] = result
    explain(function, [declared[name] for name in names])
