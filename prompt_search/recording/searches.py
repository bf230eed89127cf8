"""A search's part of a record: its race, and what the read-outs and the fits gained."""

from collections.abc import Iterable, Mapping
from typing import Any

from embedders.recipe import digest
from prompt_search.improving.journal import Journal
from prompt_search.improving.leaderboard import ranked, scored_entry
from prompt_search.plan import Baseline, Plan
from prompt_search.recording.answers import gain
from prompt_search.scoring.system import Scored, System
from reports.record import Finalist, ReadoutSearch, Result

_SHOWN_READOUTS = 10


def describe_race(journal: Journal, plan: Plan) -> dict[str, Any]:
    """Give the record's fields about the templates."""
    assert journal.race
    board, standings, choices = journal.race, journal.race.standings, journal.history.choices
    fields: dict[str, Any] = {
        "search_seconds": standings.seconds,
        "passes": standings.items_scored / board.race.size,
        "entries": board.entries(standings.ranked()),
        "ended_early": journal.race_ended_early,
        "leads": standings.leads,
        "path": board.path(choices[0].chosen.recipe if choices else None),
    }
    if board.race.task is not plan.splits.dev:
        fields["track"] = board.race.task.as_predicted
        finalists = [*choices[0].finalists, choices[0].chosen] if choices else []
        fields["finalists"] = [
            Finalist(recipe=each.recipe.to_json(), dev=each.result.score)
            for each in sorted(_distinct(finalists), key=lambda each: -each.score)
        ]
    return fields


def describe_readouts(
    journal: Journal, plan: Plan, present: Baseline, on_test: Mapping[System, Result]
) -> ReadoutSearch | None:
    """Say what was tried after the templates, if anything was."""
    if not (journal.race and journal.model):
        return None
    choices = journal.history.choices
    first, *later = (each for each in choices if all(map(_is_of_vectors, each.finalists)))
    best = [first, *later][-1].chosen
    raced = {
        outcome.request.recipe: outcome
        for board in reversed(journal.readouts)
        for outcome in board.standings.best.values()
    }
    finalists = _distinct(each for choice in later for each in choice.finalists)
    if not finalists:
        return None

    words, entries = first.chosen, []
    for each in finalists if raced else [words, *finalists]:
        generator = raced[each.recipe].request.generator if each.recipe in raced else "fit"
        key = digest(each.recipe.to_json())
        entries.append(scored_entry(key, each.recipe, generator, "", each.result, words.result))
    if raced:
        board, in_full = journal.readouts[0], [each.recipe for each in finalists]
        others = [each for each in board.standings.ranked() if each.request.recipe not in in_full]
        entries += board.entries(others[:_SHOWN_READOUTS], journal.race.standings.winner())
    words_on_test, over_words = on_test.get(words.system), None
    if best is not words:
        best_on_test = on_test.get(System.of(journal.model.recipe))
        over_words = gain(best, best_on_test, "the words alone", words, words_on_test)
    raced_seconds = sum(board.standings.seconds for board in journal.readouts)  # with resumptions
    return ReadoutSearch(
        tried=len({*raced, *(each.recipe for each in finalists)}),
        seconds=max(sum(choice.seconds for choice in later), raced_seconds),
        fit=plan.corpus.about if raced and plan.corpus else None,
        entries=ranked(entries),
        words=gain(words, words_on_test, present.name, present.vectors_on_dev, present.test),
        readout=over_words,
    )


def _is_of_vectors(scored: Scored) -> bool:
    return scored.system.is_vectors_alone


def _distinct(finalists: Iterable[Scored]) -> list[Scored]:
    return list({each.recipe: each for each in finalists}.values())
