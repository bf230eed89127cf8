"""The default `greedy` on a sentence embedder, from a cold start to its report, in plain passes.

A plain pass is a fresh process that loads the model in sentence-transformers, and embeds the set's
distinct texts once. Both are timed in processor seconds, so set OMP_NUM_THREADS=1.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.jobs import SETS, data_of, read_job
from benchmarks.processes import flags, measure, run
from benchmarks.setting import processor
from embedders.library import EXAMPLE
from prompt_search.tasks.protocol import all_items

_PLAIN_PASS = """
import json, sys
from sentence_transformers import SentenceTransformer
SentenceTransformer(sys.argv[1], device="cpu").encode(json.load(open(sys.argv[2])))
"""


def distinct_texts(options: dict) -> list[str]:
    splits = read_job(options).splits
    requests = (
        each for task in (splits.dev, splits.test) for each in task.requests(all_items(task))
    )
    return list(dict.fromkeys(text for request in requests for text in request.texts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base", default=EXAMPLE)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--out", type=Path, default="runs/passes")
    args = parser.parse_args()
    if args.out.exists():
        parser.error(f"{args.out} exists, and a resumed run's time would mean nothing")

    print(processor())
    ratios = []
    for name in args.sets:
        with tempfile.TemporaryDirectory() as scratch:
            options, texts = data_of(name, dev=False, scratch=Path(scratch)), Path(scratch, "texts")
            texts.write_text(json.dumps(distinct_texts(options)))
            plain = run([sys.executable, "-c", _PLAIN_PASS, args.base, texts])
        ours = measure(
            *("greedy", "--base", args.base, *flags(options)),
            *("--device", "cpu", "--out", args.out / name),
        )
        ratios.append(ours.processor_seconds / plain.processor_seconds)
        print(
            f"{name:13}{ours.processor_seconds:5.0f} s for {plain.processor_seconds:4.0f} s: "
            f"{ratios[-1]:.1f} plain passes; test {ours.result['best']['test']:.2f}, "
            f"{ours.result['best']['template']!r}",
            flush=True,
        )
    print(f"the median is {median(ratios):.1f}, and the most {max(ratios):.1f}")


if __name__ == "__main__":
    main()
