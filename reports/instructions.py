"""Exactly what to use: a recipe in plain words, and the strings to copy."""

import shlex
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any, NamedTuple

from reports import wording
from reports.record import WINNER, BaselineScores, Record, Winner

_SENTENCE = "[X]"
APPLYING_A_MAP = (
    'mapped = vectors / np.linalg.norm(vectors, axis=1, keepdims=True) @ m["weight"].T + m["bias"]'
)
_READS = {
    "mask": "Take the model's state at [MASK], the blank that it would fill in",
    "mean": "Average the model's states over all tokens",
    "cls": "Take the model's state at the first token",
    "last": "Take the model's state at the last token",
}


class Line(NamedTuple):
    """A sentence, with any string that goes with it."""

    text: str
    string: str = ""
    key: str = ""
    """A page gives the string this id."""


def whole_template(recipe: Mapping[str, Any]) -> str:
    """Give all the text around a sentence, with any second stage in it."""
    template, stage = str(recipe["template"]), recipe.get("second_stage")
    if not stage:
        return template
    return f"{template.removesuffix('.')}{' ' * stage[0].isalnum()}{stage}"


def steps(recipe: Mapping[str, Any], key: str = "") -> list[Line]:
    """Describe a recipe in the order in which it treats a text."""
    documents = recipe.get("document_template")
    lines = [_wording(recipe, whole_template(recipe), "query" if documents else "text", key)]
    if documents:
        lines.append(
            _wording(recipe, whole_template({**recipe, "template": documents}), "document")
        )
    return [*lines, Line(" ".join([_reading(recipe), *_afterwards(recipe)]))]


def of_a_baseline(record: Record, line: BaselineScores) -> list[Line]:
    """Say how to use a baseline, and what the run's own folder then gives."""
    lines = _using(record, line)
    kept = record.kept_baseline
    if kept is None or kept.recipe is None:
        return lines
    command = embedding(record.folder, kept.recipe, "query")
    if kept.name == line.name:
        return [
            *lines,
            Line("The run's folder holds this model. To embed a file:", command, "kept"),
        ]
    text = f"The run's folder holds {wording.option(kept)}. To embed a file:"
    return [*lines, Line(text, command, "kept")]


def _using(record: Record, line: BaselineScores) -> list[Line]:
    if line.kind == "kept":  # the verdict says what becomes of stored vectors
        return []
    if line.kind == "majority":
        return [Line("Give everything the commonest label: no model here does better than that.")]
    if line.kind == "overlap":
        return [Line("Compare the texts by their words alone. That needs no model.")]
    if line.kind == "hybrid" and line.is_of_the_winner:
        return [
            Line("Mix two cosines: that share from TF-IDF vectors, and the rest from the winner's.")
        ]
    if line.predictor and not line.predictor.is_plain and line.kind != "before":
        return [Line("Your vectors stay as they are, so nothing needs re-indexing.")]
    if line.kind == "compare":
        return [
            Line("Use that model as it is shipped, and re-index:", _embed(line.name), "instead")
        ]
    if line.recipe is None:
        return [Line("Its template is:", line.template, "instead")] if line.template else []
    lines = steps(line.recipe, "instead")
    if line.kind in ("mean", "cls") and "weights" not in line.recipe:
        call = f"prompt_search.load({line.recipe['base']!r}, readout={line.kind!r})"
        lines.append(Line("In Python:", call, "load"))
    if line is record.baselines[0]:
        return [*lines, Line("If that is what you run now, nothing needs re-indexing.")]
    return [*lines, Line("This changes any stored vectors, so re-index.")]


def winner_path(record: Record) -> str:
    """Give the folder to name for a run's winner: the run itself, if it stands for that."""
    if record.stands_for != WINNER:
        return str(PurePath(record.folder, "winner"))
    if not record.has_ended:
        return str(PurePath(record.folder, "model"))
    return record.folder


def indexing(record: Record) -> str:
    """Say whether the winner needs a new index."""
    about = record.deployment
    if record.winner and "labels" in record.winner.recipe:
        return ""
    is_outdated = record.update and not record.update.options[WINNER].keeps_vectors
    if about is None or (is_outdated and not about.needs_reindexing):
        return "Its vectors are new: embed any stored texts again."
    if about.needs_reindexing and about.maps_stored_vectors:
        return "No text needs embedding again: the winner is a linear map of your stored vectors."
    if about.needs_reindexing:
        return "The winner needs re-indexing: it changes your stored vectors."
    return "Your index stays valid: the stored vectors do not change."


def commands(record: Record) -> list[Line]:
    """Give the commands that embed with the winner and export it, and any simpler way."""
    assert record.winner
    recipe, about = record.winner.recipe, record.deployment
    keeps_index = about is not None and not about.needs_reindexing
    embed = embedding(winner_path(record), recipe, "query" if keeps_index else "document")
    lines = [Line("To embed a file:", embed, "embed")]
    export = f"prompt-search export {shlex.quote(winner_path(record))} --output exported"
    if about and about.maps_stored_vectors:
        lines.append(Line("To get the map as arrays:", f"{export} --format numpy", "arrays"))
        side = "your vectors" if about.needs_reindexing else "a query's vector"
        text = f'To apply it to {side}, with m = np.load("exported/map.npz"):'
        lines.append(Line(text, APPLYING_A_MAP, "mapping"))
    if "backend" not in recipe:
        lines.append(_exporting(record.winner, export))
    if about and about.prefix is None and about.plain_prefix:
        lines += _prefix_alone(record, about.plain_prefix)
    return lines


