"""Demonstrations for a decoder: its template once with an answer, before the one that it reads."""

from collections.abc import Iterable, Iterator, Sequence

from embedders.template import SENTENCE
from generators.protocol import Candidate, Context, template_key
from generators.t5 import Example

_CLOSING = {'"': '"', "'": "'", "“": "”", "„": "“", "「": "」", "**": "**"}


def demonstrate(context: Context, examples: Iterable[Example]) -> Iterator[Sequence[Candidate]]:
    """Propose one round, in which each example is shown before the leader's template."""
    if not context.trials():
        return
    leader = context.trials()[0].candidate.recipe
    shown = (with_example(leader.template, example) for example in examples)
    yield [
        Candidate(leader.with_template(template), leader, "demonstration")
        for template in shown
        if template_key(context, template)  # else it is too long, or has unknown tokens
    ]


def with_example(template: str, example: Example) -> str:
    """Put a line before a template, in which it is filled with a sentence and answered."""
    asked = template.replace(SENTENCE, example.written)
    closing = next((close for mark, close in _CLOSING.items() if asked.endswith(mark)), "")
    space = "" if closing or asked[-1].isspace() else " "
    return f"{asked}{space}{example.word}{closing}.\n{template}"
