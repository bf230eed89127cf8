"""A training step against the straightforward one, and the memory of a batch and of a corpus."""

import resource
import subprocess
import sys
import tempfile
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import torch
import transformers
from torch.nn.functional import cosine_similarity, cross_entropy

from benchmarks.setting import options, processor, resolve_base, timed
from embedders.local.embedder import LocalEmbedder
from embedders.local.prompts import with_prompt
from embedders.recipe import Recipe
from embedders.template import PAPER_PARTNER, PAPER_TEMPLATE
from embedders.training.examples import Examples
from embedders.training.learner import Learner, training_precision
from embedders.training.loop import Stepper
from embedders.training.method import SENTENCE_TOKENS, TEMPERATURE, Method, Schedule
from embedders.training.team import Team
from prompt_search.tasks.reading.sources import Sources
from prompt_search.tasks.reading.training_set import find_training_set


class FourPasses:
    """Each template over the padded batch, and each again with no sentence, for every row."""

    def __init__(self, base: str, device: torch.device) -> None:
        transformers.logging.set_verbosity_error()
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(base)
        self.model = transformers.AutoModel.from_pretrained(base).train().to(device)
        width = self.model.config.hidden_size
        self.head = torch.nn.Sequential(torch.nn.Linear(width, width), torch.nn.Tanh()).to(device)
        self.parameters = [*self.model.parameters(), *self.head.parameters()]
        self.optimiser = torch.optim.AdamW(self.parameters, 1e-5, weight_decay=0, fused=True)

    def step(self, texts: list[str]) -> float:
        first, second = (self._view(t, texts) for t in (PAPER_TEMPLATE, PAPER_PARTNER))
        logits = cosine_similarity(first[:, None], second[None], dim=2) / TEMPERATURE
        loss = cross_entropy(logits, torch.arange(len(texts), device=logits.device))
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.parameters, 1.0)
        self.optimiser.step()
        self.optimiser.zero_grad()
        return loss.item()

    def _view(self, template: str, texts: list[str]) -> torch.Tensor:
        tokenizer, device = self.tokenizer, self.model.device
        prefix, suffix = template.split("[X]")
        before, after = tokenizer(prefix)["input_ids"][:-1], tokenizer(suffix)["input_ids"][1:]
        own = [i[:SENTENCE_TOKENS] for i in tokenizer(texts, add_special_tokens=False)["input_ids"]]
        filled = tokenizer.pad(
            {"input_ids": [before + i + after for i in own]}, return_tensors="pt"
        )
        blank = torch.tensor([before + after] * len(texts), device=device)
        positions = torch.arange(blank.shape[1]).repeat(len(texts), 1)
        positions[:, len(before) :] += torch.tensor([[len(ids)] for ids in own])
        states = self.model(**filled.to(device)).last_hidden_state
        bias = self.model(blank, torch.ones_like(blank), position_ids=positions.to(device))[0]
        mask = tokenizer.mask_token_id
        return self.head(states[filled["input_ids"] == mask] - bias[blank == mask])


def read(corpus: str) -> Examples:
    return find_training_set(Sources(), corpus, "", unlabelled=True, dev=[], test=[]).examples


def ours(
    base: str,
    device: str,
    batch: int,
    prompt: bool = False,
    frozen: bool = False,
    precision: str | None = None,
) -> Stepper:
    """The default method of `train`, or with `prompt` that of `optiprompt`."""
    embedder = LocalEmbedder(base, device=device)
    method = Method(embedder.pin(Recipe(base)), PAPER_PARTNER, "template", projection=True)
    if prompt:
        method = Method(with_prompt(embedder, method.recipe), frozen=frozen)
    learner = Learner(embedder, method, precision=precision or training_precision("auto", embedder))
    return Stepper(learner, Schedule(batch, 1e-5, 100), Team(device))


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e6 if sys.platform == "darwin" else 976.6
    )


def speed(base: str, args) -> None:
    """The two take turns on the same batches. The first step of each is not counted."""
    examples, stepper = read(args.corpus), ours(base, args.device, args.batch)
    plain, times = FourPasses(base, stepper.learner.embedder.device), []
    for step in range(1, args.steps + 2):
        texts = list(examples.batch(step, args.batch, 0).columns[0])
        theirs, _ = timed(partial(plain.step, texts))
        own, _ = timed(partial(stepper.step, examples, step))
        times.append((theirs, own))
    theirs, own = (median(column) for column in zip(*times[1:], strict=True))
    print(f"batch {args.batch}, ours in {stepper.learner.precision}; {processor()}")
    print(f"four passes {theirs:.2f} s, ours {own:.2f} s: {theirs / own:.2f}×")


def batch_memory(base: str, args) -> None:
    """Two steps, because the optimiser's moments come with the first."""
    examples, stepper = read(args.corpus), ours(base, args.device, 256)
    seconds = [timed(partial(stepper.step, examples, step))[0] for step in (1, 2)]
    print(f"batch 256: {seconds[1]:.1f} s a step, and a peak of {peak_megabytes():,.0f} MB")


def frozen(base: str, args) -> None:
    """A prompt's step with the model frozen, and not. The peak is of the first alone."""
    examples, stepper = read(args.corpus), ours(base, args.device, args.batch, True, True)
    stepper.step(examples, 1)
    stepper.step(examples, 2)
    peak, both = peak_megabytes(), [stepper, ours(base, args.device, args.batch, True)]
    both[1].step(examples, 1)
    times = [
        [timed(partial(each.step, examples, step))[0] for each in both]
        for step in range(3, args.steps + 3)
    ]
    own, full = map(median, zip(*times, strict=True))
    print(f"frozen {own:.2f} s, full {full:.2f} s: {full / own:.2f}×, and a peak of {peak:,.0f} MB")


def corpus_memory(_: str, args) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        path, lines = (
            Path(scratch, "million.txt"),
            islice(cycle(read(args.corpus).columns[0]), 10**6),
        )
        with path.open("w", encoding="utf-8") as file:
            file.writelines(f"{number} {line}\n" for number, line in enumerate(lines))
        before = peak_megabytes()
        seconds, examples = timed(lambda: read(str(path)))
        examples.batch(1, 256, 0)
        added, size = peak_megabytes() - before, path.stat().st_size / 1e6
    print(f"{len(examples):,} lines ({size:.0f} MB): read in {seconds:.0f} s, add {added:.0f} MB")


PARTS = {"speed": speed, "batch": batch_memory, "corpus": corpus_memory, "frozen": frozen}


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--corpus", default="stsb:train")
    parser.add_argument("--batch", type=int, default=64)
    parser.add_argument("--steps", type=int, default=3)
    parser.add_argument("--part", choices=PARTS, help="by default each, in a process of its own")
    args = parser.parse_args()
    if args.part is None:
        for part in PARTS:
            command = [sys.executable, "-m", "benchmarks.training", *sys.argv[1:], "--part", part]
            subprocess.run(command, check=True)
        return
    with tempfile.TemporaryDirectory() as scratch:
        PARTS[args.part](resolve_base(args.base, read(args.corpus).columns[0], Path(scratch)), args)


if __name__ == "__main__":
    main()
