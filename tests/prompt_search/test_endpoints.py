"""A base behind an OpenAI-compatible endpoint: a mock with every fault, and a real server."""

import re
import shutil
import time
from email.utils import formatdate
from pathlib import Path

import numpy as np
import pytest

import prompt_search
from embedders.endpoint.client import HARMLESS, WAITS
from embedders.endpoint.probe import TEXTS as PROBE
from prompt_search import EndpointError, Grid, ModelError, SettingError
from tests.fake import drawn
from tests.servers import MINILM, llama_server, mocked
from tests.support import cli, cli_json, write_pairs

KEY = "sk-not-to-be-seen"
TEXTS = [f"Text number {n} is here." for n in range(40)]
PREFIXES = Grid(["[X]", "query: [X]", "Find the topic of this text: [X]"])


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """No test sleeps. This has the seconds of each wait."""
    waits = []
    monkeypatch.setattr("embedders.endpoint.client.sleep", waits.append)
    return waits


@pytest.fixture
def mock(monkeypatch):
    with mocked() as server:
        monkeypatch.setenv("PROMPT_SEARCH_KEYS", f"{server.url}={KEY}")
        monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
        yield server


@pytest.fixture
def served(mock):
    model = prompt_search.load(mock.url, served_model="words")
    mock.requests.clear()
    mock.paid.clear()
    return model


@pytest.fixture
def noisy(mock, pairs):
    """Labelled texts whose label is in the vectors, under a noise that a linear map takes away."""

    def embed(text):
        own = drawn(text) * np.where(np.arange(32) < 4, 12, 0.3)
        return own + drawn(text.split()[-1])

    mock.embed = embed
    rows = [
        (f"{pair.first} {label}", label) for pair, label in zip(pairs, "abcd" * 30, strict=False)
    ]
    return write_pairs(Path("labelled.csv"), [("text", "label"), *rows])


def search(mock, data, generator=PREFIXES, **options):
    options = {"served_model": "words", "holdout": 0.25, "cache": False} | options
    return prompt_search.search(mock.url, data, generator, **options)


def expected(mock, texts):
    return np.array(list(map(mock.embed, texts)))


def paid(mock):
    return sorted(text for text in mock.paid if text != HARMLESS)


@pytest.mark.parametrize(
    "faults", [[], [429, 503, 500], [502] * 6, ["drop"], ["short", None, "short"]], ids=str
)
def test_each_text_gets_its_own_vector_and_is_paid_for_once(mock, served, faults):
    mock.faults = list(faults)
    np.testing.assert_array_equal(served.encode(TEXTS + TEXTS), expected(mock, TEXTS + TEXTS))
    assert not mock.faults
    assert paid(mock) == sorted(TEXTS)


def without(key, rows):
    return [{name: value for name, value in row.items() if name != key} for row in rows]


