"""From what a command has done, and its assessment, to its records and the models to save."""

import platform
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, NamedTuple

from prompt_search.assessing.assess import Assessment
from prompt_search.improving.journal import Journal
from prompt_search.improving.stages import Stage, Work
from prompt_search.plan import BEFORE, Baseline, Plan
from prompt_search.recording import winner as parts
from prompt_search.recording.answers import describe_predictor, predictors_tried, vectors_alone
from prompt_search.recording.searches import describe_race, describe_readouts
from prompt_search.recording.trainings import describe_training
from prompt_search.runs.folder import winner_folder
from prompt_search.runs.layout import MODEL
from prompt_search.scoring.system import System
from prompt_search.tasks.sides import with_unused_sides
from reports.decision import stands_for
from reports.record import WINNER, PipelineStage, Record, State, Winner

_LIBRARIES = ("prompt-search", "torch", "transformers", "optuna", "numpy")


class Written(NamedTuple):
    """All that one folder holds."""

    record: Record
    models: dict[str, System]
    """These go by the names of their folders."""


@dataclass(frozen=True)
class Records:
    plan: Plan
    work: Work
    found: Assessment
    state: State
    seconds: float

    def all(self) -> list[Written]:
        """Give the run's own record, and after it those of a pipeline's stages."""
        plan, work, baselines = self.plan, self.work, self.found.baselines
        stage_of = dict(zip(work.journals, work.start.stages, strict=False))
        best_stage = stage_of[work.best]
        diagnosis = {
            "failures": self.found.failures,
            "mistakes": self.found.mistakes,
            "advice": self.found.advice,
        }
        if not best_stage.folder:
            return [self._written(best_stage, work.best, baselines, diagnosis)]

        own = {stage.name: self._of_a_stage(stage, journal) for journal, stage in stage_of.items()}
        if work.best is not work.journals[0] and baselines[0].kind != "before":
            baselines = [*baselines, self._before(work.best)]
        whole = diagnosis | {
            "generator": plan.command,
            "settings": plan.shown_settings,
            "search_seconds": sum(each.record.search_seconds for each in own.values()),
            "stages": [_summary(name, each.record) for name, each in own.items()],
        }
        return [self._written(best_stage, work.best, baselines, whole), *own.values()]

    def _of_a_stage(self, stage: Stage, journal: Journal) -> Written:
        """A later stage is measured against the one before it."""
        work, baselines = self.work, self.found.baselines
        if journal is not work.best:
            baselines = [line for line in baselines if not line.is_of_the_winner]
        if journal is not work.journals[0]:
            others = [
                line for line in baselines if line.is_a_predictor or line.kind in ("mean", "hybrid")
            ]
            baselines = [self._before(journal), *others]
        state = self.state
        if journal is not work.journals[-1]:
            state = "out of time" if journal.is_cut else "finished"
        folder = str(self.plan.folder / stage.folder)
        own = {"folder": folder, "is_stage": True, "state": state, "seconds": journal.seconds}
        return self._written(stage, journal, baselines, own)

    def _before(self, journal: Journal) -> Baseline:
        journals = self.work.journals
        earlier = [each for each in journals[: journals.index(journal)] if each.model][-1]
        assert earlier.model
        test = self.found.on_test.get(earlier.model)
        return Baseline("before", BEFORE, earlier.model, dev=journal.history.present, test=test)

    def _written(
        self, stage: Stage, journal: Journal, baselines: Sequence[Baseline], more: dict[str, Any]
    ) -> Written:
        fields, model = self._of_any_stage(stage), self._model(journal)
        if journal.race:
            fields |= describe_race(journal, self.plan)
        if journal.training:
            race = self.work.journals[0].race
            searched = []
            if race and race.race.task is self.plan.splits.dev:  # or its scores would not compare
                searched = race.entries(race.standings.ranked())
            fields |= describe_training(stage, journal, self.found, self.plan.splits.dev, searched)
        if model:
            fields |= self._of_the_winner(model, journal, baselines)
        record = Record(**(fields | more))
        record = record.model_copy(update={"stands_for": stands_for(record)})
        models = {winner_folder(record): self._saved(model)} if model else {}
        for line in baselines:
            if line.name == record.stands_for:
                models[MODEL] = line.system
        return Written(record, models)

    def _of_any_stage(self, stage: Stage) -> dict[str, Any]:
        plan, start, splits = self.plan, self.work.start, self.plan.splits
        fields = {
            "state": self.state,
            "folder": str(plan.folder),
            "base": start.recipe.base,
            "bases": self.work.bases,
            "command": plan.command,
            "generator": stage.generator,
            "settings": stage.settings,
            "versions": versions(),
            "selection": splits.selection,
            "dev": splits.dev.as_predicted,
            "vectors_metric": splits.dev.data.about_metric,
            "test": splits.test.as_predicted if splits.test else None,
            "shared_items": int(splits.dev.shared(splits.test).sum()) if splits.test else 0,
            "unknown_tokens": start.unknown_tokens,
            "seconds": self.seconds,
        }
        if splits.folds:
            name = f"{splits.dev.data.name}, cross-validated in {len(splits.folds)} folds"
            fields["test"] = splits.dev.as_predicted.model_copy(update={"name": name, "note": ""})
            fields["folds"] = self.found.folds
        return fields

    def _of_the_winner(
        self, model: System, journal: Journal, baselines: Sequence[Baseline]
    ) -> dict[str, Any]:
        found, history, dev = self.found, journal.history, self.plan.splits.dev
        best = history.best if journal.model else history.ready
        assert best
        saved, on_test = self._saved(model).recipe, found.on_test.get(model)
        is_best = journal is self.work.best
        lines = parts.baseline_scores(baselines, dev, best.result, on_test)
        winner = Winner(
            template=saved.template,
            recipe=saved.to_json(),
            dev=best.result,
            test=on_test,
            cut_texts=found.cut_texts.get(model.recipe, 0),
            example=parts.example(saved, dev),
            exports=parts.exports(saved),
            nearest=parts.nearest(best.recipe, journal),
            changes=parts.changes(dev, lines[0], baselines[0], best, model),
            predictor=describe_predictor(model.predictor, dev),
            vectors_alone=vectors_alone(model, journal, baselines[0], found.on_test),
            refusals=[*found.refusals] if is_best else [],
            thresholds=[*found.thresholds] if is_best else [],
        )
        measured = {
            line.name: line.recipe for line in baselines if line.system.predictor.uses_model
        }
        measured[WINNER] = model.recipe
        words = history.choices[0].chosen.recipe if journal.race else model.recipe
        return {
            "winner": winner,
            "baselines": lines,
            "readout": describe_readouts(journal, self.plan, baselines[0], found.on_test),
            "deployment": parts.deployment(model.recipe, words, baselines[0], dev),
            "predictors": predictors_tried(best, journal),
            "update": found.update if is_best and baselines[0].kind == "previous" else None,
            "costs": found.side_effects if is_best else [],
            "footprints": {n: found.speeds[r] for n, r in measured.items() if r in found.speeds},
        }

    def _model(self, journal: Journal) -> System | None:
        """Give a stage's fitted end, or while it runs, its best so far that can be saved."""
        history = journal.history
        if not history.choices:
            return None
        if journal.model is None and history.ready:
            return history.ready.system
        return journal.model

    def _saved(self, model: System) -> System:
        recipe = with_unused_sides(model.recipe, self.work.start.recipe, self.plan.splits.dev)
        return System(recipe, model.predictor)


def _summary(name: str, record: Record) -> PipelineStage:
    """Summarise a stage's record. Its first baseline is what it started from."""
    start = next(iter(record.baselines), None)
    return PipelineStage(
        name=name,
        state=record.state,
        seconds=record.seconds,
        recipe=record.winner.recipe if record.winner else None,
        dev=record.dev_score,
        test=record.test_score,
        over=start.name if start else "nothing yet",
        dev_gain=start.dev_gain if start else None,
        test_gain=start.test_gain if start else None,
    )


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}
