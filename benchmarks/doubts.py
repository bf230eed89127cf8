"""How well the rows that a report calls doubtful match labels that were swapped at random.

A tenth of a training file's labels is swapped for other ones, and `grid` is run on it with no
prefix to try. The run's `doubtful.csv` is then set against the swapped rows. The first run is on
the file as it is.
"""

import argparse
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import prompt_search

MINI_LM = "sentence-transformers/all-MiniLM-L6-v2"


class Found(NamedTuple):
    rows: int
    swapped: set[int]
    named: set[int]

    @property
    def precision(self) -> float:
        return 100 * len(self.named & self.swapped) / max(len(self.named), 1)

    @property
    def recall(self) -> float:
        return 100 * len(self.named & self.swapped) / len(self.swapped)


def swap_labels(table: pd.DataFrame, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Give a tenth of the rows another label. Return the table, and those rows' positions."""
    rng = np.random.default_rng(seed)
    names, classes = np.unique(list(table.label), return_inverse=True)
    places = rng.choice(len(table), len(table) // 10, replace=False)
    classes[places] = (classes[places] + rng.integers(1, len(names), len(places))) % len(names)
    return table.assign(label=names[classes]), places


def measure(file: Path, base: str, seed: int | None) -> Found:
    """Without a seed, no label is swapped."""
    table, places = pd.read_csv(file), np.arange(0)
    if seed is not None:
        table, places = swap_labels(table, seed)
    with tempfile.TemporaryDirectory() as folder:
        data, out = Path(folder, "labels.csv"), Path(folder, "run")
        table.to_csv(data, index=False)
        prompt_search.search(base, data, prompt_search.Grid(["[X]"]), readout_search=False, out=out)
        named = set(pd.read_csv(out / "doubtful.csv").row)
    return Found(len(table), set(places + 2), named)  # the header is row 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", help="each with the columns text and label")
    parser.add_argument("--base", default=MINI_LM)
    parser.add_argument("--seeds", type=int, default=5)
    args = parser.parse_args()

    for file in args.files:
        clean = measure(file, args.base, None)
        print(f"{file}: {len(clean.named)} of {clean.rows} rows are named as it is.", flush=True)
        swapped = [measure(file, args.base, seed) for seed in range(args.seeds)]
        for name in ("precision", "recall"):
            values = [getattr(found, name) for found in swapped]
            print(f"  {name}: {np.mean(values):.1f}, by seed", *(f"{v:.1f}" for v in values))


if __name__ == "__main__":
    main()
