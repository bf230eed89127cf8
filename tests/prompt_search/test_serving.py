"""A real server on loopback, driven by the clients that people have."""

import asyncio
import json
import logging
import os
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import httpx2
import numpy as np
import openai
import pytest
from langchain_core.embeddings import Embeddings
from langchain_core.vectorstores import InMemoryVectorStore
from langchain_openai import OpenAIEmbeddings

import prompt_search
from prompt_search import Grid, SettingError
from prompt_search.models.model import Model
from prompt_search.serving import admission
from prompt_search.serving.server import bound, server_of, url_of
from prompt_search.settings.using import KEY_VARIABLE, ServeSettings
from tests import plain
from tests.support import COMMAND, TINY, cli, write_pairs
from tests.tickets import HEADER, tickets

ROWS = tickets(range(4), 40, seed=0)
TEXTS = ["A man plays a guitar.", "how do I reset my PIN", "他在弹吉他。", "It says [MASK].\nBye"]
SECRET = "My password is swordfish."


@pytest.fixture(autouse=True)
def no_key(monkeypatch):
    monkeypatch.delenv(KEY_VARIABLE, raising=False)


@contextmanager
def serving(model, **options):
    """Give a client of a server that runs in a thread, under the name `mine`."""
    settings = ServeSettings(model, port=0, **options)
    with bound(settings) as listener, server_of(model, "mine", listener, settings) as server:
        url = url_of(listener)
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            with httpx2.Client(base_url=url, trust_env=False, timeout=60) as http:
                yield http
        finally:
            server.should_exit = True
            thread.join()


def v1(http):
    return str(http.base_url.join("/v1"))


def official(http, key="unused"):
    return openai.OpenAI(base_url=v1(http), api_key=key, max_retries=0)


def embed(http, texts, **fields):
    return http.post("/v1/embeddings", json={"input": texts} | fields)


def vectors_of(reply):
    return [each["embedding"] for each in reply.raise_for_status().json()["data"]]


@pytest.fixture(scope="module")
def router(embedder_folder, tmp_path_factory):
    """A run with a linear map, and a predictor."""
    folder = tmp_path_factory.mktemp("router")
    data = write_pairs(folder / "tickets.csv", [HEADER, *ROWS])
    run = prompt_search.search(embedder_folder, data, Grid(["[X]"]), holdout=0.25, out=folder / "r")
    model = prompt_search.load(run.winner)
    assert model.recipe.linear_map
    return model


@pytest.fixture(scope="module")
def two_sided(tiny):
    recipe = replace(tiny.recipe, document_template='The page "[X]" is about [MASK].')
    return Model(tiny.embedder, recipe)


@pytest.fixture(
    params=[
        ("tiny", "mine", "default"),
        ("router", "mine", "default"),
        ("two_sided", "mine-query", "query"),
        ("two_sided", "mine-document", "document"),
    ],
    ids=str,
)
def served(request):
    """Give a client, the model's name there, and what `encode` gives for the texts."""
    fixture, name, role = request.param
    model = request.getfixturevalue(fixture)
    with serving(model) as http:
        yield http, name, pytest.approx(model.encode(TEXTS, role=role), abs=1e-4)


def test_every_client_gets_the_vectors_of_encode(served):
    http, name, expected = served
    for how in [{}, {"encoding_format": "float"}]:  # by default it asks for base64
        reply = official(http).embeddings.create(model=name, input=TEXTS, **how)
        assert np.array([each.embedding for each in reply.data]) == expected
        assert [each.index for each in reply.data] == [0, 1, 2, 3]
        assert reply.usage.total_tokens > 30
    assert name in [each.id for each in official(http).models.list()]
    assert official(http).models.retrieve(name).id == name

    options = {"base_url": v1(http), "api_key": "unused", "check_embedding_ctx_length": False}
    assert np.array(OpenAIEmbeddings(model=name, **options).embed_documents(TEXTS)) == expected
    assert prompt_search.load(v1(http), served_model=name).encode(TEXTS) == expected


