"""How far apart all the prompts score, and where the present one stands among them."""

from dataclasses import dataclass

from reports import findings
from reports.plot import MOST_DOTS, Mark, ticks
from reports.record import Record

_ROWS = 5  # dots take turns, so that equal scores do not hide each other


@dataclass(frozen=True)
class Strip:
    sentence: str
    dots: list[Mark]
    present: Mark
    x_ticks: list[Mark]


def lay_out_spread(record: Record) -> Strip | None:
    if (line := findings.present(record)) is None or record.training:
        return None
    scored = [(entry, entry.estimate) for entry in record.entries if entry.estimate is not None]
    raced = (
        score
        for e, score in scored
        if e.generator == "baseline" and e.template == (line.template or "[X]")
    )
    level = next(raced, line.dev.score if line.dev and not record.track else None)
    if level is None or not scored[1:]:
        return None
    scores = [score for _, score in scored]
    xs = ticks(min(*scores, level) - 0.1, max(*scores, level) + 0.1)

    def x(score: float) -> float:
        return round(100 * (score - xs[0]) / (xs[-1] - xs[0]), 2)

    return Strip(
        sentence=f"The {len(scores):,} prompts score from {min(scores):.1f} to {max(scores):.1f} "
        f"on dev. {sum(score > level for score in scores):,} of them are ahead of {line.name}, "
        f"which has {level:.1f}.",
        dots=[
            Mark(x(score), 35 + 12 * (number % _ROWS), entry.template, entry.status)
            for number, (entry, score) in enumerate(scored[:MOST_DOTS])
        ],
        present=Mark(x(level), 0, line.name),
        x_ticks=[Mark(x(tick), 100, f"{tick:g}") for tick in xs],
    )
