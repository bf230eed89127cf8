"""Time and peak memory as the candidates, the pairs and the lines to embed grow tenfold.

Each case is a command in a process of its own. A small model keeps it short, and makes the costs
around the model as visible as they can be.
"""

import csv
import tempfile
from itertools import cycle, islice
from pathlib import Path

import prompt_search
from benchmarks.processes import measure
from benchmarks.searching import templates_for
from benchmarks.setting import load_task, options


def main() -> None:
    parser = options(__doc__)
    parser.set_defaults(base="google/bert_uncased_L-2_H-128_A-2")
    parser.add_argument("--candidates", type=int, default=50)
    parser.add_argument("--lines", type=int, default=100_000)
    args = parser.parse_args()

    pairs, model = load_task(args.data).pairs, prompt_search.load(args.base, device="cpu")
    with tempfile.TemporaryDirectory() as scratch:
        grid, data, lines = (Path(scratch, name) for name in ("grid.txt", "pairs.csv", "lines.txt"))
        for candidates, copies in [
            (args.candidates, 1),
            (10 * args.candidates, 1),
            (args.candidates, 10),
        ]:
            grid.write_text("\n".join(templates_for(candidates, model)), encoding="utf-8")
            with data.open("w", newline="", encoding="utf-8") as file:
                # Numbered, so that no copy of a text is embedded for free.
                rows = ((f"{n} {a}", f"{n} {b}", s) for n in range(copies) for a, b, s in pairs)
                csv.writer(file).writerows(rows)
            used = measure(
                *("grid", "--base", args.base, "--templates", grid, "--data", data, "--no-cache"),
                *("--holdout", 0, "--sample", 0),
                *("--device", args.device, "--out", Path(scratch, f"{candidates}-{copies}")),
            )
            case = f"{candidates:,} candidates, {copies * len(pairs):,} pairs"
            seconds = used.result["search_seconds"]
            print(f"{case:32}{seconds:7.1f} s {used.megabytes:6.0f} MB", flush=True)
        for count in (args.lines, 10 * args.lines):
            with lines.open("w", encoding="utf-8") as file:
                starts = (" ".join(pair.first.split()[:5]) for pair in islice(cycle(pairs), count))
                file.writelines(f"{n} {start}\n" for n, start in enumerate(starts))
            used = measure(
                *("embed", args.base, lines, "--output", Path(scratch, "vectors.npy")),
                *("--device", args.device),
            )
            print(f"{f'embed, {count:,} lines':32}{used}", flush=True)


if __name__ == "__main__":
    main()
