"""Whether unsupervised training on a user's own texts pays before fine-tuning, on banking77."""

import argparse
from pathlib import Path
from statistics import fmean, stdev

import pandas as pd
from scipy.stats import ttest_rel

import prompt_search


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("banking77", type=Path, help="a folder")
    parser.add_argument("--base", default="google/bert_uncased_L-2_H-128_A-2")
    parser.add_argument("--each", type=int, default=10, help="labelled examples a class")
    parser.add_argument("--learning-rate", type=float, default=3e-4)
    parser.add_argument("--max-steps", type=int, default=100, help="of each training")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--out", type=Path, default=Path("runs/middle"))
    args = parser.parse_args()

    train, test = (pd.read_csv(args.banking77 / f"{split}.csv") for split in ("train", "test"))
    scores: dict[str, list[float]] = {"straight": [], "with the middle step": []}
    for seed in range(args.seeds):
        labelled = train.groupby("category").sample(args.each, random_state=seed)
        shared = {"data": labelled, "test_data": test, "seed": seed}
        shared |= {"learning_rate": args.learning_rate, "max_steps": args.max_steps}
        out = args.out / f"{seed}"
        middle = prompt_search.train(args.base, train["text"], views="templates", out=out, **shared)
        for name, start in zip(scores, (args.base, middle.winner), strict=True):
            run = prompt_search.finetune(start, out=args.out / f"{seed} {name}", **shared)
            scores[name].append(run.best.test)
            probe = run.record.baselines[0].test.score
            print(f"seed {seed}, {name}: {run.best.test:.2f}, from {probe:.2f}", flush=True)
    for name, each in scores.items():
        print(f"{name:24}{fmean(each):.2f} ± {stdev(each):.2f}")
    gain = ttest_rel(*reversed(scores.values())).confidence_interval()
    print(f"the middle step gains {gain.low:+.1f} to {gain.high:+.1f}, paired over the seeds")


if __name__ == "__main__":
    main()
