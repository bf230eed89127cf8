"""Encoding speed against the peers, on the same model, texts and threads.

The contenders take turns for several rounds, and each one's best time counts.
"""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch

import prompt_search
from benchmarks.engines import engines, mask_states
from benchmarks.setting import PlainLoop, load_task, options, processor, resolve_base, timed
from embedders.local.auto_precision import relative_error
from embedders.template import PAPER_TEMPLATE
from prompt_search.tasks.protocol import all_items

Contender = tuple[str, Callable[[list[str]], np.ndarray | torch.Tensor]]
_LEAST_COSINE = 0.999


def peers(base: str, device: torch.device, texts: list[str], scratch: Path) -> Iterator[Contender]:
    yield "plain loop", partial(PlainLoop(base, device).encode, PAPER_TEMPLATE)
    for name, model in engines(base, device, texts, scratch):
        yield name, partial(mask_states, model)


def ours(model: prompt_search.Model, precisions: list[str]) -> Iterator[Contender]:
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


def print_table(seconds: dict[str, float], vectors: dict[str, torch.Tensor]) -> None:
    """The error is the share of the vectors' spread by which they differ from the plain loop's."""
    exact = vectors["plain loop"]
    cosines = {name: torch.cosine_similarity(each, exact).mean() for name, each in vectors.items()}
    accurate = [name for name in seconds if cosines[name] >= _LEAST_COSINE]
    best_peer = min(seconds[name] for name in accurate if not name.startswith("ours"))
    print(f"{'':20}texts/s  × the best accurate peer   cosine  error")
    for name, took in seconds.items():
        speed = f"{len(exact) / took:7.1f}{best_peer / took:26.2f}"
        print(f"{name:20}{speed}{cosines[name]:9.5f}{relative_error(vectors[name], exact):7.3f}")


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--every", type=int, default=1, help="take every nth text")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--precisions", nargs="*", default=["auto", "int8"])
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
        contenders = dict(
            [*peers(base, device, texts, Path(scratch)), *ours(model, args.precisions)]
        )
        seconds, vectors = dict.fromkeys(contenders, np.inf), {}
        for encode in contenders.values():
            encode(texts[:4])
        for _ in range(args.rounds):
            for name, encode in contenders.items():
                took, vectors[name] = timed(lambda encode=encode: encode(texts))
                seconds[name] = min(seconds[name], took)

    print(f"{len(texts):,} texts on {device}; {processor()}")
    print_table(seconds, {name: torch.as_tensor(each) for name, each in vectors.items()})
    print(f"tokenising: {1000 * fresh:.1f} ms, and {1000 * again:.1f} ms for each further template")
    reached, peak = our_flops(model, texts) / seconds["ours, float32"], peak_flops(device)
    print(f"float32: {reached / 1e9:.0f} of {peak / 1e9:.0f} GFLOP/s, {reached / peak:.0%} of peak")


if __name__ == "__main__":
    main()
