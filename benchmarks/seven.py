"""A run's winner on the seven STS sets: as it was saved, with a word weight alone, and plain.

It gives the figures of six `evaluate` commands from one forward pass.
"""

import argparse
from functools import partial
from itertools import product

import prompt_search

_WORD_WEIGHTS = (0.02, 0.03, 0.04, 0.06, 0.08)


def best_word_weight(model: prompt_search.Model) -> float:
    """Choose on dev the weight that suits the template when nothing is fitted."""
    evaluate = partial(prompt_search.evaluate, model, "stsb:dev", plain=True)
    scores = {weight: evaluate(word_weight=weight).average for weight in _WORD_WEIGHTS}
    print("on dev:", ", ".join(f"{score:.2f} at {w}" for w, score in scores.items()), flush=True)
    return max(scores, key=scores.__getitem__)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("--device", default="auto")
    args = parser.parse_args()

    model = prompt_search.load(args.run, device=args.device)
    embedder, evaluate = model.embedder, partial(prompt_search.evaluate, model, "sts")
    with embedder.remembering([embedder.depth, model.recipe.layer or embedder.depth]):
        weight = best_word_weight(model)
        ways = {
            f"each word at {weight}": partial(evaluate, plain=True, word_weight=weight),
            "plain": partial(evaluate, plain=True),
            "as saved": evaluate,
        }
        for (name, way), without in product(ways.items(), (None, "stsb:dev")):
            result = way(without=without)
            scores = " ".join(f"{each.score:6.2f}" for each in result.scores.values())
            left_out = sum(each.left_out for each in result.scores.values())
            print(
                f"{name:24}{scores}  mean {result.average:.2f}, less {left_out} pairs", flush=True
            )


if __name__ == "__main__":
    main()
