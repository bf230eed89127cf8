"""Leaves a run of each kind half done, beside an unbroken one. It runs on the release's code."""

import json
import shutil
import sys
from contextlib import suppress
from pathlib import Path

import prompt_search
from tests.released.surface import TEMPLATES, TINY, write_files

TEXT = "A man plays a guitar."
SMALL = {"data": "dev.csv", "test_data": "test.csv", "device": "cpu", "cache": False}
STEPS = {"max_steps": 12, "corpus": "texts.txt"}
GRID = prompt_search.Grid([*TEMPLATES, "[X] or [MASK].", "[X] means [MASK].", "[MASK] : [X]"])
BATCH = {"batch_size": 8, "learning_rate": 3e-4}

COMMANDS = {
    "search": lambda **more: prompt_search.search(TINY, generator=GRID, **SMALL, **more),
    "optiprompt": lambda **more: prompt_search.optiprompt(
        TINY, max_candidates=4, batch_size=8, **STEPS, **SMALL, **more
    ),
    "train": lambda **more: prompt_search.train(TINY, seeds=2, **BATCH, **STEPS, **SMALL, **more),
    "pipeline": lambda **more: prompt_search.pipeline(
        TINY,
        search={"readout_search": False, "max_candidates": 3},
        optiprompt={"batch_size": 8, "max_candidates": 1},
        train=BATCH,
        **STEPS,
        **SMALL,
        **more,
    ),
}


def outcome(run):
    return {
        "recipe": run.best.recipe,
        "scores": [run.best.dev, run.best.test],
        "vector": prompt_search.load(run, device="cpu").encode(TEXT).tolist(),
    }


def leave_half_done(kind):
    write_files()
    updates = []
    unbroken = COMMANDS[kind](progress=updates.append)
    expected = outcome(unbroken) | {"folder": str(unbroken.path), "updates": len(updates)}
    Path("expected.json").write_text(json.dumps(expected))
    shutil.move(unbroken.path, "unbroken")
    del updates[len(updates) // 2 :]

    def interrupt(status):
        if not updates:
            raise KeyboardInterrupt
        updates.pop()

    with suppress(KeyboardInterrupt):
        COMMANDS[kind](progress=interrupt)


if __name__ == "__main__":
    leave_half_done(sys.argv[1])
