"""The options that `train`, `optiprompt` and `finetune` share."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from embedders.errors import SettingError, check_keywords
from embedders.precision import Precision
from embedders.recipe import Denoising, Readout, check_choice
from embedders.template import check_template
from embedders.training.method import Views
from prompt_search.settings.budget import parse_duration
from prompt_search.settings.values import Named
from prompt_search.tasks.finding import FileOptions
from reports.record import Status

_COUNTS = ("batch_size", "epochs", "max_steps", "sentence_tokens", "held_tokens")
_RATES = ("learning_rate", "temperature")


class SharedOptions(FileOptions, total=False):
    """docs/training.md says what each is when it is left out, or None."""

    # What is trained.
    template: str | None
    readout: Readout | None
    max_length: int | None
    sentence_tokens: int | None
    # The schedule.
    batch_size: int | None
    learning_rate: float | None
    epochs: int | None
    max_steps: int | None
    time_limit: str | float | None
    seed: int
    # What is scored, and where the run goes.
    test_data: Named
    data_dir: str | Path | None
    encoding: str
    out: str | Path | None
    # The machine.
    device: str
    precision: Precision
    held_tokens: int | None
    cache: bool
    trust_remote_code: bool
    progress: Callable[[Status], None] | None


class Options(SharedOptions, total=False):
    """Those of contrastive training."""

    data: Named
    second_template: str | None
    unlabelled: bool
    views: Views | None
    denoising: Denoising | None
    head: bool | None
    temperature: float | None


def check_options(options: Mapping[str, Any], seeds: int = 1, known: type = Options) -> None:
    if seeds < 1:
        raise SettingError(f"--seeds {seeds} must be at least 1.")
    check_keywords(options, known)
    for name in (*_COUNTS, *_RATES):
        value, least = options.get(name), 1 if name == "batch_size" else 0
        if isinstance(value, int | float) and not least < value < math.inf:
            raise SettingError(f"--{name.replace('_', '-')} {value} must be more than {least}.")
    if (seed := options.get("seed", 0)) < 0:
        raise SettingError(f"The seed {seed} must not be negative.")
    parse_duration(options.get("time_limit"))
    check_choice("precision", options.get("precision", "auto"), Precision)
    check_choice("kind of views", options.get("views") or "templates", Views)
    check_choice("denoising", options.get("denoising") or "none", Denoising)
    if (second := options.get("second_template")) is not None:
        check_template(second, masked=False)
