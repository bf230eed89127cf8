"""The default `greedy`, from a cold start to its report, in plain passes.

A plain pass is a float32 transformers loop over STS-B dev with the paper's template. It is timed
half before each search and half after, since a shared machine's speed drifts.
"""

import argparse
from pathlib import Path
from statistics import median

import torch

from benchmarks.processes import measure
from benchmarks.setting import PlainLoop, load_task, processor
from embedders.recipe import DEFAULT_BASE
from embedders.template import PAPER_TEMPLATE
from prompt_search.tasks.protocol import all_items


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base", default=DEFAULT_BASE)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--out", type=Path, default="runs/greedy-benchmark")
    args = parser.parse_args()

    task, plain = load_task("stsb:dev"), PlainLoop(args.base, torch.device("cpu"))
    print(processor())
    lines = []
    for seed in args.seeds:
        out = args.out / f"seed-{seed}"
        if out.exists():
            parser.error(f"{out} exists, and a resumed run's time would mean nothing")
        with plain.timing(PAPER_TEMPLATE, task.texts(all_items(task))) as halves:
            command = ["greedy", "--base", args.base, "--seed", seed, "--device", "cpu"]
            used = measure(*command, "--out", out)
        best, passes = used.result["best"], used.seconds / sum(halves)
        lines.append((passes, best["dev"]))
        print(
            f"seed {seed}: {used}, {passes:.2f} plain passes; "
            f"dev {best['dev']:.2f}, test {best['test']:.2f}: {best['template']}",
            flush=True,
        )
    print(
        "the medians: {:.2f} plain passes, dev {:.2f}".format(
            *map(median, zip(*lines, strict=True))
        )
    )


if __name__ == "__main__":
    main()