def test_a_search_runs_on_our_own_server(router, files):
    options = {"generator": Grid(["[X]"]), "readout_search": False} | files
    with serving(router) as http:
        run = prompt_search.search(v1(http), served_model="mine", **options)
        with pytest.raises(SettingError, match="would send your texts"):
            prompt_search.search(from_run=run, **options)
    [direct] = prompt_search.evaluate(router, files["test_data"]).scores.values()
    assert run.best.test == pytest.approx(direct.score, abs=0.05)


def test_where_sides_differ_the_name_must_say_which(two_sided, tiny):
    with serving(two_sided) as http:
        assert [each.id for each in official(http).models.list()] == ["mine-query", "mine-document"]
        with pytest.raises(openai.BadRequestError, match="'mine-query' or 'mine-document'"):
            official(http).embeddings.create(model="mine", input="Who plays?")
    with serving(tiny) as http:
        assert [each.id for each in official(http).models.list()] == ["mine"]
        assert vectors_of(embed(http, "Hi", model="mine-query")) == vectors_of(embed(http, "Hi"))
        with pytest.raises(openai.NotFoundError) as refused:
            official(http).embeddings.create(model="text-embedding-3-small", input="Hi")
        assert (refused.value.code, refused.value.param) == ("model_not_found", "model")


def test_langchains_token_arrays_are_refused_with_the_setting_to_change(tiny):
    """Its tokenizer is replaced here, since the real one would be downloaded."""
    with serving(tiny) as http:
        client = OpenAIEmbeddings(model="mine", base_url=v1(http), api_key="unused", max_retries=0)
        with pytest.MonkeyPatch.context() as patch:
            words = type("Words", (), {"encode_ordinary": lambda _, text: list(text.encode())})
            patch.setattr("tiktoken.get_encoding", lambda name: words())
            with pytest.raises(openai.BadRequestError, match="check_embedding_ctx_length=False"):
                client.embed_documents(TEXTS)
        assert "check_embedding_ctx_length" in embed(http, [15, 7]).json()["error"]["message"]


BAD_REQUESTS = [
    (b"", 400, None),
    (b"{", 400, None),
    (b"[1]", 400, None),
    (b"[" * 100_000, 400, None),
    (b'{"input": "\xff"}', 400, None),
    (b'{"input": "\\ud800"}', 400, None),
    ({}, 400, "input"),
    ({"input": []}, 400, "input"),
    ({"input": None}, 400, "input"),
    ({"input": [SECRET, 3]}, 400, "input"),
    ({"input": [SECRET] * (admission.MOST_TEXTS + 1)}, 400, "input"),
    ({"input": "a" * (admission.MOST_CHARACTERS + 1)}, 400, "input"),
    ({"input": SECRET, "encoding_format": "hex"}, 400, "encoding_format"),
    ({"input": SECRET, "dimensions": 7}, 400, "dimensions"),
    ({"input": SECRET, "model": 3}, 400, "model"),
    ({"input": "a" * admission.MOST_BYTES}, 413, None),
]


def test_a_bad_request_gets_one_error_and_no_text_is_logged(tiny, caplog, capfd):
    caplog.set_level(logging.DEBUG, "prompt_search")
    with serving(tiny) as http:
        for body, status, param in BAD_REQUESTS:
            content = body if isinstance(body, bytes) else json.dumps(body)
            reply = http.post("/v1/embeddings", content=content)
            error = reply.json()["error"]
            assert (reply.status_code, error["param"]) == (status, param), str(body)[:50]
            assert error["type"] == "invalid_request_error"
        chunks = (b" " * 1_000_000 for _ in range(9))
        assert http.post("/v1/embeddings", content=chunks).status_code == 413
        assert http.get("/v1/embeddings").status_code == 405
        assert "/v1/embeddings" in http.get(f"/{SECRET}").json()["error"]["message"]
        assert "no labels" in http.post("/predict", json={"texts": SECRET}).text
        assert embed(http, [SECRET * 200, SECRET, ""]).json()["cut_texts"] == 1
        assert http.get("/health").json() == {"status": "ok", "waiting": 0}
    assert "swordfish" not in caplog.text + "".join(capfd.readouterr())


