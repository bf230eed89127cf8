"""How to get a saved system's answers: in Python, and from Qdrant."""

import shlex

from reports.instructions import Line, embedding, loading, naming_its_endpoint
from reports.record import BaselineScores, Winner

_CALLS = {
    "labels": ("To label texts", 'predict(["Where is my card?"])'),
    "label sets": ("To label texts", 'predict(["Where is my card?"])'),
    "matches": ("To find duplicates", 'predict([("Where is my card?", "My card is lost.")])'),
    "rankings": ("To search", 'rank(["Who plays?"], ["A man plays.", "It rains."], top_k=10)'),
    None: ("To score pairs", 'predict([("A man plays.", "Someone is playing.")])'),
}
_QDRANT = """import json

import numpy as np
import prompt_search
from qdrant_client import QdrantClient, models

model = {model}
client = QdrantClient(":memory:")  # or your server's URL
client.create_collection(
    "passages",
    {{"dense": models.VectorParams(size=model.dimensions, distance="Cosine")}},
    sparse_vectors_config={{"words": models.SparseVectorParams()}},
)
with open("vectors.passages.jsonl", encoding="utf-8") as file:
    points = []
    for number, (line, dense) in enumerate(zip(file, np.load("vectors.npy"))):
        passage = json.loads(line)
        vectors = {{"dense": dense.tolist(), "words": passage.pop("keywords")}}
        points.append(models.PointStruct(id=number, vector=vectors, payload=passage))
client.upload_points("passages", points, wait=True)


def search(query, top_k=10):
    dense = model.encode_query(query).tolist()
    words = models.SparseVector(**model.keywords(query))
    groups = client.query_points_groups(
        "passages",
        prefetch=[
            models.Prefetch(query=dense, using="dense", limit=1000),
            models.Prefetch(query=words, using="words", limit=1000),
        ],
        query=models.FormulaQuery(
            formula={{"sum": [{{"mult": [{dense:g}, "$score[0]"]}}, "$score[1]"]}},
            defaults={{"$score[0]": 0, "$score[1]": 0}},
        ),
        group_by="row",
        group_size=1,
        limit=top_k,
    ).groups
    return [{{"corpus_id": group.id, "score": group.hits[0].score}} for group in groups]"""


def step(system: Winner | BaselineScores) -> list[Line]:
    """Say what follows the vectors, if that is more than their cosine."""
    if system.predictor is None or system.predictor.is_plain:
        return []
    return [Line(f"Then answer by {system.predictor.title}.")]


def in_python(folder: str, system: Winner | BaselineScores) -> list[Line]:
    if system.predictor is None or system.recipe is None:
        return []
    purpose, call = _CALLS[system.predictor.gives]
    return [Line(f"{purpose}, in Python:", f"{loading(folder, system.recipe)}.{call}", "answers")]


def in_production(folder: str, system: Winner | BaselineScores) -> list[Line]:
    """Give the commands that label a file, and that serve the same answers."""
    if system.predictor is None or system.recipe is None or system.predictor.gives == "rankings":
        return []
    model = shlex.quote(folder) + naming_its_endpoint(system.recipe)
    predict = f"prompt-search predict {model} new.csv --output labelled.csv"
    return [
        Line("For a file:", predict, "predict"),
        Line("Over HTTP:", f"prompt-search serve {model}", "serve"),
    ]


def in_qdrant(folder: str, system: Winner | BaselineScores) -> list[Line]:
    """Give the command and the program that move a ranking with keywords into Qdrant."""
    settings = system.predictor.settings if system.predictor else {}
    if settings.get("name") != "bm25" or system.recipe is None:
        return []
    program = _QDRANT.format(model=loading(folder, system.recipe), dense=1 - settings["share"])
    command = embedding(folder, system.recipe, "document")
    return [
        Line("Write the documents' passages, with both their vectors:", command, "passages"),
        Line("Load and query them:", program, "qdrant"),
    ]
