"""What `greedy`, `pipeline` and their peers gain over the best free alternative, on users' jobs.

Each set and method has a process of its own. Its result is added to a file, so that a second call
goes on where the first stopped. Our scores are those of the saved winner. Our times run from a cold
start to the report, and are also given in plain passes: a fresh process that loads the model in
sentence-transformers, and embeds the set's distinct texts once. Set OMP_NUM_THREADS=1.
With --dev no test label is read: a quarter of the training labels is held out in their place.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from functools import cache
from itertools import product
from pathlib import Path
from statistics import fmean, median
from unittest.mock import patch

import numpy as np
import torch

import prompt_search
from benchmarks import free, processes
from benchmarks.jobs import FURTHER, LABELS, RANKINGS, SETS, Job, data_of, read_job
from benchmarks.setting import processor
from prompt_search.runs.run import run_of
from prompt_search.scoring.cache import Cache
from prompt_search.scoring.evaluator import Evaluator
from prompt_search.scoring.system import System
from prompt_search.tasks.protocol import all_items
from reports import wording

OURS = ["greedy", "pipeline"]
PEERS = ["trainer", "setfit", "ten_epochs"]
METHODS = ["free", *OURS, *PEERS]
USUAL_METHODS = [method for method in METHODS if method != "ten_epochs"]
REJECT = 0.1
_PLAIN_PASS = """
import json, sys
from sentence_transformers import SentenceTransformer
SentenceTransformer(sys.argv[1]).encode(json.load(open(sys.argv[2])))
"""


def encoder_of(model, prefixes: bool = False) -> free.Encode:
    """Embed with sentence-transformers, each list once. e5's files do not name its prefixes."""
    prompts = {"default": "query: ", "query": "query: ", "document": "passage: "}

    @cache
    def encode(texts: tuple[str, ...], role: str) -> np.ndarray:
        prompt = prompts[role] if prefixes else None
        return model.encode(list(texts), prompt=prompt, normalize_embeddings=True)

    return lambda texts, role="default": encode(tuple(texts), role)


def run_free(job: Job, args: argparse.Namespace) -> dict:
    from sentence_transformers import SentenceTransformer

    encode = encoder_of(SentenceTransformer(args.base), prefixes="e5-" in args.base)
    name, answers = free.best_free(job, encode)
    shipped = job.score(job.judge(free.as_shipped(job, encode)[1]))
    return {"what": f"{name}; as shipped, {shipped:.1f}", "values": job.judge(answers)}


def run_peer(method: str, job: Job, args: argparse.Namespace) -> dict:
    from benchmarks import peers

    model = getattr(peers, method)(args.base, job.splits.dev, args.seconds)
    name, answers = free.for_labels(job, encoder_of(model), free.LOGISTIC)
    return {"what": name, "values": job.judge(answers)}


def run_ours(method: str, job: Job, options: dict, args: argparse.Namespace) -> dict:
    out = args.out / f"{args.sets[0]}-{method}"
    shutil.rmtree(out, ignore_errors=True)  # a resumed run's time would mean nothing
    with tempfile.TemporaryDirectory() as cold, patch.dict(os.environ, PROMPT_SEARCH_CACHE=cold):
        used = processes.measure(
            method, "--base", args.base, *_flags(options), "--out", out, cache=cold
        )
        run = run_of(out)
        model, winner = prompt_search.load(run.winner), run.record.winner
        values = _values(model, job)
    assert abs(job.score(values) - run.best.test) < 0.15, (job.score(values), run.best.test)
    alone = winner.vectors_alone.test.score if winner.vectors_alone else run.best.test
    what = f"its vectors alone, {alone:.1f}; {wording.whole_system(winner)}"
    line = {"what": what + _refusals(model, job, options), "values": values}
    seconds = used.processor_seconds
    return line | {"seconds": seconds, "passes": seconds / _plain_pass(job, args.base)}


def _flags(options: dict) -> list[str]:
    return [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]


def _plain_pass(job: Job, base: str) -> float:
    tasks = job.splits.dev, job.splits.test
    requests = (request for task in tasks for request in task.requests(all_items(task)))
    texts = list(dict.fromkeys(text for request in requests for text in request.texts))
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "texts.json")
        path.write_text(json.dumps(texts))
        return processes.run([sys.executable, "-c", _PLAIN_PASS, base, path]).processor_seconds


