"""Whole searches on a user's file, for an existing embedder or a decoder, in any language."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import prompt_search
from embedders.local.embedder import LocalEmbedder
from prompt_search import Grid, ModelError
from prompt_search.tasks import pools
from tests.support import TEMPLATES, TINY, cli, write_pairs

PREFIXES = Grid(["question: [X]", "find: [X]"])


@pytest.fixture(scope="module")
def faq(pairs, tmp_path_factory):
    rows = [(a, b) for a, b, score in pairs if score >= 2.5][:80]
    return write_pairs(tmp_path_factory.mktemp("faq") / "faq.csv", [("question", "answer"), *rows])


@pytest.fixture
def own(search, faq):
    return lambda *generator, **options: search(
        *generator, **{"data": faq, "test_data": None, "holdout": 0.25} | options
    )


def test_an_embedder_is_read_as_sentence_transformers_reads_it(embedder_folder):
    from sentence_transformers import SentenceTransformer

    theirs, ours = SentenceTransformer(embedder_folder), prompt_search.load(embedder_folder)
    texts = ["Where is my card", "", "word " * 100]
    for role in ("query", "document"):
        expected = theirs.encode(texts, prompt_name=role)
        np.testing.assert_allclose(ours.encode(texts, role=role), expected, atol=1e-5)


def test_only_the_query_is_searched_and_the_documents_are_embedded_once(
    own, embedder_folder, monkeypatch
):
    documents, real = [], LocalEmbedder.embed

    def embed(self, recipe, texts, role="default", **options):
        documents.extend(texts * (role == "document"))
        return real(self, recipe, texts, role=role, **options)

    monkeypatch.setattr(LocalEmbedder, "embed", embed)
    run = own(PREFIXES, base=embedder_folder, baseline="zzz qqq xxx: ")
    assert len(documents) == run.record.dev.pool == 80
    kinds = [line.kind for line in run.record.baselines]
    assert kinds == ["present", "documented", "none", "overlap", "hybrid"]
    assert run.to_json()["deployment"] == {
        "prefix": run.best.template.removesuffix("[X]"),
        "document_prefix": "passage: ",
        "needs_reindexing": False,
        "maps_stored_vectors": False,
        "plain_prefix": run.best.template.removesuffix("[X]"),
    }
    assert run.best.dev >= max(line.dev.score for line in run.record.baselines[:3])
    held_out = prompt_search.evaluate(run.winner, f"{run.record.dev.name}:test")
    assert held_out.average == pytest.approx(run.best.test, abs=0.01)
    page = run.report.read_text()
    assert all(
        part in page for part in ('id="spread"', "index stays valid", "held out from the search")
    )


def test_a_model_needs_reindexing_and_a_better_rival_is_named(own, no_rivals):
    rival = "sentence-transformers/all-MiniLM-L6-v2"
    run = own(Grid(TEMPLATES[:2]), template=TEMPLATES[5], compare=rival)
    shown = cli("report", run.path).stdout
    assert run.best.template != TEMPLATES[5]
    assert run.record.deployment.needs_reindexing
    [compared] = [line for line in run.record.baselines if line.kind == "compare"]
    assert compared.test_gain.score < 0
    assert f"Use {rival} instead." in shown
    assert f"The winner loses to {rival}" in run.to_json()["verdict"]
    assert "re-index" in run.report.read_text()
    assert any(entry.generator == "sides" for entry in run.record.entries)


def test_the_present_prompt_is_kept_when_nothing_beats_it(own, embedder_folder, no_rivals):
    run = own(Grid(["[X]"]), base=embedder_folder, baseline="[X]")
    assert run.to_json()["verdict"].startswith("Keep your prompt.")


def test_the_bundled_instructions_go_inside_the_models_own_wrapper(own, embedder_folder):
    folder = shutil.copytree(embedder_folder, Path("instructed"))
    prompts = {"query": "Instruct: Find it\nQuery:"}
    (folder / "config_sentence_transformers.json").write_text(json.dumps({"prompts": prompts}))
    run = own("greedy", base=folder, domain="banking", max_candidates=2)
    tried = [entry.template for entry in run.record.entries if entry.generator != "baseline"]
    assert len(tried) == 2
    assert all(t.startswith("Instruct: ") and t.endswith("\nQuery:[X]") for t in tried)
    assert all("banking" in template for template in tried)


def test_a_small_file_is_cross_validated_and_resumes_without_work(own, faq, monkeypatch):
    options = {"holdout": None, "sides": "query", "out": "run"}
    run = own(Grid(TEMPLATES[:1]), **options)
    assert run.record.folds == TEMPLATES[:1] * 5
    assert run.best.test == pytest.approx(run.best.dev, abs=1e-3)  # with one candidate
    assert prompt_search.evaluate(run.winner, faq).average == pytest.approx(run.best.dev, abs=0.01)
    monkeypatch.delattr(LocalEmbedder, "embed")
    assert own(Grid(TEMPLATES[:1]), **options).best == run.best


def test_finalists_meet_the_whole_pool(own, pairs, monkeypatch):
    for name, size in {"WORTH_RACING": 50, "RACING_POOL": 40, "HARD_NEGATIVES": 10}.items():
        monkeypatch.setattr(pools, name, size)
    rows = [(text, f"topic {n // 25}") for n, (text, *_) in enumerate(pairs)]
    data = write_pairs(Path("tickets.csv"), [("text", "label"), *rows])
    run = own(Grid(TEMPLATES[:4]), data=data)
    assert (run.record.track.pool, run.record.dev.pool) == (40, 150)
    assert run.best.dev == max(finalist.dev.score for finalist in run.record.finalists)
    dev = prompt_search.evaluate(run.winner, "tickets.csv:dev", predictor=False)
    assert dev.average == pytest.approx(run.best.dev, abs=0.01)

    monkeypatch.setattr("prompt_search.steps.templates._LARGE_POOL", 149)
    large = own(Grid(TEMPLATES[:4]), data=data, out="large").record
    met = {finalist.recipe["template"] for finalist in large.finalists}
    assert met == {large.entries[0].template, large.winner.template}
    assert len(met) < len(run.record.finalists)


def test_a_prompt_is_tuned_on_a_files_spare_rows_and_leaves_the_documents(
    optiprompt, faq, embedder_folder
):
    run = optiprompt(embedder_folder, data=faq, holdout=None, corpus=None, max_steps=1)
    record = run.record
    assert (record.training.corpus.examples, record.dev.items, record.test.items) == (40, 20, 20)
    assert not record.deployment.needs_reindexing


@pytest.mark.parametrize("decoder", ["distilgpt2"], indirect=True)
def test_a_decoder_gets_its_own_words_and_has_its_layer_searched(search, decoder, brief):
    run = search("greedy", base=decoder.recipe.base, max_candidates=3, readout_search=True)
    assert run.record.baselines[0].name == "PromptEOL's template"
    assert not any("[MASK]" in template for template in run.templates)
    assert run.record.readout.tried > 2
    test = prompt_search.evaluate(run.winner, run.record.test.name)
    assert test.average == pytest.approx(run.best.test, abs=0.01)


def test_a_sentence_of_any_script_keeps_its_own_stop(tiny):
    bare = prompt_search.load(tiny, end_punctuation="")
    ended = ["他在弹吉他。", "本当？", "वह घर गया।", "هل أنت هنا؟"]
    np.testing.assert_array_equal(tiny.encode(ended), bare.encode(ended))
    assert not np.allclose(tiny.encode("他在弹吉他"), bare.encode("他在弹吉他"))


def test_remote_code_runs_only_when_it_is_trusted(embedder_folder, tmp_path, monkeypatch):
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "hf"))
    folder = shutil.copytree(embedder_folder, tmp_path / "custom")
    (folder / "own.py").write_text(
        "import pathlib\nfrom transformers import BertConfig, BertModel\n"
        "pathlib.Path('ran').touch()\n"
        "class Config(BertConfig):\n    model_type = 'own'\n"
        "class Model(BertModel):\n    config_class = Config\n"
    )
    config = json.loads((folder / "config.json").read_text())
    classes = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    config |= {"model_type": "own", "auto_map": classes}
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(ModelError, match="--trust-remote-code"):
        prompt_search.load(folder)
    assert not Path("ran").exists()
    assert prompt_search.load(folder, trust_remote_code=True).encode("A text").shape == (128,)
    assert Path("ran").exists()
    with pytest.raises(ModelError, match="not a sentence-transformers model"):
        prompt_search.search(folder, "starter", compare=TINY, trust_remote_code=True)
