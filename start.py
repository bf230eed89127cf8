"""Run prompt-search from a fresh checkout, with nothing installed but Python.

    python3 start.py greedy --base bert-base-uncased    any prompt-search command
    python3 start.py test [PYTEST ARGUMENTS]            the tests
    python3 start.py lint                               ruff, mypy and import-linter

The first call makes `.venv` beside this file, and later ones reuse it.
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
TOOLS = VENV / ("Scripts" if os.name == "nt" else "bin")
TORCH = "torch==2.13.0"
INDEXES = "https://download.pytorch.org/whl"
CPU_INDEX = f"{INDEXES}/cpu"
LINTERS = [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]]
# It computes, because torch counts as available a card that is too old for its kernels.
GPU_TRIAL = "import torch; print(torch.version.cuda); torch.ones(1, device='cuda').add(1).item()"
ADVICE_SECONDS = 24 * 3600  # how long a fault is taken to last, as a reboot may mend it


def pip(*arguments: str, quiet_logs: bool = False) -> bool:
    command = [str(TOOLS / "python"), "-m", "pip", "install", "--quiet", "--no-compile", *arguments]
    output = subprocess.DEVNULL if quiet_logs else sys.stderr  # standard output is for results
    return subprocess.call(command, stdout=output, stderr=output) == 0


def install_torch() -> bool:
    """On Linux, the default build brings gigabytes of CUDA. Without a GPU, take the CPU build."""
    if sys.platform != "linux" or shutil.which("nvidia-smi"):
        return pip(TORCH)
    build = ["--no-deps", f"{TORCH}+cpu"]
    return pip(*build, quiet_logs=True) or pip(*build, "--index-url", CPU_INDEX)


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


def output_of(*command: str) -> "tuple[bool, str]":
    """Run a command, and give whether it succeeded and what it printed."""
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=120
        )
    except (OSError, subprocess.TimeoutExpired):
        return False, ""
    return done.returncode == 0, done.stdout.strip()


def gpu_advice(nvidia_smi: str) -> str:
    """Say why torch cannot use this machine's GPU, and what to do. It is empty if all is well."""
    has_gpu, status = output_of(nvidia_smi)
    if not has_gpu:
        return ""
    works, built_for = output_of(str(TOOLS / "python"), "-c", GPU_TRIAL)
    if works or not built_for:  # a torch that cannot be imported says so itself
        return ""
    found = re.search(r"CUDA[ A-Z]* Version *: *(\d+)", status)
    driver = int(found[1]) if found else 12

    if built_for == "None":
        fault = "this build of torch has no CUDA"
        fix = install_advice("cu130" if driver >= 13 else "cu126")
    elif int(built_for.split(".")[0]) > driver:
        fault = f"torch is built for CUDA {built_for}, and the driver has CUDA {driver}"
        fix = install_advice("cu126") + "\nOr update the NVIDIA driver."
    elif built_for.startswith("12."):
        fault = f"torch's build for CUDA {built_for} fails on it"
        fix = "If it is a recent card, update the NVIDIA driver. " + install_advice("cu130")
    else:
        fault = f"torch's build for CUDA {built_for} fails on it"
        fix = "It may be too old for that build. " + install_advice("cu126")
    if driver < 12:
        fix = "Update the NVIDIA driver: no build of this torch runs on one before CUDA 12."
    return f"This machine has an NVIDIA GPU that cannot be used: {fault}. {fix}"


def install_advice(build: str) -> str:
    python = str(TOOLS / "python")
    if " " in python:
        python = f'"{python}"'
    return f"Run:\n    {python} -m pip install {TORCH}+{build} --extra-index-url {INDEXES}/{build}"


def warn_of_an_unused_gpu() -> None:
    """The check imports torch, so its answer is kept until torch or the driver changes."""
    nvidia_smi = shutil.which("nvidia-smi")
    if not nvidia_smi or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return
    patterns = ["lib/*/site-packages/torch-*.dist-info", "Lib/site-packages/torch-*.dist-info"]
    builds = [path.name for pattern in patterns for path in VENV.glob(pattern)]
    state = repr([builds, nvidia_smi, Path(nvidia_smi).stat().st_mtime])
    note = VENV / f"gpu-{hashlib.sha256(state.encode()).hexdigest()[:12]}.txt"
    if not is_current(note):
        note.write_text(gpu_advice(nvidia_smi), encoding="utf-8")
    advice = note.read_text(encoding="utf-8")
    if advice:
        print(advice, file=sys.stderr)


def is_current(note: Path) -> bool:
    if not note.exists():
        return False
    all_was_well = note.stat().st_size == 0
    return all_was_well or time.time() - note.stat().st_mtime < ADVICE_SECONDS


def main(arguments: "list[str]") -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("prompt-search needs Python 3.11 or later.")
    if arguments[:1] in (["test"], ["lint"]):
        set_up("[dev]")
        commands = LINTERS if arguments[0] == "lint" else [["pytest", *arguments[1:]]]
        codes = [subprocess.call([TOOLS / tool, *rest], cwd=ROOT) for tool, *rest in commands]
        return int(any(codes))
    set_up("[serve]" if arguments[:1] == ["serve"] else "")
    warn_of_an_unused_gpu()
    command = [str(TOOLS / "prompt-search"), *arguments]
    if os.name != "nt":  # Ctrl-C and kill then reach the command itself
        os.execv(command[0], command)
    return subprocess.call(command)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
