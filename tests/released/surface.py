"""What programs depend on, as one JSON value.

It uses the public interface alone, so it runs on any release. `surface.json` is what the last
release gave. After the next, run `python -m tests.released.surface` on it in an empty folder
to write that file again.
"""

import csv
import inspect
import json
import re
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import get_args, get_origin, get_type_hints
from unittest.mock import patch

from typer.main import get_command

import prompt_search
from prompt_search import Grid
from prompt_search.cli.commands import app
from prompt_search.data import BUNDLED

SNAPSHOT = Path(__file__).with_name("surface.json")
TINY = "google/bert_uncased_L-2_H-128_A-2"
TEMPLATES = ['This text "[X]" means [MASK].', 'So "[X]" is [MASK].']


def signatures():
    """Give each public function's parameters, and each public class's, with its members."""
    found = {}
    for name in prompt_search.__all__:
        value = getattr(prompt_search, name)
        found[name] = {}
        if inspect.isfunction(value):
            found[name] = parameters(value)
        elif inspect.isclass(value) and not issubclass(value, Exception):
            found[name] = members(value)
    return found


def parameters(function):
    found = {}
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind is parameter.VAR_KEYWORD:
            for typed_dict in getattr(parameter.annotation, "__args__", ()):
                found |= {name: {} for name in typed_dict.__annotations__}
            continue
        about = found[parameter.name] = {}
        if parameter.kind is not parameter.KEYWORD_ONLY:
            about["place"] = place
        if parameter.default is not parameter.empty and not callable(parameter.default):
            about["default"] = repr(parameter.default)
    return found


def members(public):
    found = {"()": parameters(public)}
    if is_dataclass(public):
        found |= {field.name: {} for field in fields(public)}
    for name, member in vars(public).items():
        if not name.startswith(("_", "model_")):
            found[name] = parameters(member) if inspect.isfunction(member) else {}
    return found


def flags():
    """Give each command's flags and arguments, with their defaults and choices."""
    found = {}
    functions = {each.callback.__name__: each.callback for each in app.registered_commands}
    for name, command in get_command(app).commands.items():
        found[name], types = {}, get_type_hints(functions[name.replace("-", "_")])
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        for option in command.params:
            kind = types[option.name]
            if get_origin(kind) is list:
                [kind] = get_args(kind)
            is_one_of_several = option.multiple and len(option.default or ()) == 1
            about = {
                "default": repr(option.default[0] if is_one_of_several else option.default),
                "repeats": option.multiple or option.nargs < 0,
                "required": option.required,
                "choices": {each: {} for each in re.findall("'(.+?)'", str(kind))},
            }
            names = [*option.opts, *option.secondary_opts]
            if option in arguments:
                names = [f"argument {arguments.index(option)}"]
            found[name] |= dict.fromkeys(names, about)
    return found


def keys(value):
    """Give the keys of a JSON value, at any depth, without the values."""
    if isinstance(value, dict):
        return {name: keys(each) for name, each in value.items()}
    if isinstance(value, list | tuple) and value:
        return keys(value[0])
    return {}


def stored(run):
    """Give the keys of a run's JSON and of its settings."""
    return {"settings": keys(run.record.settings), "json": keys(run.to_json())}


def write_files():
    with (BUNDLED / "starter-dev.csv").open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    labelled = [(row[0], ["red", "green"][n % 2]) for n, row in enumerate(rows[::9])]
    tables = {
        "dev.csv": [header, *rows[::15]],
        "test.csv": [header, *rows[1::15]],
        "labels.csv": [("text", "label"), *labelled[:40]],
        "labels-test.csv": [("text", "label"), *labelled[40:]],
    }
    for name, table in tables.items():
        with Path(name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(table)
    Path("texts.txt").write_text("\n".join(row[0] for row in rows[2::30]), encoding="utf-8")


# Any training is kept, so that the keys of one that wins are there.
@patch("prompt_search.improving.choose.A_CHANGE", 0)
def results():
    """Run each command briefly in the present folder."""
    write_files()
    machine = {"device": "cpu", "cache": False}
    data = {"data": "dev.csv", "test_data": "test.csv"}
    words = {"readout_search": False, **machine}
    steps = {"max_steps": 1, "batch_size": 8, **machine}
    grid = Grid(TEMPLATES)
    runs = {
        "grid": prompt_search.search(TINY, generator=grid, baseline="[X] [MASK]", **data, **words),
        "greedy": prompt_search.search(TINY, max_candidates=1, seed=1, **data, **words),
        "folds": prompt_search.search(TINY, "dev.csv", Grid(TEMPLATES[:1]), **words),
        "train": prompt_search.train(TINY, "texts.txt", **data, **steps),
        "optiprompt": prompt_search.optiprompt(
            TINY, "texts.txt", views="dropout", deep=True, **data, **steps
        ),
        "finetune": prompt_search.finetune(
            TINY, "labels.csv", test_data="labels-test.csv", **steps
        ),
        "pipeline": prompt_search.pipeline(
            TINY,
            stages=["search", "train"],
            max_candidates=1,
            holdout=0,
            corpus="texts.txt",
            search={"readout_search": False},
            train={"batch_size": 8, "max_steps": 1, "temperature": 1},
            **data,
            **machine,
        ),
    }
    found = {name: stored(run) for name, run in runs.items()}
    del found["folds"]["json"]
    others = {
        "evaluate": prompt_search.evaluate(TINY, "dev.csv", **machine),
        "embed": prompt_search.embed(TINY, "texts.txt", "vectors.npy", device="cpu"),
        "export": prompt_search.export(TINY, "exported"),
        "data": prompt_search.inspect_data("dev.csv"),
        "report": prompt_search.report(runs["grid"]),
    }
    return found | {name: keys(result.to_json()) for name, result in others.items()}


if __name__ == "__main__":
    surface = {"signatures": signatures(), "flags": flags(), "results": results()}
    SNAPSHOT.write_text(json.dumps(surface, indent=1, sort_keys=True) + "\n", encoding="utf-8")
