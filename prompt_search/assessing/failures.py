"""Where a system goes wrong: each error with its row, and for labels each class's rates."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from embedders.recipe import digest
from prompt_search.assessing.updates import as_its_test
from prompt_search.data.layout.labels import BETWEEN
from prompt_search.improving.context import RunContext
from prompt_search.plan import Baseline
from prompt_search.predictors.cosine import Comparer
from prompt_search.predictors.labeller import Labeller
from prompt_search.scoring.system import System
from prompt_search.tasks.protocol import Case, Items, Task
from reports.record import (
    ClassScores,
    Confusion,
    Failures,
    KindOfError,
    Mistake,
    Place,
    Rates,
    Tally,
)

_CONFUSIONS = _WORST = 10
_TEXTS_A_CLASS = 10
"""Where test has fewer on average, the classes are counted on dev as well."""


class _Item(NamedTuple):
    split: str
    part: int
    place: Place
    after: Case
    before: Case | None
    instead: str


def find_failures(
    advised: Baseline, present: Baseline, test: Task | None, run: RunContext
) -> tuple[Failures | None, list[Mistake]]:
    """Judge every item of test, and of cross-fitted dev, beside what the user had."""
    before = None if present is advised else present
    items = _judged("dev", run.dev, advised, before, run)
    if test:
        items += _judged("test", test, advised, before, run)
    if not items:
        return None, []
    mistakes = _mistakes(items, counts_cases=run.dev.data.about_metric.counts_cases)
    sizes, wrong = (Counter(each.split for each in some) for some in (items, mistakes))
    failures = Failures(
        of=advised.name,
        against=before.name if before else None,
        rule=run.dev.what_is_right,
        splits={split: Tally(items=sizes[split], wrong=wrong[split]) for split in sizes},
        kinds=_kinds(mistakes),
    )
    has_answers = not any(item.after.lacks_answer for item in items)
    if run.dev.gives in ("labels", "label sets") and has_answers:
        failures = failures.model_copy(update=_by_class(items, run.dev))
    return failures, mistakes


def _judged(
    split: str, task: Task, after: Baseline, before: Baseline | None, run: RunContext
) -> list[_Item]:
    cases, instead = _cases(after, task, run, with_documents=True)
    if not cases:
        return []
    earlier: Sequence[Case | None] = []
    if before:
        earlier, _ = _cases(before, task, run, with_documents=False)
    if len(earlier) != len(cases):
        earlier = [None] * len(cases)
    parts = np.zeros(len(cases), int)
    for number, (_, span) in enumerate(task.parts):
        parts[span] = number
    places = _as_scored(after, task).places()
    return [
        _Item(split, int(parts[item]), places[item], case, earlier[item], instead.get(item, ""))
        for item, case in enumerate(cases)
    ]


def _as_scored(line: Baseline, task: Task) -> Task:
    return as_its_test(line.system, task) if line.is_frozen else task


def _cases(
    line: Baseline, task: Task, run: RunContext, *, with_documents: bool
) -> tuple[list[Case], dict[int, str]]:
    """Give a system's cases, and by item the document that each failed query found instead."""
    scored = line.dev if task is run.dev else line.tested
    if scored is None:
        return [], {}
    system = run.unseen(scored.system) if task is run.dev else scored.system
    task = _as_scored(line, task)
    cases = task.cases(scored.outputs, line.system.threshold)
    unknown = [item for item, case in enumerate(cases) if case.lacks_answer]
    gives_labels = isinstance(system.predictor, Labeller) and task.gives is not None
    if not unknown or not (gives_labels or with_documents):
        return cases, {}
    answers = dict(zip(unknown, _answers(system, line, task, np.array(unknown), run), strict=False))
    if gives_labels:
        for item, labels in answers.items():
            cases[item] = cases[item]._replace(found=labels, lacks_answer=False)
        return cases, {}
    pool = task.searched_texts()
    return cases, {item: pool[place] for item, place in answers.items()}


def _answers(
    system: System, line: Baseline, task: Task, items: Items, run: RunContext
) -> list[Any]:
    """Answer some items again, from the vectors that are kept.

    A document is given by its place in the pool, since the study holds none of the user's texts.
    """

    def work() -> list[Any] | None:
        tokens = 0
        if system.predictor.uses_model:
            tokens = run.evaluator.tokens_of(system.recipe, task.requests(items), line.precision)
        if tokens and not run.budget.allows(tokens):
            return None
        answers = np.empty(len(items), object)
        place_of = {text: place for place, text in enumerate(task.searched_texts())}
        for places, predictor, encoder in run.evaluator.folds(system, items, line.precision):
            own = items[places]
            if isinstance(predictor, Labeller) and task.gives:
                decided = predictor.decide(predictor.scores(task.texts(own), encoder))
                answers[places] = [BETWEEN.join(sorted(labels)) for labels in decided]
            elif isinstance(predictor, Comparer):
                embed = predictor.reading(encoder, task.requests(own[:0]))
                answers[places] = [place_of[text] for text in task.found_instead(own, embed)]
            else:
                return None
        return list(answers)

    known_by = [system.recipe.to_json(), system.predictor_key, task.data.fingerprint]
    return run.study.remember(f"answers {digest([*known_by, items.tolist()])}", work) or []


