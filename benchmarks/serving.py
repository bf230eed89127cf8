"""`serve` under 32 clients that send one text each, against `encode` and llama.cpp's server."""

import argparse
import asyncio
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

import numpy as np
import psutil
import torch

import prompt_search
from benchmarks.setting import load_task, processor, timed
from prompt_search.serving.admission import MOST_BYTES, MOST_CHARACTERS
from tests.servers import MINILM, llama_server

CLIENTS = 32
BAD_BODIES = [
    b"{",
    b'{"input": [[1, 2, 3]]}',
    b'{"input": "\xff"}',
    json.dumps({"input": "a" * (MOST_CHARACTERS + 1)}).encode(),
    b" " * (MOST_BYTES + 1),
]
BAD_EVERY, SAMPLES = 40, 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base", default=MINILM, help="a BERT sentence embedder with mean pooling")
    parser.add_argument("--data", default="stsb:dev")
    parser.add_argument("--threads", type=int, default=1, help="of each model")
    parser.add_argument("--texts", type=int, default=1500, help="of each of three rounds")
    parser.add_argument("--requests", type=int, default=20_000, help="of the long run")
    args = parser.parse_args()

    torch.set_num_threads(args.threads)
    sentences = [text for pair in load_task(args.data).pairs for text in pair[:2]]
    np.random.default_rng(0).shuffle(sentences)
    fresh = (f"{text} {number}" for number, text in enumerate(cycle(sentences)))  # none is cached
    model = prompt_search.load(args.base, device="cpu", precision="float32")
    print(f"{processor()}; float32; {CLIENTS} clients")
    with ExitStack() as servers:
        ours, process = servers.enter_context(our_server(args.base, args.threads))
        urls = {"serve": ours}
        if shutil.which("llama-server"):
            folder = Path(servers.enter_context(tempfile.TemporaryDirectory()))
            slots = ["--parallel", str(CLIENTS), "--ctx-size", str(512 * CLIENTS)]
            peer = llama_server(folder, args.base, args.threads, [*slots, "--cache-ram", "0"])
            urls["llama.cpp"] = servers.enter_context(peer)
        else:
            print("llama.cpp is left out: llama-server is not on the path")
        compare(model, urls, fresh, args.texts)
        endure(ours, process, fresh, args.requests)


def compare(
    model: prompt_search.Model, urls: dict[str, str], fresh: Iterator[str], size: int
) -> None:
    """The three take turns, so that a busy moment of the machine falls on each."""
    rates, waits = {name: list[float]() for name in ["encode", *urls]}, {name: [] for name in urls}
    for number in range(4):
        texts = list(islice(fresh, size if number else 4 * CLIENTS))  # the first only warms up
        seconds, vectors = timed(lambda texts=texts: model.encode(texts))
        rates["encode"].append(len(texts) / seconds)
        for name, url in urls.items():
            seconds, replies = timed(
                lambda u=url, t=texts: asyncio.run(load(u, map(request_for, t)))
            )
            rates[name].append(len(texts) / seconds)
            waits[name] += [wait for _, _, wait in replies] if number else []
            served = np.array([json.loads(body)["data"][0]["embedding"] for _, body, _ in replies])
            assert model.similarity_pairwise(served, vectors).min() > 0.99, name
    for name, (_, *own) in rates.items():
        ratio = median(np.divide(own, rates["encode"][1:]))
        line = f"{name:10}{median(own):6.0f} texts a second  {ratio:4.0%} of encode"
        if name in waits:
            line += "  waits: {:.0f} ms, and {:.0f} at the 99th percentile".format(
                *1000 * np.percentile(waits[name], [50, 99])
            )
        print(line, flush=True)


def endure(url: str, process: psutil.Process, fresh: Iterator[str], requests: int) -> None:
    bad, good_statuses, bad_statuses, memory = cycle(BAD_BODIES), Counter(), Counter(), []
    for _ in range(SAMPLES):
        is_bad = [number % BAD_EVERY == 0 for number in range(requests // SAMPLES)]
        bodies = [next(bad) if each else request_for(next(fresh)) for each in is_bad]
        for each, (status, _, _) in zip(is_bad, asyncio.run(load(url, bodies)), strict=True):
            (bad_statuses if each else good_statuses)[status] += 1
        memory.append(round(process.memory_info().rss / 1e6))
    print(f"Statuses of good requests: {dict(good_statuses)}, and of bad: {dict(bad_statuses)}")
    print(f"MB after each tenth: {memory}. The last is {memory[-1] / memory[0]:.2f} of the first")
    assert set(good_statuses) == {200} and set(bad_statuses) == {400, 413}


def request_for(text: str) -> bytes:
    return json.dumps({"model": "model", "input": text}).encode()


async def load(url: str, bodies: Iterable[bytes]) -> list[tuple[int, bytes, float]]:
    """Give each request's status, reply and seconds. HTTP is written out here, because a client
    library would take more of the machine than the server does."""
    waiting, replies, address = iter(enumerate(bodies)), {}, urlsplit(url)
    head = "POST /v1/embeddings HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"

    async def client() -> None:
        writer = None
        for number, body in waiting:
            began = time.perf_counter()
            if writer is None:
                reader, writer = await asyncio.open_connection(address.hostname, address.port)
            writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
            first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().lower().split("\r\n")
            headers = dict(line.split(": ", 1) for line in lines if line)
            reply = await reader.readexactly(int(headers["content-length"]))
            replies[number] = int(first.split()[1]), reply, time.perf_counter() - began
            if headers.get("connection") == "close":
                writer = writer.close()
        if writer:
            writer.close()

    await asyncio.gather(*(client() for _ in range(CLIENTS)))
    return [replies[number] for number in sorted(replies)]


@contextmanager
def our_server(base: str, threads: int) -> Iterator[tuple[str, psutil.Process]]:
    command = [sys.executable, "-m", "prompt_search", "serve", base, "--name", "model"]
    command += ["--port", "0", "--device", "cpu", "--precision", "float32"]
    environment = os.environ | {"OMP_NUM_THREADS": str(threads), "PROMPT_SEARCH_API_KEY": ""}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as server:
        try:
            line = next(line for line in server.stderr if line.startswith("Serving"))
            yield line.split()[-1], psutil.Process(server.pid)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
