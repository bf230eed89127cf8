"""Peak memory of `greedy` and `pipeline` on 100,000 labelled texts, and on as many documents.

The memory goes to the pool's vectors, so the embedder keeps its width and, for speed, one layer.
"""

import argparse
import csv
import random
import tempfile
from pathlib import Path

from sentence_transformers import SentenceTransformer

from benchmarks.scaling import measure

CLASSES = 100


def write_files(folder: Path, words: list[str], count: int) -> dict[str, list[object]]:
    """Write both files, of random words with one that gives the answer away. Give their options."""
    rng = random.Random(0)

    def text(hint: str) -> str:
        return " ".join([hint, *rng.sample(words, 5)])

    topics = rng.choices(words[:CLASSES], k=count)
    files = {
        "labelled.csv": [("text", "label"), *((text(topic), topic) for topic in topics)],
        "faq.csv": [("query", "answer"), *((text(h), text(h)) for h in map(text, topics))],
    }
    for name, rows in files.items():
        with (folder / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
    return {
        "labelled texts": ["--data", folder / "labelled.csv"],
        "documents": ["--data", folder / "faq.csv", "--sides", "both"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--texts", type=int, default=100_000)
    parser.add_argument("--commands", nargs="+", default=["greedy", "pipeline"])
    args = parser.parse_args()

    model = SentenceTransformer(args.base, config_kwargs={"num_hidden_layers": 1})
    words = sorted(word for word in model.tokenizer.vocab if word.isalpha() and word.isascii())
    with tempfile.TemporaryDirectory() as scratch:
        base = Path(scratch, "base")
        model.save(str(base))
        for name, data in write_files(Path(scratch), words, args.texts).items():
            for command in args.commands:
                steps = ["--max-steps", 4] if command == "pipeline" else []
                _, seconds, megabytes = measure(
                    *(command, "--base", base, *data, *steps, "--max-candidates", 1),
                    *("--device", "cpu", "--no-cache", "--out", Path(scratch, command, name)),
                )
                print(f"{command:9}{name:15}{seconds:6.0f} s {megabytes:6.0f} MB", flush=True)


if __name__ == "__main__":
    main()
