"""The `suggest` that generators are given: Optuna's TPE, taught by the standings."""

from collections.abc import Mapping, Sequence

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution

from generators.protocol import Trial


def suggest(
    slots: Mapping[str, Sequence[str]], trials: Sequence[Trial], seed: int
) -> dict[str, str]:
    """A word for each slot.

    The sampler's study is built afresh, so a replay draws the same words and a slot's list may
    change between calls. It learns from ranks, because scores on different rungs do not compare.
    """
    space: dict[str, BaseDistribution] = {
        slot: CategoricalDistribution(words) for slot, words in slots.items()
    }
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed % 2**32))
    for rank, trial in enumerate(trials):
        choices = trial.candidate.choices
        if all(choices.get(slot) in words for slot, words in slots.items()):
            params = {slot: choices[slot] for slot in slots}
            study.add_trial(optuna.create_trial(params=params, distributions=space, value=rank))
    return dict(study.ask(space).params)