def _prefix_alone(record: Record, prefix: str) -> list[Line]:
    """Offer the best prefix by itself only with its gain, and only if that is worth a change."""
    words = record.readout.words if record.readout else None
    gain = words and (words.test_gain or words.dev_gain)
    if not (words and gain):
        return []
    change = wording.gains(gain, wording.test_name(record) if words.test_gain else "dev")
    if gain.score < wording.TINY:
        return [Line(f"A new prefix by itself is not worth it: the best {change}.")]
    return [Line(f"If you can change only the prefix, this one {change}:", prefix, "plain-prefix")]


def confirming(record: Record) -> Line:
    """Give the command that scores the winner on further labelled data."""
    command = f"prompt-search evaluate {shlex.quote(winner_path(record))} --data more.csv"
    command += naming_its_endpoint(record.winner.recipe) if record.winner else ""
    return Line("To confirm, score it and your present model on new labelled data:", command)


def _exporting(winner: Winner, command: str) -> Line:
    if winner.exports:
        return Line("To export it:", f"{command} --format {winner.exports[0]}", "export")
    text = "No export is exact. The nearest, whose scores differ:"
    return Line(text, f"{command} --format onnx --nearest", "export")


def loading(folder: str, recipe: Mapping[str, Any]) -> str:
    """Give the call that loads a saved model."""
    url = endpoint_of(recipe)
    return (
        f"prompt_search.load({folder!r}, endpoint={url!r})"
        if url
        else f"prompt_search.load({folder!r})"
    )


def endpoint_of(recipe: Mapping[str, Any]) -> str | None:
    """Give the URL that a recipe sends its texts to, if it does."""
    return recipe["base"].partition("#")[0] if recipe.get("backend") == "endpoint" else None


def naming_its_endpoint(recipe: Mapping[str, Any]) -> str:
    url = endpoint_of(recipe)
    return f" --endpoint {shlex.quote(url)}" if url else ""


def embedding(model: str, recipe: Mapping[str, Any], role: str) -> str:
    command = _embed(model) + naming_its_endpoint(recipe)
    if recipe.get("document_template") or recipe.get("linear_map", {}).get("queries_only"):
        command += f" --role {role}"
    if recipe.get("passages"):
        command += " --passages"
    return command


def _embed(model: str) -> str:
    return f"prompt-search embed {shlex.quote(model)} texts.txt --output vectors.npy"


def _wording(recipe: Mapping[str, Any], template: str, side: str, key: str = "") -> Line:
    if template == _SENTENCE:
        return Line(f"Give the model each {side} as it is, with no prefix.")
    if template.endswith(_SENTENCE) and recipe["readout"] != "mask":
        return Line(f"Put this before each {side}:", template.removesuffix(_SENTENCE), key)
    end = recipe["end_punctuation"]
    ending = f", ending it in “{end}” if it has no end punctuation" if end else ""
    return Line(f"Put each {side} in the place of [X]{ending}:", template, key)


def _reading(recipe: Mapping[str, Any]) -> str:
    if recipe.get("backend") in ("library", "endpoint"):
        return "Take the vector that the model gives."
    sentence = _READS.get(recipe["readout"], "Average the model's word embeddings")
    masks, count = recipe.get("masks"), whole_template(recipe).count("[MASK]")
    if masks:
        sentence += f" (number {' and '.join(map(str, masks))}{', averaged' * (len(masks) > 1)})"
    elif count > 1:
        sentence += " (the last one)"
    if "layers" in recipe:
        sentence += f", in layers {', '.join(map(str, recipe['layers']))} side by side"
    elif "layer" in recipe:
        sentence += f", in layer {recipe['layer']}"
    trained = {"weights": "weights", "prompt": "soft prompt", "head": "output layer"}
    if parts := [what for name, what in trained.items() if name in recipe]:
        sentence += f", with the trained {' and '.join(parts)}"
    return f"{sentence}."


def _afterwards(recipe: Mapping[str, Any]) -> list[str]:
    sentences = []
    if "top_k" in recipe:
        sentences.append(f"Replace that by the mean of its {recipe['top_k']:,} likeliest words.")
    if weight := recipe.get("word_weight"):
        sentences.append(
            f"Average the words' states into that, each with {weight:g} of its weight."
        )
    if "denoising" in recipe:
        sentences.append("Subtract what the template gives without a text.")
    if "whitening" in recipe:
        sentences.append("Apply the saved whitening, which centres and rescales the vectors.")
    if "linear_map" in recipe:
        side = ", to queries only" if recipe["linear_map"].get("queries_only") else ""
        sentences.append(f"Apply the linear map that was fitted to your labels{side}.")
    if "rare_words" in recipe:
        sentences.append("Append a vector of the text's rare words.")
    if "passages" in recipe:
        sentences.append("Score a long document by its best passage.")
    if "labels" in recipe:
        sentences.append(f"A classifier then picks one of {len(recipe['labels']):,} labels.")
    return sentences