def _mistakes(items: Sequence[_Item], *, counts_cases: bool) -> list[Mistake]:
    """List the errors, the worst first. Of labels, those are the commonest confusions."""
    wrong = [item for item in items if not item.after.is_right]
    alike = Counter[tuple[str, str]]()
    if counts_cases:
        alike.update((item.after.wanted, item.after.found) for item in wrong)

    def order(item: _Item) -> tuple[float, int, str, str]:
        case = item.after
        return -case.badness, -alike[case.wanted, case.found], case.wanted, case.found

    return [
        Mistake(
            **item.place.model_dump(),
            texts=item.after.texts,
            wanted=item.after.wanted,
            found=item.after.found,
            kind=item.after.kind,
            split=item.split,
            before=item.before.found if item.before else "",
            instead=item.instead,
            alike=alike[item.after.wanted, item.after.found],
            part=item.part,
        )
        for item in sorted(wrong, key=order)
    ]


def _kinds(mistakes: Sequence[Mistake]) -> list[KindOfError]:
    kinds = []
    for name, count in Counter(each.kind for each in mistakes).items():
        worst = [each for each in mistakes if each.kind == name][:_WORST]
        places = [Place(file=each.file, rows=each.rows) for each in worst]
        kinds.append(KindOfError(name=name, count=count, worst=places))
    return kinds


def _by_class(items: Sequence[_Item], dev: Task) -> dict[str, Any]:
    """Give the fields of `Failures` about classes."""

    def parted(labels: str) -> set[str]:
        return set(labels.split(BETWEEN)) if dev.gives == "label sets" else {labels}

    tested = [item for item in items if item.split == "test"]
    names = {label for item in items for label in parted(item.after.wanted)}
    if tested and (len(tested) >= _TEXTS_A_CLASS * len(names) or _only_test_compares(items)):
        items = tested
    wanted = [parted(item.after.wanted) for item in items]
    given = [parted(item.after.found) for item in items]
    counts = Counter(label for labels in wanted for label in labels)
    labels = sorted(set(counts).union(*given))
    after, before = _rates(labels, wanted, given), dict[str, Rates]()
    if all(item.before and not item.before.lacks_answer for item in items):
        before = _rates(labels, wanted, [parted(i.before.found) for i in items if i.before])
    classes = [
        ClassScores(label=label, count=counts[label], before=before.get(label), after=after[label])
        for label in labels
    ]
    confused = Counter(
        (missed, extra)
        for ours, theirs in zip(wanted, given, strict=True)
        for missed in sorted(ours - theirs)
        for extra in sorted(theirs - ours)
    )
    return {
        "classes_on": list(dict.fromkeys(item.split for item in items)),
        "classes": sorted(classes, key=_weakness),
        "confusions": [
            Confusion(label=missed, given=extra, count=count)
            for (missed, extra), count in confused.most_common(_CONFUSIONS)
        ],
    }


def _only_test_compares(items: Sequence[_Item]) -> bool:
    """An earlier run's model has learned from dev, and so has no score on it."""
    return {item.split for item in items if item.before} == {"test"}


def _rates(
    labels: Sequence[str], wanted: Sequence[set[str]], given: Sequence[set[str]]
) -> dict[str, Rates]:
    has, gets, hits = Counter[str](), Counter[str](), Counter[str]()
    for ours, theirs in zip(wanted, given, strict=True):
        has.update(ours)
        gets.update(theirs)
        hits.update(ours & theirs)
    return {
        label: Rates(
            precision=100 * hits[label] / gets[label] if gets[label] else None,
            recall=100 * hits[label] / has[label] if has[label] else None,
        )
        for label in labels
    }


def _weakness(scores: ClassScores) -> tuple[bool, float, int]:
    """Order by F1, and then the larger class first. A class with no text to judge goes last."""
    precision, recall = scores.after.precision or 0, scores.after.recall or 0
    f1 = 2 * precision * recall / max(precision + recall, 1e-9)
    return scores.count == 0, f1, -scores.count
