"""How the time and the memory of the default `greedy` grow with the rows and with the classes.

The texts are real ones from the public data. No set there has so many labels, so a text's class is
the rarest listed word that it holds, by number. The queries are SNLI's, among many other texts.
Each score is set beside that of a plain baseline which has met every row.
"""

import argparse
import csv
import json
import os
import random
import re
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from benchmarks.processes import measure
from benchmarks.setting import processor
from embedders.library import EXAMPLE

_LINES = ["corpus/wikipedia-sentences.txt", "senteval/SST/binary/*", "senteval/STS/*/STS.input.*"]
_TABLES = ["banking77/*.csv", "stsb/stsb-en-*.csv"]
_CLASSES_OF_MANY_ROWS, _ROWS_A_CLASS, _QUERIES = 100, 10, 2000


def real_texts(folder: Path) -> list[str]:
    cells = []
    for path in (path for pattern in _LINES for path in sorted(folder.glob(pattern))):
        cells += re.split("[\t\n]", path.read_text(encoding="utf-8"))
    for path in (path for pattern in _TABLES for path in sorted(folder.glob(pattern))):
        cells += (cell for row in _rows(path) for cell in row)
    texts = list({cell.lower(): cell for cell in cells if len(cell.split()) >= 4}.values())
    random.Random(0).shuffle(texts)
    return texts


def by_word(texts: list[str], words: int) -> list[list[str]]:
    """Group the texts by the rarest of the most frequent words that each holds."""
    held = [set(re.findall("[a-z]{3,}", text.lower())) - ENGLISH_STOP_WORDS for text in texts]
    counts = Counter(word for own in held for word in sorted(own))
    ranks = {word: rank for rank, (word, _) in enumerate(counts.most_common(words))}
    groups = defaultdict(list)
    for text, own in zip(texts, held, strict=True):
        if own & ranks.keys():
            groups[max(ranks.get(word, -1) for word in own)].append(text)
    return sorted(groups.values(), key=len, reverse=True)


def many_rows(texts: list[str], count: int, folder: Path, scratch: Path) -> list[object]:
    """A text with none of the words is in a further class."""
    groups = by_word(texts, _CLASSES_OF_MANY_ROWS)
    labels = {text: number for number, group in enumerate(groups, start=1) for text in group}
    rows = [(text, f"class {labels.get(text, 0)}") for text in texts[:count]]
    return _labelled(scratch, rows)


def many_classes(texts: list[str], count: int, folder: Path, scratch: Path) -> list[object]:
    groups = [group for group in by_word(texts, 5000) if len(group) >= _ROWS_A_CLASS]
    drawn = enumerate(random.Random(0).sample(groups, count))
    rows = [(text, f"class {number}") for number, group in drawn for text in group[:_ROWS_A_CLASS]]
    return _labelled(scratch, rows)


def many_documents(texts: list[str], count: int, folder: Path, scratch: Path) -> list[object]:
    """Write a BEIR folder, in which half of the queries are dev and half are test."""
    triplets = _rows(folder / "corpus/snli-triplets.csv")[1:]
    asked = list({premise: entailed for premise, entailed, _ in triplets}.items())[:_QUERIES]
    answers, queries = zip(*asked, strict=True)
    documents = list(dict.fromkeys([*answers, *texts]))[:count]
    for name, column in [("corpus", documents), ("queries", queries)]:
        lines = (json.dumps({"_id": f"{name}{n}", "text": text}) for n, text in enumerate(column))
        (scratch / f"{name}.jsonl").write_text("\n".join(lines))
    (scratch / "qrels").mkdir()
    for first, split in enumerate(["dev", "test"]):
        lines = (f"queries{n}\tcorpus{n}\t1\n" for n in range(first, len(queries), 2))
        (scratch / f"qrels/{split}.tsv").write_text("query-id\tcorpus-id\tscore\n" + "".join(lines))
    return ["--data", scratch, "--sides", "both"]


CASES = {
    "rows": (many_rows, 10_000),
    "documents": (many_documents, 10_000),
    "classes": (many_classes, 200),
}


def _rows(path: Path) -> list[list[str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def _labelled(scratch: Path, rows: list[tuple[str, str]]) -> list[object]:
    path = scratch / "labelled.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("text", "label"), *rows])
    return ["--data", path]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base", default=EXAMPLE)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    args = parser.parse_args()

    folder = Path(os.environ["PROMPT_SEARCH_DATA"])
    texts = real_texts(folder)
    print(f"{processor()}; {len(texts):,} texts")
    for name in args.cases:
        (write, fewest), seconds = CASES[name], []
        for count in (fewest, 10 * fewest):
            with tempfile.TemporaryDirectory() as scratch:
                Path(scratch, "data").mkdir()
                data, out = write(texts, count, folder, Path(scratch, "data")), Path(scratch, "run")
                used = measure(
                    "greedy", "--base", args.base, *data, "--device", "cpu", "--out", out
                )
            seconds.append(used.processor_seconds)
            scores = {
                kind: line["test"]["score"] for kind, line in used.result["baselines"].items()
            }
            print(
                f"{count:7,} {name:10}{seconds[-1]:5.0f} s {used.megabytes:5.0f} MB; "
                f"test {used.result['best']['test']:.1f}, beside",
                ", ".join(f"{kind} {score:.1f}" for kind, score in scores.items()),
                flush=True,
            )
        print(f"ten times the {name} take {seconds[1] / seconds[0]:.1f} times as long")


if __name__ == "__main__":
    main()
