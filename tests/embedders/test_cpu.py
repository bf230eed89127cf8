"""The processor's quicker steps against torch's own, and where they are taken."""

import platform
from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import AutoConfig, AutoModel

import prompt_search
from embedders.local import cpu
from embedders.local.attention import Attention
from embedders.training.learner import training_precision
from prompt_search.commands import present
from tests.support import PAPER, TINY, plain_vector

TEXTS = ["A man plays a guitar.", "Why?", "Prices rose in March."]


@pytest.fixture(scope="module")
def wide(tiny, tmp_path_factory):
    """A random model that is just wide enough for oneDNN and for bfloat16."""
    folder = tmp_path_factory.mktemp("wide")
    torch.manual_seed(0)
    config = AutoConfig.from_pretrained(TINY, hidden_size=256, initializer_range=0.05)
    AutoModel.from_config(config).save_pretrained(folder)
    tiny.embedder.base.tokenizer.save_pretrained(folder)
    return folder


def test_float32_is_the_models_own_pass_and_follows_its_weights(wide):
    model = prompt_search.load(wide, device="cpu", precision="float32")
    base = model.embedder.base
    for _ in range(2):
        expected = [plain_vector(base, PAPER, text) for text in TEXTS]
        np.testing.assert_allclose(model.encode(TEXTS), expected, atol=1e-4)
        base.model.encoder.layer[0].output.dense.weight.data.mul_(2)


@pytest.mark.parametrize("has_instructions", [True, False])
def test_auto_is_bfloat16_only_with_the_instructions_for_it(wide, monkeypatch, has_instructions):
    if has_instructions and not torch.cpu._is_avx512_bf16_supported():
        pytest.skip("needs a processor with avx512_bf16")
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: has_instructions)
    model = prompt_search.load(wide, device="cpu")
    expected = "bfloat16" if has_instructions else "float32"
    assert model.embedder.resolve("auto") == model.embedder.racing_precision() == expected
    assert training_precision("auto", model.embedder) == ("auto" if has_instructions else "float32")
    quick, exact = (model.encode(TEXTS, precision=each) for each in ("auto", "float32"))
    assert model.similarity_pairwise(quick, exact).min() > 0.999


def test_baselines_leave_float32_only_as_far_as_their_scores_stay(wide, search, monkeypatch):
    """On any processor, if slowly."""
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    monkeypatch.setattr(cpu, "has_onednn", lambda: False)
    rows = [(f"{n} cats", f"{n % 7} cats", n % 7) for n in range(12)]
    options = {"base": wide, "data": rows, "test_data": None, "holdout": 0, "template": PAPER}

    def precisions():
        run = search(prompt_search.Grid([PAPER]), out=f"run-{present._MOST_MOVE}", **options)
        assert run.record.entries[0].precision == "float32"
        return {line.kind: line.precision for line in run.record.baselines}

    assert set(precisions().values()) == {"float32"}  # so few pairs could move
    monkeypatch.setattr(present, "_MOST_MOVE", 10)
    found = precisions()
    assert (found["present"], found["mean"]) == ("float32", "bfloat16")
    assert "scored in bfloat16" in Path("run-10/report.html").read_text()


def test_the_mean_and_the_first_token_share_a_pass(family):
    _, model = family
    recipes = [model.recipe.with_readout(readout) for readout in ("mean", "cls")]
    expected, counts = [model.embedder.embed(recipe, TEXTS) for recipe in recipes], []
    with model.embedder.remembering():
        shared = [model.embedder.embed(each, TEXTS, on_tokens=counts.append) for each in recipes]
    torch.testing.assert_close(shared, expected)
    assert sum(counts) == model.embedder.count_tokens(recipes[0], TEXTS)


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_dropout_drops_its_share_and_keeps_the_mean(share):
    torch.manual_seed(0)
    dropped = cpu.dropout(torch.ones(1001, 399), share)
    assert dropped.unique().tolist() == pytest.approx([0, 1 / (1 - share)])
    assert (dropped == 0).float().mean() == pytest.approx(share, abs=0.003)
    is_kept = (dropped != 0).flatten().float()
    assert abs(np.corrcoef(is_kept[1:], is_kept[:-1])[0, 1]) < 0.01


def test_attention_with_dropout_is_the_usual_one_but_for_the_dropout(monkeypatch):
    monkeypatch.setattr(cpu, "takes_own_dropout", lambda states: True)
    monkeypatch.setattr(cpu, "dropout", lambda states, share: states)
    attend, (query, key, value) = Attention(2, [(1, 5), (2, 3)]), torch.randn(3, 11, 8)
    torch.testing.assert_close(attend(query, key, value, 0.1), attend(query, key, value, 0))


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc is told")
def test_a_pass_does_not_fetch_its_memory_from_the_system_again(wide):
    import resource

    model = prompt_search.load(wide, device="cpu", precision="float32")
    model.encode(TEXTS)
    faults = []
    for _ in range(4):
        before = resource.getrusage(resource.RUSAGE_THREAD).ru_minflt
        blocks = [torch.ones(2**22) for _ in range(8)]  # 32,768 pages in all
        del blocks
        faults.append(resource.getrusage(resource.RUSAGE_THREAD).ru_minflt - before)
    assert min(faults) < 8000
