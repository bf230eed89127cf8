import gzip
import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest
from huggingface_hub import constants

import prompt_search
from prompt_search import DataError
from prompt_search.data.named.catalogue import CATALOGUE
from prompt_search.data.named.hub import HubFile
from prompt_search.tasks.reading.sources import Sources
from tests.support import TINY, write_pairs

ROWS = [("NA", "a cat", 0.2), ("007", "a dog", 1.0), ("one", "two", 0.6)]


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A stand-in for the Hub on loopback, which serves the files put into the dictionary."""
    served = {}

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            body = served.get(self.path, b"")
            self.send_response(200 if body else 404)
            self.send_header("ETag", hashlib.sha1(body).hexdigest())
            self.send_header("X-Repo-Commit", "1" * 40)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(served.get(self.path, b""))

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    endpoint = f"http://127.0.0.1:{server.server_port}"
    url = endpoint + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "ENDPOINT", endpoint)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    yield served
    server.shutdown()
    server.server_close()


def test_the_hub_is_read_once_and_then_its_cache(hub):
    frame = pd.DataFrame(ROWS, columns=["sentence1", "sentence2", "score"])
    stsb = "/datasets/sentence-transformers/stsb/resolve/main/data"
    hub[f"{stsb}/validation-00000-of-00001.parquet"] = frame.to_parquet()
    lines = frame.to_json(orient="records", lines=True).encode()
    hub["/datasets/mteb/sickr-sts/resolve/main/test.jsonl.gz"] = gzip.compress(lines)
    assert Sources().load("stsb", "dev")["stsb"].rows == ROWS
    sick = Sources().load("sickr", "test")["sickr"]
    assert sick.rows == ROWS
    assert "not comparable" in sick.source
    hub.clear()
    assert "cached" in Sources().load("stsb", "dev")["stsb"].source


def test_named_data_out_of_reach_is_never_swapped(hub):
    with pytest.raises(DataError, match=r"Put it at DIR.stsb.stsb-en-dev\.csv"):
        Sources().dev_and_test("stsb", None)
    listed = {each.name: each for each in prompt_search.list_data()}
    assert listed["stsb"].splits["dev"] is None
    assert listed["starter"].splits == {"dev": "bundled", "test": "bundled"}


def test_japanese_stsb_is_not_looked_for_on_the_hub_which_lacks_it(hub, tmp_path):
    with pytest.raises(DataError, match=r"is not in a data folder\. Put it at DIR.stsb.stsb-ja"):
        Sources().load("stsb-ja", "dev")
    (tmp_path / "stsb").mkdir()
    write_pairs(tmp_path / "stsb/stsb-ja-dev.csv", ROWS)
    assert Sources(tmp_path).load("stsb-ja", "dev")["stsb-ja"].rows == ROWS


def test_without_stsb_a_search_runs_on_starter_and_says_so_everywhere(monkeypatch, caplog):
    monkeypatch.setattr(HubFile, "cached", lambda _: None)
    monkeypatch.setattr(HubFile, "reachable", lambda _: False)
    run = prompt_search.search(TINY, max_candidates=3, readout_search=False)
    assert run.to_json()["data"] == "starter:dev"
    assert run.best.test is not None
    for shown in (caplog.text, json.dumps(run.to_json()), run.report.read_text()):
        assert "starter" in shown
        assert "model-labelled" in shown


def test_the_starter_set_has_no_sentence_twice():
    dev, test = Sources().dev_and_test("starter", None)
    assert (len(dev.rows), len(test.rows)) == (600, 300)
    assert len({text for pair in dev.rows + test.rows for text in pair[:2]}) == 1800
    assert {round(pair.score) for pair in test.rows} == set(range(6))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("stsb:test", "never chooses"),
        ("sts12", "never chooses"),
        ("sts", "never chooses"),
        ("starter:train", "no split 'train'"),
        ("sts99", "neither a file nor"),
    ],
)
def test_what_a_search_cannot_choose_on(data, message):
    with pytest.raises(DataError, match=message):
        Sources().dev_and_test(data, None)


def test_a_missing_data_folder_is_an_error(tmp_path):
    with pytest.raises(DataError, match="does not exist"):
        Sources(tmp_path / "missing")


def test_every_row_of_the_public_sets_is_read(public_data):
    sizes = {name: len(p.rows) for name, p in Sources(public_data).load("sts", "test").items()}
    assert list(sizes.values()) == [3108, 1500, 3750, 3000, 1186, 1379, 4927]
    for folder in (public_data, public_data / "senteval"):
        assert len(CATALOGUE["stsb"]["dev"].find(folder).read()) == 1500


def test_the_original_stsb_file_reads_as_a_users_file(public_data):
    path = public_data / "senteval/STS/STSBenchmark/sts-dev.csv"
    [ours] = Sources().load(path, "dev").values()
    expected = CATALOGUE["stsb"]["dev"].find(public_data / "senteval").read()
    assert [pair.score for pair in ours.rows] == [pair.score for pair in expected]
    assert [pair.second for pair in ours.rows] == [pair.second.strip() for pair in expected]
