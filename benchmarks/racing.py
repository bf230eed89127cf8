"""Replay the race over a pool's stored cosines, for its cost and its regret over many seeds.

Cost is in passes: the tokens embedded, over those of one template on all pairs. Regret is the
full score of the pool's best, less the winner's.
"""

import argparse
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.ideas import IDEAS
from benchmarks.setting import POOLS, load_task
from prompt_search.improving.race import Race, Rules
from prompt_search.tasks.kinds.similarity import SimilarityTask

_TEMPLATE_TOKENS = 11
_TOKENS_A_WORD = 1.25
_CLOSE_ENOUGH = 0.3
_ROUNDS = [(36, 40), (11, 16), (5, 10)]  # so many templates, of the best so many


@dataclass(frozen=True)
class Pool:
    task: SimilarityTask
    exact: dict[str, np.ndarray]
    raced: dict[str, np.ndarray] | None
    """The cosines in a reduced precision. Float32 stands in for templates that lack them."""


def load_pool(path: Path, precision: str) -> Pool:
    stored = np.load(path)
    templates, exact = stored["templates"].tolist(), stored["float32"]
    rows = np.where(np.isnan(stored[precision]), exact, stored[precision])
    raced = None if precision == "float32" else dict(zip(templates, rows, strict=True))
    return Pool(load_task(str(stored["data"])), dict(zip(templates, exact, strict=True)), raced)


def replay(pool: Pool, make: Callable[..., Race], seed: int) -> tuple[float, float, float]:
    """One search over the pool: the passes raced, the passes to confirm, and the regret."""
    race, templates = make(pool.task, seed), list(pool.exact)
    for final in (False, True):
        for wave, items in race.waves(templates, final=final):
            for template in wave:
                race.record(template, (pool.raced or pool.exact)[template][race.order[:items]])
    words = np.array([len(f"{a} {b}".split()) for a, b, _ in pool.task.pairs])
    cost = np.cumsum(_TOKENS_A_WORD * words[race.order] + 2 * _TEMPLATE_TOKENS)
    spent = {template: cost[race.seen(template) - 1] / cost[-1] for template in templates}
    confirming, confirmed = 0.0, []
    for finalists in race.confirmations():
        confirmed += finalists
        for template in finalists:
            confirming += 1 if pool.raced else 1 - spent[template]
            race.record(template, pool.exact[template][race.order])
    full = {template: race.score(pool.exact[template][race.order]) for template in templates}
    return sum(spent.values()), confirming, max(full.values()) - full[race.ranked(confirmed)[0]]


def replay_round(pool: Pool, rules: Rules, size: int, among: int, seed: int) -> tuple[int, float]:
    """One round of `greedy`, drawn from the pool's best: the pairs scored, and the regret."""
    race = Race(pool.task, seed, rules)
    full = {template: race.score(cosines[race.order]) for template, cosines in pool.exact.items()}
    best = sorted(full, key=full.get, reverse=True)[:among]
    field = np.random.default_rng(seed).permutation(best)[:size].tolist()
    for wave, items in race.waves(field, final=False, of_variations=True):
        for template in wave:
            race.record(template, pool.exact[template][race.order[:items]])
    return sum(map(race.seen, field)), max(map(full.get, field)) - full[race.leader()]


def show_rounds(pool: Pool, seeds: range) -> None:
    halved = Rules().thrifty()
    for size, among in _ROUNDS:
        for name, rules in [("halved", halved), ("whole", replace(halved, halved_from=None))]:
            runs = [replay_round(pool, rules, size, among, seed) for seed in seeds]
            pairs, regret = np.mean(runs, 0)
            print(f"{size} of the best {among}, {name}: {pairs:.0f} pairs, regret {regret:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pool", type=Path, nargs="?", default=POOLS / "bert-base.npz")
    parser.add_argument("--precision", default="float32")
    parser.add_argument("--seeds", type=int, default=400)
    parser.add_argument("--first-seed", type=int, default=1000, help="tuning used those below")
    parser.add_argument("--ideas", action="store_true", help="also the ideas of ideas.py")
    parser.add_argument("--rounds", action="store_true", help="single rounds, halved and not")
    args = parser.parse_args()

    pool = load_pool(args.pool, args.precision)
    seeds = range(args.first_seed, args.first_seed + args.seeds)
    if args.rounds:
        show_rounds(pool, seeds)
        return
    print(f"{len(pool.exact)} templates, {len(seeds)} seeds, raced in {args.precision}")
    print(f"{'':28}raced  confirm  within {_CLOSE_ENOUGH}  mean regret")
    race = Race if args.precision == "float32" else partial(Race, rules=Rules().thrifty())
    for name, make in ({"the race": race} | (IDEAS if args.ideas else {})).items():
        with ProcessPoolExecutor() as workers:
            runs = workers.map(partial(replay, pool, make), seeds, chunksize=25)
            raced, confirming, regret = np.array(list(runs)).T
        costs = f"{raced.mean():5.2f}{confirming.mean():9.2f}"
        print(
            f"{name:28}{costs}{np.mean(regret <= _CLOSE_ENOUGH):12.1%}{regret.mean():13.3f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