def _values(model: prompt_search.Model, job: Job) -> np.ndarray:
    """Judge the saved model. A ranking comes from the cache, as its documents take minutes."""
    items = job.test.items
    if job.kind == "labels":
        return job.judge(
            [{one} if isinstance(one, str) else {*one} for one in model.predict(items)]
        )
    if job.kind == "rankings":
        system = System(model.recipe, model.predictor)
        return Evaluator(model.embedders, Cache()).outputs(system, job.splits.test).clip(min=0)
    first, second = (model.encode(side) for side in zip(*items, strict=True))
    return job.judge(model.similarity_pairwise(first, second).tolist())


def _refusals(model: prompt_search.Model, job: Job, options: dict) -> str:
    """Where a set has texts that belong to no class, say how many of each kind are refused."""
    path = Path(options["data"]).with_name("out-of-scope.txt")
    if "test_data" not in options or not path.is_file():
        return ""
    outside, inside = (
        fmean(label is None for label in model.predict(texts, reject=REJECT))
        for texts in (path.read_text(encoding="utf-8").splitlines(), job.test.items)
    )
    return f"; reject={REJECT} refuses {outside:.1%} out of scope, and {inside:.1%} of test"


def options_of(name: str, args: argparse.Namespace) -> dict:
    options = data_of(name, dev=args.dev, scratch=args.out)
    if "sides" in options:
        options["sides"] = args.sides
    return options


def run_one(args: argparse.Namespace) -> None:
    [name], [method] = args.sets, args.methods
    options = options_of(name, args)
    job, began = read_job(options), time.process_time()
    if method in OURS:
        line = run_ours(method, job, options, args)
    elif method in PEERS:
        line = run_peer(method, job, args)
    else:
        line = run_free(job, args)
    line.setdefault("seconds", time.process_time() - began)
    line |= {"set": name, "method": method, "threads": torch.get_num_threads()}
    line["values"] = line["values"].tolist()
    with (args.out / "results.jsonl").open("a") as file:
        print(json.dumps(line), file=file)


def results(args: argparse.Namespace) -> dict:
    lines = map(json.loads, (args.out / "results.jsonl").read_text().splitlines())
    return {(line["set"], line["method"]): line for line in lines}


def show(args: argparse.Namespace) -> None:
    """Print each score, with its paired gain over the method of --over."""
    found, gains, passes = results(args), {}, defaultdict(list)
    for name in args.sets:
        job = read_job(options_of(name, args))
        print(f"\n{name}")
        for line in filter(None, (found.get((name, method)) for method in args.methods)):
            score = f"{job.score(np.array(line['values'])):.2f}"
            if (name, args.over) in found and line["method"] != args.over:
                gain = job.gain(line["values"], found[name, args.over]["values"])
                gains[name, line["method"]] = gain[0]
                score += ", {:+.1f} ({:+.1f} to {:+.1f})".format(*gain)
            took = f"{line['seconds']:.0f} s"
            if "passes" in line:
                passes[line["method"]].append(line["passes"])
                took += f", or {line['passes']:.1f} plain passes"
            print(f"  {line['method']}: {score}, in {took}; {line['what']}")
    print(f"\n{processor()}")
    for method, each in passes.items():
        print(f"{method}: a median of {median(each):.1f} plain passes, and at most {max(each):.1f}")
    groups = {"labels": LABELS, "rankings": RANKINGS, "all sets": SETS}
    for method, group in product(args.methods, groups):
        if all((name, method) in gains for name in groups[group]):
            mean = fmean(gains[name, method] for name in groups[group])
            print(f"{method}, on {group}: a mean gain of {mean:+.2f} over {args.over}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--sets", nargs="+", choices=SETS | FURTHER, default=list(SETS))
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=USUAL_METHODS)
    parser.add_argument("--over", choices=METHODS, default="free")
    parser.add_argument("--sides", choices=["both", "query"], default="both")
    parser.add_argument("--out", type=Path, default="runs/suite", help="one for each setting")
    parser.add_argument("--seconds", type=float, default=240, help="for each peer's training")
    parser.add_argument("--dev", action="store_true")
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.here:
        return run_one(args)

    args.out.mkdir(parents=True, exist_ok=True)
    (args.out / "results.jsonl").touch()
    for method, name in product(args.methods, args.sets):
        if (name, method) not in results(args) and (method not in PEERS or name in LABELS):
            one = [*sys.argv[1:], "--here", "--sets", name, "--methods", method]
            subprocess.run([sys.executable, "-m", "benchmarks.suite", *one], check=True)
    return show(args)


if __name__ == "__main__":
    main()
