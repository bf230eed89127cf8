"""Made-up tickets, of as many classes as a test needs. No rule gets them all right."""

import random
import re

from tests.plain import PAIRS

HEADER = ("text", "label")
WORDS = sorted({word for pair in PAIRS for word in re.findall(r"\b[a-z]{4,}\b", pair.first)})
_OWN_WORDS = 6


def tickets(classes, each, seed):
    """A text has two words of its class, one of any class, and four of none."""
    rng, rows = random.Random(seed), []
    for number in classes:
        own = WORDS[number * _OWN_WORDS :][:_OWN_WORDS]
        for _ in range(each):
            words = [*rng.choices(own, k=2), rng.choice(WORDS[:60]), *rng.sample(WORDS[60:], 4)]
            rng.shuffle(words)
            rows.append((" ".join(words).capitalize() + ".", f"topic_{number}"))
    rng.shuffle(rows)
    return rows
