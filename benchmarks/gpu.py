"""Check a GPU, with no network: first that it agrees with the CPU, and then how fast it is.

The model is an untrained one of bert-base's size, and the data is the bundled starter set. The
table is in Markdown, to be pasted into a report. The exit status is 1 if any check fails.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
import transformers

import prompt_search
from benchmarks.searching import choose
from benchmarks.setting import RANDOM_BASE, PlainLoop, load_task, resolve_base, timed
from benchmarks.training import FourPasses, ours
from embedders.devices import choose_device
from embedders.local.attention import serves_at_once
from embedders.template import PAPER_TEMPLATE
from embedders.training.examples import Examples
from embedders.training.learner import training_precision


@dataclass(frozen=True)
class Sizes:
    """The CPU's share of the work is small, so that a slow one does not hold the check up."""

    compared_pairs: int = 64
    timed_pairs: int = 600
    templates: int = 40
    batch: int = 64
    model: dict | None = None


VERDICTS = {True: "passes", False: "**fails**", None: ""}
Row = tuple[str, str, bool | None]
"""A row has what was measured, the result, and whether that passes. A speed has no bar."""


def parity(base: str, device: str, pairs: list, scratch: Path) -> Iterator[Row]:
    texts = [text for pair in pairs for text in pair[:2]]
    on_cpu, model = (prompt_search.load(base, device=each) for each in ("cpu", device))
    expected = on_cpu.encode(texts, precision="float32", convert_to_tensor=True)
    for precision, bar in {"float32": 0.001, model.embedder.resolve("auto"): 0.15}.items():
        vectors = model.encode(texts, precision=precision, convert_to_tensor=True).cpu()
        # An untrained model's vectors are all alike, so a cosine would pass anything.
        error = float((vectors - expected).norm() / (expected - expected.mean(0)).norm())
        yield f"encoding in {precision}", f"off by {error:.1e} of the spread", error < bar

    grid = prompt_search.read_grid().templates[::7][:4]
    options = {"holdout": 0, "cache": False, "readout_search": False}
    exact, raced = (
        prompt_search.search(base, pairs, prompt_search.Grid(grid), **options | own)
        for own in (
            {"device": "cpu", "precision": "float32", "exhaustive": True, "out": scratch / "cpu"},
            {"device": device, "out": scratch / "raced"},
        )
    )
    scores = {entry.template: entry.dev.score for entry in exact.record.entries}
    gap, regret = raced.best.dev - scores[raced.best.template], exact.best.dev - raced.best.dev
    yield "the race's winning score", f"off by {abs(gap):.3f} points", abs(gap) < 0.1
    yield "the race's winner", f"{max(regret, 0):.2f} points behind the best", regret < 1

    expected = gradient(base, "cpu", "float32", texts[:8])
    mixed = training_precision("auto", model.embedder)
    for precision, bar in {"float32": 0.999, mixed: 0.9}.items():
        cosine = float(
            torch.cosine_similarity(gradient(base, device, precision, texts[:8]), expected, 0)
        )
        yield f"a step's gradient in {precision}", f"a cosine of {cosine:.4f}", cosine > bar


def gradient(base: str, device: str, precision: str, texts: list[str]) -> torch.Tensor:
    """Without dropout or a new head, both of which each device draws for itself."""
    learner = ours(base, device, len(texts), precision=precision).learner
    learner.projection = torch.nn.Identity()
    batch = Examples([texts])
    learner.loss(batch, learner.vectors(batch)).backward()
    parts = [each.grad.flatten().cpu() for each in learner.trained if each.grad is not None]
    return torch.cat(parts).double()


def speeds(base: str, device: str, pairs: list, sizes: Sizes, scratch: Path) -> Iterator[Row]:
    texts = [text for pair in pairs for text in pair[:2]]
    model = prompt_search.load(base, device=device)
    embedder, precision = model.embedder, model.embedder.resolve("auto")
    plain = PlainLoop(base, embedder.device)
    a_pass = best_of(lambda: plain.encode(PAPER_TEMPLATE, texts))
    own = best_of(lambda: model.encode(texts))
    yield f"encoding in {precision}", f"{len(texts) / own:,.0f} texts a second", None
    yield "against a plain float32 loop", f"{a_pass / own:.1f}×", None
    head_width = embedder.width // embedder.base.model.config.num_attention_heads
    at_once = serves_at_once(embedder.device, getattr(torch, precision), head_width)
    yield "attention calls a layer", "one" if at_once else "one for each length", None

    grid = prompt_search.read_grid().templates[: sizes.templates]
    asked = argparse.Namespace(
        data=pairs, device=device, exhaustive=False, precision="auto", cache=False
    )
    seconds = choose(base, grid, asked, scratch / "timed").record.search_seconds
    yield f"racing {len(grid)} templates", f"{seconds / a_pass:.1f} plain passes", None

    examples, theirs = Examples([texts]), FourPasses(base, embedder.device)
    stepper = ours(base, device, sizes.batch, precision=training_precision("auto", embedder))
    own = best_of(lambda: stepper.step(examples, 1))
    plain_step = best_of(lambda: theirs.step(list(examples.batch(1, sizes.batch, 0).columns[0])))
    step = f"a step at batch {sizes.batch} in {stepper.learner.precision}"
    yield step, f"{own:.2f} s, {plain_step / own:.1f}× four plain passes", None


def best_of(work) -> float:
    """The first turn also warms the device up."""
    return min(timed(work)[0] for _ in range(2))


def check(device: str, sizes: Sizes) -> bool:
    """Print the table, and say whether every check has passed."""
    pairs = [tuple(pair) for pair in load_task("starter:dev").pairs[: sizes.timed_pairs]]
    has_passed = True
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        words = [
            *(text for pair in pairs for text in pair[:2]),
            *prompt_search.read_grid().templates,
        ]
        (scratch / "base").mkdir()
        base = resolve_base(RANDOM_BASE, words, scratch / "base", **sizes.model or {})
        name = torch.cuda.get_device_name(device) if device.startswith("cuda") else device
        versions = f"torch {torch.__version__}, transformers {transformers.__version__}"
        print(f"| {name}, {versions} | result | |\n|---|---|---|")
        compared = pairs[:: len(pairs) // sizes.compared_pairs]
        for rows in (
            parity(base, device, compared, scratch),
            speeds(base, device, pairs, sizes, scratch),
        ):
            for what, result, passes in rows:
                print(f"| {what} | {result} | {VERDICTS[passes]} |", flush=True)
                has_passed &= passes is not False
    return has_passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto")
    device = choose_device(parser.parse_args().device)
    if device.type == "cpu":
        sys.exit("torch finds no GPU on this machine.")
    sys.exit(not check(str(device), Sizes()))


if __name__ == "__main__":
    main()
