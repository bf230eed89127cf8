"""Each figure on a page is the record's, and is the same in the terminal and in the JSON."""

import io
import re

import pytest
from rich.console import Console

import prompt_search
from reports import instructions, terminal, wording
from reports.record import ClassScores, Rates, Score
from tests.reports.pages import CLIPPED, page_of

RUNS = [
    "greedy_run",
    "readout_run",
    "retrieval_run",
    "labels_run",
    "trained_run",
    "tuned_run",
    "pipeline_run",
]
PROSE = """() => {
    for (const each of document.querySelectorAll("svg text, dl, script, code")) each.remove();
    for (const each of document.querySelectorAll("main *")) each.append(" "), each.prepend(" ");
    return document.querySelector("main").textContent;
}"""
CELLS = """rows => rows.map(row => [...row.cells].map(cell => cell.innerText.trim()))"""


def numbers_in(value):
    """Yield a record's numbers, without the bootstrap's and the losses, which have all values."""
    if isinstance(value, dict):
        value = [each for name, each in value.items() if name not in ("resamples", "losses")]
    if isinstance(value, list | tuple):
        for each in value:
            yield from numbers_in(each)
    elif isinstance(value, float | int):
        yield abs(value)
    elif isinstance(value, str):
        yield from map(float, decimals(value))


def decimals(text):
    return re.findall(r"(?<![\w.])\d+\.\d+(?![\de%])", text)


def strangers(text, *values):
    """List the figures of a text that are none of these values, at any rounding."""
    known, figures = set(numbers_in(values)), decimals(text)
    assert figures
    return [
        figure
        for figure in figures
        if not any(f"{each:.{len(figure.split('.')[1])}f}" == figure for each in known)
    ]


def table(page, name):
    return page.locator(f"#{name} tbody tr").evaluate_all(CELLS)


@pytest.mark.parametrize("name", RUNS)
def test_a_page_and_the_terminal_have_no_figure_but_the_stored_records(visit, request, name):
    run = request.getfixturevalue(name)
    stored, page = prompt_search.open_run(run.path), visit(run.report)
    record, console = stored.record, Console(file=io.StringIO(), width=300)
    console.print(terminal.summary(record))
    printed = console.file.getvalue()
    for option in page.locator(".option").all():
        label, score = option.locator("span").text_content(), option.locator("b").text_content()
        assert re.search(rf"{re.escape(label)} +{score} ", printed)
    best = stored.to_json()["best"]
    assert f"{best['test'] or best['dev']:.2f}" in page.locator(".option b").all_text_contents()
    half_width = (record.dev_score.high - record.dev_score.low) / 2
    for text in (page.evaluate(PROSE), printed):
        assert strangers(text, record.model_dump(), half_width) == []


def test_an_analysis_has_no_figure_but_those_of_its_findings(visit, analysis):
    assert strangers(visit(analysis.report).evaluate(PROSE), analysis.findings.model_dump()) == []


def test_the_tables_about_labels_are_the_records_row_for_row(visit, labels_run):
    def rate(after, before):
        return f"{wording.percent(after)}\nwas {wording.percent(before)}"

    page, printed = visit(labels_run.report), labels_run.to_json()
    failures, advice = printed["failures"], printed["advice"]
    assert table(page, "classes") == [
        [c["label"], str(c["count"]), *(rate(c["after"][n], c["before"][n]) for n in c["after"])]
        for c in failures["classes"]
    ]
    assert table(page, "confusions") == [[*map(str, c.values())] for c in failures["confusions"]]
    assert table(page, "doubts") == [
        [f"tickets.csv, row {each['rows'][0]}", each["label"], each["suggested"]]
        for each in advice["doubts"][:10]
    ]
    assert advice["doubts"]
    [pair] = advice["look_alikes"]
    swapped = f"{pair['swapped']} of {pair['texts']}"
    assert table(page, "look-alikes") == [["<b>topic_4</b>", "topic_4", swapped]]
    assert table(page, "rare") == [[name, str(count)] for name, count in advice["rare"].items()]
    dots = page.locator("#learning-curve circle").all_text_contents()
    assert dots == [f"{point['texts']} texts: {point['score']:.2f}" for point in advice["curve"]]
    assert all(decimals(dot)[0] in page.text_content("#more-labels") for dot in dots[-2:])
    right = 100 - 100 * failures["splits"]["test"]["wrong"] / failures["splits"]["test"]["items"]
    assert page.text_content(".advised b") == f"{right:.2f}"
    assert failures["classes"][0]["label"] in page.text_content("#in-brief")


