"""Queries and their answers, judged by nDCG@10 among all the documents."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from embedders.errors import DataError
from prompt_search.data.copies import Groups, numbered
from prompt_search.data.corpus import identity
from prompt_search.data.labelled import (
    NOT_RELEVANT,
    POOL_NOTE,
    Labelled,
    Origins,
    Pair,
    TrainingExample,
)
from prompt_search.data.layout import roles
from prompt_search.data.layout.roles import Columns
from prompt_search.data.tables.columns import Column, grade
from prompt_search.data.tables.rows import Row
from prompt_search.data.tables.table import Table, UnsureError
from prompt_search.tasks import pools
from prompt_search.tasks.kinds.entry import TaskKind, filled_rows
from prompt_search.tasks.protocol import Case, Floats, Items, Outputs, Task, describe, mean
from prompt_search.tasks.vectors import Embed, EmbedRequest
from reports.record import Metric

_COUNTED = 10
_RIGHT = 0.5
_DISCOUNTS = 1 / np.log2(2 + np.arange(_COUNTED))
_METRIC = Metric(name="nDCG@10", unit="queries", columns=("Query", "Its answer", "Where that came"))


class RetrievalTask(Task):
    family = "retrieval"
    gives = "rankings"
    first_rung = pools.FIRST_RUNG
    what_is_right = (
        "A query is right at an nDCG of 0.5, as when its one answer is in the top three."
    )

    def __init__(self, labelled: Labelled) -> None:
        """Repeated answers are one document, and a repeated query has all its answers."""
        self._labelled = labelled
        distinct: dict[str, str] = {}
        for text in [*labelled.documents, *(row[1] for row in labelled.rows)]:
            distinct.setdefault(identity(text), text)
        self._documents = list(distinct.values())
        places = {key: place for place, key in enumerate(distinct)}
        queries: dict[str, tuple[str, dict[int, float]]] = {}
        for query, answer, relevance in labelled.rows:
            _, grades = queries.setdefault(identity(query), (query, {}))
            grades[places[identity(answer)]] = relevance
        self._queries = [query for query, _ in queries.values()]
        self._grades = [grades for _, grades in queries.values()]
        content: list[object] = [self._queries, self._grades, self._documents]
        # The place of the document that is the query itself, or -1.
        self._selves = np.full(len(queries), -1)
        for item, (query, grades) in enumerate(queries.values()):
            if query in labelled.own_documents:
                own = places.get(identity(labelled.own_documents[query]), -1)
                if own not in grades:
                    self._selves[item] = own
        if (self._selves >= 0).any():
            content.append(self._selves.tolist())
        self.data = describe(labelled, "ndcg@10", _METRIC, len(queries), content, self._documents)
        if len(self._documents) < 2:
            raise DataError(f"{labelled.name!r} has only one answer to find. Give two or more.")
        self._blocks = pools.blocks(self._documents, "document")

    def texts(self, items: Items) -> list[str]:
        return [self._queries[item] for item in items]

    def requests(self, items: Items) -> list[EmbedRequest]:
        return [EmbedRequest(self.texts(items), "query"), *self._blocks]

    def outputs(self, items: Items, embed: Embed) -> Outputs:
        """Return each query's nDCG, or where that is 0, minus the rank of its first answer."""
        found = self._ranked(items, embed)
        if found is None:
            return np.full(len(items), np.nan, np.float32)
        rankings = zip(items, found.places.tolist(), strict=True)
        return np.array([_judge(self._grades[item], ranked) for item, ranked in rankings], "f4")

    def metric(self, items: Items, outputs: Outputs, weights: Floats) -> Floats:
        return mean(outputs.clip(min=0), weights)

    def cases(self, outputs: Outputs, threshold: float | None = None) -> list[Case]:
        return [
            Case(
                is_right=output >= _RIGHT,
                texts=[self._queries[item]],
                wanted=self._answer(item),
                found=_outcome(output, len(self._grades[item])),
                kind="an answer ranked low" if output > 0 else "no answer in the first ten",
                badness=-output,
                lacks_answer=output < _RIGHT,
            )
            for item, output in enumerate(outputs.tolist())
        ]

    def found_instead(self, items: Items, embed: Embed) -> list[str]:
        found, texts = self._ranked(items, embed), []
        assert found
        for item, ranked in zip(items, found.places.tolist(), strict=True):
            wrong = [place for place in ranked if place not in self._grades[item]]
            texts.append(self._documents[(wrong or ranked)[0]])
        return texts

    def identities(self) -> list[str]:
        return list(map(identity, self._queries))

    def classes(self) -> dict[str, frozenset[str]]:
        """A query's classes are its answers, and an answer has those of all its queries."""
        classes: dict[str, frozenset[str]] = defaultdict(frozenset)
        for query, grades in zip(self._queries, self._grades, strict=True):
            answers = frozenset(map(str, grades))
            for text in [query, *(self._documents[place] for place in grades)]:
                classes[text] |= answers
        return dict(classes)

    def groups_to_fit(self) -> Groups:
        """Join the queries that share an answer, as well as those that are copies."""
        from scipy.cluster.hierarchy import DisjointSet

        groups = self.groups.tolist()
        joined, first_to_ask = DisjointSet(groups), dict[int, int]()
        for group, grades in zip(groups, self._grades, strict=True):
            for place in grades:
                joined.merge(group, first_to_ask.setdefault(place, group))
        return numbered([joined[group] for group in groups])

    def subset(self, items: Items, hiding: Items | None = None) -> Self:
        """Keep these queries and all the documents, which are the index and no label."""
        return self._with(items, self._documents)

    def against(self, known: Task) -> Self:
        theirs = known._documents if isinstance(known, RetrievalTask) else []
        return self._with(range(len(self._queries)), [*theirs, *self._documents])

    def for_racing(self, seed: int) -> Self:
        """Keep some queries, their answers, and other documents spelled like the queries."""
        if len(self._documents) < pools.WORTH_RACING:
            return self
        rng = np.random.default_rng(seed)
        answers: set[int] = set()
        asked: list[int] = []
        for item in rng.permutation(len(self._queries)).tolist():
            has_room = len(answers) < pools.RACING_POOL - pools.HARD_NEGATIVES
            if has_room or len(asked) < pools.FIRST_RUNG or answers >= self._grades[item].keys():
                answers |= self._grades[item].keys()
                asked.append(item)
            if len(asked) == pools.RACING_QUERIES:
                break
        hard = pools.hard_negatives(
            self.texts(np.array(asked)),
            self._documents,
            rng.permutation(np.setdiff1d(np.arange(len(self._documents)), list(answers))),
            lambda query, place: True,  # their answers are all in already
            max(pools.HARD_NEGATIVES, pools.RACING_POOL - len(answers)),
        )
        return self._with(sorted(asked), [self._documents[at] for at in sorted([*answers, *hard])])

    def examples(self, items: Items) -> Iterable[TrainingExample]:
        return (TrainingExample(row[:2]) for row in self._rows(items))

    def alike(self, items: Items) -> list[tuple[str, str]]:
        return [(self._queries[item], self._answer(item)) for item in items]

    def _ranked(self, items: Items, embed: Embed) -> pools.Found | None:
        own, *pool = self.requests(items)
        selves = self._selves[items]
        twins = (selves, np.arange(len(self._documents))) if (selves >= 0).any() else None
        return pools.nearest(embed(own), map(embed, pool), pools.RANKED, twins)

    def _item_rows(self) -> Sequence[tuple[str]]:
        return [(query,) for query in self._queries]

    def _item_of(self, row: Sequence[str]) -> Hashable:
        return identity(row[0])

    def _answer(self, item: int) -> str:
        grades = self._grades[item]
        return self._documents[max(grades, key=grades.__getitem__)]

    def _rows(self, items: Iterable[int]) -> list[Pair]:
        return [
            Pair(self._queries[item], self._documents[place], relevance)
            for item in items
            for place, relevance in self._grades[item].items()
        ]

    def _with(self, items: Iterable[int], documents: Sequence[str]) -> Self:
        return type(self)(replace(self._labelled, rows=self._rows(items), documents=documents))


