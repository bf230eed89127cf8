"""The time and the peak memory of a command, in a process of its own."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from typing import NamedTuple


class Measured(NamedTuple):
    output: bytes
    seconds: float
    processor_seconds: float
    megabytes: float

    @property
    def result(self) -> dict:
        return json.loads(self.output)

    def __str__(self) -> str:
        return f"{self.seconds:7.1f} s {self.megabytes:6.0f} MB"


def run(command: Sequence[object], cache: str | None = None) -> Measured:
    """Run any program. Unless it is given a cache, it gets a cold one."""
    with tempfile.TemporaryDirectory() as cold, tempfile.TemporaryFile() as log:
        began = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)),
            stdout=subprocess.PIPE,
            stderr=log,
            env=os.environ | {"PROMPT_SEARCH_CACHE": cache or cold},
        )
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            sys.exit(log.read().decode())
    seconds = time.perf_counter() - began
    return Measured(output, seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000)


def measure(*arguments: object, cache: str | None = None) -> Measured:
    """Run one of our commands."""
    return run([sys.executable, "-m", "prompt_search", *arguments, "--json"], cache)
