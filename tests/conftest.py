import json
import os
import sqlite3
from functools import partial
from itertools import cycle
from pathlib import Path

import huggingface_hub
import pytest
import sqlalchemy
import torch
from hypothesis import settings
from transformers import AutoConfig, AutoModel, AutoModelForMaskedLM, AutoTokenizer

import prompt_search
from prompt_search.data import BUNDLED
from prompt_search.data.layout.scores import read_pairs
from prompt_search.runs.budget import Budget
from prompt_search.scoring.meter import Meter
from tests.fake import FAKE
from tests.support import FAMILIES, SMALL, TEMPLATES, TINY, write_pairs

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

PUBLIC_DATA = os.environ.get("PROMPT_SEARCH_DATA")
BRIEF = ("generators.readouts.ROUND", 1)  # a read-out search with few trials


@sqlalchemy.event.listens_for(sqlalchemy.Engine, "connect")
def unsynced(connection, _):
    """No test cuts the power, and waiting for the disk is half of a small search's time."""
    if isinstance(connection, sqlite3.Connection):
        connection.execute("PRAGMA synchronous = OFF")


@pytest.fixture(scope="session", autouse=True)
def hub_asked_once():
    """Each loading of a model asks the Hub about ten files, which is a quarter of a test's time."""
    client, answers = type(huggingface_hub.get_session()), {}

    def send(self, request, *, real=client.send, **options):
        is_online = request.url.host == "huggingface.co" and not huggingface_hub.is_offline_mode()
        if options.get("stream") or not is_online:
            return real(self, request, **options)
        asked = request.method, request.url
        if asked not in answers or answers[asked].is_server_error:
            answers[asked] = real(self, request, **options)
        return answers[asked]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(client, "send", send)
        yield


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test sees the user's cache or data folder, or writes into the checkout."""
    monkeypatch.setenv("PROMPT_SEARCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("PROMPT_SEARCH_CACHE_MB", raising=False)
    monkeypatch.delenv("PROMPT_SEARCH_DATA", raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def public_data(request):
    if not PUBLIC_DATA:
        pytest.skip("needs the public STS data: set PROMPT_SEARCH_DATA (see docs/data.md)")
    return Path(request.config.invocation_params.dir, PUBLIC_DATA)


@pytest.fixture(scope="session")
def tiny():
    return prompt_search.load(TINY, device="cpu")


@pytest.fixture(scope="session")
def embedder_folder(tiny, tmp_path_factory):
    """The small model as a sentence embedder: mean pooling, length 1, and a prompt a side."""
    folder, base = tmp_path_factory.mktemp("embedder"), tiny.embedder.base
    base.model.save_pretrained(folder)
    base.tokenizer.save_pretrained(folder)
    paths = {"Transformer": "", "Pooling": "Pooling", "Normalize": "Normalize"}
    files = {
        "modules.json": [
            {"idx": n, "name": str(n), "path": path, "type": f"sentence_transformers.models.{kind}"}
            for n, (kind, path) in enumerate(paths.items())
        ],
        "Pooling/config.json": {"word_embedding_dimension": 128, "pooling_mode_mean_tokens": True},
        "sentence_bert_config.json": {"max_seq_length": 64},
        "config_sentence_transformers.json": {
            "prompts": {"query": "query: ", "document": "passage: "}
        },
    }
    (folder / "Pooling").mkdir()
    for name, value in files.items():
        (folder / name).write_text(json.dumps(value))
    return str(folder)


@pytest.fixture(scope="session", params=["distilgpt2", "HuggingFaceTB/SmolLM2-135M"])
def decoder(request, tmp_path_factory):
    folder, config = tmp_path_factory.mktemp("decoder"), AutoConfig.from_pretrained(request.param)
    config.update(SMALL | {"num_key_value_heads": 2, "head_dim": 8})
    torch.manual_seed(0)
    AutoModel.from_config(config).save_pretrained(folder)
    AutoTokenizer.from_pretrained(request.param).save_pretrained(folder)
    return prompt_search.load(folder, device="cpu")


@pytest.fixture(scope="session", params=FAMILIES)
def family(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("base")
    config = AutoConfig.from_pretrained(request.param)
    config.update(SMALL)
    if getattr(config, "layer_types", None):
        config.layer_types = config.layer_types[:2]
    torch.manual_seed(0)
    AutoModelForMaskedLM.from_config(config).save_pretrained(folder)
    AutoTokenizer.from_pretrained(request.param, padding_side="left").save_pretrained(folder)
    return request.param, prompt_search.load(folder, device="cpu")


@pytest.fixture(scope="session")
def pairs():
    return read_pairs(BUNDLED / "starter-dev.csv")[::3]


@pytest.fixture(scope="session")
def files(tmp_path_factory, pairs):
    """The arguments for a small search's data."""
    folder = tmp_path_factory.mktemp("pairs")
    test = read_pairs(BUNDLED / "starter-test.csv")[::4]
    return {
        "data": write_pairs(folder / "dev.csv", pairs),
        "test_data": write_pairs(folder / "test.csv", test),
    }


@pytest.fixture(scope="session")
def search(files):
    def search(generator=None, **options):
        options = {"base": TINY, "device": "cpu", "cache": False} | files | options
        options.setdefault("readout_search", False)
        return prompt_search.search(generator=generator or prompt_search.Grid(TEMPLATES), **options)

    return search


@pytest.fixture(scope="session")
def fake_search(search):
    """The same search without a model, for what a run does around its scores."""
    return partial(search, base=FAKE)


@pytest.fixture(scope="session")
def greedy_run(search, tmp_path_factory):
    words = {
        "relation": ["means", "is", "or", "is about", "="],
        "prefix": ["This", "The text", "So"],
        "mask": ["[MASK]", '"[MASK]"', "a [MASK]"],
        "ending": [".", "", "!"],
    }
    return search(prompt_search.Greedy(words), out=tmp_path_factory.mktemp("greedy"))


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """Texts that the small search's data lacks."""
    path = tmp_path_factory.mktemp("corpus") / "texts.txt"
    rows = read_pairs(BUNDLED / "starter-dev.csv")[1::3]
    path.write_text("\n".join(text for row in rows for text in row[:2]), encoding="utf-8")
    return path


@pytest.fixture(scope="session")
def readout_run(search, corpus, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(*BRIEF)
        return search(out=tmp_path_factory.mktemp("readout"), readout_search=True, corpus=corpus)


@pytest.fixture(scope="session")
def train(files, corpus):
    def train(model=TINY, **options):
        small = {"batch_size": 16, "max_steps": 6, "learning_rate": 3e-4, "corpus": corpus}
        options = {"device": "cpu", "cache": False} | small | files | options
        return prompt_search.train(model, **options)

    return train


@pytest.fixture(scope="session")
def trained_run(train, tmp_path_factory):
    return train(out=tmp_path_factory.mktemp("trained"), seeds=2)


@pytest.fixture(scope="session")
def optiprompt(files, corpus):
    def optiprompt(model=TINY, **options):
        small = {"batch_size": 8, "max_steps": 5, "max_candidates": 1, "corpus": corpus}
        data = {"data": files["data"], "holdout": 0}
        options = {"device": "cpu", "cache": False} | data | small | options
        return prompt_search.optiprompt(model, **options)

    return optiprompt


@pytest.fixture(scope="session")
def tune(optiprompt, greedy_run):
    """A short search for a prompt."""

    def tune(out):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("prompt_search.steps.training.soft_prompt.TRIAL_STEPS", 10)
            return optiprompt(greedy_run, out=out, views="dropout", max_candidates=5, max_steps=12)

    return tune


@pytest.fixture(scope="session")
def tuned_run(tune, tmp_path_factory):
    return tune(tmp_path_factory.mktemp("tuned"))


@pytest.fixture(scope="session")
def tickets(pairs):
    """Texts whose label a model can learn."""
    topics = {"weather": "It rains.", "money": "Pay the bank.", "007": "A spy hides."}
    labelled = zip(pairs[:90], cycle(topics.items()))
    return [(f"{pair.first} {hint}", label) for pair, (label, hint) in labelled]


@pytest.fixture(scope="session")
def analysis(tuned_run, files, tmp_path_factory):
    texts = ["A man plays <script>window.ran=1</script>"]
    options = {"sample": 60, "texts": texts, "cache": False, "device": "cpu"}
    out = tmp_path_factory.mktemp("analysis")
    return prompt_search.analyze(tuned_run.winner, files["data"], out=out, **options)


@pytest.fixture
def slow(monkeypatch):
    """A clock that only embedding moves, at a second for 100 tokens. Gives the time spent."""
    spent, real = [0.0], Meter.count

    def count(self, base, precision, tokens, seconds):
        spent[0] += tokens / 100
        real(self, base, precision, tokens, tokens / 100)

    monkeypatch.setattr(Meter, "count", count)
    monkeypatch.setattr(Meter, "seconds_for", lambda _, tokens, *__: tokens / 100)
    monkeypatch.setattr(Budget, "elapsed", property(lambda _: spent[0]))
    return spent


@pytest.fixture
def brief(monkeypatch):
    monkeypatch.setattr(*BRIEF)


@pytest.fixture
def mask_alone(monkeypatch):
    """No word weight is searched. The small model's mask is so weak that one would always win."""
    monkeypatch.setattr("generators.readouts.Readouts.weighing_words", lambda self: self)


@pytest.fixture
def whitening_alone(mask_alone, monkeypatch):
    """Nor is denoising worth a format, and no map is fitted: either would replace a whitening."""
    monkeypatch.setattr("prompt_search.steps.fits.FEWEST_TO_FIT", 10**6)
    monkeypatch.setattr("prompt_search.improving.choose.LOSING_A_FORMAT", 100)


@pytest.fixture
def no_rivals(monkeypatch):
    """No predictor is a baseline. Word overlap beats the small models, and would be the verdict."""
    monkeypatch.setattr("prompt_search.assessing.baselines.PREDICTORS", [])
