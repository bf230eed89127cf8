"""A run's winner on the seven STS sets: plain, whitened on another corpus, and as it was saved.

It gives the figures of six `evaluate` commands from one forward pass.
"""

import argparse
from functools import partial
from itertools import product

import prompt_search
from prompt_search.tasks.reading.sources import Sources

_DIMENSIONS = (128, 256, 384, 512, 640, None)
_POWERS = (0, 0.1, 0.2, 0.25, 0.3, 0.4, 0.5)


def whitened_on(model: prompt_search.Model, corpus: str) -> tuple[prompt_search.Model, dict]:
    """Fitted on none of the scored texts, with the dimensions and the power chosen on dev."""
    sources = Sources()
    scored = [text for data in ("sts:test", "stsb:dev") for text in sources.texts(data)[1]]
    fitted = prompt_search.whiten(model, corpus, held_out=scored)
    grid = [
        {"whiten_dimensions": size, "whiten_power": power}
        for size, power in product(_DIMENSIONS, _POWERS)
        if (size or 0) < fitted.dimensions
    ]
    scores = [prompt_search.evaluate(fitted, "stsb:dev", **each).average for each in grid]
    best = grid[scores.index(max(scores))]
    print(f"on {corpus}: {best}, with {max(scores):.2f} on dev", flush=True)
    return fitted, best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("corpus")
    parser.add_argument("--device", default="auto")
    args = parser.parse_args()

    model = prompt_search.load(args.run, device=args.device)
    embedder = model.embedder
    with embedder.remembering([embedder.depth, model.recipe.layer or embedder.depth]):
        other, settings = whitened_on(model, args.corpus)
        ways = {
            "as saved": partial(prompt_search.evaluate, model),
            "whitened on the corpus": partial(prompt_search.evaluate, other, **settings),
            "plain": partial(prompt_search.evaluate, model, plain=True),
        }
        for (name, evaluate), without in product(ways.items(), (None, "stsb:dev")):
            result = evaluate("sts", without=without)
            scores = " ".join(f"{each.score:6.2f}" for each in result.scores.values())
            left_out = sum(each.left_out for each in result.scores.values())
            print(
                f"{name:24}{scores}  mean {result.average:.2f}, less {left_out} pairs", flush=True
            )


if __name__ == "__main__":
    main()
