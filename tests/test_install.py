"""The package, installed outside the checkout. Only its dependencies are borrowed from here."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.support import TINY

ROOT = Path(__file__).parent.parent
PACKAGES = ["prompt_search", "generators", "embedders", "reports"]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]


def run(*command):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return subprocess.check_output(list(map(str, command)), env=environment)


def wheel():
    run(*PIP, "wheel", "--no-deps", "--wheel-dir", "dist", ROOT)
    return next(Path("dist").glob("*.whl"))


def git_url():
    for package in PACKAGES:
        shutil.copytree(ROOT / package, f"repository/{package}")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, "repository")
    git = ["git", "-C", "repository", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "All"]):
        run(*git, *command)
    return f"git+{Path('repository').resolve().as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_package_searches(source):
    venv.create("own", symlinks=True)
    [packages] = Path("own").glob("lib/*/site-packages")
    run(*PIP, "--python", "own/bin/python", "install", "--no-deps", "--no-compile", source())
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    for package in PACKAGES:
        for file in (ROOT / package).rglob("*.*"):
            assert file.suffix == ".pyc" or (packages / file.relative_to(ROOT)).is_file()
    search = ["greedy", "--base", TINY, "--data", "starter", "--sample", 40, "--max-candidates", 2]
    printed = json.loads(run("own/bin/prompt-search", *search, "--no-readout-search", "--json"))
    assert printed["candidates"] == 2
    assert "The winner" in Path(printed["report"]).read_text()
