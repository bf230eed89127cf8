"""The `suggest` that generators are given: Optuna's TPE, taught by the standings."""

from collections.abc import Callable, Mapping, Sequence
from itertools import count

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution

from generators.protocol import Trial


class Suggester:
    """Draws a word for each slot. The first `at_random` trials are drawn at random.

    The sampler's study is built afresh whenever the standings or the slots have changed, so a
    replay draws the same words. It learns from ranks, as scores on different rungs do not compare.
    """

    def __init__(
        self, trials: Callable[[], Sequence[Trial]], seed: int, at_random: int = 10
    ) -> None:
        self._trials, self._seeds, self._at_random = trials, count(seed << 20), at_random
        self._taught: object = None

    def __call__(self, slots: Mapping[str, Sequence[str]]) -> dict[str, str]:
        space = {slot: _places(words) for slot, words in slots.items()}
        ranks = {}
        for rank, trial in enumerate(self._trials()):
            choices = trial.candidate.choices
            if all(choices.get(slot) in words for slot, words in slots.items()):
                ranks[rank] = {slot: words.index(choices[slot]) for slot, words in slots.items()}
        if self._taught != (space, ranks):
            self._study, self._taught = optuna.create_study(), (space, ranks)
            for rank, params in ranks.items():
                known = optuna.create_trial(params=params, distributions=space, value=rank)
                self._study.add_trial(known)
        self._study.sampler = optuna.samplers.TPESampler(
            seed=next(self._seeds) % 2**32, n_startup_trials=self._at_random
        )
        asked = self._study.ask(space)
        self._study.tell(asked, state=optuna.trial.TrialState.FAIL)  # so that it teaches nothing
        return {slot: slots[slot][place] for slot, place in asked.params.items()}


def _places(words: Sequence[str]) -> BaseDistribution:
    if all(str(word).replace(".", "", 1).isdecimal() for word in words):
        return IntDistribution(0, len(words) - 1)
    return CategoricalDistribution(range(len(words)))