def _judge(grades: dict[int, float], ranked: Sequence[int]) -> float:
    """Return one query's output. Gains are the grades themselves, as in trec_eval and BEIR."""
    gains = [grades.get(place, 0.0) for place in ranked]
    if not any(gains[:_COUNTED]):
        return -next((rank for rank, gain in enumerate(gains, start=1) if gain), pools.RANKED + 1)
    found, ideal = gains[:_COUNTED], sorted(grades.values(), reverse=True)[:_COUNTED]
    return float(found @ _DISCOUNTS[: len(found)] / (ideal @ _DISCOUNTS[: len(ideal)]))


def _outcome(output: float, answers: int) -> str:
    if output < -pools.RANKED:
        return f"not in the first {pools.RANKED}"
    if output > 0 and answers > 1:
        return f"nDCG {output:.2f}, over {answers} answers"
    rank = -output if output < 0 else 2 ** (1 / output) - 1
    return f"rank {rank:.0f}"


def _find_columns(table: Table) -> Columns:
    texts = [column for column in roles.find_texts(table.columns) if not roles.is_negative(column)]
    pair = roles.query_first(table.columns)
    if len(texts) > 2:
        listed = ", ".join(map(str, texts))
        raise UnsureError(f"{table}: any two of {listed} could be query and answer.")
    # Two names of one role tell nothing, so the file's order must agree with theirs.
    is_one_role = all(map(roles.is_query, pair)) or all(map(roles.is_answer, pair))
    if len(pair) == 2 and is_one_role and pair[0].place > pair[1].place:
        raise UnsureError(f"{table}: {pair[0]} or {pair[1]} could be the query.")
    return pair


def _read(labelled: Labelled, table: Table, columns: Columns) -> Labelled:
    """Read the answers. A document that is not relevant, or not judged, stays in the pool."""
    answers, numbers = [], []
    negatives = []
    documents = list(table.sheet.documents)
    for row, query, document in filled_rows(table, columns, KIND.columns):
        relevance = _relevance(table, row, columns[2]) if len(columns) > 2 else 1.0
        if relevance is None:
            table.skip(row, "no relevance")
            documents.append(document)
        elif relevance <= 0:
            table.skip(row, NOT_RELEVANT)
            documents.append(document)
            negatives.append(Pair(query, document, relevance))
        else:
            answers.append(Pair(query, document, relevance))
            numbers.append(table.number(row))
    if negatives:
        table.notes.append(POOL_NOTE)
    elif len({answer.score for answer in answers}) > 1:
        table.notes.append(f"No row has 0 in {columns[2]}, so every row is an answer.")
    for column in table.columns:
        if roles.is_negative(column) and column not in columns:
            table.notes.append(f"The negatives in {column} are not used.")
    origins = Origins(answers, numbers)
    return replace(
        labelled, rows=answers, documents=documents, negatives=negatives, origins=origins
    )


def _relevance(table: Table, row: Row, column: Column) -> float | None:
    [cell] = table.cells(row, [column])
    value = grade(cell)
    if cell and value is None:
        raise table.error(
            row,
            f"the relevance {cell[:40]!r} in {column} is neither a number, nor yes or no. Write 0 "
            "for not relevant, and 1 or more for relevant.",
        )
    return value


KIND = TaskKind(
    columns=("query", "answer"), find_columns=_find_columns, read=_read, task=RetrievalTask
)
