"""Time and peak memory to read a file, and to search on it, as its rows grow tenfold."""

import csv
import tempfile
from itertools import cycle, islice
from pathlib import Path

from benchmarks.processes import measure
from benchmarks.setting import load_task, options

SHAPES = {
    ("sentence1", "sentence2", "score"): lambda n, a, b, score: (a, b, score),
    ("text", "label"): lambda n, a, b, score: (a, f"topic {n % 50}"),
    ("query", "answer"): lambda n, a, b, score: (a, b),
}


def main() -> None:
    parser = options(__doc__)
    parser.set_defaults(base="google/bert_uncased_L-2_H-128_A-2")
    parser.add_argument("--rows", type=int, default=10_000)
    args = parser.parse_args()

    pairs = load_task(args.data).pairs
    for header, shape in SHAPES.items():
        for count in (args.rows, 10 * args.rows):
            with tempfile.TemporaryDirectory() as scratch:
                data = Path(scratch, "data.csv")
                with data.open("w", newline="", encoding="utf-8") as file:
                    numbered = enumerate(islice(cycle(pairs), count))  # so that no text repeats
                    rows = (shape(n, f"{n} {a}", f"{n} {b}", s) for n, (a, b, s) in numbered)
                    csv.writer(file).writerows([header, *rows])
                reading = measure("data", data)
                searching = measure(
                    *("grid", "--base", args.base, "--data", data, "--device", args.device),
                    *("--max-candidates", 8, "--no-readout-search", "--no-cache"),
                    *("--out", Path(scratch, "run")),
                )
            task = reading.result["task"]
            print(f"{task:16}{count:8,} rows  read {reading}  search {searching}", flush=True)


if __name__ == "__main__":
    main()
