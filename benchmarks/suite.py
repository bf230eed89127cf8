"""What `greedy` gains over a sentence embedder as it is shipped, on the jobs that users bring.

Only each set's `train` or `dev` is read. A quarter of it is held out, and the gain is on that.
"""

import argparse
import os
import shutil
import tempfile
from pathlib import Path
from statistics import fmean

import prompt_search
from reports import wording

SETS = {
    "banking77": "train.csv",
    "clinc150": "train.csv",
    "powerplay11": "train.csv",
    "nlupp-hotels": "train.json",
    "paws": "train.csv",
    "covid-qa": "",
    "stackfaq": "",
}


def dev_of(folder: Path, scratch: Path) -> Path:
    """Copy a BEIR folder without its test judgements, so that none of them is scored."""
    (scratch / "qrels").mkdir(parents=True)
    for name in ("corpus.jsonl", "queries.jsonl", "qrels/dev.tsv"):
        shutil.copy(folder / name, scratch / name)
    return scratch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    args = parser.parse_args()

    gains, suite = [], Path(os.environ["PROMPT_SEARCH_DATA"], "suite")
    for name in args.sets:
        with tempfile.TemporaryDirectory() as scratch:
            if SETS[name]:
                data, sides = suite / name / SETS[name], None
            else:
                data, sides = dev_of(suite / name, Path(scratch, name)), "both"
            record = prompt_search.search(
                args.base, data, sides=sides, holdout=0.25, out=Path(scratch, "run"), cache=False
            ).record
        shipped = record.baselines[0]
        gains.append(shipped.test_gain.score)
        print(
            f"{name}: {wording.figure(shipped.test)} as shipped on {wording.size(record.test)}, "
            f"{wording.figure(shipped.test_gain, signed=True)} "
            f"({wording.interval(shipped.test_gain, signed=True)}) in {record.seconds:.0f} s, "
            f"with {wording.whole_recipe(record.winner.recipe)}",
            flush=True,
        )
    print(f"The mean gain is {fmean(gains):+.2f}.")


if __name__ == "__main__":
    main()
