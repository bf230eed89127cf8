"""Opening what earlier releases stored. No other module asks which release made a run.

Format 1 had no read-outs, format 2 no training, and format 3 only scored pairs, whose file stays
undivided. Format 4 kept only exact copies together. Up to format 5, `model/` always held the
winner, and the record did not list the held-out items, so an update finds them in the run's file.
"""

from collections.abc import Mapping
from typing import Any

from embedders.errors import RunError
from reports.record import FORMAT, Record

_NEIGHBOURS = ("A text, and its nearest neighbour", "Its label", "The neighbour's")
_TRIPLETS = ("Anchor", "Its positive", "The negative, which is nearer")
_METRICS = {
    "spearman": ("Spearman", "pairs"),
    "average_precision": ("average precision", "pairs"),
    "accuracy": ("accuracy", "triplets", _TRIPLETS),
    "neighbour_accuracy": ("nearest-neighbour accuracy", "texts", _NEIGHBOURS, True),
    "label_accuracy": ("accuracy", "texts", ("Text", "Its label", "The classifier's"), True),
    "ndcg@10": ("nDCG@10", "queries", ("Query", "Its answer", "Where that came")),
    "mean": ("the mean of each data set's own metric", "items"),
}
_SPLITS = {"Held out": "held_out", "A sample of": "sample", "Chosen on": "dev"}


def upgrade(stored: Mapping[str, Any], place: str) -> Record:
    """Give the record of a run of any format. Nothing is written."""
    _check_not_later(stored, place)
    record = dict(stored)
    if record["format"] == 1 and record["winner"]:  # it was always the first entry
        record["winner"] = record["winner"] | {"recipe": record["entries"][0]["recipe"]}
    if record["format"] <= 4:
        record["selection"] = _selection(record)
        for name in ("dev", "test", "track"):
            if record.get(name):
                record[name] = _data(record[name])
    if record["format"] <= 5:
        record["baselines"] = [
            line | {"is_of_the_winner": line["kind"] in ("hybrid", "reindexed")}
            for line in record["baselines"]
        ]
        record["mistakes"] = list(map(_mistake, (record["winner"] or {}).get("mistakes", [])))
    return Record.model_validate(record)


def is_of_an_earlier_release(record: Record) -> bool:
    """Say whether a run is one that must stay as it is."""
    return record.format < FORMAT


def check_resumable(notes: Mapping[str, Any], place: str, option: str) -> None:
    """Refuse a study of another release. `option` is the one that names the study."""
    _check_not_later(notes, place)
    if notes["format"] < FORMAT:
        raise RunError(f"{place} is of an earlier release, and cannot go on. Use another {option}.")


def _check_not_later(stored: Mapping[str, Any], place: str) -> None:
    if stored["format"] > FORMAT:
        raise RunError(f"{place} is a run of a later version. Upgrade prompt-search.")


def _mistake(stored: dict[str, Any]) -> dict[str, Any]:
    """Put a pair's label and cosine into words. A confusion's `output` was its count."""
    if stored.get("label") is None:
        return stored | {"alike": int(stored["output"])}
    wanted = stored.get("wanted") or f"{stored['label']:g}"
    return stored | {"wanted": wanted, "found": f"{stored['output']:.3f}"}


def _selection(record: Mapping[str, Any]) -> dict[str, Any]:
    """Say how the data was divided, which format 4 stored in part, and earlier ones not at all."""
    selection, training = record.get("selection"), record.get("training")
    if selection is None:
        tests = [record["test"]["name"]] if record["test"] else []
        undivided = {"task": "similarity", "holdout": 0, "sample": 0}
        return {"data": [record["dev"]["name"]], "test_data": tests, **undivided}
    if training and training["corpus"]["name"] == record["dev"]["name"]:
        return {**selection, "dev_share": 0.2 if record["generator"] == "finetune" else 1 / 3}
    return dict(selection)


def _data(data: dict[str, Any]) -> dict[str, Any]:
    """Fill in the metric's words from its key, and the split from the note's wording."""
    note, fields = data.get("note", ""), ("name", "unit", "columns", "counts_cases")
    return data | {
        "about_metric": dict(zip(fields, _METRICS[data["metric"]], strict=False)),
        "is_own": data["source"].startswith("your "),
        "has_caveat": bool(note) and not note.startswith("Chosen"),
        "split": next((split for words, split in _SPLITS.items() if words in note), "whole"),
        "parts": [_data(part) for part in data.get("parts", [])],
    }
