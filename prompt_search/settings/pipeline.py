"""A pipeline's settings, and their TOML file."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self, get_args

import tomli_w
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, ValidationError

from embedders.errors import SettingError
from embedders.precision import Precision
from embedders.recipe import DEFAULT_BASE, Denoising
from embedders.training.method import Views
from prompt_search.settings.values import DEFAULT_ENCODING, TaskName

StageName = Literal["search", "optiprompt", "train"]
STAGES: tuple[StageName, ...] = get_args(StageName)
_OF_THE_SEARCH = {"baseline", "document_baseline", "domain", "compare"}
_OF_FILES = {"task", "columns", "holdout", "sample"}
LATER = _OF_THE_SEARCH | _OF_FILES
"""Left out of a default folder's name while unset, so that older pipelines find theirs."""


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class _Search(_Table):
    generator: str = "greedy"
    max_candidates: PositiveInt | None = None
    exhaustive: bool | None = None
    readout_search: bool | None = None
    corpus: str | None = None
    precision: Precision | None = None


class _Trainer(_Table):
    corpus: str | None = None
    unlabelled: bool | None = None
    second_template: str | None = None
    views: Views | None = None
    denoising: Denoising | None = None
    head: bool | None = None
    temperature: PositiveFloat | None = None
    sentence_tokens: PositiveInt | None = None
    batch_size: int | None = Field(default=None, gt=1)
    learning_rate: PositiveFloat | None = None
    epochs: PositiveInt | None = None
    max_steps: PositiveInt | None = None
    precision: Precision | None = None
    held_tokens: PositiveInt | None = None


class _OptiPrompt(_Trainer):
    freeze_lm: bool | None = None
    deep: bool | None = None
    extra_vectors: int | None = Field(default=None, ge=0)
    lm_learning_rate: PositiveFloat | None = None
    max_candidates: PositiveInt | None = None


class _Train(_Trainer):
    seeds: PositiveInt | None = None


class Settings(_Table):
    """The top level is for all the stages, and a stage's table has that command's own options."""

    stages: tuple[StageName, ...] = STAGES
    base: str = DEFAULT_BASE
    template: str | None = None
    baseline: str | None = None
    document_baseline: str | None = None
    domain: str | None = None
    compare: list[str] | None = None
    data: str | list[str] | None = None
    test_data: str | list[str] | None = None
    task: TaskName | None = None
    columns: str | list[str] | None = None
    holdout: float | None = None
    sample: int | None = None
    trust_remote_code: bool | None = None
    data_dir: str | None = None
    encoding: str = DEFAULT_ENCODING
    seed: int = Field(default=0, ge=0)
    time_limit: str | float | None = None
    device: str = "auto"
    cache: bool = True
    corpus: str | None = None
    """For both stages that train, as is `max_steps`."""
    max_steps: PositiveInt | None = None
    search: _Search = _Search()
    optiprompt: _OptiPrompt = _OptiPrompt()
    train: _Train = _Train()

    @classmethod
    def read(cls, path: Path | None, values: dict[str, Any], given: Mapping[str, Any]) -> Self:
        """Those of the file, if there is one, overruled by what is `given` and not None."""
        given = _plain(given)
        if "trust_remote_code" in values:
            raise SettingError(f"{str(path)!r} cannot allow remote code. Give --trust-remote-code.")
        for stage in STAGES:
            if isinstance(table := values.get(stage), dict):
                own = {n: v for n, v in table.items() if n != "max_steps" or n not in given}
                if "corpus" in given and stage != "search":
                    own.pop("corpus", None)
                given[stage] = own | given.get(stage, {})
        try:
            return cls.model_validate(values | given)
        except ValidationError as error:
            fault = error.errors()[0]
            name = ".".join(part for part in fault["loc"] if isinstance(part, str))
            cause = (
                "there is no such setting" if fault["type"] == "extra_forbidden" else fault["msg"]
            )
            raise SettingError(
                f"The setting {name} = {fault['input']!r} is wrong: {cause}. Correct or remove it."
            ) from error

    def options(self, stage: StageName) -> dict[str, Any]:
        """The keyword arguments of a stage's function, but for its model, folder and time."""
        shared = {"data", "test_data", "data_dir", "encoding", "seed", "device", "cache"}
        shared |= _OF_FILES | {"trust_remote_code"}
        shared |= _OF_THE_SEARCH if stage == "search" else {"corpus", "max_steps"}
        own: dict[str, Any] = getattr(self, stage).model_dump(exclude_none=True)
        return self.model_dump(include=shared, exclude_none=True) | own

    def to_toml(self) -> str:
        """Trust in remote code is given by a person each time, and never by a file."""
        values = self.model_dump(exclude_none=True, exclude={"trust_remote_code"})
        return tomli_w.dumps(values, multiline_strings=True)


def is_as_written(path: Path) -> bool:
    """Whether a file is just as a pipeline writes its settings, with no comment of a person's."""
    text = path.read_text(encoding="utf-8")
    return Settings.model_validate(tomllib.loads(text)).to_toml() == text


def _plain(values: Mapping[str, Any]) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        if isinstance(value, Mapping):
            return _plain(value)
        if isinstance(value, list | tuple):
            return list(map(plain, value))
        return str(value) if isinstance(value, Path) else value

    return {name: plain(value) for name, value in values.items() if value is not None}
