"""The names in a run's folder, and which model the run stands for. `load` needs no more."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from embedders.errors import ModelError, RunError

STUDY = "study.db"
SHARED = "shared.json"
"""This file takes the study's place where that is in a database, and says which."""
RECORD = "run.json"
REPORT = "report.html"
EXAMPLES = "examples.html"
TABLE = "leaderboard.csv"
ERRORS = "errors.csv"
DOUBTS = "doubtful.csv"
WITH_TEXTS = (EXAMPLES, ERRORS, DOUBTS)
"""Only these files show the user's texts."""
MODEL = "model"
OTHER_WINNER = "winner"
"""This holds the winner while the run stands for something else, or for nothing yet."""
CHECKPOINTS = "checkpoints"


def is_run(folder: Path) -> bool:
    return (folder / STUDY).exists() or (folder / SHARED).exists()


def model_of_run(folder: Path) -> Path:
    """Give the folder of what a run stands for, and refuse a run that has not come to its end."""
    record: dict[str, Any] = {}
    with suppress(OSError, ValueError):  # a model can be used without its record
        record = dict(json.loads((folder / RECORD).read_bytes()))
    if record.get("winner") and record.get("state") in ("running", "interrupted"):
        best = OTHER_WINNER if (folder / OTHER_WINNER).exists() else MODEL
        other = f"its best model so far, {folder / best}"
        for stage in record.get("stages", []):
            if stage["state"] == "finished":
                other = f"a stage that has finished, such as {folder / stage['name']}"
        raise RunError(
            f"The run {str(folder)!r} was stopped, or is still running. Wait for it, or run its "
            f"command again to finish it. To do without that, name {other}."
        )
    if is_run(folder) and not (folder / MODEL).exists():
        raise ModelError(f"The run {str(folder)!r} has no winner yet. Run its command again.")
    return folder / MODEL
