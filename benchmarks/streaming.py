"""The peak memory of `predict` and `embed`, as a file's rows grow."""

import argparse
import csv
import tempfile
from itertools import cycle, islice
from pathlib import Path

from benchmarks.processes import measure
from benchmarks.setting import load_task


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", help="a run on labelled texts")
    parser.add_argument("--data", default="stsb:dev")
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 1_000_000])
    args = parser.parse_args()

    sentences = [text for pair in load_task(args.data).pairs for text in pair[:2]]
    for count in args.rows:
        with tempfile.TemporaryDirectory() as scratch:
            data = Path(scratch, "data.csv")
            with data.open("w", newline="", encoding="utf-8") as file:
                numbered = enumerate(islice(cycle(sentences), count))  # so that no text repeats
                csv.writer(file).writerow(["id", "text"])
                csv.writer(file).writerows((n, f"{text} {n}") for n, text in numbered)
            for command, output in [("predict", "labelled.csv"), ("embed", "vectors.parquet")]:
                used = measure(command, args.run, data, "--output", Path(scratch, output))
                print(f"{command:8}{count:10,} rows {used}", flush=True)


if __name__ == "__main__":
    main()
