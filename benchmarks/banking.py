"""Write the files that docs/results.md measures on, from banking77's train.csv and test.csv.

Each has the same number of questions for every intent. For retrieval, an intent's name stands in
for its help article.
"""

import argparse
from pathlib import Path

import pandas as pd

GRID = """\
template = '{prefix} "[X]" {relation} ([MASK]).'

[slots]
prefix = ["This sentence :", "The banking question"]
relation = ["means", "is about", "asks about", "has the topic"]
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("banking77", type=Path, help="a folder")
    parser.add_argument("--each", type=int, default=10, help="questions for each intent")
    args = parser.parse_args()

    Path("intents.toml").write_text(GRID, encoding="utf-8")
    for split in ("train", "test"):
        rows = pd.read_csv(args.banking77 / f"{split}.csv").groupby("category")
        drawn = rows.sample(args.each, random_state=0)
        drawn.to_csv(f"intents-{split}.csv", index=False)
        answers = drawn["category"].str.replace("_", " ").str.capitalize()
        faq = pd.DataFrame({"question": drawn["text"], "answer": answers})
        faq.to_csv(f"faq-{split}.csv", index=False)


if __name__ == "__main__":
    main()
