"""What a search for a soft prompt gains: one default run, random search and TPE, over seeds."""

import argparse
from pathlib import Path
from statistics import fmean, stdev
from unittest.mock import patch

import prompt_search
from prompt_search.steps.training import soft_prompt

WAYS = {  # the candidates, and how many of them come before TPE's first
    "one default run": (1, 1),
    "random search": (soft_prompt.CANDIDATES, soft_prompt.CANDIDATES),
    "TPE": (soft_prompt.CANDIDATES, soft_prompt.RANDOM_TRIALS),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--base", default="google/bert_uncased_L-2_H-128_A-2")
    parser.add_argument("--max-steps", type=int, default=40)
    parser.add_argument("--sample", type=int, default=300, help="pairs of dev")
    parser.add_argument("--batch-size", type=int, default=32)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--out", type=Path, default=Path("runs/tuning"))
    shared = vars(parser.parse_args())
    base, out, seeds = (
        prompt_search.load(shared.pop("base")),
        shared.pop("out"),
        shared.pop("seeds"),
    )
    shared["views"] = "dropout"  # the paper's OptiPrompt
    for name, (candidates, at_random) in WAYS.items():
        with patch.object(soft_prompt, "RANDOM_TRIALS", at_random):
            runs = [
                prompt_search.optiprompt(
                    base, out=out / f"{name} {seed}", seed=seed, max_candidates=candidates, **shared
                )
                for seed in range(seeds)
            ]
        steps = fmean(sum(len(c.losses) for c in run.record.training.courses) for run in runs)
        line = f"{name:16} {steps:4.0f} steps"
        for split in ("dev", "test"):
            scores = [getattr(run.best, split) for run in runs]
            each = ", ".join(f"{score:.2f}" for score in scores)
            line += f"  {split} {fmean(scores):.2f} ± {stdev(scores):.2f} ({each})"
        print(line, flush=True)


if __name__ == "__main__":
    main()
