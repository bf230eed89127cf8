"""Loading a base model, and pinning the revision that was loaded."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.utils import logging as transformers_logging
from transformers.utils.hub import cached_file

from embedders.errors import ModelError, damaged, first_line
from embedders.recipe import DEFAULT_BASE, Weights, digest

_MODEL_FILES = {".json", ".safetensors", ".bin", ".txt", ".model"}


@dataclass(frozen=True)
class Base:
    name: str
    revision: str
    model: Any
    tokenizer: Any
    limit: int
    """The most tokens that the model takes."""
    weights: Weights | None = None


def load_base(name: str, revision: str | None = None, weights: Weights | None = None) -> Base:
    """Load a Hub id or a folder, in float32 and without its pooler and its head.

    Trained `weights` are a whole model, so they open where the base itself is out of reach.
    """
    if weights:
        with loading(str(weights.folder), DEFAULT_BASE):
            if not weights.folder.is_dir() or hash_folder(weights.folder) != weights.hash:
                raise damaged(weights.folder)
            trained = _load(str(weights.folder), weights.hash)
        return replace(trained, name=name, revision=revision or weights.hash, weights=weights)
    folder = Path(name).expanduser()
    with loading(name, DEFAULT_BASE):
        if folder.is_dir():
            name = str(folder.resolve())
            return _load(name, _folder_revision(folder, revision))
        return _load(name, revision or _hub_revision(name))


def load_masked_lm(base: Base) -> Any:
    """`base` again, with its MLM head."""
    with loading(base.name, DEFAULT_BASE):
        model, missing = load_weights(transformers.AutoModelForMaskedLM, base.name, base.revision)
    if missing:
        raise ModelError(
            f"{base.name!r} has no MLM head, so it cannot predict words: it lacks {missing[0]}. "
            f"Use a checkpoint that has one, such as {DEFAULT_BASE}."
        )
    return model


def load_weights(kind: Any, name: str, revision: str | None = None) -> tuple[Any, list[str]]:
    """A frozen float32 model, and the names of the weights that its checkpoint lacks."""
    model, report = kind.from_pretrained(
        name,
        revision=revision,
        dtype=torch.float32,
        output_loading_info=True,
        trust_remote_code=False,
    )
    return model.eval().requires_grad_(False), sorted(report["missing_keys"])


@contextmanager
def loading(name: str, example: str) -> Iterator[None]:
    """Load quietly, and turn any failure into one message."""
    try:
        with quietly(), torch.inference_mode(False):
            yield
    except ModelError:
        raise
    except Exception as error:  # transformers and its back ends share no error class
        raise ModelError(
            f"Cannot load the model {name!r}: {first_line(error).rstrip('.')}. Give the id of a "
            f"Hugging Face model, such as {example}, or the folder of one."
        ) from error


def _load(name: str, revision: str) -> Base:
    source: dict[str, Any] = {"trust_remote_code": False, "revision": revision}
    config = transformers.AutoConfig.from_pretrained(name, **source)
    if config.is_encoder_decoder or type(config) not in transformers.MODEL_FOR_MASKED_LM_MAPPING:
        raise ModelError(
            f"{name!r} is a {config.model_type} model, not a masked encoder. "
            f"Use one such as {DEFAULT_BASE} or roberta-base."
        )
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, **source)
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise ModelError(f"{name!r} has no tokenizer files. Save its tokenizer beside it.")
    model, missing = load_weights(transformers.AutoModel, name, revision)
    if missing := [key for key in missing if not key.startswith("pooler.")]:
        raise ModelError(f"{name!r} lacks weights, such as {missing[0]}. Use a whole checkpoint.")
    if hasattr(model, "pooler"):
        model.pooler = None
    return Base(name, revision, model, tokenizer, _limit(model, tokenizer))


def _limit(model: Any, tokenizer: Any) -> int:
    limit = getattr(model.config, "max_position_embeddings", tokenizer.model_max_length)
    # RoBERTa's kind of position table starts after its padding row.
    table = getattr(getattr(model, "embeddings", None), "position_embeddings", None)
    if (padding := getattr(table, "padding_idx", None)) is not None:
        limit -= padding + 1
    return int(min(limit, tokenizer.model_max_length))


def _hub_revision(name: str) -> str:
    # The Hub's cache keeps a repository's files in a folder named after their commit.
    return Path(str(cached_file(name, "config.json"))).parent.name


def hash_folder(folder: Path) -> str:
    hashes = {}
    for path in folder.iterdir():
        if path.suffix in _MODEL_FILES and path.is_file():
            with path.open("rb") as file:
                hashes[path.name] = hashlib.file_digest(file, "sha256").hexdigest()
    return digest(hashes)


def _folder_revision(folder: Path, expected: str | None) -> str:
    if expected not in (None, revision := hash_folder(folder)):
        raise ModelError(
            f"The files of the base model {str(folder)!r} have changed since this recipe was "
            "saved. Restore them, or give the base and the template afresh."
        )
    return revision


@contextmanager
def quietly() -> Iterator[None]:
    """Hold back transformers' table of unused head weights, and leave its settings as found."""
    verbosity = transformers_logging.get_verbosity()
    bars = transformers_logging.is_progress_bar_enabled()
    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()
    try:
        yield
    finally:
        transformers_logging.set_verbosity(verbosity)
        if bars:
            transformers_logging.enable_progress_bar()
