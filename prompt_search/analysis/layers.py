"""The score and the anisotropy of each read-out, at each layer."""

from collections.abc import Sequence
from dataclasses import replace

from scipy.stats import spearmanr

from embedders.errors import ScoreError
from embedders.recipe import AnyReadout, Recipe
from prompt_search.analysis.bench import Bench
from prompt_search.scoring.geometry import observe
from prompt_search.tasks.protocol import all_items
from reports.analysis import TEMPLATE, Reading


def readings(bench: Bench) -> list[Reading]:
    """Score each read-out at each layer, in one pass each if the embedder is `remembering` them."""
    embedder, own = bench.embedder, replace(bench.recipe.unrefined(), unit=False)
    token: AnyReadout = "last" if embedder.base.decoder else "cls"
    layered: dict[str, Recipe] = {name: own.with_readout(name) for name in ("mean", token)}
    if embedder.key(own) not in map(embedder.key, layered.values()):
        layered = {TEMPLATE: own} | layered
    wanted = [
        (name, replace(recipe, layer=layer))
        for name, recipe in layered.items()
        for layer in range(1, embedder.depth + 1)
    ]
    wanted += [(name, own.with_readout(name)) for name in ("first-last", "static")]
    found = []
    for number, (name, recipe) in enumerate(wanted):
        bench.tell("Reading every layer", number, len(wanted))
        try:
            seen = observe(bench.evaluator, recipe, bench.task, all_items(bench.task))
        except ScoreError:  # a token can be the same for every text
            continue
        found.append(Reading(readout=name, layer=recipe.layer, **seen._asdict()))
    return found


def correlation(found: Sequence[Reading]) -> float | None:
    columns = [each.anisotropy for each in found], [each.score.score for each in found]
    is_varied = all(len(set(column)) > 1 for column in columns)
    return float(spearmanr(*columns).statistic) if is_varied else None
