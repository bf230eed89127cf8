"""A training run's record and model, from its histories and the outputs that the study holds."""

from statistics import fmean, stdev
from typing import TYPE_CHECKING, NamedTuple

from embedders.local.prompts import describe
from embedders.recipe import Recipe, Role
from embedders.training.history import History
from embedders.training.method import Schedule
from prompt_search.runs.clock import Clock
from prompt_search.runs.figures import make_baseline, make_deployment, make_winner
from prompt_search.runs.final_scores import FinalScore, Reference
from prompt_search.runs.recorder import Recorder, versions
from prompt_search.runs.study.study import Study
from prompt_search.scoring.bootstrap import paired, result
from prompt_search.scoring.scorer import count_cut
from prompt_search.tasks.protocol import Task
from prompt_search.tasks.sides import with_unused_sides
from prompt_search.training.plan import BEFORE, Plan, TrainingCourse
from reports import record
from reports.record import Baseline, Entry, Record, Result, Score, Spread, State, Winner

if TYPE_CHECKING:
    from embedders.local.embedder import LocalEmbedder
    from embedders.training.team import Team


class _Progress(NamedTuple):
    course: TrainingCourse
    history: History
    kept: Recipe | None


class Reporter(Recorder):
    def __init__(
        self,
        plan: Plan,
        schedule: Schedule,
        team: "Team",
        look_items: int,
        embedder: "LocalEmbedder",
        study: Study,
        clock: Clock,
    ) -> None:
        super().__init__(plan.folder, study, clock)
        self._plan, self._schedule, self._team, self._look_items = plan, schedule, team, look_items
        self._cut_texts = count_cut(embedder, plan.start, [plan.dev, plan.test])
        self._words = embedder if plan.prompting else None
        self._progress: dict[str, _Progress] = {}
        self._results: dict[tuple[Recipe, Task], Result] = {}

    def record_course(
        self, course: TrainingCourse, history: History, kept: Recipe | None = None
    ) -> None:
        """`kept` is the best checkpoint. While a course runs, that may change or be taken away."""
        self._progress[course.name] = _Progress(course, history, kept)

    def _record(self, state: State) -> tuple[Record, Recipe | None]:
        plan, progress = self._plan, self._progress
        scored = {n: dev for n, p in progress.items() if (dev := self._result(p.kept, plan.dev))}
        name = max(scored, key=lambda name: scored[name].score.score, default=None)
        top, recipe = (scored[name], progress[name].kept) if name else (None, None)
        before = self._result(plan.start, plan.dev)
        if top and before and before.score.score >= top.score.score:
            name, recipe = None, plan.start
        winner = self._winner(recipe) if recipe else None
        saved = with_unused_sides(recipe, plan.start, plan.dev) if recipe else None
        courses = list(map(self._course, progress.values()))
        looks = sum(len(course.looks) for course in courses)
        slots = describe(self._words, recipe) if self._words and recipe and name else []
        repeats = [] if plan.prompting else courses
        made = Record(
            state=state,
            folder=str(plan.folder),
            base=plan.start.base,
            generator=plan.command,
            settings=self._settings(),
            versions=versions(),
            dev=plan.dev.data,
            test=plan.test.data if plan.test else None,
            shared_items=int(plan.dev.shared(plan.test).sum()) if plan.test else 0,
            seconds=self.seconds,
            search_seconds=sum(course.seconds for course in courses),
            passes=looks * self._look_items / plan.dev.data.items + len(scored),
            entries=self._entries(top),
            leads=[],
            path=[],
            winner=winner,
            baselines=[self._before(winner)] if winner else [],
            selection=plan.selection,
            deployment=self._deployment(saved) if saved else None,
            training=record.Training(
                corpus=plan.corpus.about,
                steps=self._schedule.steps,
                batch_size=self._schedule.batch_size,
                look_items=self._look_items,
                courses=courses,
                kept=name,
                dev=_spread([course.dev for course in repeats]),
                test=_spread([course.test for course in repeats]),
                whitening_dropped=bool(plan.start.whitening and name),
                slots=[record.Slot(**slot._asdict()) for slot in slots],
            ),
        )
        return made, saved

    def _deployment(self, recipe: Recipe) -> record.Deployment | None:
        """Only an existing embedder, or a model of documents, is likely to have an index."""
        plan = self._plan
        if recipe.classifier or (plan.start.readout == "mask" and not plan.dev.has_documents):
            return None
        stored: Role = "document" if plan.dev.has_documents else "default"
        changes = recipe.side(stored) != plan.start.side(stored)
        return make_deployment(recipe, plan.dev, changes)

    def _settings(self) -> dict[str, str | int | float | bool | None]:
        plan, method = self._plan, self._plan.method
        settings: dict[str, str | int | float | bool | None] = {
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
        if method.recipe.classifier:
            contrastive = ("second_template", "denoising", "head", "temperature")
            settings = {name: v for name, v in settings.items() if name not in contrastive}
        if prompting := plan.prompting:  # each prompt has a rate and a temperature of its own
            rate, _ = settings.pop("learning_rate"), settings.pop("temperature")
            settings["freeze_lm"] = method.frozen
            settings["lm_learning_rate"] = None if method.frozen else rate
            settings["max_candidates"] = prompting.max_candidates
        return settings

    def _course(self, progress: _Progress) -> record.Course:
        course, history, kept = progress
        return record.Course(
            name=course.name,
            seed=course.schedule.seed,
            choices=course.choices,
            losses=history.losses,
            looks=[record.Look(**look._asdict()) for look in history.looks],
            kept_step=history.best.step,
            diverged=history.diverged,
            seconds=history.seconds,
            dev=_score(self._result(kept, self._plan.dev)),
            test=_score(self._result(kept, self._plan.test)),
        )

    def _entries(self, top: Result | None) -> list[Entry]:
        """Scores on all of dev come first. Prompts stand beside templates of words."""
        plan = self._plan
        entries = [self._trained_entry(each, top) for each in self._progress.values()]
        if plan.prompting and plan.prompting.discrete:
            apart = {"gap": None, "estimate": None, "step": "words"}
            entries += [e.model_copy(update=apart) for e in plan.prompting.discrete if e.dev]
        elif plan.prompting and (dev := self._result(plan.start, plan.dev)):
            entries.append(self._entry(BEFORE, plan.start, "given", "words", dev.score))
        return sorted(entries, key=lambda e: (-e.dev.items, -e.dev.score) if e.dev else (0, 0))

    def _trained_entry(self, progress: _Progress, top: Result | None) -> Entry:
        course, history, kept = progress
        best, dev = history.best, self._result(kept, self._plan.dev)
        looked = Score(score=best.score, low=best.low, high=best.high, items=self._look_items)
        recipe, step = kept or course.method.recipe, f"{course.name}, step {best.step}"
        entry = self._entry(course.name, recipe, self._plan.command, step, _score(dev) or looked)
        return entry.model_copy(update={"seconds": history.seconds, "gap": paired(dev, top)})

    def _entry(self, key: str, recipe: Recipe, generator: str, step: str, dev: Score) -> Entry:
        return Entry(
            key=key,
            template=recipe.template,
            recipe=recipe.to_json(),
            generator=generator,
            parent=None,
            step=step,
            status="full" if dev.items == self._plan.dev.data.items else "partial",
            precision="float32",
            seconds=0,
            dev=dev,
        )

    def _winner(self, recipe: Recipe) -> Winner | None:
        dev = self._plan.dev
        if (outputs := FinalScore("", recipe, dev).stored(self._study)) is None:
            return None
        test = self._result(recipe, self._plan.test)
        saved = with_unused_sides(recipe, self._plan.start, dev)
        return make_winner(saved, dev, outputs, test, self._cut_texts)

    def _before(self, winner: Winner) -> Baseline:
        start = self._plan.start
        dev, test = (self._result(start, task) for task in (self._plan.dev, self._plan.test))
        return make_baseline(Reference("before", BEFORE, start), winner, dev, test)

    def _result(self, recipe: Recipe | None, task: Task | None) -> Result | None:
        if recipe is None or task is None:
            return None
        if (recipe, task) not in self._results:
            if (outputs := FinalScore("", recipe, task).stored(self._study)) is None:
                return None
            self._results[recipe, task] = result(task, outputs)
        return self._results[recipe, task]


def _score(scored: Result | None) -> Score | None:
    return scored.score if scored else None


def _spread(scores: list[Score | None]) -> Spread | None:
    if len(values := [score.score for score in scores if score]) < 2:
        return None
    return Spread(mean=fmean(values), deviation=stdev(values), seeds=len(values))
