"""What a record of format 4 or earlier left unsaid about its data."""

from typing import Any

_NEIGHBOURS = ("A text, and its nearest neighbour", "Its label", "The neighbour's")
_METRICS = {
    "spearman": ("Spearman", "pairs"),
    "average_precision": ("average precision", "pairs"),
    "accuracy": (
        "accuracy",
        "triplets",
        ("Anchor", "Its positive", "The negative, which is nearer"),
    ),
    "neighbour_accuracy": ("nearest-neighbour accuracy", "texts", _NEIGHBOURS, True),
    "label_accuracy": ("accuracy", "texts", ("Text", "Its label", "The classifier's"), True),
    "probe_accuracy": ("a probe's accuracy", "items"),
    "ndcg@10": ("nDCG@10", "queries", ("Query", "Its answer", "Where that came")),
    "mean": ("the mean of each data set's own metric", "items"),
}
_SPLITS = {"Held out": "held_out", "A sample of": "sample", "Chosen on": "dev"}


def with_later_fields(data: dict[str, Any]) -> dict[str, Any]:
    """Fill in the metric's words from its key, and the split from the note's wording."""
    note, fields = data.get("note", ""), ("name", "unit", "columns", "counts_cases")
    return data | {
        "about_metric": dict(zip(fields, _METRICS[data["metric"]], strict=False)),
        "is_own": data["source"].startswith("your "),
        "has_caveat": bool(note) and not note.startswith("Chosen"),
        "split": next((split for words, split in _SPLITS.items() if words in note), "whole"),
    }
