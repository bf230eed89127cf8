"""A pipeline's settings and their TOML file, made from the options of its stages."""

import tomllib
from collections.abc import Mapping
from functools import cache
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Literal, get_args

import tomli_w
from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from embedders.endpoint.address import with_model
from embedders.errors import SettingError
from embedders.recipe import DEFAULT_BASE
from prompt_search.settings.option import Declaration, declarations
from prompt_search.settings.searches import SearchSettings
from prompt_search.settings.shared import RunSettings
from prompt_search.settings.trainings import OptiPromptSettings, TrainSettings

StageName = Literal["search", "optiprompt", "train"]
STAGES: tuple[StageName, ...] = get_args(StageName)
STAGE_SETTINGS: dict[StageName, type[RunSettings]] = {
    "search": SearchSettings,
    "optiprompt": OptiPromptSettings,
    "train": TrainSettings,
}
_OF_THE_TRAINERS = ("corpus", "max_steps")
_OF_ENDPOINTS = ("served_model", "max_tokens")
_OF_THE_START = (
    *("base", "template", "baseline", "document_baseline", "domain", "compare", "sides", "data"),
    "from_run",
)
_ONLY_AT_THE_TOP = (*_OF_THE_START, *declarations(RunSettings))

_DECLARED = declarations(SearchSettings)
_DECLARED |= {name: declarations(TrainSettings)[name] for name in _OF_THE_TRAINERS}
TOP_OPTIONS = {
    name: _DECLARED[name]
    for name in (*_ONLY_AT_THE_TOP, *_OF_THE_TRAINERS, *_OF_ENDPOINTS)
    if _DECLARED[name].option.toml
}
"""These are the options at the top of the file, which serve every stage that has them."""


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class PipelineSettings(_Table):
    """A pipeline's file. The one that is read also has a field for each option."""

    stages: tuple[StageName, ...] = STAGES

    def top(self, name: str) -> Any:
        """Give the value of an option at the top of the file."""
        return getattr(self, name)

    @property
    def bases(self) -> list[str]:
        """Give the bases, of which only a search can take more than one."""
        given = DEFAULT_BASE if self.top("base") is None else self.top("base")
        given = [given] if isinstance(given, str) else given
        served_model = self.options("search").get("served_model")
        return [with_model(base, served_model) for base in given]

    def options(self, stage: StageName) -> dict[str, Any]:
        """Give the options of a stage's command, but for its model and its template."""
        shared = {name for name in TOP_OPTIONS if name in declarations(STAGE_SETTINGS[stage])}
        shared -= {"base", "template"}
        if stage == "search":
            shared.remove("corpus")
        own: dict[str, Any] = self.top(stage).model_dump(exclude_none=True)
        return self.model_dump(include=shared, exclude_none=True) | own

    def to_toml(self, *, with_stages: bool = True) -> str:
        """Write the file. It leaves out trust in remote code, which a person gives each time."""
        left_out = {"trust_remote_code"} if with_stages else {"trust_remote_code", "stages"}
        values = self.model_dump(exclude_none=True, exclude=left_out)
        return tomli_w.dumps(values, multiline_strings=True)


def _field(declaration: Declaration, default: Any = None) -> tuple[Any, Any]:
    """Give an option's type in the file, with its default there."""
    option, kind = declaration.option, declaration.annotation
    if option.toml is not True:
        kind = option.toml
    elif option.flag is Path:
        kind = str
    elif not isinstance(option.flag, bool):
        kind = option.flag
    return kind | None, default


def stage_keys(stage: StageName) -> list[str]:
    """List the keys that a stage's table may have."""
    declared = declarations(STAGE_SETTINGS[stage])
    return [
        name for name in declared if name not in _ONLY_AT_THE_TOP and declared[name].option.toml
    ]


def _table_of(stage: StageName) -> type[_Table]:
    declared = declarations(STAGE_SETTINGS[stage])
    keys: dict[str, Any] = {name: _field(declared[name]) for name in stage_keys(stage)}
    if stage == "search":
        keys["generator"] = _field(declared["generator"], declared["generator"].default)
    return create_model(stage, __base__=_Table, **keys)


@cache
def _file_model() -> type[PipelineSettings]:
    keys: dict[str, Any] = {name: _field(each, each.default) for name, each in TOP_OPTIONS.items()}
    keys["trust_remote_code"] = _field(TOP_OPTIONS["trust_remote_code"])
    for stage in STAGES:
        table = _table_of(stage)
        keys[stage] = table, table()
    return create_model("pipeline", __base__=PipelineSettings, **keys)


def read_pipeline_settings(
    path: Path | None, values: dict[str, Any], given: Mapping[str, Any]
) -> PipelineSettings:
    """Take the `values` of the file at `path`, overruled by what is `given` and not None."""
    given = _plain(given)
    if "trust_remote_code" in values:
        raise SettingError(f"{str(path)!r} cannot allow remote code. Give --trust-remote-code.")
    for stage in STAGES:
        table = values.get(stage)
        if isinstance(table, dict):
            overruled = _OF_THE_TRAINERS if stage != "search" else ()
            own = {name: table[name] for name in table if not (name in overruled and name in given)}
            given[stage] = own | given.get(stage, {})
    try:
        return _file_model().model_validate(values | given)
    except ValidationError as error:
        fault = error.errors()[0]
        name = ".".join(part for part in fault["loc"] if isinstance(part, str))
        cause = "there is no such setting" if fault["type"] == "extra_forbidden" else fault["msg"]
        raise SettingError(
            f"The setting {name} = {fault['input']!r} is wrong: {cause}. Correct or remove it."
        ) from error


def is_as_written(path: Path) -> bool:
    """Whether a file is just as a pipeline writes its settings, with no comment of a person's."""
    text = path.read_text(encoding="utf-8")
    values = tomllib.loads(text)
    whole = _file_model().model_validate(values).to_toml(with_stages="stages" in values)
    return values == tomllib.loads(whole) and text == tomli_w.dumps(values, multiline_strings=True)


def _plain(values: Mapping[str, Any]) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        if isinstance(value, Mapping):
            return _plain(value)
        if isinstance(value, list | tuple):
            return list(map(plain, value))
        return fspath(value) if isinstance(value, PathLike) else value

    return {name: plain(value) for name, value in values.items() if value is not None}
