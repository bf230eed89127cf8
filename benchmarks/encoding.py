"""Encoding speed against the peers, on the same model, texts and threads.

The contenders take turns for several rounds, and each one's best time counts.
"""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch

import prompt_search
from benchmarks.setting import PlainLoop, fill, load_task, options, resolve_base, timed
from embedders.template import PAPER_TEMPLATE
from prompt_search.tasks.protocol import all_items

Contender = tuple[str, Callable[[list[str]], np.ndarray]]
PEERS = ("plain loop", "sentence-transformers")


def peers(base: str, device: torch.device) -> Iterator[Contender]:
    plain = PlainLoop(base, device)
    yield "plain loop", lambda texts: plain.encode(PAPER_TEMPLATE, texts).numpy()
    for backend, package in [("torch", "sentence_transformers"), ("onnx", "optimum")]:
        if not find_spec(package):
            print(f"sentence-transformers ({backend}) is left out: install the benchmarks extra")
            continue
        from sentence_transformers import SentenceTransformer

        model = SentenceTransformer(base, backend=backend, device=str(device))

        def encode(texts: list[str], model=model) -> np.ndarray:
            """Its mean pooling gives other vectors than ours, for the same work."""
            return model.encode([fill(PAPER_TEMPLATE, text, plain.tokenizer) for text in texts])

        yield f"sentence-transformers ({backend})", encode


def ours(model: prompt_search.Model, precisions: list[str]) -> Iterator[Contender]:
    """The float32 path with its savings added one by one, and then the other precisions."""
    padded = prompt_search.load(
        model.recipe.base, device=str(model.embedder.device), precision="float32"
    )
    padded.embedder.passes.packed = False
    yield "ours, padded", padded.encode
    yield (
        "ours, whole last layer",
        replace(model, recipe=replace(model.recipe, readout="mean")).encode,
    )
    for precision in ("float32", *precisions):
        try:
            yield f"ours, {precision}", prompt_search.load(model, precision=precision).encode
        except prompt_search.DeviceError as error:
            print(f"{precision} is left out: {error}")


def peak_flops(device: torch.device) -> float:
    a, b = (torch.randn(size, 3072, device=device) for size in (2048, 768))
    best = min(timed(lambda: (a @ b.T)[0, 0].item())[0] for _ in range(20))
    return 2 * 2048 * 768 * 3072 / best


def our_flops(model: prompt_search.Model, texts: list[str]) -> float:
    """Those of the matrix products that the packed pass really does."""
    config, tokens = (
        model.embedder.base.model.config,
        model.embedder.count_tokens(model.recipe, texts),
    )
    square = config.hidden_size**2
    layer = 4 * square + 2 * config.hidden_size * config.intermediate_size
    last = tokens * 2 * square + len(texts) * (layer - 2 * square)
    return 2 * ((config.num_hidden_layers - 1) * tokens * layer + last)


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--every", type=int, default=1, help="take every nth text")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--precisions", nargs="*", default=["int8"])
    args = parser.parse_args()

    task = load_task(args.data)
    texts = list(dict.fromkeys(task.texts(all_items(task))))[:: args.every]
    with tempfile.TemporaryDirectory() as scratch:
        base = resolve_base(args.base, texts, Path(scratch))
        model = prompt_search.load(base, device=args.device, precision="float32")
        device = model.embedder.device
        fresh, again = (
            timed(lambda: model.embedder.count_tokens(model.recipe, texts))[0] for _ in range(2)
        )
        contenders = dict([*peers(base, device), *ours(model, args.precisions)])
        seconds, vectors = dict.fromkeys(contenders, np.inf), {}
        for encode in contenders.values():
            encode(texts[:4])
        for _ in range(args.rounds):
            for name, encode in contenders.items():
                took, vectors[name] = timed(lambda encode=encode: encode(texts))
                seconds[name] = min(seconds[name], took)

    best_peer = min(took for name, took in seconds.items() if name.startswith(PEERS))
    print(f"{len(texts):,} texts on {device}, {torch.get_num_threads()} threads")
    for name, took in seconds.items():
        print(f"{name:32}{len(texts) / took:8.1f} texts/s {best_peer / took:6.2f}× the best peer")
    for precision in ("float32", *args.precisions):
        if (mine := vectors.get(f"ours, {precision}")) is not None:
            mine, theirs = torch.tensor(mine), torch.tensor(vectors["plain loop"])
            gap, cosine = (mine - theirs).abs().max(), torch.cosine_similarity(mine, theirs).mean()
            print(f"{precision} against the plain loop: largest gap {gap:.1e}, cosine {cosine:.5f}")
    print(f"tokenising: {1000 * fresh:.1f} ms, and {1000 * again:.1f} ms for each further template")
    reached, peak = our_flops(model, texts) / seconds["ours, float32"], peak_flops(device)
    print(f"float32: {reached / 1e9:.0f} of {peak / 1e9:.0f} GFLOP/s, {reached / peak:.0%} of peak")


if __name__ == "__main__":
    main()
