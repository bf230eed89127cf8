"""Does the starter set rank templates as STS-B dev does?

It takes a dozen templates, evenly spaced from the pool's worst on STS-B dev to its best.
"""

import numpy as np
from scipy.stats import spearmanr

import prompt_search
from benchmarks.setting import POOLS, load_task


def main() -> None:
    pool = np.load(POOLS / "bert-base.npz")
    labels = load_task(str(pool["data"])).labels
    scores = np.array([100 * spearmanr(row, labels).statistic for row in pool["float32"]])
    rows = np.argsort(scores)[np.linspace(0, len(scores) - 1, 12).round().astype(int)]
    model, starter = prompt_search.load(str(pool["base"])), []
    print("STS-B  starter")
    for row in rows:
        template = str(pool["templates"][row])
        starter.append(prompt_search.evaluate(model, "starter:dev", template=template).average)
        print(f"{scores[row]:5.2f}  {starter[-1]:7.2f}  {template}", flush=True)
    print(f"Spearman between the two: {spearmanr(scores[rows], starter).statistic:.3f}")


if __name__ == "__main__":
    main()
