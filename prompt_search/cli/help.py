"""What --help shows. The reference page of the manual is made from the same entries."""

import inspect
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args, get_origin, get_type_hints

from typer.core import TyperCommand, TyperGroup

ARGUMENTS, USUAL, OTHER = "Arguments", "Usual options", "Other options"

_OF_A_SEARCH = ["--base", "--data", "--out", "--time-limit"]
_OF_A_TRAINING = ["--data", "--corpus", "--from", "--out", "--time-limit"]
USUAL_FLAGS = {
    "data": ["--task", "--columns"],
    "greedy": ["--base", "--data", "--baseline", "--from", "--out", "--time-limit"],
    "pipeline": ["--base", "--data", "--baseline", "--from", "--out", "--time-limit"],
    "predict": ["--output", "--reject", "--columns"],
    "embed": ["--output", "--role", "--columns"],
    "serve": ["--name", "--host", "--port"],
    "export": ["--output", "--format"],
    "grid": ["--templates", *_OF_A_SEARCH],
    "t5-generate": ["--examples", *_OF_A_SEARCH],
    "evolve": ["--from", *_OF_A_SEARCH],
    "search": _OF_A_SEARCH,
    "train": _OF_A_TRAINING,
    "optiprompt": _OF_A_TRAINING,
    "finetune": ["--data", "--out", "--time-limit"],
    "evaluate": ["--data", "--template"],
    "report": ["--out"],
    "analyze": ["--data", "--template", "--out"],
    "reproduce": ["--dry-run", "--reduced", "--out"],
    "cache": ["--clear"],
}
_VALUES = {int: "N", float: "NUMBER", Path: "PATH", str: "TEXT"}


class Entry(NamedTuple):
    """One argument or option: how it is typed, and what it does."""

    usage: str
    text: str


class CommandHelp(TyperCommand):
    """A command whose help has its usual options first, and the others under their headings."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [*(entry.usage for entry in sections(self).get(ARGUMENTS, [])), "[OPTIONS]"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        for heading, entries in sections(self).items():
            _write(formatter, heading, entries, column=24)


class ProgramHelp(TyperGroup):
    """The program's help keeps each example on one line, and lists the commands by their job."""

    def format_help_text(self, ctx: Any, formatter: Any) -> None:
        formatter.write(f"\n{self.help}\n")

    def format_options(self, ctx: Any, formatter: Any) -> None:
        for heading, commands in groups(self).items():
            entries = [Entry(each.name, summary(each)) for each in commands]
            _write(formatter, heading, entries, column=15)
        options: list[Any] = self.get_params(ctx)
        _write(formatter, "Options", [Entry(o.opts[0], o.help) for o in options], column=15)


def _write(formatter: Any, heading: str, entries: Iterable[Entry], column: int) -> None:
    """Write two columns. Click's own would break flags and models' names at their hyphens."""
    formatter.write(f"\n{heading}:\n")
    for usage, text in entries:
        left = f"  {usage}  "
        if len(left) > column:
            formatter.write(f"  {usage}\n")
            left = ""
        width = formatter.width - column
        for line in textwrap.wrap(text, width, break_on_hyphens=False, break_long_words=False):
            formatter.write(f"{left:{column}}{line}\n")
            left = ""


def groups(program: Any) -> dict[str, list[Any]]:
    """Give the program's commands under their headings."""
    found: dict[str, list[Any]] = {}
    for command in program.commands.values():
        found.setdefault(command.rich_help_panel, []).append(command)
    return found


def summary(command: Any) -> str:
    """Give the first line of a command's description."""
    return inspect.cleandoc(command.help).splitlines()[0]


def sections(command: Any) -> dict[str, list[Entry]]:
    """Give a command's arguments, its usual options, and then the others by their headings."""
    types = get_type_hints(command.callback)
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    options = {each.opts[0]: each for each in command.params if each not in arguments}
    usual = [options.pop(flag) for flag in USUAL_FLAGS[command.name]]

    found = {
        ARGUMENTS: [Entry(_argument_name(each), each.help) for each in arguments],
        USUAL: [_entry(each, types[each.name]) for each in usual],
    }
    for option in sorted(options.values(), key=lambda each: not each.rich_help_panel):
        heading = option.rich_help_panel or OTHER
        found.setdefault(heading, []).append(_entry(option, types[option.name]))
    return {heading: entries for heading, entries in found.items() if entries}


def _argument_name(argument: Any) -> str:
    if argument.metavar:
        return str(argument.metavar)
    name = str(argument.name).upper()
    return name if argument.required else f"[{name}]"


def _entry(option: Any, annotation: Any) -> Entry:
    usage = ", ".join([*option.opts, *option.secondary_opts])
    kind = next(_plain_types(annotation))
    if get_origin(kind) is Literal:
        usage += " " + "|".join(get_args(kind))
    elif kind is not bool:
        usage += " " + _VALUES[kind]

    sentences = [option.help]
    if option.multiple:
        sentences.append("It may be repeated.")
    if option.required:
        sentences.append("Required.")
    elif default := _default(option):
        sentences.append(f"Default: {default}.")
    return Entry(usage, " ".join(sentences))


def _plain_types(annotation: Any) -> Iterator[Any]:
    """Yield what is inside `list[...]` and `... | None`."""
    if get_origin(annotation) in (None, Literal):
        yield annotation
        return
    for each in get_args(annotation):
        yield from _plain_types(each)


def _default(option: Any) -> str | None:
    if isinstance(option.show_default, str):
        return option.show_default
    if option.default is None or option.default is False:
        return None
    if option.default is True:
        return "on"
    return str(option.default)
