"""The recipe: everything that decides an embedding, as one frozen JSON value."""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, Self, get_args

from embedders.errors import SettingError
from embedders.template import PAPER_TEMPLATE, SENTENCE, check_template

Readout = Literal["mask", "mean", "cls"]
Role = Literal["default", "query", "document"]

DEFAULT_BASE = "bert-base-uncased"
DEFAULT_MAX_LENGTH = 512


@dataclass(frozen=True)
class Recipe:
    base: str
    """A Hub id, or an absolute path."""
    revision: str | None = None
    """The Hub's commit, or the hash of a folder's files. None until the base is loaded."""
    template: str = PAPER_TEMPLATE
    query_template: str | None = None
    document_template: str | None = None
    readout: Readout = "mask"
    end_punctuation: str = "."
    """Appended to a sentence that has none."""
    max_length: int = DEFAULT_MAX_LENGTH
    """In tokens, the template's included. The model's own limit holds where it is lower."""

    def __post_init__(self) -> None:
        check_choice("read-out", self.readout, Readout)
        if self.max_length < 1:
            raise SettingError(f"The length limit {self.max_length} must be at least 1.")
        for role in get_args(Role):
            check_template(self.template_for(role), masked=self.readout == "mask")

    def template_for(self, role: Role) -> str:
        check_choice("role", role, Role)
        own = {"query": self.query_template, "document": self.document_template}.get(role)
        return self.template if own is None else own

    def with_template(self, template: str) -> Self:
        return replace(self, template=template)

    def with_readout(self, readout: Readout, template: str | None = None) -> Self:
        """Pooling reads the bare sentence, as published baselines do, unless given a template."""
        if readout == "mask":
            return self if template is None else self.with_template(template)
        template = SENTENCE if template is None else template
        return replace(self, readout=readout, template=template, end_punctuation="")

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def check_choice(name: str, value: str, choices: Any) -> None:
    """Refuse a value that the `Literal` type `choices` does not list."""
    if value not in get_args(choices):
        raise SettingError(f"Unknown {name} {value!r}. Use one of: {', '.join(get_args(choices))}.")


def digest(value: object) -> str:
    """A hash of a JSON value that is the same in every process."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]
