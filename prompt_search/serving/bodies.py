"""What a request may say, and the error for one that does not."""

from typing import Annotated, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from prompt_search.serving.errors import RequestError

Body = TypeVar("Body", bound=BaseModel)

# One error is enough, where a list of a million wrong items would take seconds to describe.
Texts = Annotated[list[str], Field(fail_fast=True)]
Pairs = Annotated[list[tuple[str, str]], Field(fail_fast=True)]

_SHAPES = {
    "input": "a string, or a list of strings",
    "texts": "a string, or a list of strings",
    "pairs": "a list of pairs, each a list of two strings",
}
_NO_TOKENS = (
    "`input` must be text: this model has a tokenizer of its own, so it cannot read token ids. "
    "With LangChain's OpenAIEmbeddings, set check_embedding_ctx_length=False."
)


class EmbeddingsBody(BaseModel):
    """This is OpenAI's. Its other fields, such as `user`, are passed over."""

    model_config = ConfigDict(strict=True)
    input: str | Texts
    model: str | None = None
    encoding_format: Literal["float", "base64"] | None = None
    dimensions: int | None = None


class TextsBody(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")
    texts: str | Texts
    reject: Annotated[float, Field(ge=0, lt=1)] = 0


class PairsBody(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")
    pairs: Pairs


def parsed(kind: type[Body], body: bytearray) -> Body:
    try:
        return kind.model_validate_json(body)
    except ValidationError as error:
        faults = error.errors(include_url=False)
    fault = next((each for each in faults if each["type"] == "missing"), faults[0])
    if not fault["loc"]:
        raise RequestError(400, f"The body must be a JSON object. {fault['msg']}.")
    name = str(fault["loc"][0])[:100]
    if name == "input" and _has_tokens(fault["input"]):
        raise RequestError(400, _NO_TOKENS, name)
    if name in _SHAPES and name in kind.model_fields:
        raise RequestError(400, f"The body needs `{name}`: {_SHAPES[name]}.", name)
    raise RequestError(400, f"`{name}` is wrong. {fault['msg']}.", name)


def _has_tokens(value: object) -> bool:
    if not (isinstance(value, list) and value):
        return False
    return type(value[0]) is int or _has_tokens(value[0])
