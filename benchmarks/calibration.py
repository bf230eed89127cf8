"""How often the verdict says "more than noise" where the labels are random, so no gain is real.

Each search has its own seed and its own file. They take turns over the kind of task, the kind of
copy, and whether a part is held out or the search is cross-validated. The read-out search is on.
"""

import argparse
import csv
import random
import tempfile
from collections import Counter
from itertools import cycle, product
from pathlib import Path

import prompt_search
from prompt_search.data import BUNDLED
from prompt_search.data.layout.scores import read_pairs
from reports.record import Score

TEMPLATES = [
    f'{prefix} "[X]" {relation} [MASK].'
    for prefix in ("This text", "So")
    for relation in ("means", "is", "or", "is about")
]
PREFIXES = [f"{word}: [X]" for word in ("query", "passage", "topic", "text", "Find", "About")]
HEADERS = {
    "similarity": ("sentence1", "sentence2", "score"),
    "duplicates": ("sentence1", "sentence2", "is_duplicate"),
    "triplets": ("anchor", "positive", "negative"),
    "classification": ("text", "label"),
    "retrieval": ("query", "answer"),
}
CASES = list(product(HEADERS, ("exact", "near"), ("held out", "cross-validated")))
ITEMS, COPIES = 100, 3
GREETINGS = ("Hello,", "Sorry,", "Again:", "Urgent:", "Fwd:")


def random_rows(task: str, rng: random.Random) -> list[list[str]]:
    """Draw texts at random, so that nothing in them tells their labels."""
    pairs = read_pairs(BUNDLED / "starter-dev.csv")
    texts = iter(rng.sample([pair.first for pair in pairs], 3 * ITEMS))
    labels = {
        "similarity": [f"{tenths / 10}" for tenths in range(51)],
        "duplicates": ["yes", "no"],
        "classification": ["red", "green", "blue"],
    }
    rows = []
    for _ in range(ITEMS):
        row = [next(texts) for _ in HEADERS[task]]
        if task in labels:
            row[-1] = rng.choice(labels[task])
        rows.append(row)
    return rows


def nearly(text: str, rng: random.Random) -> str:
    """Add a ticket number or a greeting to a text, or swap two of its letters."""
    at = rng.randrange(len(text) - 1)
    return rng.choice(
        [
            f"{text} (#{rng.randrange(10_000)})",
            f"{rng.choice(GREETINGS)} {text}",
            text[:at] + text[at + 1] + text[at] + text[at + 2 :],
        ]
    )


def gain(base: str, case: tuple[str, str, str], seed: int, scratch: Path, pooled: bool) -> Score:
    """Search one random file, and give the winner's gain over the main baseline."""
    (task, copies, division), rng = case, random.Random(seed)
    rows = random_rows(task, rng) * COPIES
    if copies == "near":
        rows = [[nearly(first, rng), *rest] for first, *rest in rows]
    with (scratch / "data.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([HEADERS[task], *rows])
    run = prompt_search.search(
        base,
        scratch / "data.csv",
        prompt_search.Grid(PREFIXES if pooled else TEMPLATES),
        readout="mean" if pooled else None,
        sides="both" if task == "retrieval" else None,
        task=task,
        holdout=0.25 if division == "held out" else None,
        seed=seed,
        out=scratch / "run",
        cache=False,
    )
    assert run.record.readout and (run.record.folds is None) == (division == "held out")
    return run.record.baselines[0].test_gain


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base", default="google/bert_uncased_L-2_H-128_A-2")
    parser.add_argument("--searches", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--pooled", action="store_true", help="search prefixes and linear maps")
    args = parser.parse_args()

    counts = Counter()
    seeds = range(args.first_seed, args.first_seed + args.searches)
    for seed, case in zip(seeds, cycle(CASES)):
        with tempfile.TemporaryDirectory() as scratch:
            found = gain(args.base, case, seed, Path(scratch), args.pooled)
        print(
            seed, *case, f"{found.score:+.1f} ({found.low:+.1f} to {found.high:+.1f})", flush=True
        )
        for name in (*case, "all"):
            counts[name, "searches"] += 1
            counts[name, "gains"] += found.low > 0
            counts[name, "losses"] += found.high < 0
    print(f"\n{'more than noise':18}searches  gains  losses")
    for name in dict.fromkeys(name for name, _ in counts):
        line = (counts[name, what] for what in ("searches", "gains", "losses"))
        print("{:18}{:8}{:7}{:8}".format(name, *line))


if __name__ == "__main__":
    main()
