"""Two embedding servers on loopback: a mock that fails on request, and llama.cpp's own."""

import json
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.fake import vector

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


class Mock(ThreadingHTTPServer):
    """It answers with the vectors of `tests.fake`, after the `faults` that it has been given."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.faults, self.requests, self.paid = [], [], []
        self.key, self.most_texts, self.longest, self.elsewhere = None, 2048, 10**6, None
        self.embed = lambda text: vector("", text)
        self.heard = []  # each request's path, headers and body
        self.refuse = lambda texts: None  # or gives a status
        self.reshape = lambda reply: reply


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        mock = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        texts = body["input"]
        mock.heard.append((self.path, dict(self.headers), body))
        mock.requests.append((time.monotonic(), texts))
        fault = mock.faults.pop(0) if mock.faults else mock.refuse(texts)
        given = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if mock.key not in (None, given):
            self.fail(401, f"The key {given} is wrong.")
        elif fault == "drop":
            self.connection.shutdown(socket.SHUT_RDWR)
        elif isinstance(fault, tuple):
            self.reply(*fault)
        elif fault == "redirect":
            self.fail(307, "Moved.", {"Location": f"{mock.elsewhere}/embeddings"})
        elif isinstance(fault, int):
            self.fail(fault, f"context deadline exceeded for {given}")
        elif "" in texts:
            self.fail(400, "An input is empty.")
        elif len(texts) > mock.most_texts:
            self.fail(413, "That is more than a request may hold.")
        elif max(map(len, texts)) > mock.longest:
            self.fail(500, "Nein.")
        else:
            self.answer(texts, is_short=fault == "short")

    def answer(self, texts, is_short):
        """The rows always come last first, and a short reply numbers the rest anew."""
        kept = texts[1:] if is_short else texts
        rows = [
            {"index": n, "embedding": self.server.embed(t).tolist()} for n, t in enumerate(kept)
        ]
        if not is_short:
            self.server.paid += texts
        tokens = sum(len(text) // 4 + 2 for text in texts)
        reply = {"data": rows[::-1], "usage": {"prompt_tokens": tokens}}
        self.reply(200, self.server.reshape(reply), {})

    def fail(self, status, message, headers=None):
        self.reply(status, {"error": {"message": message}}, headers or {})

    def reply(self, status, body, headers):
        content = json.dumps(body).encode()
        self.send_response(status)
        own = {"Content-Type": "application/json", "Content-Length": len(content)}
        for name, value in (own | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextmanager
def mocked():
    with Mock() as mock:
        threading.Thread(target=mock.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield mock
        finally:
            mock.shutdown()


def write_gguf(name, path):
    """Write a BERT with mean pooling in llama.cpp's format, in float32."""
    import gguf
    from transformers import AutoModel, AutoTokenizer

    model = AutoModel.from_pretrained(name, add_pooling_layer=False)
    tokenizer, config = AutoTokenizer.from_pretrained(name), model.config
    writer = gguf.GGUFWriter(path, "bert")
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_layer_norm_eps(config.layer_norm_eps)
    writer.add_causal_attention(False)
    writer.add_pooling_type(gguf.PoolingType.MEAN)
    writer.add_token_type_count(config.type_vocab_size)

    def spelled(token):
        """The format marks where a word starts, and WordPiece where it goes on."""
        if token in tokenizer.all_special_tokens:
            return token
        return token[2:] if token.startswith("##") else f"▁{token}"

    tokens = tokenizer.convert_ids_to_tokens(range(config.vocab_size))
    writer.add_tokenizer_model("bert")
    writer.add_token_list(list(map(spelled, tokens)))
    writer.add_bos_token_id(tokenizer.cls_token_id)
    writer.add_sep_token_id(tokenizer.sep_token_id)
    writer.add_unk_token_id(tokenizer.unk_token_id)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, config.num_hidden_layers)
    for own, weights in model.state_dict().items():
        writer.add_tensor(names.get_name(own, (".weight", ".bias")), weights.numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@contextmanager
def llama_server(folder, name=MINILM, threads=1, options=()):
    """Serve a model, and give the URL. The server's log, with its requests, is `folder`/log."""
    write_gguf(name, folder / "model.gguf")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [shutil.which("llama-server"), "--model", folder / "model.gguf", "--embeddings"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--threads", str(threads), *options]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, stdout=log, stderr=log) as server,
    ):
        try:
            while not is_healthy(port):
                assert server.poll() is None, (folder / "log").read_text()
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def is_healthy(port):
    connection = HTTPConnection("127.0.0.1", port)
    try:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()
