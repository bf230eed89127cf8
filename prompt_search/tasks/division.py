"""Dividing one file's items, by seed: a held-out part, a sample for the search, or folds."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from prompt_search.data.copies import Groups
from prompt_search.settings.values import FEWEST_TO_DIVIDE
from prompt_search.tasks.protocol import Floats, Items, Task, all_items
from reports import wording

HOLDOUT = 0.25
SAMPLE = 5000
ENOUGH_TO_FIT = 5000
"""So many rows beside dev are fitted to once. Folds of dev would add little, at four fits."""
FOLDS = 5
DESIGN_EFFECT = 2.0
"""The folds' searches share most of their items, so a candidate that is lucky on the file tends to
win them all. Each item then counts twice: once as a test, and once in the other folds' choices."""
FEWEST_TO_HOLD_OUT = 500
"""With fewer items, a search is cross-validated."""
FEWEST_GROUPS = 10
"""Where copies leave fewer distinct items, no part of a file can be held out."""

# Of what is not held out:
DEV_IN_TRAINING = 1 / 3
DEV_OF_A_CLASSIFIER = 0.2


class Division(NamedTuple):
    dev: Task
    test: Task | None
    spare: Items
    """These are the file's items that are in neither dev nor test."""
    kept: Items
    """These are the file's items that are in dev."""


class Earlier(NamedTuple):
    """These mark what earlier runs have done with a file's items."""

    learned: NDArray[np.bool_]
    held_out: NDArray[np.bool_]


def can_divide(tasks: Sequence[Task], *, near_copies: bool) -> bool:
    """Return whether the tasks have enough items between them, and enough that are not copies."""
    if sum(task.data.items for task in tasks) < FEWEST_TO_DIVIDE:
        return False
    return not near_copies or sum(len(np.unique(task.groups)) for task in tasks) >= FEWEST_GROUPS


def divide(
    task: Task,
    seed: int,
    holdout: float,
    sample: int,
    dev_share: float = 1,
    *,
    near_copies: bool = True,
    earlier: Earlier | None = None,
) -> Division:
    """Divide a task into dev and test, each of about `sample` items at most, unless that is 0.

    Dev takes `dev_share` of what is not held out, and leaves the rest to train on. Copies stay on
    one side, and with `near_copies` so do those.
    """
    if not (holdout or sample or dev_share < 1):
        return Division(task, None, np.arange(0), all_items(task))
    has_sides = holdout > 0 or dev_share < 1  # a mere sample has nothing to keep apart
    size = task.data.items
    places = _places(task, seed, task.groups if near_copies and has_sides else None)
    most = sample / size if sample else 1.0
    start = min(holdout, most)
    stop = start + min(most, (1 - start) * dev_share)
    is_held = places < start
    if earlier and holdout:
        is_held = _held_after(earlier, is_held, task.groups)
    held, spare = np.flatnonzero(is_held), np.flatnonzero(~is_held & (places >= stop))
    if not (len(held) or len(spare)):
        return Division(task, None, spare, all_items(task))
    kept = np.flatnonzero(~is_held & (places < stop))
    if near_copies and dev_share < 1:
        kept, spare = _in_groups_to_fit(task, seed, kept, spare)
    of_all = f"of its {size:,} {wording.unit(task.data)}, drawn by seed {seed}."
    dev = task.subset(kept, held)
    if len(spare):
        dev.noting(f"A sample of {len(kept):,} {of_all}", split="sample")
    else:
        dev.noting(f"Chosen on {len(kept):,} {of_all}", split="dev", has_caveat=dev.data.has_caveat)
    if not len(held):
        return Division(dev, None, spare, kept)
    test = task.subset(held, held).noting(
        f"Held out: {len(held):,} {of_all}", name=f"{task.data.name}:test", split="held_out"
    )
    return Division(dev, test, spare, kept)


def folds(task: Task, seed: int, *, near_copies: bool = True) -> list[Items]:
    numbers = (_places(task, seed, task.groups if near_copies else None) * FOLDS).astype(int)
    return [np.flatnonzero(numbers == number) for number in np.unique(numbers)]


def _held_after(earlier: Earlier, is_drawn: NDArray[np.bool_], groups: Groups) -> NDArray[np.bool_]:
    """Hold out what was held out, and the new items that are drawn. A copy follows its original."""
    stays = np.isin(groups, groups[earlier.held_out & ~earlier.learned])
    is_new = ~np.isin(groups, groups[earlier.learned])
    return ~earlier.learned & (stays | (is_new & is_drawn))


def _in_groups_to_fit(task: Task, seed: int, kept: Items, spare: Items) -> tuple[Items, Items]:
    """Draw dev again, so that no query in it shares an answer with one that is trained on.

    Where the groups are too few or too large for that, the first draw stands.
    """
    groups, rest = task.groups_to_fit(), np.union1d(kept, spare)
    if groups is task.groups or len(np.unique(groups[rest])) < FEWEST_GROUPS or not len(kept):
        return kept, spare
    places = _places(task, seed, groups)[rest]
    is_dev = places <= np.sort(places)[len(kept) - 1]
    if (~is_dev).sum() < len(spare) / 2:
        return kept, spare
    return rest[is_dev], rest[~is_dev]


def _identities(task: Task, groups: Groups | None) -> list[str]:
    """Return the items' identities. With `groups`, a group's items all get its first one."""
    identities = task.identities()
    if groups is None:
        return identities
    first = dict(sorted(zip(groups.tolist(), identities, strict=True), reverse=True))
    return [first[group] for group in groups.tolist()]


def _places(task: Task, seed: int, groups: Groups | None) -> Floats:
    """Return the share of the items that come before each, whatever the file's own order.

    Equal items share a place, and each stratum is spread evenly from 0 to 1.
    """

    def draw(text: str) -> float:
        return int.from_bytes(blake2b(f"{seed} {text}".encode(), digest_size=6).digest()) / 2**48

    identities = _identities(task, groups)
    strata = defaultdict(list)
    for identity, stratum in dict(sorted(zip(identities, task.strata(), strict=True))).items():
        strata[stratum].append(identity)
    spread = {}
    for stratum, members in strata.items():
        for rank, identity in enumerate(sorted(members, key=draw)):
            if len(members) > 1:
                spread[identity] = (rank + draw(stratum)) / len(members)
            else:  # the only one of its kind goes last, and so is not held out
                spread[identity] = 1 + draw(identity)
    sizes = Counter(identities)
    places = {}
    before = 0
    for identity in sorted(spread, key=spread.__getitem__):
        places[identity] = before / len(identities)
        before += sizes[identity]
    return np.array([places[identity] for identity in identities])
