"""Writes reference.md from the commands and their settings: `python docs/make_reference.py`."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from typer.main import get_command

from prompt_search.cli.commands import app
from prompt_search.cli.help import ARGUMENTS, Entry, groups, sections, summary
from prompt_search.settings.option import Declaration, declarations
from prompt_search.settings.pipeline import STAGES, TOP_OPTIONS, stage_keys
from prompt_search.settings.shared import RunSettings
from prompt_search.settings.using import LoadSettings, WhitenSettings

PAGE = Path(__file__).with_name("reference.md")
OTHER_SEARCHES = ("grid", "t5-generate", "evolve", "search")
INTRODUCTION = """\
# Commands and options

This page is generated from the settings by `python docs/make_reference.py`. It has the same text as
`prompt-search COMMAND --help`. In [Python](usage.md#python), an option is a keyword argument:
`--time-limit` is `time_limit`, and `--from` is `from_run`."""


def page() -> str:
    program = get_command(app)
    commands = {each.name: each for group in groups(program).values() for each in group}
    blocks = [INTRODUCTION, contents(commands.values())]
    for command in commands.values():
        blocks += about_command(command, commands["greedy"])
    blocks += [*pipeline_keys(), *python_only()]
    return "\n\n".join(blocks) + "\n"


def contents(commands: Iterable[Any]) -> str:
    rows = [f"| [`{each.name}`](#{each.name}) | {summary(each)} |" for each in commands]
    return "\n".join(["| command | what it does |", "|---|---|", *rows])


def about_command(command: Any, greedy: Any) -> Iterator[str]:
    found = sections(command)
    usage = ["prompt-search", command.name, *(each.usage for each in found.get(ARGUMENTS, []))]
    yield f"## {command.name}"
    yield f"`{' '.join(usage)} [OPTIONS]`"
    yield wrapped(" ".join(command.help.split()))
    if command.name in OTHER_SEARCHES:
        shared = {entry for entries in sections(greedy).values() for entry in entries}
        yield "It has the options of [`greedy`](#greedy) except `--words`, and these:"
        yield listed(each for entries in found.values() for each in entries if each not in shared)
        return
    for heading, entries in found.items():
        yield f"**{heading}**"
        yield listed(entries)


def pipeline_keys() -> Iterator[str]:
    yield "## Keys of pipeline.toml"
    yield "Each key means what the option of that name means in its stage's command."
    top = [name for name in TOP_OPTIONS if name != "trust_remote_code"]  # no file may grant it
    tables = {"At the top": ["stages", *top]}
    tables |= {f"Under `[{stage}]`": stage_keys(stage) for stage in STAGES}
    lines = [f"- {place}: `{'`, `'.join(keys)}`." for place, keys in tables.items()]
    yield "\n".join(wrapped(line, indent="  ") for line in lines)


def python_only() -> Iterator[str]:
    yield "## Only in Python"
    for name, settings in [("load", LoadSettings), ("whiten", WhitenSettings)]:
        yield f"**`prompt_search.{name}`**"
        yield listed(map(keyword, declarations(settings).values()))
    yield "**Every search and training**"
    yield listed(keyword(d) for d in declarations(RunSettings).values() if not d.option.flag)


def keyword(declaration: Declaration) -> Entry:
    text = declaration.option.help
    if declaration.option.default is not None:
        text += f" Default: {declaration.option.default}."
    return Entry(declaration.name, text)


def listed(entries: Iterable[Entry]) -> str:
    return "\n".join(wrapped(f"- `{usage}`: {as_markdown(text)}", "  ") for usage, text in entries)


def as_markdown(text: str) -> str:
    """Set flags and variables as code, or Markdown would make dashes and formulas of them."""
    return re.sub(r"--[a-z][a-z0-9-]*|\$[A-Z_]+|\w+://\S*\w", r"`\g<0>`", text)


def wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(text, 100, subsequent_indent=indent, break_on_hyphens=False)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
