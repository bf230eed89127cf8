"""The parts of a record that say what won, against what, and what it takes to use it."""

from collections.abc import Sequence

from embedders.exporting.formats import best_expressible, formats_of, is_map_alone
from embedders.recipe import LOCAL, Recipe, Role
from embedders.template import SENTENCE
from prompt_search.improving.journal import Journal
from prompt_search.plan import Baseline
from prompt_search.recording.answers import describe_predictor
from prompt_search.scoring.bootstrap import paired
from prompt_search.scoring.system import Scored, System
from prompt_search.tasks.protocol import Task, all_items
from prompt_search.tasks.sides import embed_alike
from reports import wording
from reports.record import (
    BaselineScores,
    Change,
    Changes,
    Deployment,
    Nearest,
    Result,
)

_WHOLE = ("compare", "previous", "refitted")  # baselines that are more than their template
_CHANGES = 6
_EXAMPLES, _EXAMPLE_CHARACTERS = 25, 160


def baseline_scores(
    baselines: Sequence[Baseline], task: Task, on_dev: Result, on_test: Result | None
) -> list[BaselineScores]:
    """Set each baseline against the winner's results, and against the first baseline."""
    lines = []
    for line in baselines:
        recipe, dev, test = line.recipe, line.dev.result if line.dev else None, line.test
        is_worded = recipe.readout == "mask" or recipe.template != SENTENCE
        is_other_system = line.is_a_predictor or line.is_of_the_winner or line.kind in _WHOLE
        shown = test if on_test else dev
        lines.append(
            BaselineScores(
                kind=line.kind,
                name=line.name,
                template=recipe.template if is_worded and not is_other_system else None,
                dev=dev.score if dev else None,
                test=test.score if test else None,
                dev_gain=paired(on_dev, dev),
                test_gain=paired(on_test, test),
                lead=paired(test, baselines[0].test),
                parts=shown.parts if shown else [],
                recipe=recipe.to_json(),
                predictor=describe_predictor(line.system.predictor, task),
                is_of_the_winner=line.is_of_the_winner,
                precision=line.precision,
            )
        )
    return lines


def changes(
    dev: Task, against: BaselineScores, before: Baseline, after: Scored, saved: System
) -> Changes | None:
    """Find the dev items that the winner gets right and a baseline wrong, and the reverse."""
    if before.dev is None or not dev.what_is_right:
        return None
    old_cases = dev.cases(before.dev.outputs, before.system.threshold)
    new_cases = dev.cases(after.outputs, saved.threshold)
    changed: dict[bool, list[Change]] = {True: [], False: []}
    for old, new in zip(old_cases, new_cases, strict=True):
        if old.is_right != new.is_right:
            change = Change(texts=new.texts, wanted=new.wanted, before=old.found, after=new.found)
            changed[new.is_right].append(change)
    fixed, broken = changed[True], changed[False]
    return Changes(
        against=wording.option(against),
        rule=dev.what_is_right,
        fixed=len(fixed),
        broken=len(broken),
        some_fixed=_evenly(fixed),
        some_broken=_evenly(broken),
    )


def _evenly(found: list[Change]) -> list[Change]:
    """Take a few from all over a file, which may be sorted by its labels."""
    return found[:: max(1, len(found) // _CHANGES)][:_CHANGES]


def example(recipe: Recipe, dev: Task) -> str:
    """Put a dev text of middling length into the recipe's whole template."""
    from embedders.local.tokens import ended

    texts = sorted(dev.texts(all_items(dev)[:_EXAMPLES]), key=len)
    text = texts[len(texts) // 2].strip()
    if len(text) > _EXAMPLE_CHARACTERS:
        text = f"{text[:_EXAMPLE_CHARACTERS]}…"
    return recipe.template_for("default").replace(SENTENCE, ended(text, recipe.end_punctuation))


def exports(recipe: Recipe) -> list[str]:
    return [*formats_of(recipe)] if recipe.backend == LOCAL else []


def nearest(winner: Recipe, journal: Journal) -> dict[str, Nearest]:
    """For each format that cannot express the winner, give its best rival that the format can."""

    def model_of(recipe: Recipe) -> tuple[object, ...]:
        return recipe.base, recipe.weights, recipe.prompt, recipe.template

    rivals = [each for each in journal.scored.values() if model_of(each.recipe) == model_of(winner)]
    found = best_expressible(winner, {each.recipe: each.score for each in rivals})
    return {name: Nearest(recipe=r.to_json(), dev=score) for name, (r, score) in found.items()}


def deployment(winner: Recipe, words: Recipe, present: Baseline, dev: Task) -> Deployment | None:
    """Only an existing embedder, or a trained model of documents, is likely to have an index."""
    has_index = present.kind in ("present", "documented", "none", "previous")
    if present.kind == "before":
        has_index = present.recipe.readout != "mask" or dev.has_documents
    if winner.classifier or not has_index:
        return None
    stored: Role = "document" if dev.has_documents else "default"
    is_map = is_map_alone(winner) and not winner.passages
    return Deployment(
        prefix=_prefix(winner),
        document_prefix=_prefix(winner.side("document")) if dev.has_documents else None,
        needs_reindexing=winner.side(stored) != present.recipe.side(stored),
        plain_prefix=_prefix(words),
        maps_stored_vectors=is_map and embed_alike(winner.before_map(), present.recipe, dev),
    )


def _prefix(recipe: Recipe) -> str | None:
    is_prefix = recipe.template.endswith(SENTENCE) and recipe.readout != "mask"
    is_plain = recipe == recipe.plain() and not recipe.weights
    return recipe.template.removesuffix(SENTENCE) if is_prefix and is_plain else None
