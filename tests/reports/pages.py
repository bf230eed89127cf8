"""What the tests of pages share."""

from pathlib import Path

from reports.html import leaderboard_html
from reports.record import Score

CLIPPED = """() => [...document.querySelectorAll("td, th, code, .option b, .copy")].filter(each => {
    const box = each.getBoundingClientRect();
    return each.checkVisibility() && (box.right > innerWidth || box.left < 0);
}).map(each => each.textContent)"""
WITHOUT_A_HEADING = """() => [...document.querySelectorAll("td")].filter(cell => {
    const heading = cell.closest("table").tHead.rows[0].cells[cell.cellIndex];
    const isAbove = heading.checkVisibility() && getComputedStyle(cell).display == "table-cell";
    const isWithin = getComputedStyle(cell, "::before").content.includes(heading.textContent);
    return cell.checkVisibility() && cell.textContent.trim() && !isAbove && !isWithin;
}).map(cell => cell.textContent)"""
SMALLEST_CODE = """() => Math.min(99, ...[...document.querySelectorAll("code")].map(
    each => parseFloat(getComputedStyle(each).fontSize)))"""


def page_of(record):
    Path("report.html").write_text(leaderboard_html(record), encoding="utf-8")
    return Path("report.html")


def with_gains(run, *intervals, tested=True):
    """Give the run's first baselines these gains, and drop the others."""
    gains = [Score(score=(low + high) / 2, low=low, high=high, items=75) for low, high in intervals]
    lines = [
        line.model_copy(update={"test_gain": gain, "dev_gain": gain, "lead": None})
        for line, gain in zip(run.record.baselines, gains, strict=False)
    ]
    winner = run.record.winner.model_copy(update={} if tested else {"test": None})
    return run.record.model_copy(update={"baselines": lines, "winner": winner, "failures": None})


def copied(page, selector):
    page.click(f"{selector} + .copy")
    page.wait_for_selector(f"{selector} + .copy:has-text('Copied')")
    return page.evaluate("navigator.clipboard.readText()")
