import pytest
import torch
from transformers import AutoConfig, AutoModelForMaskedLM, AutoTokenizer

import prompt_search
from tests.support import FAMILIES, SMALL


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