def test_too_large_a_request_is_refused_before_its_body_comes(tiny):
    with serving(tiny) as http:
        address = http.base_url.host, http.base_url.port
        with socket.create_connection(address, timeout=20) as connection:
            head = "POST /v1/embeddings HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999999999"
            connection.sendall(f"{head}\r\n\r\n".encode())
            assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_predict_gives_the_models_labels_with_their_confidence(router):
    texts = [*TEXTS, *(text for text, _ in tickets(range(4), 3, seed=1))]
    with serving(router) as http:
        for reject in (0, 0.3):
            reply = http.post("/predict", json={"texts": texts, "reject": reject}).json()
            labels, confidences = zip(*router.predict_with_confidence(texts, reject), strict=True)
            assert tuple(each["label"] for each in reply["predictions"]) == labels
            assert [e["confidence"] for e in reply["predictions"]] == pytest.approx(
                confidences, 1e-3
            )
        assert labels[:4] == (None,) * 4
        assert len(http.post("/predict", json={"texts": "One."}).json()["predictions"]) == 1
        for body, param in [({"text": "a"}, "texts"), ({"texts": "a", "reject": 1}, "reject")]:
            assert http.post("/predict", json=body).json()["error"]["param"] == param


def test_predict_gives_matches_for_pairs(embedder_folder):
    rows = [(a, b, int(score >= 3)) for a, b, score in plain.PAIRS[:150]]
    data = write_pairs(Path("pairs.csv"), [("first", "second", "is_duplicate"), *rows])
    options = {"holdout": 0.25, "readout_search": False}
    model = prompt_search.load(
        prompt_search.search(embedder_folder, data, Grid(["[X]"]), **options)
    )
    pairs = [row[:2] for row in rows[:20]]
    with serving(model) as http:
        found = http.post("/predict", json={"pairs": pairs}).json()["predictions"]
        assert http.post("/predict", json={"pairs": [["a"]]}).status_code == 400
    assert [each["match"] for each in found] == model.predict(pairs)
    assert {each["match"] for each in found} == {True, False}


class Gate:
    """Notes the model's batches, and holds one that has the text "wait" until it is opened."""

    def __init__(self, monkeypatch):
        self.batches, self.is_reached, self.is_open = [], threading.Event(), threading.Event()
        real = Model.embed

        def held(model, texts, role):
            if "wait" in texts:
                self.is_reached.set()
                assert self.is_open.wait(60)
            if SECRET in texts:
                raise ValueError(f"cannot read {SECRET}")
            self.batches.append(list(texts))
            return real(model, texts, role)

        def admitted(*arguments, real=admission.Place.admit):
            real(*arguments)
            self.admissions.release()

        self.admissions = threading.Semaphore(0)
        monkeypatch.setattr(Model, "embed", held)
        monkeypatch.setattr(admission.Place, "admit", admitted)

    @contextmanager
    def shut(self, http, first=("wait",)):
        """Give a function that sends a request, and returns once the server has it in line."""
        sent = []

        def send(texts):
            sent.append(pool.submit(embed, http, texts))
            assert self.admissions.acquire(timeout=60)
            return sent[-1]

        with ThreadPoolExecutor(12) as pool:
            send(list(first))
            assert self.is_reached.wait(60)
            self.batches.clear()
            try:
                yield send
            finally:
                self.is_open.set()
        assert sent[0].result().status_code == 200


@pytest.fixture
def gate(monkeypatch):
    return Gate(monkeypatch)


def test_waiting_requests_share_a_batch_and_each_gets_its_own_vectors(tiny, gate):
    with serving(tiny) as http, gate.shut(http) as send:
        replies = [send([text]) for text in TEXTS]
    assert gate.batches == [["wait"], TEXTS]
    vectors = [vectors_of(reply.result())[0] for reply in replies]
    assert np.array(vectors) == pytest.approx(tiny.encode(TEXTS), abs=1e-4)


def test_a_long_request_takes_turns_with_a_short_one(tiny, gate):
    long = ["wait", *(f"This is text number {number} of many." for number in range(1000))]
    with serving(tiny) as http:
        with gate.shut(http, long) as send:
            send(["A short one."])
        assert len(gate.batches) > 10
        assert "A short one." in gate.batches[1]
        assert np.array(vectors_of(embed(http, long))) == pytest.approx(tiny.encode(long), abs=1e-4)


