"""The verdict, the evidence and what to use, as a reader meets them in a browser."""

import io
from pathlib import Path

import pytest
from rich.console import Console

import prompt_search
from prompt_search import Grid
from prompt_search.cli.time_left import TimeLeft
from reports import terminal, wording
from reports.analysis import advise, summarise
from reports.record import Score
from tests.reports.pages import (
    CLIPPED,
    SMALLEST_CODE,
    WITHOUT_A_HEADING,
    copied,
    page_of,
    with_gains,
)
from tests.support import PAPER, write_pairs


@pytest.fixture(scope="module")
def failed(greedy_run):
    """A search that was cut short with no winner, and with a candidate that failed."""
    first, second, *_ = greedy_run.record.entries
    lost = {"status": "failed", "error": "Its vectors are not finite."}
    second = second.model_copy(update=lost | dict.fromkeys(["dev", "gap"]))
    nothing = {
        "winner": None,
        "baselines": [],
        "path": [],
        "failures": None,
        "state": "out of time",
    }
    return greedy_run.record.model_copy(update=nothing | {"entries": [first, second]})


@pytest.mark.parametrize(
    ("gains", "tested", "decision", "words"),
    [
        (
            [(2, 6), (1, 3)],
            True,
            "switch",
            "beats mean pooling by 2.00 points on test, which is more",
        ),
        ([(2, 6), (1, 3)], False, "confirm", "where it was chosen"),
        ([(2, 6), (-1, 5)], True, "confirm", "within noise"),
        ([(0.1, 0.3), (1, 3)], True, "keep", "real but tiny"),
        ([(-1, 1), (-1.5, 1)], True, "keep", "within noise"),
        ([(-3, -1), (1, 3)], True, "keep", "loses to the PromptBERT paper's template"),
        ([(0.5, 1.5), (-20, -15)], True, "other", "Use mean pooling instead."),
        ([(8, 12), (-1, 1)], True, "other", "Use mean pooling instead."),
    ],
)
def test_the_page_the_terminal_and_the_json_give_one_decision(
    visit, greedy_run, gains, tested, decision, words
):
    record = with_gains(greedy_run, *gains, tested=tested)
    page, printed = visit(page_of(record)), prompt_search.Run(record).to_json()
    assert page.get_attribute("#decision", "data-decision") == printed["decision"] == decision
    assert f"{page.text_content('#decision')} {page.text_content('#verdict')}" in printed["verdict"]
    assert words in printed["verdict"]
    # Only what is advised is in sight.
    assert page.is_visible("#winner") == (decision in ("switch", "confirm"))
    assert (page.text_content(".advised span") == "the winner") == page.is_visible("#winner")
    console = Console(file=io.StringIO(), width=300)
    console.print(terminal.summary(record))
    lines = console.file.getvalue().splitlines()
    assert lines[0] == page.text_content("#decision")
    assert len(lines) <= 11


def test_the_copied_template_is_the_one_that_scored(visit, greedy_run):
    record = with_gains(greedy_run, (2, 6))
    recipe = record.winner.recipe | {"template": "[X] or [MASK]", "second_stage": " : [MASK]."}
    staged = record.model_copy(
        update={"winner": record.winner.model_copy(update={"recipe": recipe})}
    )
    assert copied(visit(page_of(staged)), "#winner") == "[X] or [MASK] : [MASK]."

    page = visit(greedy_run.report)
    page.click("#examples")
    before, after = greedy_run.best.template.split("[X]")
    assert page.text_content("#example").startswith(before)
    assert page.text_content("#example").endswith(after)


def test_a_kept_prefix_is_shown_and_copied_exactly_and_the_index_stays(visit, retrieval_run):
    page = visit(page_of(with_gains(retrieval_run, (-1, 1))))
    assert page.text_content("#decision") == "Keep your prompt."
    assert copied(page, "#instead") == 'zzz "qqq"\n xxx: '
    page.click("#instead")
    assert page.evaluate("getSelection().toString()") == 'zzz "qqq"\n xxx: '
    assert "Your index stays valid" in page.text_content("#index")
    assert page.text_content("#embed").endswith("--role query")


def test_where_keywords_beat_the_winner_the_hybrid_is_advised(visit, retrieval_run):
    present, *_, overlap, hybrid = retrieval_run.record.baselines
    assert hybrid.test.score > overlap.test.score > retrieval_run.best.test
    assert hybrid.lead.score == pytest.approx(hybrid.test.score - present.test.score)
    page = visit(retrieval_run.report)
    assert page.text_content("#decision") == f"Use {hybrid.name} on your present vectors instead."
    assert page.is_visible("#kept")
    names, (imports, call) = {}, copied(page, "#answers").splitlines()
    exec(imports, names)
    assert eval(call, names)[0][0]["corpus_id"] == 0


