"""Further workers on this machine. Each is sent the plan, and helps while its parent lives."""

import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any

import cloudpickle
import psutil
import torch

from embedders.backends import Embedders
from embedders.errors import PromptSearchError, SettingError, first_line
from prompt_search.runs.clock import Clock
from prompt_search.runs.study.database import Database
from prompt_search.runs.study.shared import SharedStudy
from prompt_search.runs.study.study import quiet_optuna
from prompt_search.scoring.cache import Cache
from prompt_search.scoring.scorer import Scorer
from prompt_search.searching.driver import open_venue, work
from prompt_search.searching.plan import Plan

log = logging.getLogger("prompt_search")

_WATCH_SECONDS = 0.5

# The whole order is read first, so that the sender need not wait for the imports.
_START = """\
import pickle, sys
order = sys.stdin.buffer.read(int(sys.argv[1]))
pickle.loads(order).carry_out()
"""


@dataclass(frozen=True)
class Order:
    plan: Plan
    database: Database
    study: str
    identity: Mapping[str, Any]
    cache: Cache
    trusted: bool
    deadline: float | None
    """By the wall clock, which processes share."""
    parent: int = field(default_factory=os.getpid)
    """The process that gave the order."""

    def carry_out(self) -> None:
        threading.Thread(target=end_with, args=[self.parent], daemon=True).start()
        plan, left = self.plan, self.deadline and self.deadline - time.time()
        try:
            started, size = time.perf_counter(), plan.track.data.items
            scorer = Scorer(Embedders(plan.device, self.trusted), self.cache)
            clock = Clock(started, left, scorer.seconds_for)
            with (
                quiet_optuna(),
                SharedStudy.joined(self.database, self.study, self.identity, size) as study,
            ):
                work(open_venue(plan, scorer, study, clock, None), clock, None)
        except PromptSearchError as error:
            sys.exit(str(error))


def other_devices(own: torch.device, workers: int) -> list[str]:
    if own.type == "cpu":
        return ["cpu"] * (workers - 1)
    count = torch.cuda.device_count() if own.type == "cuda" else 1
    if workers > count:
        raise SettingError(
            f"--workers {workers} needs as many GPUs, and this machine has {count}. "
            "Give fewer, or --device cpu."
        )
    return [f"cuda:{n}" for n in range(count) if n != (own.index or 0)][: workers - 1]


@contextmanager
def helping(order: Order, devices: Sequence[str]) -> Iterator[None]:
    """All the processes share this one's threads."""
    threads, helpers = torch.get_num_threads(), list[subprocess.Popen[bytes]]()
    each = max(1, threads // (1 + len(devices)))
    try:
        if devices:
            torch.set_num_threads(each)
        for device in devices:
            # Another model's scores are left to this process, which has it loaded.
            plan = replace(order.plan, device=device, rivals=[])
            own = replace(order, plan=plan, database=Database(order.database.url))
            helpers.append(_start(own, each))
        yield
    finally:
        if devices:
            torch.set_num_threads(threads)
        for helper in helpers:
            has_failed = helper.poll()
            helper.kill()
            said = helper.communicate()[1].decode(errors="replace").strip().splitlines()
            if has_failed:
                log.warning("A worker stopped early: %s", said[-1] if said else "it was killed.")


def _start(order: Order, threads: int) -> "subprocess.Popen[bytes]":
    try:
        sent = cloudpickle.dumps(order)
    except Exception as error:  # a user's generator may hold anything
        raise SettingError(
            f"The generator cannot be sent to another process ({first_line(error)}). Drop "
            "--workers, and start each worker yourself, with --storage."
        ) from error
    paths = os.pathsep.join(filter(None, sys.path))
    helper = subprocess.Popen(
        [sys.executable, "-P", "-W", "ignore", "-c", _START, str(len(sent))],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env=os.environ | {"OMP_NUM_THREADS": str(threads), "PYTHONPATH": paths},
    )
    assert helper.stdin
    with suppress(BrokenPipeError):
        helper.stdin.write(sent)
        helper.stdin.flush()
    return helper


def end_with(parent: int) -> None:
    """End this process once `parent` has ended, so that no worker outlives one that was killed.

    It polls, and does not wait for the input to close: on Windows, a thread that is blocked on a
    piped input deadlocks the first import of scipy.
    """
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_WATCH_SECONDS)
    os._exit(0)
