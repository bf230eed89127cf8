"""The tasks' names, and what a column's name says of it. Where it says nothing, cells decide."""

import re
from typing import Literal

TaskName = Literal["similarity", "duplicates", "triplets", "classification", "retrieval"]

PAIRED = re.compile(r"(sentence|sent|text|question|query|s|q)_?[012ab]")
QUERY = re.compile(r"(\w+_)?(query|question|anchor|premise)s?(_text)?|queries")
ANSWER = re.compile(
    r"pos(itive)?|doc|(\w+_)?(answer|passage|document|response|reply|context|hypothesis)s?(_text)?"
)
NEGATIVE = re.compile(r"(hard_?)?neg(ative)?")
TEXT = re.compile(r"(text|sentence)s?")
MESSAGE = re.compile(r"(\w+_)?(message|body|description|utterance|content|review|comment|subject)")
LABEL = re.compile(r"(\w+_)?(label|category|intent|topic|class|tag)s?(_name|_text)?")
SCORE = re.compile(r"\w*(score|similarity|relatedness)\w*|label|gold|rating|sim")
VERDICT = re.compile(r"(is_)?(duplicate|dup|same|match|paraphrase|similar|relevant)s?")
WORD = re.compile(r"words?|term|lemma")
DEFINITION = re.compile(r"definitions?|gloss|meaning")
ID = re.compile(r"(\w+_)?(id|index)|qid\d|unnamed_0|index_level_0")

_ALL = (PAIRED, QUERY, ANSWER, NEGATIVE, TEXT, MESSAGE, LABEL, SCORE, VERDICT, WORD, DEFINITION, ID)


def normal(name: str) -> str:
    """The same for `Hard Negative`, `hard-negative` and `hard_negative`."""
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


def is_known(cell: str) -> bool:
    name = normal(cell) if len(cell) < 40 and cell.count(" ") < 3 else ""
    return not cell.endswith((".", "?", "!")) and any(each.fullmatch(name) for each in _ALL)
