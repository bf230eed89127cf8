"""A training run's record and model, from its histories and the outputs that the study holds."""

from statistics import fmean, stdev
from typing import TYPE_CHECKING

from embedders.recipe import Recipe, digest
from embedders.training.history import History
from embedders.training.method import Schedule
from prompt_search.searching.clock import Clock
from prompt_search.searching.closing import Job
from prompt_search.searching.figures import MISTAKES
from prompt_search.searching.scribe import Scribe, versions
from prompt_search.searching.study import Study
from prompt_search.tasks.bootstrap import paired, result
from prompt_search.tasks.protocol import Task, all_items
from prompt_search.training.plan import BEFORE, Plan
from reports import record
from reports.record import Baseline, Course, Entry, Record, Result, Score, Spread, State, Winner

if TYPE_CHECKING:
    from embedders.embedder import Embedder
    from embedders.training.team import Team


class Reporter(Scribe):
    def __init__(
        self,
        plan: Plan,
        schedule: Schedule,
        team: "Team",
        look_items: int,
        embedder: "Embedder",
        study: Study,
        clock: Clock,
    ) -> None:
        super().__init__(plan.folder, study, clock)
        self._plan, self._schedule, self._team, self._look_items = plan, schedule, team, look_items
        texts = [t for task in (plan.dev, plan.test) if task for t in task.texts(all_items(task))]
        self._cut_texts = embedder.count_cut(plan.start, texts)
        self._histories: dict[int, History] = {}
        self._kept: dict[int, Recipe] = {}
        self._results: dict[tuple[Recipe, Task], Result] = {}

    def hear(self, seed: int, history: History, kept: Recipe | None = None) -> None:
        """`kept` is the best checkpoint. While a seed trains, that may change or be taken away."""
        self._histories[seed] = history
        self._kept.pop(seed, None)
        self._kept |= {seed: kept} if kept else {}

    def _record(self, state: State) -> tuple[Record, Recipe | None]:
        plan = self._plan
        scored = {s: dev for s, kept in self._kept.items() if (dev := self._result(kept, plan.dev))}
        ranked = sorted(scored, key=lambda seed: (-scored[seed].score.score, seed))
        seed, recipe = (ranked[0], self._kept[ranked[0]]) if ranked else (None, None)
        before = self._result(plan.start, plan.dev)
        if ranked and before and before.score.score >= scored[ranked[0]].score.score:
            seed, recipe = None, plan.start
        winner = self._winner(recipe) if recipe else None
        courses = [self._course(each) for each in sorted(self._histories)]
        looks = sum(len(course.looks) for course in courses)
        made = Record(
            state=state,
            folder=str(plan.folder),
            base=plan.start.base,
            generator="train",
            settings=self._settings(),
            versions=versions(),
            dev=plan.dev.data,
            test=plan.test.data if plan.test else None,
            shared_items=int(plan.dev.shared(plan.test.pairs).sum()) if plan.test else 0,
            seconds=self.seconds,
            search_seconds=sum(course.seconds for course in courses),
            passes=looks * self._look_items / plan.dev.data.items + len(scored),
            entries=[self._entry(each, scored[each], scored[ranked[0]]) for each in ranked],
            leads=[],
            path=[],
            winner=winner,
            baselines=[self._before(winner)] if winner else [],
            training=record.Training(
                corpus=plan.corpus.about,
                steps=self._schedule.steps,
                batch_size=self._schedule.batch_size,
                look_items=self._look_items,
                courses=courses,
                kept_seed=seed,
                dev=_spread([course.dev for course in courses]),
                test=_spread([course.test for course in courses]),
                whitening_dropped=bool(plan.start.whitening and seed is not None),
            ),
        )
        return made, recipe

    def _settings(self) -> dict[str, str | int | float | bool | None]:
        plan, method = self._plan, self._plan.method
        return {
            "base": plan.start.base,
            "revision": plan.start.revision,
            "starting_weights": plan.start.weights.hash if plan.start.weights else None,
            "template": plan.start.template,
            "second_template": method.partner,
            "readout": plan.start.readout,
            "denoising": method.denoising,
            "head": "kept" if method.recipe.head else "dropped" if method.projection else None,
            "batch_size": self._schedule.batch_size,
            "learning_rate": self._schedule.learning_rate,
            "normalised_gradients": self._schedule.normalised,
            "steps": self._schedule.steps,
            "temperature": method.temperature,
            "sentence_tokens": method.sentence_tokens,
            "max_length": plan.start.max_length,
            "seed": plan.seeds[0],
            "seeds": len(plan.seeds),
            "time_limit": plan.time_limit,
            "device": self._team.device,
            "processes": self._team.size,
            "precision": plan.precision,
        }

    def _course(self, seed: int) -> Course:
        history, kept = self._histories[seed], self._kept.get(seed)
        return Course(
            seed=seed,
            losses=history.losses,
            looks=[record.Look(**look._asdict()) for look in history.looks],
            kept_step=history.best.step,
            diverged=history.diverged,
            seconds=history.seconds,
            dev=_score(self._result(kept, self._plan.dev)),
            test=_score(self._result(kept, self._plan.test)),
        )

    def _entry(self, seed: int, dev: Result, top: Result) -> Entry:
        recipe, history = self._kept[seed], self._histories[seed]
        return Entry(
            key=digest([recipe.to_json(), seed]),
            template=recipe.template,
            recipe=recipe.to_json(),
            generator="train",
            parent=None,
            step=f"seed {seed}, step {history.best.step}",
            status="full",
            precision="float32",
            seconds=history.seconds,
            dev=dev.score,
            gap=paired(dev, top),
        )

    def _winner(self, recipe: Recipe) -> Winner | None:
        dev = self._plan.dev
        if (outputs := Job("", recipe, dev).stored(self._study)) is None:
            return None
        return Winner(
            template=recipe.template,
            recipe=recipe.to_json(),
            dev=result(dev, outputs),
            test=self._result(recipe, self._plan.test),
            mistakes=dev.mistakes(outputs, MISTAKES),
            cut_texts=self._cut_texts,
        )

    def _before(self, winner: Winner) -> Baseline:
        start = self._plan.start
        dev, test = (self._result(start, task) for task in (self._plan.dev, self._plan.test))
        return Baseline(
            kind="before",
            name=BEFORE,
            template=start.template if start.readout == "mask" else None,
            dev=_score(dev),
            test=_score(test),
            dev_gain=paired(winner.dev, dev),
            test_gain=paired(winner.test, test),
        )

    def _result(self, recipe: Recipe | None, task: Task | None) -> Result | None:
        if recipe is None or task is None:
            return None
        if (recipe, task) not in self._results:
            if (outputs := Job("", recipe, task).stored(self._study)) is None:
                return None
            self._results[recipe, task] = result(task, outputs)
        return self._results[recipe, task]


def _score(scored: Result | None) -> Score | None:
    return scored.score if scored else None


def _spread(scores: list[Score | None]) -> Spread | None:
    if len(values := [score.score for score in scores if score]) < 2:
        return None
    return Spread(mean=fmean(values), deviation=stdev(values), seeds=len(values))