def test_a_partial_score_says_so_wherever_it_stands(visit, greedy_run):
    page, entries = visit(greedy_run.report), greedy_run.record.entries
    for entry, (_, _, score, _) in zip(entries, table(page, "candidates"), strict=True):
        assert score.startswith(wording.figure(entry.dev))
        assert (f"partial, on {entry.dev.items} pairs" in score) == (entry.status == "partial")
    assert page.locator("#leaders circle.partial").count() > 0
    assert "score" not in " ".join(page.locator("#leaders .title").all_text_contents())


def test_the_races_score_of_labels_is_not_called_the_dev_score(visit, labels_run):
    page, record = visit(labels_run.report), labels_run.record
    [raced] = [entry for entry in record.entries if entry.template == "[X]"]
    assert page.locator("#candidates th").all_text_contents()[2] == "Dev, by nearest text"
    assert f"{record.baselines[0].name} is " in page.get_attribute("#spread svg", "aria-label")
    assert wording.figure(raced.dev) not in page.text_content("#spread")


@pytest.mark.parametrize(("points", "is_offered"), [(0, False), (2.5, True)])
def test_a_prefix_by_itself_comes_with_its_gain(labels_run, points, is_offered):
    record, gain = labels_run.record, Score(score=points, low=-1, high=4, items=30)
    words = record.readout.words.model_copy(update={"test_gain": gain})
    prefixes = {"prefix": None, "plain_prefix": "Topic: "}
    changes = {
        "readout": record.readout.model_copy(update={"words": words}),
        "deployment": record.deployment.model_copy(update=prefixes),
    }
    offer = instructions.commands(record.model_copy(update=changes))[-1]
    assert f"gains {points:.2f} points" in offer.text
    assert (offer.string == "Topic: ") == is_offered


def test_a_read_out_that_gained_but_was_not_chosen_is_not_denied(readout_run):
    search = readout_run.record.readout
    record = readout_run.record.model_copy(
        update={"readout": search.model_copy(update={"readout": None})}
    )
    assert f"The best gained {search.entries[0].gap.score:.2f}" in wording.readout_effort(record)


def test_a_card_names_the_command_that_was_given(greedy_run):
    record = greedy_run.record.model_copy(update={"generator": "grid"})
    assert wording.origin(record).startswith("`prompt-search greedy`")


def test_a_page_with_2000_classes_is_small_and_short_on_a_phone(visit, labels_run):
    record, rates = labels_run.record, Rates(precision=50, recall=25)
    names = [f"a_department_of_the_firm/an_intent_number_{number}" for number in range(2000)]
    classes = [ClassScores(label=name, count=4, before=rates, after=rates) for name in names]
    changes = {
        "failures": record.failures.model_copy(update={"classes": classes}),
        "advice": record.advice.model_copy(update={"rare": dict.fromkeys(names, 3)}),
    }
    heights = []
    for each in (record, record.model_copy(update=changes)):
        path = page_of(each)
        page = visit(path)
        page.set_viewport_size({"width": 360, "height": 740})
        heights.append(page.evaluate("document.documentElement.scrollHeight"))
    assert path.stat().st_size < 1_000_000
    assert heights[1] - heights[0] < 2 * 740
    shown = "table => [...table.tBodies[0].rows].filter(row => row.checkVisibility()).length"
    assert page.locator("#classes").evaluate(shown) == page.locator("#rare").evaluate(shown) == 100
    page.click("button[data-table=classes]")
    assert page.locator("#classes").evaluate(shown) == 2000
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.evaluate(CLIPPED) == []