def test_the_evidence_has_each_option_in_order_with_its_speed_and_size(visit, greedy_run):
    page, record = visit(greedy_run.report), greedy_run.record
    scores = [record.test_score, *(line.test for line in record.baselines)]
    wanted = [f"{score:.2f}" for score in sorted((each.score for each in scores), reverse=True)]
    assert page.locator(".option b").all_text_contents() == wanted
    winner = page.text_content(".option:has(span:text-is('the winner')) small")
    assert winner.endswith("texts a second, 4M weights, 128 dimensions")


def test_the_changes_add_up_to_the_gain(visit, search, tickets):
    data = write_pairs(Path("tickets.csv"), [("text", "label"), *tickets])
    run = search(Grid(["[X] or [MASK]"]), data=data, test_data=None, holdout=0)
    changes, gain = run.record.winner.changes, run.record.baselines[0].dev_gain
    assert min(changes.fixed, changes.broken) > 0
    assert 100 * (changes.fixed - changes.broken) / len(tickets) == pytest.approx(gain.score)
    assert all(each.before == each.wanted != each.after for each in changes.some_broken)
    assert changes.some_fixed[0].texts[0][:40] in visit(run.path / "examples.html").text_content(
        "#fixed"
    )


def test_a_pipeline_is_judged_against_its_start_and_its_stages_link_back(visit, pipeline_run):
    record = pipeline_run.record
    paper, mean = record.baselines[:2]
    assert (paper.template, mean.kind) == (PAPER, "mean")
    assert mean.test_gain.score == pytest.approx(record.test_score.score - mean.test.score)
    search, training = (prompt_search.open_run(pipeline_run.path / s.name) for s in record.stages)
    runs = search, training, pipeline_run
    *each, whole = (r.record.winner.changes.fixed - r.record.winner.changes.broken for r in runs)
    assert whole == sum(each)
    assert record.winner.changes.against == "the PromptBERT paper's template"
    page = visit(pipeline_run.report)
    assert "mean pooling" in page.text_content("#evidence")
    assert f"{record.stages[1].name} stage" in page.text_content("#story")
    for stage, run in zip(record.stages, runs, strict=False):
        assert (run.record.dev_score, run.record.test_score) == (stage.dev, stage.test)
        assert run.model == run.winner
        assert visit(run.report).locator("#evidence, #use, #baselines, .copy").count() == 0
        assert page.text_content("#decision").startswith("This is one stage")
        assert run.to_json()["verdict"].startswith("This is one stage")
    visit(pipeline_run.report).click("#stages a:text('train')")
    page.click("#back")
    assert page.url == pipeline_run.report.resolve().as_uri()


def test_a_comparison_has_a_verdict_and_leads_to_its_runs(visit, search, greedy_run):
    worse = search(Grid(["[MASK] [X]"]), out="a run")
    report = prompt_search.report(worse, greedy_run)
    page = visit(report.path)
    cls = greedy_run.record.baselines[2]  # which the better run is level with
    lead = cls.test.score - worse.best.test
    assert f"Against a run, CLS pooling gains {lead:.2f} points." in page.text_content("#verdict")
    assert report.to_json()["decision"] == page.get_attribute("#decision", "data-decision")
    page.click("#runs a:text('a run')")
    assert page.url == worse.report.resolve().as_uri()


def test_sorting_by_gap_keeps_the_best_first_and_filters_survive_back(visit, greedy_run, failed):
    page, templates = visit(greedy_run.report), [e.template for e in greedy_run.record.entries]
    rows = page.locator("#candidates tbody tr:visible code")
    page.click("#candidates th:has-text('Gap')")
    ahead = sum(entry.gap.score > 0 for entry in greedy_run.record.entries)
    assert rows.all_text_contents().index(templates[0]) == ahead
    page.fill("#filter", "is about ")
    assert rows.count() == sum("is about" in template for template in templates) > 0
    count = rows.count()
    visit(page_of(failed))
    page.go_back()
    page.wait_for_selector(f"#shown:has-text('{count} of')")
    assert (page.input_value("#filter"), rows.count()) == ("is about ", count)


