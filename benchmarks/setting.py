"""What the benchmarks share: the model, the data and the plain loop that we measure against."""

import argparse
import string
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers

from embedders.recipe import DEFAULT_BASE
from prompt_search.tasks.kinds.similarity import SimilarityTask
from prompt_search.tasks.reading.sources import Sources

POOLS = Path(__file__).parent / "pools"
RANDOM_BASE = "random"


def options(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--base", default=DEFAULT_BASE, help=f"{RANDOM_BASE!r} needs no network")
    parser.add_argument("--data", default="stsb:dev")
    parser.add_argument("--device", default="auto")
    return parser


def load_task(data: str) -> SimilarityTask:
    [pairs] = Sources().load(data, "dev").values()
    return SimilarityTask(pairs)


def resolve_base(base: str, texts: Sequence[str], scratch: Path, **sizes: Any) -> str:
    """`base`, or for "random" an untrained model of bert-base's size that knows `texts`' words."""
    if base != RANDOM_BASE:
        return base
    spaced = " ".join(texts).lower().translate({ord(c): f" {c} " for c in string.punctuation})
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    words = special + sorted({*spaced.split(), *string.punctuation})
    (scratch / "vocab.txt").write_text("\n".join(words), encoding="utf-8")
    torch.manual_seed(0)
    config = transformers.BertConfig(vocab_size=len(words), **sizes)
    transformers.BertModel(config).save_pretrained(scratch)
    return str(scratch)


def fill(template: str, text: str, tokenizer: Any) -> str:
    ended = text if text.endswith(tuple(".?\"'")) else f"{text}."
    return template.replace("[MASK]", tokenizer.mask_token).replace("[X]", ended)


class PlainLoop:
    """What a competent user writes: distinct texts, sorted by length, in padded batches."""

    def __init__(self, base: str, device: torch.device) -> None:
        transformers.logging.set_verbosity_error()
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(base)
        self.model = transformers.AutoModel.from_pretrained(base).eval().to(device)
        self.batch = 32 if device.type == "cpu" else 256

    @contextmanager
    def timing(self, template: str, texts: Sequence[str]) -> Iterator[list[float]]:
        """Time one pass, half before this block and half after. The list gets both times."""
        self.encode(template, texts[:32])
        # Halved by length, so that each half pads no more than the whole would.
        distinct = sorted(set(texts), key=lambda text: len(self.tokenizer.tokenize(text)))
        middle = len(distinct) * 2 // 3
        halves = [timed(lambda: self.encode(template, distinct[:middle]))[0]]
        yield halves
        halves.append(timed(lambda: self.encode(template, distinct[middle:]))[0])

    @torch.inference_mode()
    def encode(self, template: str, texts: Sequence[str]) -> torch.Tensor:
        distinct = list(dict.fromkeys(texts))
        ids = self.tokenizer([fill(template, t, self.tokenizer) for t in distinct])["input_ids"]
        order = sorted(range(len(ids)), key=lambda row: len(ids[row]))
        vectors = []
        for start in range(0, len(order), self.batch):
            rows = [ids[row] for row in order[start : start + self.batch]]
            batch = self.tokenizer.pad({"input_ids": rows}, return_tensors="pt").to(
                self.model.device
            )
            states = self.model(**batch).last_hidden_state
            vectors.append(states[batch["input_ids"] == self.tokenizer.mask_token_id])
        place = {distinct[row]: at for at, row in enumerate(order)}
        return torch.cat(vectors)[[place[text] for text in texts]].cpu()


def processor() -> str:
    """Name the instructions that decide a precision's speed, and the number of threads."""
    has = {
        "VNNI": torch.cpu._is_vnni_supported(),
        "bfloat16": torch.cpu._is_avx512_bf16_supported(),
        "AMX": torch.cpu._is_amx_tile_supported(),
    }
    flags = [torch.backends.cpu.get_cpu_capability(), *filter(has.get, has)]
    return f"{', '.join(flags)}; threads: {torch.get_num_threads()}"


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result