SHAPES = {
    "no index": lambda reply: {"data": without("index", reply["data"][::-1])},
    "no index 0 and no usage": lambda reply: {
        "data": reply["data"][:-1] + without("index", reply["data"][-1:])
    },
    "nulls": lambda reply: {
        "data": [row | {"index": None} for row in reply["data"][::-1]],
        "usage": None,
    },
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_reply_needs_neither_indices_nor_usage(mock, shape):
    mock.reshape = SHAPES[shape]
    vectors = prompt_search.load(mock.url, served_model="words").encode(TEXTS)
    np.testing.assert_array_equal(vectors, expected(mock, TEXTS))
    assert len(mock.requests) == 2


def test_a_request_asks_for_nothing_that_a_server_could_lack(mock, served):
    assert [body.keys() for _, _, body in mock.heard] == [{"model", "input"}]


@pytest.mark.parametrize("is_date", [False, True])
def test_retry_after_is_honoured(mock, served, waits, is_date):
    asked = formatdate(time.time() + 40, usegmt=True) if is_date else "40"
    mock.faults = [(429, {}, {"Retry-After": asked})]
    served.encode(TEXTS)
    assert waits == [pytest.approx(40, abs=5)]


def test_a_wait_of_hours_is_left_to_the_user(mock, served, waits):
    mock.faults = [(429, {}, {"Retry-After": "7200"})]
    with pytest.raises(EndpointError, match="120 minutes"):
        served.encode(TEXTS)
    assert not waits


@pytest.mark.parametrize("status", [429, 500, 503])
def test_the_waits_outlast_a_minute(mock, served, waits, status):
    mock.refuse = lambda _: status if sum(waits) < 65 else None
    np.testing.assert_array_equal(served.encode(TEXTS), expected(mock, TEXTS))
    assert len(mock.requests[-1][1]) == len(TEXTS)


FINAL = {
    "no credit or quota": (429, {"error": {"code": "insufficient_quota", "message": "?"}}, {}),
    "402.*no credit": (402, {}, {}),
    "403: Not in your region.*forbids": (403, {"error": {"message": "Not in your region"}}, {}),
    "404.*--served-model.*/openai/v1": (404, {}, {}),
    "400: Unknown.*model named 'words'": (400, {"error": {"message": "Unknown"}}, {}),
}


@pytest.mark.parametrize("cause", FINAL)
def test_what_no_wait_can_mend_ends_at_once_with_its_cause(mock, served, waits, cause):
    mock.refuse = lambda _: FINAL[cause]
    with pytest.raises(EndpointError, match=cause):
        served.encode(TEXTS)
    assert len(mock.requests) <= 2
    assert not waits


def test_a_server_that_is_not_there_is_not_waited_for(waits):
    with mocked() as gone:
        pass
    with pytest.raises(EndpointError, match="does not answer"):
        prompt_search.load(gone.url, served_model="words")
    assert not waits


@pytest.mark.parametrize(
    "path",
    [
        "/openai/deployments/small/embeddings?api-version=2023-05-15",
        "/openai/v1/embeddings?api-version=preview#small",
        "/openai/v1/#small",
    ],
)
def test_azures_urls_lead_to_its_compatible_path(mock, path):
    url = mock.url.removesuffix("/v1") + path
    prompt_search.load(url).save("saved")
    prompt_search.load("saved", endpoint=url)
    heard = [(path, body["model"]) for path, _, body in mock.heard]
    assert heard == [("/openai/v1/embeddings", "small")] * 2


def test_retries_end_and_what_came_before_them_is_kept(mock, served):
    texts = [f"{n} birds" for n in range(200)]
    mock.faults = [None, *[503] * 20]
    with pytest.raises(EndpointError, match=r"503.*same command") as caught:
        served.encode(texts)
    assert len(mock.requests) == 1 + 2 * (1 + len(WAITS))
    assert KEY not in str(caught.value)
    mock.faults = []
    vectors = prompt_search.load(mock.url, served_model="words").encode(texts)
    np.testing.assert_array_equal(vectors, expected(mock, texts))
    assert paid(mock) == sorted([*texts, *PROBE])


def test_replies_that_stay_short_are_an_error(mock, served):
    mock.faults = ["short"] * 20
    with pytest.raises(EndpointError, match="a vector for each text"):
        served.encode(TEXTS[:2])


@pytest.mark.parametrize("status", [400, 413, 422, 429, 500])
def test_requests_shrink_to_what_the_server_takes_and_stay_so(mock, served, status):
    texts = [f"{n} birds" for n in range(512)]
    mock.refuse = lambda sent: status if len(sent) > 32 else None
    np.testing.assert_array_equal(served.encode(texts), expected(mock, texts))
    sizes = [len(sent) for _, sent in mock.requests if sent != [HARMLESS]]
    assert set(sizes[:-16]) == {128, 64}
    assert sizes[-16:] == [32] * 16


BAD = ["Bad ☠", "☠ and a good many words after it", "A good many words. " * 6 + "At last ☠"]


@pytest.mark.parametrize("fault", [400, 500, "drop", "short"])
@pytest.mark.parametrize("bad", BAD, ids=["short", "at its start", "at its end"])
def test_the_text_that_fails_its_batch_is_named_and_not_shortened(mock, served, waits, fault, bad):
    mock.longest = 150
    mock.refuse = lambda sent: fault if "☠" in "".join(sent) else None
    with pytest.raises(EndpointError, match=re.escape(f"other texts, but not {bad!r}")):
        served.encode([*TEXTS[:9], bad, *TEXTS[9:]])
    assert not waits


def test_a_text_that_fails_only_as_a_whole_is_named_too(mock, served):
    own = mock.embed
    mock.embed = lambda text: own(text) * (np.nan if text == TEXTS[7] else 1)
    with pytest.raises(EndpointError, match=TEXTS[7]):
        served.encode(TEXTS)


def test_a_search_names_a_bad_text_and_its_page_does_not(mock, noisy):
    with noisy.open("a", encoding="utf-8") as file:
        file.writelines(f"Broken ☠ number {n} a,a\n" for n in range(6))
    mock.refuse = lambda sent: 500 if "☠" in "".join(sent) else None
    done = cli("greedy", "--base", f"{mock.url}#words", "--data", noisy, "--out", "run")
    assert done.exit_code == 2
    assert "Broken ☠" in done.stderr
    assert not any("Broken" in page.read_text() for page in Path().glob("run/report.html"))


def test_a_text_that_fails_twice_by_chance_stays_whole(mock, served):
    mock.faults = [500, None, 500]
    vectors, cut = served.embed(TEXTS[:1], "default")
    np.testing.assert_array_equal(vectors, expected(mock, TEXTS[:1]))
    assert cut == 0


def test_a_passing_fault_neither_shrinks_the_requests_nor_cuts_a_text(mock, served):
    served.encode(TEXTS[:20])
    mock.faults = ["short", 500]
    np.testing.assert_array_equal(served.encode(TEXTS[20:22]), expected(mock, TEXTS[20:22]))
    served.encode(TEXTS[22:])
    assert len(mock.requests[-1][1]) == 18


def test_a_refused_text_is_shortened_and_counted_and_an_empty_one_is_sent(mock, served):
    mock.longest, long = 100, "Many words follow. " * 20
    vectors, cut = served.embed(["", long, *TEXTS], "default")
    sent = max(mock.paid, key=len)
    assert 75 <= len(sent) <= 100
    assert cut == 1
    np.testing.assert_array_equal(vectors, expected(mock, [" ", sent, *TEXTS]))


def reading(mock, words):
    """Make the server pass over all but a text's first words, and vary its vectors a little."""
    own, noise = mock.embed, np.random.default_rng(0)
    mock.embed = lambda text: own(" ".join(text.split()[:words])) * noise.normal(1, 1e-3, 32)


@pytest.mark.parametrize(("limit", "count"), [(95, 21), (205, 10), (1000, 0)])
def test_texts_that_a_server_cuts_silently_are_counted(mock, served, limit, count):
    reading(mock, limit)
    texts = [" ".join(f"w{n}" for n in range(size)) for size in range(10, 301, 10)]
    assert served.embed(texts, "default")[1] == count
    assert len(mock.paid) <= len(texts) + 6
    again = prompt_search.load(mock.url, served_model="words")
    assert again.embedder.count_cut(again.recipe, texts) == count
    assert again.embed([*texts, f"{texts[-2]} more"], "default")[1] == count + bool(count)


@pytest.mark.parametrize(("limit", "size"), [(60, 50), (128, 100), (256, 200), (8000, 200)])
def test_passages_fit_what_the_server_reads(mock, served, limit, size):
    reading(mock, limit)
    text = " ".join(f"w{n}" for n in range(500))
    [passages] = served.embedder.passages(served.recipe, [text], "document")
    assert {len(passage.split()) for passage in passages} == {size}
    assert served.embed(passages, "document")[1] == 0


def test_a_wrong_key_is_one_error_that_does_not_show_it(mock, files):
    mock.key = "another"
    done = cli("greedy", "--base", mock.url, "--served-model", "words", "--data", files["data"])
    assert done.exit_code == 2
    assert "refuses the key" in done.stderr
    assert KEY not in done.output
    assert len(mock.requests) == 1
    assert not Path("runs").exists()


@pytest.mark.parametrize("url", ["http://me:{key}@{host}/v1", "http://{host}/v1?key={key}"])
def test_a_key_in_the_url_is_refused_and_not_quoted(mock, url):
    with pytest.raises(SettingError, match="PROMPT_SEARCH_KEYS") as caught:
        prompt_search.load(url.format(key=KEY, host=mock.url.split("/")[2]), served_model="words")
    assert KEY not in str(caught.value)
    assert not mock.requests


def test_options_that_do_not_suit_an_endpoint_are_refused(mock, files):
    with pytest.raises(SettingError, match="needs a --served-model"):
        prompt_search.search(mock.url, files["data"])
    with pytest.raises(SettingError, match="is for an endpoint"):
        prompt_search.search("bert-base-uncased", files["data"], max_tokens=10)
    with pytest.raises(SettingError, match="gives only vectors"):
        search(mock, files["data"], "evolve")
    assert not mock.requests
    with pytest.raises(ModelError, match="layer cannot be set"):
        prompt_search.load(mock.url, served_model="words", layer=2)


def test_a_redirect_is_not_followed(mock, served):
    with mocked() as other:
        mock.faults, mock.elsewhere = ["redirect"], other.url
        with pytest.raises(EndpointError, match="307"):
            served.encode(TEXTS)
        assert not other.requests


def test_a_saved_model_calls_only_a_host_that_the_user_names(mock, served, monkeypatch):
    served.save("saved")
    with mocked() as other:
        monkeypatch.setenv("OPENAI_BASE_URL", other.url)
        with pytest.raises(EndpointError, match=re.escape(f"--endpoint {mock.url}")):
            prompt_search.load("saved")
        assert not other.requests
        prompt_search.load("saved", endpoint=other.url).encode("It has moved.")
        assert other.paid[-1] == "It has moved."
    assert not mock.requests
    monkeypatch.setenv("OPENAI_BASE_URL", mock.url)
    assert prompt_search.load("saved").recipe == served.recipe


def test_the_probe_tells_rounding_from_another_model(mock, served, caplog):
    served.save("saved")
    before, own = served.encode(TEXTS), mock.embed
    mock.embed = lambda text: own(text) + 0.02 * drawn(text[::-1])
    assert prompt_search.load("saved", endpoint=mock.url).recipe == served.recipe
    assert prompt_search.load(mock.url, served_model="words").recipe == served.recipe
    mock.embed = lambda text: own(text) + 0.6 * drawn(text[::-1])  # a cosine of 0.98
    with pytest.raises(EndpointError, match="vectors have changed"):
        prompt_search.load("saved", endpoint=mock.url)
    after = prompt_search.load(mock.url, served_model="words").encode(TEXTS)
    assert "has changed" in caplog.text
    assert not np.allclose(before, after)


def test_a_search_fits_a_map_that_applies_to_stored_vectors(mock, noisy, caplog):
    run = search(mock, noisy, Grid(["[X]"]), out="run")
    notice = next(each for each in caplog.records if "will get your texts" in each.message)
    assert mock.url.split("/")[2] in notice.message
    assert run.record.baselines[0].test_gain.low > 10
    assert "If you can use only vectors, the winner's vectors gain" in run.to_json()["verdict"]
    assert len(mock.paid) == len(set(mock.paid))
    assert not any(
        KEY.encode() in path.read_bytes() for path in Path().rglob("*.*") if path.is_file()
    )
    assert "No text needs embedding again" in Path("run/report.html").read_text()

    mock.requests.clear()
    assert search(mock, noisy, Grid(["[X]"]), out="again").best == run.best
    assert [tuple(texts) for _, texts in mock.requests] == [PROBE]
    scored = cli_json("evaluate", "run", "--data", f"{noisy}:test", "--endpoint", mock.url)
    assert scored["average"] == pytest.approx(run.best.test, abs=0.01)

    Path("texts.txt").write_text("\n".join(TEXTS))
    cli_json("embed", run.winner, "texts.txt", "--output", "v.npy", "--endpoint", mock.url)
    mock.requests.clear()
    cli_json("export", run.winner, "--format", "numpy", "--output", "exported")
    assert not mock.requests
    [code] = re.findall(r"```python\n(.*?)```", Path("exported/README.md").read_text(), re.DOTALL)
    names = {"vectors": expected(mock, TEXTS)}
    exec(code.replace("map.npz", "exported/map.npz"), names)
    mapped = names["mapped"] / np.linalg.norm(names["mapped"], axis=1, keepdims=True)
    np.testing.assert_allclose(mapped, np.load("v.npy"), atol=1e-5)


@pytest.mark.parametrize(("budget", "has_winner"), [(300, False), (3200, True)])
def test_a_budget_stops_a_search_which_then_goes_on(mock, noisy, budget, has_winner):
    run = search(mock, noisy, out="run", max_tokens=budget)
    assert sum(len(text) // 4 + 2 for text in mock.paid if text not in PROBE) <= budget
    assert run.record.state == "out of time"
    assert (run.record.winner is not None) == has_winner
    assert "token budget" in Path("run/report.html").read_text()
    resumed = search(mock, noisy, out="run")
    paid = [text for text in mock.paid if text not in PROBE]
    assert len(paid) == len(set(paid))
    assert resumed.best == search(mock, noisy, out="whole").best


def test_long_documents_that_the_server_cuts_silently_are_read_in_passages(mock, pairs):
    own = mock.embed
    mock.embed = lambda text: own(text[:1200])
    rows = [(pair.first, "So it goes on. " * 85 + f"{pair.first} " * 12) for pair in pairs[:30]]
    data = write_pairs(Path("long.csv"), [("question", "answer"), *rows])
    run = search(mock, data, Grid(["[X]"]), sides="both", holdout=0)
    assert run.best.recipe["passages"]
    assert run.record.baselines[0].dev_gain.low > 20


def test_an_endpoint_races_against_a_local_base(mock, noisy, embedder_folder):
    options = {"served_model": "words", "holdout": 0.25, "device": "cpu"}
    run = prompt_search.search([embedder_folder, mock.url], noisy, Grid(["[X]"]), **options)
    assert [base.name for base in run.record.bases] == [embedder_folder, f"{mock.url}#words"]
    assert [base.is_chosen for base in run.record.bases] == [False, True]


def test_a_pipeline_skips_its_trainings_unless_they_are_asked_for(mock, noisy):
    with pytest.raises(SettingError, match="no weights"):
        prompt_search.pipeline(mock.url, served_model="words", stages=["search", "train"])
    assert not mock.requests
    arguments = [
        "--served-model",
        "words",
        "--data",
        noisy,
        "--max-candidates",
        1,
        "--holdout",
        0.25,
    ]
    done = cli("pipeline", "--base", mock.url, *arguments, "--out", "run")
    assert done.exit_code == 0, done.stderr
    assert "only the search runs" in done.stderr
    assert [stage.name for stage in prompt_search.open_run("run").record.stages] == ["search"]
    assert cli("pipeline", "--base", mock.url, *arguments, "--out", "run").exit_code == 0


@pytest.mark.skipif(not shutil.which("llama-server"), reason="needs llama.cpp's llama-server")
def test_a_real_server_gives_the_local_models_scores(files, tmp_path):
    options = {"data": files["test_data"], "generator": PREFIXES, "exhaustive": True, "holdout": 0}
    options["readout_search"] = False
    local = prompt_search.search(MINILM, device="cpu", **options)
    with llama_server(tmp_path) as url:
        run = prompt_search.search(url, served_model="minilm", **options)
        vectors, cut = prompt_search.load(run.winner, endpoint=url).embed(
            ["", "rain " * 600], "default"
        )
    assert (vectors.shape, cut) == ((2, 384), 1)
    ours, theirs = ({e.template: e.dev.score for e in r.record.entries} for r in (run, local))
    assert len(set(theirs.values())) == 3
    assert ours == pytest.approx(theirs, abs=0.3)