def test_every_candidate_is_a_dot_and_print_shows_the_whole_table(visit, greedy_run):
    page = visit(greedy_run.report)
    assert page.locator(".plot circle").count() == len(greedy_run.record.entries)
    is_cut = "table => table.offsetHeight > table.parentElement.clientHeight + 1"
    assert page.locator("#candidates").evaluate(is_cut)
    page.emulate_media(media="print")
    assert not page.locator("#candidates").evaluate(is_cut)


def test_a_run_with_no_winner_says_so_and_shows_why_a_candidate_failed(visit, failed):
    page = visit(page_of(failed))
    assert page.text_content("#decision").startswith("No result yet")
    assert "Run the command again" in page.text_content("header")
    page.select_option("#status", "failed")
    assert "not finite" in page.text_content("#candidates tbody tr:visible")


@pytest.mark.parametrize(
    "kind",
    [
        "readout_run",
        "retrieval_run",
        "labels_run",
        "examples",
        "trained_run",
        "tuned_run",
        "pipeline_run",
        "analysis",
        "failed",
        "comparison",
    ],
)
def test_nothing_is_clipped_on_a_phone_and_every_chart_has_titled_axes(visit, request, kind):
    if kind == "comparison":
        path = prompt_search.report(
            *map(request.getfixturevalue, ["greedy_run", "readout_run"])
        ).path
    elif kind == "examples":
        path = request.getfixturevalue("labels_run").path / "examples.html"
    else:
        made = request.getfixturevalue(kind)
        path = page_of(made) if kind == "failed" else made.report
    page = visit(path)
    page.set_viewport_size({"width": 360, "height": 740})
    page.evaluate("dispatchEvent(new Event('beforeprint'))")  # which opens all that is folded
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.evaluate(CLIPPED) == []
    assert page.evaluate(SMALLEST_CODE) >= 12
    assert page.evaluate(WITHOUT_A_HEADING) == []
    for chart in page.locator(".plot").all():
        titles = chart.locator(".title").all_text_contents()
        assert len(list(filter(None, titles))) == (
            1 if chart.get_attribute("id") == "spread" else 2
        )


def test_an_analysis_credits_no_token_for_noise_and_names_denoising(analysis):
    found = analysis.findings
    noise = Score(score=-1, low=-3, high=1, items=60)
    drops = [drop.model_copy(update={"gain": noise}) for drop in found.prompt.drops]
    noisy = found.model_copy(update={"prompt": found.prompt.model_copy(update={"drops": drops})})
    summary = " ".join(summarise(noisy))
    assert "No single token" in summary
    assert f"{abs(found.prompt.bias.denoised.gain.score):.2f} points" in summary


def test_an_analysis_keeps_no_recipe_that_its_own_tables_beat(analysis):
    found = analysis.findings
    noise = Score(score=0, low=-1, high=1, items=60)
    drops = [drop.model_copy(update={"gain": noise}) for drop in found.prompt.drops]
    level = found.prompt.model_copy(update={"drops": drops, "snapped": None, "bias": None})
    scores = [each.score.score for each in [*found.readings, *found.token_bias.removals]]
    for behind, action in [(0, "keep"), (2, "confirm")]:
        own = Score(score=max(scores) - behind, low=0, high=100, items=60)
        decision = advise(found.model_copy(update={"prompt": level, "score": own}))
        assert decision.action == action
        assert f"{max(scores):.2f}" in decision.reason
    drops[0] = drops[0].model_copy(update={"gain": Score(score=3, low=1, high=5, items=60)})
    summary = " ".join(summarise(found.model_copy(update={"prompt": level, "correlation": 0.8})))
    assert f"better without “{drops[0].name}”" in summary
    assert "No single token" not in summary
    assert "more anisotropic ones tend to score higher" in summary


def test_an_interval_never_rounds_to_zero_beside_a_sure_gain():
    assert (
        wording.interval(Score(score=0.5, low=0.02, high=1, items=9), signed=True) == "+0.02 to +1"
    )


def test_an_estimate_that_stops_falling_is_called_unsure(monkeypatch):
    now, time_left = [0], TimeLeft()
    monkeypatch.setattr("time.monotonic", lambda: now[0])

    def at(second, estimate):
        now[0] = second
        return time_left(estimate)

    assert all(at(n, 900 - n).startswith("about") for n in range(0, 240, 10))
    stalled = [at(n, 660) for n in range(240, 400, 10)]
    assert (stalled[0], stalled[-1]) == (
        "about 11 min left in all",
        "longer than expected, perhaps 11 min more",
    )
    assert at(460, 600) == "about 10 min left in all"