def test_a_full_queue_answers_503_and_then_recovers(tiny, gate):
    with serving(tiny, max_queue=2) as http:
        with gate.shut(http) as send:
            accepted = send(["One more."])
            refused = embed(http, "Too many.")
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
        assert accepted.result().status_code == embed(http, "Again.").status_code == 200


def test_large_requests_fill_the_queue_before_small_ones_do(tiny, gate, monkeypatch):
    monkeypatch.setattr(admission, "_WAITING_BYTES", 100_000)
    with serving(tiny) as http, gate.shut(http) as send:
        assert embed(http, ["a"] * 100).status_code == 503
        small = send(["a"])
    assert small.result().status_code == 200


def test_a_text_that_breaks_the_model_fails_only_its_own_request(tiny, gate, caplog):
    with serving(tiny) as http, gate.shut(http) as send:
        replies = [send([text]) for text in ("Before.", SECRET, "After.")]
    assert [reply.result().status_code for reply in replies] == [200, 500, 200]
    assert "ValueError" in caplog.text
    assert "swordfish" not in caplog.text


def test_a_key_guards_all_but_the_health_check(tiny, monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, "sesame")
    with serving(tiny) as http:
        assert official(http, "sesame").embeddings.create(model="mine", input="Hi").data
        with pytest.raises(openai.AuthenticationError):
            official(http, "sesam").models.list()
        assert embed(http, "Hi").status_code == http.post("/predict").status_code == 401
        assert http.get("/health").status_code == 200


def test_without_a_key_it_serves_only_this_machine(tiny):
    for host in ("0.0.0.0", ""):
        result = cli("serve", TINY, "--host", host)
        assert result.exit_code == 2
        assert KEY_VARIABLE in result.stderr
    with serving(tiny) as http:
        assert http.base_url.host == "127.0.0.1"
        assert http.get("/v1/models", headers={"Host": "evil.example"}).status_code == 403
        assert http.get("/v1/models", headers={"Host": "localhost:80"}).status_code == 200
        assert "Cannot listen" in cli("serve", TINY, "--port", http.base_url.port).stderr


def test_sigterm_finishes_what_was_accepted(router):
    router.save("runs/router")
    texts = [f"{text} {number}" * 4 for number in range(12) for text, _ in ROWS]
    command = [*COMMAND, "serve", "runs/router", "--port", "0"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as server:
        try:
            url = next(line for line in server.stderr if line.startswith("Serving")).split()[-1]
            with httpx2.Client(base_url=url, trust_env=False, timeout=60) as http:
                with ThreadPoolExecutor() as pool:
                    reply = pool.submit(embed, http, texts, model="router")
                    while not http.get("/health").json()["waiting"]:
                        assert not reply.done()
                    server.send_signal(signal.SIGTERM)
                assert len(vectors_of(reply.result())) == len(texts)
            assert server.wait(60) == 0
            assert server.stderr.read() == ""
        finally:
            server.kill()


def test_a_model_with_two_sides_fills_and_queries_a_langchain_store(two_sided):
    documents = [second for _, second in plain.CLOSE[:30]]
    store = InMemoryVectorStore.from_texts(documents, two_sided)
    for query, _ in plain.CLOSE[:5]:
        asked = plain.units(two_sided.encode_query([query]))
        cosines = (asked @ plain.units(two_sided.encode_document(documents)).T)[0]
        found, scores = zip(*store.similarity_search_with_score(query, k=3), strict=True)
        assert [each.page_content for each in found] == [
            documents[n] for n in np.argsort(-cosines)[:3]
        ]
        assert scores == pytest.approx(np.sort(-cosines)[:3] * -1, abs=1e-5)
    assert asyncio.run(store.asimilarity_search(query, k=3)) == list(found)
    assert np.linalg.norm(
        asyncio.run(two_sided.aembed_documents(documents)), axis=1
    ) == pytest.approx(1)
    assert isinstance(two_sided, Embeddings)


def test_a_model_imports_neither_langchain_nor_the_server():
    program = f"""
import sys, prompt_search
prompt_search.load({TINY!r}).embed_query("Hi")
assert not [name for name in sys.modules if name.startswith(("langchain", "fastapi", "uvicorn"))]
"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", program], check=True, env=environment)
