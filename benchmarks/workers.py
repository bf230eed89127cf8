"""Two one-thread workers against one, on PostgreSQL, and what the storage costs for each trial."""

import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np

import prompt_search
from benchmarks.processes import measure
from benchmarks.searching import templates_for
from benchmarks.setting import load_task, options, timed
from embedders.recipe import Recipe
from prompt_search.runs.identity import COMMAND
from prompt_search.runs.study.database import Database
from prompt_search.runs.study.shared import SharedStudy
from prompt_search.runs.study.study import Study, quiet_optuna
from prompt_search.runs.study.trial import Request
from tests import postgres
from tests.support import write_pairs

_TRIALS, _ITEMS = 200, 128


def empty_trial(study: Study) -> float:
    """Seconds for a trial that scores nothing."""
    wave = [Request(str(n), Recipe(""), "", None, "", _ITEMS, "float32") for n in range(_TRIALS)]
    result = np.zeros(_ITEMS, np.float32), dict.fromkeys([32, 45, 64, 91, _ITEMS], 50.0)
    return timed(lambda: study.run_wave(wave, lambda _: result, lambda _: True))[0] / _TRIALS


def storage_cost(url: str) -> tuple[float, float]:
    """Seconds for a trial that scores nothing: in all, and with the queue's lock held."""
    database, held = Database.at(url), [0.0]

    @contextmanager
    def lock(*names: str, real=database.lock):
        began = time.perf_counter()
        with real(*names) as is_free:
            yield is_free
        held[0] += time.perf_counter() - began

    with (
        quiet_optuna(),
        SharedStudy.joined(database, "cost", {COMMAND: "a search"}) as study,
        patch.object(database, "lock", lock),
    ):
        return empty_trial(study), held[0] / _TRIALS


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--candidates", type=int, default=60)
    parser.add_argument("--pairs", type=int, default=300)
    parser.add_argument("--storage-only", action="store_true")
    args = parser.parse_args()

    os.environ["OMP_NUM_THREADS"] = "1"
    with postgres.running() as server, tempfile.TemporaryDirectory() as scratch:
        whole, locked = storage_cost(server.url)
        print(f"a trial costs {1000 * whole:.0f} ms, {1000 * locked:.0f} of them under the lock")
        with quiet_optuna(), Study.in_file(Path(scratch, "s.db"), {COMMAND: "a search"}) as own:
            print(f"in a run's own SQLite file it costs {1000 * empty_trial(own):.0f} ms")
        if args.storage_only:
            return
        grid, model = Path(scratch, "grid.txt"), prompt_search.load(args.base, device="cpu")
        grid.write_text("\n".join(templates_for(args.candidates, model)), encoding="utf-8")
        pairs = load_task(args.data).pairs
        data = write_pairs(Path(scratch, "pairs.csv"), pairs[:: len(pairs) // args.pairs])
        command = ["grid", "--base", args.base, "--templates", grid, "--data", data]
        command += ["--holdout", 0, "--device", args.device, "--storage", server.url]
        command += ["--no-cache", "--no-readout-search"]
        times = []
        for count in (1, 2):
            own = [*command, "--study", count, "--out", Path(scratch, str(count))]
            with ThreadPoolExecutor(count) as pool:
                ends = list(pool.map(lambda each: measure(*each), [own] * count))
            run, seconds = ends[0].result, max(end.seconds for end in ends)
            times.append((run["search_seconds"], seconds))
            winner = run["best"]["template"]
            print(f"{count}: {times[-1][0]:.0f} s to choose, {seconds:.0f} s in all, {winner}")
        choosing, in_all = np.divide(*times)
        print(f"two workers are {choosing:.2f}× as fast at choosing, and {in_all:.2f}× in all")


if __name__ == "__main__":
    main()
