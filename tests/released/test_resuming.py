"""A run that the release left half done resumes. The release's code comes from git's history."""

import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

import prompt_search
from tests.released.half_done import COMMANDS, TEXT, outcome

ROOT = Path(__file__).parents[2]
RELEASE = "144fa69"
KINDS = [pytest.param(kind, marks=() if kind == "train" else pytest.mark.long) for kind in COMMANDS]


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    command = ["git", "-C", ROOT, "archive", "--output", folder / "code.tar", RELEASE, "src"]
    if subprocess.run(command, capture_output=True).returncode:
        pytest.skip("needs the repository's history")
    with tarfile.open(folder / "code.tar") as archive:
        archive.extractall(folder, filter="data")
    return folder / "src"


@pytest.mark.parametrize("kind", KINDS)
def test_it_resumes_to_the_same_winner_and_its_models_give_the_same_vectors(kind, release):
    paths = os.pathsep.join([str(release), str(ROOT)])
    command = [sys.executable, "-m", "tests.released.half_done", kind]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": paths}, check=True)
    expected = json.loads(Path("expected.json").read_text())
    half_done = prompt_search.open_run(expected["folder"]).record
    assert (half_done.format, half_done.state) == (4, "interrupted")

    updates = []
    run = COMMANDS[kind](progress=updates.append)
    resumed = outcome(run)
    assert (str(run.path), run.record.state) == (expected["folder"], "finished")
    assert len(updates) < 0.8 * expected["updates"]
    assert resumed["recipe"] == expected["recipe"]
    assert resumed["scores"] == pytest.approx(expected["scores"], abs=0.01)
    for vector in (resumed["vector"], prompt_search.load("unbroken").encode(TEXT)):
        assert vector == pytest.approx(expected["vector"], abs=1e-5)
