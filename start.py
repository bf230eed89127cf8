"""Run prompt-search from a fresh checkout, with nothing installed but Python.

    python3 start.py greedy --base bert-base-uncased    any prompt-search command
    python3 start.py test [PYTEST ARGUMENTS]            the tests
    python3 start.py lint                               ruff, mypy and import-linter

The first call makes `.venv` beside this file, and later ones reuse it.
"""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
TOOLS = VENV / ("Scripts" if os.name == "nt" else "bin")
TORCH = "torch==2.13.0"
CPU_INDEX = "https://download.pytorch.org/whl/cpu"
LINTERS = [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]]


def pip(*arguments: str, hushed: bool = False) -> bool:
    command = [str(TOOLS / "python"), "-m", "pip", "install", "--quiet", "--no-compile", *arguments]
    output = subprocess.DEVNULL if hushed else sys.stderr  # standard output is for results
    return subprocess.call(command, stdout=output, stderr=output) == 0


def install_torch() -> bool:
    """On Linux, the default build brings gigabytes of CUDA. Without a GPU, take the CPU build."""
    if sys.platform != "linux" or shutil.which("nvidia-smi"):
        return pip(TORCH)
    build = ["--no-deps", f"{TORCH}+cpu"]
    return pip(*build, hushed=True) or pip(*build, "--index-url", CPU_INDEX)


def install_project(extra: str) -> bool:
    """With uv if it is there, which takes a fifth of the time."""
    editable = ["--editable", f"{ROOT}{extra}"]
    if uv := shutil.which("uv"):
        command = [uv, "pip", "install", "--quiet", "--python", str(TOOLS / "python"), *editable]
        return subprocess.call(command, stdout=sys.stderr) == 0
    return pip(*editable)


def set_up(extra: str) -> None:
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    stamp = VENV / f"installed{extra}"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Installing into {VENV}. This takes a few minutes, once.", file=sys.stderr)
    made = subprocess.call([sys.executable, "-m", "venv", str(VENV)], stdout=sys.stderr) == 0
    if not (made and install_torch() and install_project(extra)):
        sys.exit("The installation failed. Mend what is reported above, and run this again.")
    stamp.write_text(wanted)


def main(arguments: "list[str]") -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("prompt-search needs Python 3.11 or later.")
    if arguments[:1] in (["test"], ["lint"]):
        set_up("[dev]")
        commands = LINTERS if arguments[0] == "lint" else [["pytest", *arguments[1:]]]
        codes = [subprocess.call([TOOLS / tool, *rest], cwd=ROOT) for tool, *rest in commands]
        return int(any(codes))
    set_up("")
    command = [str(TOOLS / "prompt-search"), *arguments]
    if os.name != "nt":  # Ctrl-C and kill then reach the command itself
        os.execv(command[0], command)
    return subprocess.call(command)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
