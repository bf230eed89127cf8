"""The `suggest` that generators are given: Optuna's TPE, taught by the standings."""

from collections.abc import Mapping, Sequence

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution

from generators.protocol import Trial


def suggest(
    slots: Mapping[str, Sequence[str]], trials: Sequence[Trial], seed: int, at_random: int = 10
) -> dict[str, str]:
    """Draw a word for each slot. The first `at_random` trials are drawn at random.

    The sampler's study is built afresh, so a replay draws the same words and a slot's list may
    change between calls. It learns from ranks, because scores on different rungs do not compare.
    """
    space = {slot: _places(words) for slot, words in slots.items()}
    sampler = optuna.samplers.TPESampler(seed=seed % 2**32, n_startup_trials=at_random)
    study = optuna.create_study(sampler=sampler)
    for rank, trial in enumerate(trials):
        choices = trial.candidate.choices
        if all(choices.get(slot) in words for slot, words in slots.items()):
            params = {slot: words.index(choices[slot]) for slot, words in slots.items()}
            study.add_trial(optuna.create_trial(params=params, distributions=space, value=rank))
    return {slot: slots[slot][place] for slot, place in study.ask(space).params.items()}


def _places(words: Sequence[str]) -> BaseDistribution:
    if all(str(word).replace(".", "", 1).isdecimal() for word in words):
        return IntDistribution(0, len(words) - 1)
    return CategoricalDistribution(range(len(words)))
