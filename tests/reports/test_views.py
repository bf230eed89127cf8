import csv
import io

import pytest
from rich.console import Console

import prompt_search
from reports import terminal, wording
from tests.support import write_pairs

HOSTILE = "=1+1 </code><script>window.ran=1</script><img src=x> [red]{{7*7}}\x1b[2J [X] [MASK]"


@pytest.fixture(scope="module")
def hostile_run(search, pairs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    rows = [(f"<script>window.ran=1</script>{a}", b, score) for a, b, score in pairs[:20]]
    data = write_pairs(folder / "<b>.csv", rows)
    return search(prompt_search.Grid([HOSTILE]), data=data, out=folder / "run's 100% ?")


def shown(page):
    return page.locator("#candidates tbody tr:visible code").all_text_contents()


def test_the_leaderboard_sorts_and_filters(visit, greedy_run):
    page, entries = visit(greedy_run.report), greedy_run.record.entries
    assert page.text_content("#winner") == greedy_run.best.template
    assert shown(page) == [entry.template for entry in entries]
    scores = {entry.template: entry.dev.score for entry in entries}
    items = {entry.template: entry.dev.items for entry in entries}
    assert len(set(items.values())) > 1
    for sign in (-1, 1):  # a partial score is never sorted among whole ones
        page.click("#candidates th:has-text('Dev')")
        order = [(-items[template], sign * scores[template]) for template in shown(page)]
        assert order == sorted(order)
    page.fill("#filter", "MEANS")
    assert set(shown(page)) == {template for template in scores if "means" in template} != set()
    page.fill("#filter", "")
    page.select_option("#status", "full")
    assert set(shown(page)) == {entry.template for entry in entries if entry.status == "full"}


def test_the_line_of_descent_marks_what_each_step_changed(visit, greedy_run):
    templates = {entry.key: entry.template for entry in greedy_run.record.entries}
    line = [templates[step.key] for step in greedy_run.record.path]
    without = """(codes, tag) => codes.map(code =>
        [...code.childNodes].filter(n => n.nodeName != tag).map(n => n.textContent).join(""))"""
    codes = visit(greedy_run.report).locator("#path code")
    assert len(line) > 1
    assert codes.evaluate_all(without, "DEL") == line
    assert codes.evaluate_all(without, "INS")[1:] == line[:-1]


def test_the_page_and_the_csv_show_the_words_gain_and_the_read_outs_apart(visit, readout_run):
    search, described = readout_run.record.readout, wording.refinements(readout_run.best.recipe)
    gains = [wording.figure(g.test_gain, signed=True) for g in (search.words, search.readout)]
    page = visit(readout_run.report)
    assert page.locator("#gains td:nth-child(2) b").all_text_contents() == gains
    assert described in page.text_content("#gains")
    with (readout_run.path / "leaderboard.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    [refined] = [row for row in rows if row["status"] == "read-out"]
    assert float(rows[0]["test"]) == pytest.approx(search.words.test.score, abs=1e-4)
    assert float(refined["test"]) == pytest.approx(readout_run.best.test, abs=1e-4)


def test_the_page_fits_a_phone_and_follows_dark_mode(visit, readout_run):
    page = visit(readout_run.report)
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) != light


def test_users_text_stays_text_in_the_page_and_its_python_runs(visit, hostile_run):
    page = visit(hostile_run.report)
    assert page.text_content("#winner") == HOSTILE
    assert page.evaluate("window.ran") is None
    names = {}
    exec(page.text_content(".usage"), names)
    assert names["model"].recipe.template == HOSTILE
    assert names["vectors"].shape == (1, 128)
    page.click("#examples")
    assert "<script>" in page.text_content("#mistakes")
    assert page.evaluate("window.ran") is None


def test_users_text_stays_text_in_the_csv_and_the_terminal(hostile_run):
    with (hostile_run.path / "leaderboard.csv").open(newline="") as file:
        winner, *baselines = csv.DictReader(file)
    assert winner["template"] == f"'{HOSTILE}"
    assert float(winner["dev"]) == pytest.approx(hostile_run.best.dev, abs=1e-4)
    assert [row["status"] for row in baselines] == ["baseline"] * 5
    console = Console(file=io.StringIO(), width=300)
    console.print(terminal.summary(hostile_run.record))
    assert HOSTILE.replace("\x1b", r"\x1b") in console.file.getvalue()


def test_runs_are_compared_in_pairs_only_on_the_same_data(visit, search, greedy_run, hostile_run):
    grid_run = search(max_candidates=2)
    report = prompt_search.report(greedy_run, grid_run.path, hostile_run)
    _, same, other = report.runs
    assert same.dev_gap.score == pytest.approx(grid_run.best.dev - greedy_run.best.dev)
    assert same.dev_gap.low < same.dev_gap.score < same.dev_gap.high
    assert other.dev_gap is None
    assert visit(report.path).locator("#runs tbody tr").count() == 3


def test_a_trainings_page_has_its_curves_and_seeds(visit, trained_run):
    page, training = visit(trained_run.report), trained_run.record.training
    [kept] = [course for course in training.courses if course.name == training.kept]
    assert page.locator("#dev-curve circle").count() == len(kept.looks)
    assert f"step {kept.kept_step}:" in page.text_content("#dev-curve circle.full")
    assert len(page.get_attribute("#loss-curve polyline:not(.other)", "points").split()) == 6
    assert f"{kept.looks[-1].uniformity:.3f}" in page.text_content("#looks")
    assert wording.spread(training.test) in page.text_content("#seeds")
    assert wording.figure(trained_run.record.baselines[0].test) in page.text_content("#gains")
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_a_trainings_template_stays_text(visit, train):
    page = visit(train(template=HOSTILE, max_steps=1).report)
    assert page.evaluate("window.ran") is None
    assert page.text_content("#winner").startswith("=1+1 </code><script>")


def test_a_tunings_page_has_each_prompts_curve_and_what_its_vectors_became(visit, tuned_run):
    page, training = visit(tuned_run.report), tuned_run.record.training
    assert page.locator("#dev-curve polyline").count() == len(training.courses)
    assert "words, untrained" in page.text_content("#candidates-tuned")
    assert page.locator("#slots tbody tr").count() == len(training.slots) > 0


def test_an_analysis_has_its_plots_and_tables(visit, analysis):
    page, found = visit(analysis.report), analysis.findings
    assert page.locator("#tokens circle").count() == 3 * len(found.token_bias.tokens) > 3000
    tones = "dots => new Set(dots.map(dot => getComputedStyle(dot).fill)).size"
    assert page.locator("#tokens figure").last.locator("circle").evaluate_all(tones) == 3
    assert page.locator("#layers figure").last.locator("circle").count() == len(found.readings)
    page.click("#readings th:has-text('Anisotropy')")
    highest = max(reading.anisotropy for reading in found.readings)
    assert page.text_content("#readings tbody td:nth-child(4)") == f"{highest:.3f}"
    assert page.locator("#drops tbody tr").count() == page.locator("#slots tbody tr").count() > 0
    assert "<script>" in page.text_content("#predictions")
    assert page.evaluate("window.ran") is None
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
