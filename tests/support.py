"""Plain, slow computations to compare with, and the names that tests share."""

import csv
import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from scipy.stats import spearmanr
from typer.testing import CliRunner

from prompt_search.cli.commands import app

TINY = "google/bert_uncased_L-2_H-128_A-2"
T5 = "google-t5/t5-small"
PAPER = 'This sentence : "[X]" means [MASK].'
COMMAND = [sys.executable, "-m", "prompt_search"]
FAMILIES = {
    "bert-base-uncased": True,
    "roberta-base": True,
    "distilbert-base-uncased": True,
    "xlm-roberta-base": True,
    "answerdotai/ModernBERT-base": False,  # whether it takes the packed pass
}
SMALL = {
    "num_hidden_layers": 2,
    "hidden_size": 32,
    "num_attention_heads": 4,
    "initializer_range": 0.2,
}
TEMPLATES = [
    f'{prefix} "[X]" {relation} [MASK].'
    for prefix in ("This text", "The phrase", "So")
    for relation in ("means", "is", "or", "is about")
]


@torch.no_grad()
def plain_vector(base, template, text, readout="mask"):
    """One text, tokenised as one string, through the model's own forward pass."""
    tokenizer = base.tokenizer
    if readout == "mask" and text[-1] not in ".?\"'":
        text += "."
    filled = template.replace("[MASK]", tokenizer.mask_token).replace("[X]", text)
    ids = tokenizer(filled)["input_ids"]
    states = base.model(input_ids=torch.tensor([ids])).last_hidden_state[0].numpy()
    if readout == "mask":
        return states[ids.index(tokenizer.mask_token_id)]
    return states.mean(0) if readout == "mean" else states[0]


def plain_score(base, template, pairs, readout="mask"):
    cosines = []
    for first, second, _ in pairs:
        a, b = (plain_vector(base, template, text, readout) for text in (first, second))
        cosines.append(a @ b / np.linalg.norm(a) / np.linalg.norm(b))
    return 100 * spearmanr(cosines, [pair[2] for pair in pairs]).statistic


def write_pairs(path, pairs):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(pairs)
    return path


def cli(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


def cli_json(*arguments):
    result = cli(*arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def listed(path):
    """Read a run's list of errors, or of doubtful rows."""
    with Path(path).open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@contextmanager
def served(arguments):
    with subprocess.Popen([*COMMAND, *arguments], stderr=subprocess.PIPE, text=True) as server:
        try:
            assert any(line.startswith("Serving") for line in server.stderr)
            yield
        finally:
            server.terminate()
