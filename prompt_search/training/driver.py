"""What every training run does: train a course, and score its best checkpoint as it was saved."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace

from embedders.backends import local
from embedders.recipe import Recipe
from embedders.training.checkpoints import Checkpoints
from embedders.training.history import History
from embedders.training.loop import Stepper, train
from embedders.training.method import Schedule
from embedders.training.team import Team
from prompt_search.runs.clock import Clock
from prompt_search.runs.folder import CHECKPOINTS
from prompt_search.runs.study.study import Study
from prompt_search.scoring.scorer import Scorer
from prompt_search.training.monitor import Monitor, count_items
from prompt_search.training.pacing import Pacing
from prompt_search.training.plan import Plan, TrainingCourse
from prompt_search.training.reporter import Reporter
from reports import wording
from reports.record import Record, Status

log = logging.getLogger("prompt_search")


class Driver:
    def __init__(
        self,
        plan: Plan,
        schedule: Schedule,
        team: Team,
        scorer: Scorer,
        study: Study,
        clock: Clock,
        show: Callable[[Status], None] | None,
    ) -> None:
        self.plan, self.schedule, self.study, self.clock = plan, schedule, study, clock
        self._team, self._scorer = team, scorer
        # Only a frozen model's weights can serve both the training and the scores.
        embedder = local(scorer.embedders.of(plan.start), "Training")
        self._frozen = embedder if plan.method.frozen else None
        track = plan.dev.for_racing(0)
        items = study.settle("pairs to look at", None, count_items(scorer, plan.start, track))
        self.monitor = Monitor(scorer, track, items)
        self.pacing = Pacing(plan, scorer, self.monitor, clock, show)
        self.reporter = Reporter(plan, schedule, team, items, embedder, study, clock)

    def drive(self, work: Callable[["Driver"], bool]) -> Record:
        """`work` says whether time sufficed. Whatever ends it, the report so far is written."""
        try:
            whole = work(self)
        except BaseException:
            self.reporter.write("interrupted")
            raise
        return self.reporter.write("finished" if whole else "out of time")

    def recall(self, course: TrainingCourse) -> History:
        """What the course has done in earlier commands."""
        checkpoints = self._checkpoints(course)
        if (history := checkpoints.history()).looks:
            self.reporter.record_course(course, history, checkpoints.best(history))
        return history

    def train(
        self,
        course: TrainingCourse,
        is_done: Callable[[History], bool] = lambda history: False,
        ahead: Sequence[int] = (),
    ) -> History:
        """To the schedule's end, until `is_done`, or until time is up.

        `ahead` has the steps of this course and of those to come, for the estimate of the time.
        """
        plan, schedule, history = self.plan, course.schedule, self.recall(course)
        if history.is_over(schedule.steps) or (history.has_looked and is_done(history)):
            return history
        if history.step:
            log.info("Going on with %s after step %s.", course.name, f"{history.step:,}")
        settings = course.method, schedule.seed, plan.precision, plan.held_tokens
        learner = self._team.learner(*settings, self._frozen)
        self._scorer.embedders.clear()
        self._scorer.embedders.add(learner.embedder, plan.start)
        self._scorer.find_pace(course.method.recipe, plan.dev)
        work = learner.work(plan.corpus.examples.batch(1, schedule.batch_size, schedule.seed))
        self.pacing.begin(course.name, history, work / self._team.size, ahead or [schedule.steps])

        def go_on(history: History) -> bool:
            self.reporter.record_course(course, history)
            self.reporter.checkpoint()
            return not is_done(history) and self.pacing.allows_step(history)

        stepper, checkpoints = Stepper(learner, schedule, self._team), self._checkpoints(course)
        train(stepper, plan.corpus.examples, checkpoints, self.monitor.look, go_on)
        return self.recall(course)

    def finish(self, course: TrainingCourse, ahead: Sequence[int] = ()) -> bool:
        """Train to the end, and score. False if time ran out."""
        history = self.train(course, ahead=ahead)
        if history.diverged:
            log.warning(wording.diverged(history.step, history.best.step))
        scored = self._score(self._checkpoints(course).best(history))
        return scored and history.is_over(course.schedule.steps)

    def _checkpoints(self, course: TrainingCourse) -> Checkpoints:
        return Checkpoints(self.plan.folder / CHECKPOINTS / course.name.replace(" ", "-"))

    def _score(self, best: Recipe) -> bool:
        scorer = self._scorer
        scorer.fit_on(self.plan.whitened_on, self.plan.dev)
        if not self._frozen:
            scorer.embedders.clear()
        for number, job in enumerate(self.plan.jobs(best)):
            if job.stored(self.study) is not None:
                continue
            tokens = scorer.tokens_for(job.recipe, job.task)
            if tokens and not self.clock.allows(tokens, for_winner=number == 0):
                return False
            self.pacing.begin_job(job.title, tokens)
            job.score(scorer, self.study)
        return True


def train_seeds(driver: Driver) -> bool:
    method, schedule = driver.plan.method, driver.schedule
    courses = [
        TrainingCourse(f"seed {s}", method, replace(schedule, seed=s)) for s in driver.plan.seeds
    ]
    for course in courses:
        driver.recall(course)
    return all(
        driver.finish(course, ahead=[schedule.steps] * (len(courses) - number))
        for number, course in enumerate(courses)
    )
