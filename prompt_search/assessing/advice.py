"""What to do about labelled texts: the rows to check, the classes to mend, and whether to add more.

All of it comes from one quick classifier, on vectors that no label has shaped in this run. It is
worked out after the verdict, and nothing is chosen by it.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from embedders.recipe import Recipe, digest
from prompt_search.assessing.class_means import FOLDS, ClassMeans, evenly, narrowed
from prompt_search.data.copies import numbered, wording_of
from prompt_search.improving.context import RunContext
from prompt_search.predictors.encoder import Matrix
from prompt_search.tasks.protocol import Items, Task, all_items
from prompt_search.tasks.vectors import EmbedRequest
from reports.record import Advice, CurvePoint, Doubt, LookAlike, Score

DOUBTFUL = 0.3
"""A row is named from this chance that its label is wrong. It balances precision and recall on
clinc150 and powerplay11, with labels swapped as in `benchmarks.doubts`."""
ENOUGH = 5  # texts of a class to learn from
_FEWEST_TEXTS = 2 * FOLDS
_FEWEST_SWAPS, _SHARE_SWAPPED = 4, 1 / 3
_SHARES = (1 / 8, 1 / 4, 1 / 2, 1)
_CURVE_ROWS = 5000


def advise(present: Recipe, test: Task | None, run: RunContext) -> Advice | None:
    """Check all the labelled texts, on the vectors that the baselines have just read."""
    known = run.train_and_dev
    if known is None or known.gives not in ("labels", "label sets"):
        return None
    tasks, recipe = [known, *filter(None, [test])], present.as_embedder().before_map()
    texts = [text for task in tasks for text in task.texts(all_items(task))]
    label_sets = [own for task in tasks for own in task.label_sets() or task.known_labels()[1]]
    if len(set(map(wording_of, texts[: known.data.items]))) < _FEWEST_TEXTS:
        return None

    def work() -> dict[str, Any] | None:
        tokens = run.evaluator.tokens_of(recipe, [EmbedRequest(texts)])
        if tokens and not run.budget.allows(tokens):
            return None
        run.progress.begin("Checking the labels")
        run.progress.expect(tokens)
        run.progress.tell()
        vectors = run.evaluator.encoder(recipe).units(texts)
        return LabelCheck(texts, label_sets, vectors, known.data.items).advice().model_dump()

    name = f"advice {digest([recipe.to_json(), *(task.data.fingerprint for task in tasks)])}"
    note = run.study.remember(name, work)
    if note is None:
        return None
    advice, places = Advice(**note), [place for task in tasks for place in task.places()]
    doubts = []
    for doubt in advice.doubts:
        [item] = doubt.rows
        doubts.append(doubt.model_copy(update=places[item].model_dump() | {"text": texts[item]}))
    return advice.model_copy(update={"doubts": doubts})


class LabelCheck:
    """A row here is a text with one of its labels, so a text that has several is several rows.

    The first `known` texts are those that a model may learn from, and the others are test's.
    """

    def __init__(
        self, texts: Sequence[str], label_sets: Sequence[Sequence[str]], vectors: Matrix, known: int
    ) -> None:
        self._labels = sorted({label for own in label_sets for label in own})
        numbers = {label: number for number, label in enumerate(self._labels)}
        rows = [(item, numbers[label]) for item, own in enumerate(label_sets) for label in own]
        self._items, self._classes = np.array(rows).T
        self._vectors, self._is_known = narrowed(vectors)[self._items], self._items < known
        self._copies = numbered(list(map(wording_of, texts)))[self._items]

    def advice(self) -> Advice:
        """Give the advice. A doubt's `rows` holds only the index of its text."""
        rows = np.arange(len(self._items))
        folds = self._folds(rows)
        every = np.ones(len(rows), bool)
        model = ClassMeans(self._vectors, self._items, self._classes, folds, every)
        guesses = model.guesses(rows)
        counts = np.bincount(self._classes[self._is_known], minlength=len(self._labels))
        rare = [number for number in np.argsort(counts, kind="stable") if counts[number] < ENOUGH]
        curve, last_gain = self._learning_curve()
        return Advice(
            checked=len(np.unique(self._items)),
            doubts=self._doubts(model, guesses),
            look_alikes=self._look_alikes(guesses),
            enough=ENOUGH,
            rare={self._labels[number]: int(counts[number]) for number in rare},
            curve=curve,
            last_gain=last_gain,
        )

    def _doubts(self, model: ClassMeans, guesses: Items) -> list[Doubt]:
        chances = model.chances_of_being_wrong()
        rows = np.flatnonzero((chances >= DOUBTFUL) & (guesses != self._classes))
        return [
            Doubt(
                rows=[int(self._items[row])],
                label=self._labels[self._classes[row]],
                suggested=self._labels[guesses[row]],
                chance=float(chances[row]),
            )
            for row in rows[np.argsort(-chances[rows], kind="stable")]
        ]

    def _look_alikes(self, guesses: Items) -> list[LookAlike]:
        """Find the pairs of classes whose texts often get each other's label."""
        counts = Counter(zip(self._classes.tolist(), guesses.tolist(), strict=True))
        found = []
        for (one, other), count in counts.items():
            back = counts[other, one]
            swapped, kept = count + back, counts[one, one] + counts[other, other]
            is_often = swapped >= max(_FEWEST_SWAPS, _SHARE_SWAPPED * (swapped + kept))
            if one < other and back and is_often:
                labels = self._labels[one], self._labels[other]
                found.append(LookAlike(labels=labels, texts=swapped + kept, swapped=swapped))
        return sorted(found, key=lambda pair: -pair.swapped)

    def _learning_curve(self) -> tuple[list[CurvePoint], Score | None]:
        """Learn from a growing share of each class, and score the same texts. Test has no part."""
        rows = np.flatnonzero(self._is_known)
        items, classes, folds = self._items[rows], self._classes[rows], self._folds(rows)
        vectors, firsts = self._vectors[rows], np.unique(items, return_index=True)[1]
        turns, sizes = _turns(classes[firsts]), np.bincount(classes[firsts])[classes[firsts]]
        scored = evenly(np.arange(len(rows)), _CURVE_ROWS)
        curve, hits = list[CurvePoint](), []
        for share in _SHARES:
            is_used = np.isin(items, items[firsts][turns < share * sizes])
            texts = len(np.unique(items[is_used]))
            is_too_few = share < 1 and is_used.sum() < 2 * len(np.unique(classes))
            if is_too_few or len(np.unique(folds[is_used])) < 2:
                continue
            guesses = ClassMeans(vectors, items, classes, folds, is_used).guesses(scored)
            hits.append(100.0 * (guesses == classes[scored]))
            curve.append(CurvePoint(texts=texts, score=hits[-1].mean()))
        if len(curve) < 2:
            return [], None
        gains = hits[-1] - hits[-2]
        gain, reach = gains.mean(), 1.96 * gains.std() / np.sqrt(len(gains))
        return curve, Score(score=gain, low=gain - reach, high=gain + reach, items=len(gains))

    def _folds(self, rows: Items) -> Items:
        """Deal each class's texts out in turn. A text's rows and copies share a fold."""
        _, firsts, copy_of = np.unique(self._copies[rows], return_index=True, return_inverse=True)
        classes = self._classes[rows][firsts]
        order = np.lexsort((np.random.default_rng(0).random(len(classes)), classes))
        folds: Items = np.argsort(order)[copy_of] % FOLDS
        return folds


def _turns(classes: Items) -> Items:
    """Number each class's rows from 0, in a random order."""
    order = np.lexsort((np.random.default_rng(1).random(len(classes)), classes))
    turns: Items = np.argsort(order) - np.searchsorted(classes[order], classes)
    return turns
