"""What `start.py` says of a GPU, with stand-ins for `nvidia-smi`, torch and the command."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the stand-ins are shell scripts")


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def install_torch(cuda, works=False):
    """Each call of its Python leaves a line in the file `checks`."""
    packages = Path(".venv/lib/python3/site-packages")
    shutil.rmtree(packages, ignore_errors=True)
    (packages / f"torch-{cuda}.dist-info").mkdir(parents=True)
    script(Path(".venv/bin/python"), f"echo >> checks; echo {cuda}; exit {int(not works)}")


def install_driver(cuda):
    script(Path("path/nvidia-smi"), f"echo '| Driver Version: 1.2   CUDA Version: {cuda} |'")


@pytest.fixture
def start(tmp_path):
    """Start an installed checkout, and give what it says beside the command's own output."""
    for name in ("start.py", "pyproject.toml"):
        shutil.copy(ROOT / name, name)
    script(Path(".venv/bin/prompt-search"), "echo ran")
    installed = Path("pyproject.toml").read_bytes() + bytes(tmp_path.resolve())
    Path(".venv/installed").write_text(hashlib.sha256(installed).hexdigest())

    def start(**variables):
        environment = {"PATH": str(tmp_path / "path"), **variables}
        command = [sys.executable, "start.py", "greedy"]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
        assert done.stdout == "ran\n"
        return done.stderr

    return start


@pytest.mark.parametrize(
    ("torch", "driver", "fault", "fix"),
    [
        (None, "13.1", "has no CUDA", "+cu130"),
        (None, "12.8", "has no CUDA", "+cu126"),
        ("13.0", "12.4", "the driver has CUDA 12", "+cu126"),
        ("13.0", "11.8", "the driver has CUDA 11", "Update the NVIDIA driver"),
        ("13.0", "13.0", "too old", "+cu126"),
        ("12.6", "12.8", "recent card", "+cu130"),
    ],
)
def test_a_gpu_that_torch_cannot_use_is_named_with_its_fix(start, torch, driver, fault, fix):
    install_torch(torch)
    install_driver(driver)
    said = start()
    assert fault in said
    assert fix in said


def test_torch_is_tried_once_until_it_is_replaced(start):
    install_torch(None)
    install_driver("13.0")
    assert start() == start() != ""
    install_torch("13.0", works=True)
    assert start() == start() == ""
    assert Path("checks").read_text() == "\n" * 2


def test_nothing_is_tried_without_a_gpu_or_with_one_that_is_hidden(start):
    install_torch(None)
    assert start() == ""
    install_driver("13.0")
    assert start(CUDA_VISIBLE_DEVICES="") == ""
    script(Path("path/nvidia-smi"), "echo No devices were found; exit 6")
    assert start() == ""
    assert not Path("checks").exists()
