"""All that a page offers to copy does what it says."""

import shlex
import shutil
import socket
from pathlib import Path

import httpx2
import numpy as np
import pytest

import prompt_search
from reports.instructions import APPLYING_A_MAP
from tests import plain
from tests.reports.pages import page_of, with_gains
from tests.support import cli, served, write_pairs


def offered(page):
    """Press each button in turn, and give what it has put on the clipboard."""
    page.evaluate("dispatchEvent(new Event('beforeprint'))")  # which opens all that is folded
    strings = []
    for button in page.locator("button.copy").all():
        button.click()
        button.filter(has_text="Copied").wait_for()
        strings.append(page.evaluate("navigator.clipboard.readText()"))
    return strings


def serve(arguments):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with served([*arguments, "--port", str(port)]):
        reply = httpx2.post(f"http://127.0.0.1:{port}/predict", json={"texts": ["Hello."]})
    assert reply.json()["predictions"][0]["label"]


def use(string, record):
    """Run a command or a snippet, and say which it was. Anything else must be a prompt."""
    if string.startswith("prompt-search "):
        arguments = shlex.split(string)[1:]
        if arguments[0] == "serve":
            serve(arguments)
            return "serve"
        Path("labelled.csv").unlink(missing_ok=True)
        if arguments[0] == "export":
            shutil.rmtree("exported", ignore_errors=True)
        result = cli(*arguments)
        assert result.exit_code == 0, (string, result.stderr)
        return arguments[0]
    if string == APPLYING_A_MAP:
        names = {"np": np, "m": np.load("exported/map.npz")}
        names["vectors"] = np.ones((2, names["m"]["weight"].shape[1]))
        exec(string, names)
        assert np.isfinite(names["mapped"]).all()
        return "map"
    if "prompt_search" in string:
        exec(string, {})
        return "qdrant" if "qdrant" in string else "python"
    recipes = [record.winner.recipe, *(line.recipe for line in record.baselines)]
    templates = {recipe[name] for recipe in recipes for name in ("template", "document_template")}
    assert {string, f"{string}[X]"} & templates
    return "prompt"


@pytest.mark.parametrize(
    ("name", "gains", "kinds"),
    [
        ("greedy_run", [(-1, 5)], {"prompt", "embed", "export", "python", "evaluate"}),
        ("greedy_run", [(0.5, 1.5), (-20, -15)], {"python"}),
        ("labels_run", [], {"python", "predict", "serve", "embed", "export"}),
        ("retrieval_run", [], {"python", "qdrant", "embed"}),
        ("mapped_run", [(2, 6)], {"export", "map"}),
        ("pipeline_run", [], {"embed", "export", "python"}),
    ],
)
def test_each_command_and_snippet_runs(visit, request, pairs, name, gains, kinds):
    run = request.getfixturevalue(name)
    record = with_gains(run, *gains) if gains else run.record
    Path("texts.txt").write_text("One text.\nAnd another.")
    write_pairs(Path("new.csv"), [("id", "text"), (1, "One text.")])
    write_pairs(Path("more.csv"), pairs[:20])
    assert {use(string, record) for string in offered(visit(page_of(record)))} >= kinds


@pytest.fixture(scope="module")
def mapped_run(search, embedder_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mapped")
    data = write_pairs(
        folder / "faq.csv", [("question", "answer"), *plain.polite(plain.CLOSE[:160])]
    )
    options = {"data": data, "test_data": None, "holdout": 0.25, "out": folder / "run"}
    generator = prompt_search.Grid(["[X]"])
    return search(
        generator,
        base=embedder_folder,
        readout_search=True,
        sides="query",
        baseline="[X]",
        **options,
    )
