"""No model that we load is set to fetch kernels from the Hub."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel, PreTrainedModel

import prompt_search
from embedders.local.loading import loading
from generators.filling import Filler
from tests.support import T5, TINY


def uses_kernels(module):
    models = [part for part in module.modules() if isinstance(part, PreTrainedModel)]
    assert models
    return any(model.use_kernels for model in models)


def test_the_base_its_head_and_t5_have_none(tiny):
    assert not uses_kernels(tiny.embedder.base.model)
    assert not uses_kernels(tiny.embedder.head)
    assert not uses_kernels(Filler(T5, torch.device("cpu")).model)


def test_what_another_library_loads_for_us_has_none(monkeypatch):
    monkeypatch.setenv("USE_HUB_KERNELS", "YES")
    with loading(TINY, TINY):
        assert not uses_kernels(AutoModel.from_pretrained(TINY))
    assert os.environ["USE_HUB_KERNELS"] == "YES"


def test_a_config_that_asks_for_flash_attention_gets_torchs(tiny, embedder_folder):
    shutil.copytree(embedder_folder, "base")
    config = json.loads(Path("base/config.json").read_text())
    config["attn_implementation"] = "flash_attention_2"
    Path("base/config.json").write_text(json.dumps(config))
    expected = prompt_search.load(embedder_folder, device="cpu").encode("Why?")
    np.testing.assert_array_equal(prompt_search.load("base", device="cpu").encode("Why?"), expected)
