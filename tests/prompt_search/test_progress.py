"""Progress covers the whole command. Only work moves the clock here, so nothing is timed."""

from io import StringIO
from itertools import groupby, pairwise
from pathlib import Path
from types import SimpleNamespace

import pytest
from rich.console import Console

import prompt_search
from prompt_search import Grid, Status
from prompt_search.cli.progress import Lines, Panel
from prompt_search.reproducing.cost import WholeProgress, count_passes
from prompt_search.reproducing.tables import TABLES
from prompt_search.runs.progress import Job, Progress
from prompt_search.scoring.evaluator import Evaluator
from prompt_search.scoring.meter import Meter
from prompt_search.steps.training.on_labels import WORK_A_TOKEN, TrainOnLabels
from tests import plain
from tests.fake import FAKE
from tests.support import TEMPLATES, TINY, write_pairs


@pytest.fixture
def clock(slow, monkeypatch):
    """A fit takes ten seconds, beside the time of its tokens."""

    def score(self, system, *arguments, real=Evaluator.score):
        slow[0] += 10 * system.needs_fitting
        return real(self, system, *arguments)

    def count(self, base, precision, tokens, seconds, real=Meter.count):
        real(self, base, precision, tokens, tokens / 100)

    monkeypatch.setattr(Evaluator, "score", score)
    monkeypatch.setattr(Meter, "count", count)
    time = SimpleNamespace(perf_counter=lambda: slow[0])
    monkeypatch.setattr("prompt_search.runs.progress.time", time)
    return slow


def test_a_search_with_folds_knows_its_time_left_and_keeps_moving(clock):
    data, seen = write_pairs(Path("small.csv"), [("text", "label"), *plain.hinted()[:60]]), []
    prompt_search.search(
        FAKE, data, Grid(TEMPLATES[:4]), cache=False, progress=lambda s: seen.append((clock[0], s))
    )
    steps = [step for step, _ in groupby(status.step for _, status in seen)]
    folds = [f"Fold {number} of 5" for number in range(1, 6)]
    wanted = ["Fitting a linear map", "Choosing a predictor", "Testing the baselines", *folds]
    assert [step for step in steps if step in wanted] == wanted
    assert steps[-1] == "Writing the report"

    end, first_fold = clock[0], next(at for at, status in seen if status.step == folds[0])
    assert first_fold < end / 3  # so an estimate without the folds would be far too low
    known = [(at, status) for at, status in seen if 0.05 * end < at < 0.8 * end]
    for at, status in known:
        assert (end - at) / 2 < status.seconds_left < 2 * (end - at), status
    for (before, earlier), (after, later) in pairwise(known):
        assert later.done > earlier.done or after == before
    assert all(status.done < status.total for _, status in seen)


def test_a_training_on_labels_expects_its_usual_trials_before_the_first(tiny, monkeypatch):
    data, seen = write_pairs(Path("labels.csv"), [("text", "label"), *plain.hinted()[:90]]), {}

    def stop(step, best, run):
        seen["estimate"] = step.estimate(best, run)
        halving = step._halving(step._method(best, run), run)
        batch = step.corpus.examples.batch(1, halving.batch_size, 0)
        texts = [*batch.columns[0], *batch.columns[1], *batch.columns[1]]  # with negatives
        _, half, whole = halving.lengths[:3]
        steps = half + whole
        tokens = sum(tiny.embedder.count_tokens(best.recipe, [text]) for text in texts)
        seen["work"] = steps * WORK_A_TOKEN * tokens
        raise KeyboardInterrupt

    monkeypatch.setattr(TrainOnLabels, "propose", stop)
    with pytest.raises(KeyboardInterrupt):
        prompt_search.train(TINY, data=data, device="cpu", cache=False)
    assert seen["estimate"] == pytest.approx(seen["work"], rel=0.25)


def test_a_job_that_overruns_its_estimate_never_reaches_the_end(clock):
    meter, seen = Meter(), []
    progress = Progress(meter, seen.append)
    progress.plan(Job("Embedding", tokens=1000))
    progress.begin("Embedding")
    for _ in range(100):
        meter.count("base", "float32", 100, 1)
        progress.refresh()
    assert all(earlier.done < later.done < 1 for earlier, later in pairwise(seen))
    assert seen[-1].seconds_left > seen[20].seconds_left > 1


def test_float32_is_taken_to_be_slower_than_int8_until_it_is_timed():
    meter = Meter()
    meter.count("base", "int8", 100, 1)
    assert (meter.seconds_for(100, "int8"), meter.seconds_for(100)) == (1, 2)
    meter.count("base", "float32", 100, 3)
    assert meter.seconds_for(100) == 3


def test_a_rows_time_left_has_the_later_rows_added():
    seen, rows = [], TABLES["greedy"]
    progress = WholeProgress(seen.append, reduced=False)
    progress.expect(rows, seconds_a_pass=10)
    progress(Status(stage="Scoring", done=1, total=1, seconds_left=5))
    assert seen[0].seconds_left == pytest.approx(5 + 10 * count_passes(rows[1:], reduced=False))
    assert seen[0].done < seen[0].total


def test_a_log_gets_one_line_for_each_step_however_long_it_takes(monkeypatch):
    now, log = [0], StringIO()
    monkeypatch.setattr("time.monotonic", lambda: now[0])
    lines = Lines(Console(file=log))
    for step, done in [("Fold 1 of 5", 0.5), ("Writing the report", 0.999)]:
        for number in range(50):
            now[0] += 60
            lines(Status(step=step, stage=f"Round {number}", done=done, total=1))
    assert log.getvalue().splitlines() == ["Fold 1 of 5, 50%", "Writing the report, 99%"]


def test_a_terminals_clock_runs_between_statuses_and_a_template_stays_text(monkeypatch):
    now = [0]
    monkeypatch.setattr("time.monotonic", lambda: now[0])
    panel = Panel("Loading")

    def shown_at(second):
        now[0], screen = second, StringIO()
        Console(file=screen, width=100).print(panel)
        return screen.getvalue()

    assert "Loading, 7 s so far" in shown_at(7)
    leader = {"leader": "[bold][X]", "leader_score": 50, "leader_items": 32}
    panel(Status(step="Trying prompts", stage="Round 2", done=1, total=4, **leader))
    assert "Trying prompts, 25%; 20 s so far" in shown_at(20)
    assert "Trying prompts, 25%; 40 s so far" in shown_at(40)
    assert "[bold][X]" in shown_at(40)
