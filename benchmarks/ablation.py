"""Which parts of the unsupervised recipe matter: each way to train, over several seeds."""

import argparse
from pathlib import Path

from scipy.stats import ttest_ind

import prompt_search
from reports.wording import spread

WAYS = {
    "two templates, denoised": {"views": "templates"},
    "two templates, [PAD] denoising": {"views": "templates", "denoising": "pad"},
    "two templates": {"views": "templates", "denoising": "none"},
    "one template, dropout": {"views": "dropout"},
    "no template, mean": {"readout": "mean"},
    "no template, CLS": {"readout": "cls"},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--base", default="google/bert_uncased_L-2_H-128_A-2")
    parser.add_argument("--learning-rate", type=float, default=3e-4)
    parser.add_argument("--max-steps", type=int, default=40)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--out", type=Path, default=Path("runs/ablation"))
    shared = vars(parser.parse_args())
    base, out, first = shared.pop("base"), shared.pop("out"), None
    for number, (name, way) in enumerate(WAYS.items()):
        record = prompt_search.train(base, out=out / str(number), **shared, **way).record
        tests = [course.test.score for course in record.training.courses]
        first = first or tests
        gap = ttest_ind(tests, first, equal_var=False).confidence_interval()  # Welch's, over seeds
        print(
            f"{name:32} before {record.baselines[0].dev.score:.2f} "
            f"{record.baselines[0].test.score:.2f}  dev {spread(record.training.dev)}  "
            f"test {spread(record.training.test)}  gap {gap.low:+.1f} to {gap.high:+.1f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
