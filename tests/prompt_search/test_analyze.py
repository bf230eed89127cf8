from pathlib import Path

import numpy as np
import pytest
from transformers import pipeline

import prompt_search
from tests.support import PAPER, TINY, cli, cli_json, plain_score, plain_vector, write_pairs


def test_every_figure_is_that_of_a_plain_computation(tiny, pairs):
    data, base = write_pairs(Path("few.csv"), pairs[:30]), tiny.embedder.base
    found = cli_json("analyze", TINY, "--data", data, "--text", "A dog barks.")
    readings = {(r["readout"], r["layer"]): r for r in found["readings"]}
    assert len(readings) == 3 * 2 + 2
    last = readings["mean", 2]
    expected = plain_score(base, "[X]", pairs[:30], "mean")
    assert last["score"]["score"] == pytest.approx(expected, abs=0.01)
    vectors = np.array([plain_vector(base, "[X]", t, "mean") for p in pairs[:30] for t in p[:2]])
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    assert last["anisotropy"] == pytest.approx(
        (units @ units.T)[np.triu_indices(60, 1)].mean(), 1e-4
    )

    drops = found["prompt"]["drops"]
    assert [drop["name"] for drop in drops] == ["This", "sentence", ":", '"', '"', "means", "."]
    assert drops[5]["template"] == 'This sentence : "[X]" [MASK].'
    expected = plain_score(base, drops[5]["template"], pairs[:30])
    assert drops[5]["score"]["score"] == pytest.approx(expected, abs=0.01)
    assert drops[5]["gain"]["score"] == pytest.approx(expected - found["score"]["score"], abs=0.01)

    theirs = pipeline("fill-mask", TINY, device="cpu")(PAPER.replace("[X]", "A dog barks."))
    [ours] = found["prompt"]["predictions"]
    assert dict(ours["words"]) == pytest.approx({t["token_str"]: t["score"] for t in theirs}, 1e-3)
    removed = prompt_search.evaluate(tiny, data, remove="all").average
    assert found["token_bias"]["removals"][-1]["score"]["score"] == pytest.approx(removed)


def test_a_soft_prompt_is_snapped_back_to_its_words(analysis):
    prompt = analysis.findings.prompt
    assert analysis.findings.data.items == 60
    assert prompt.snapped.gain.score == pytest.approx(
        prompt.snapped.score.score - prompt.score.score
    )
    assert prompt.snapped.gain.score != 0
    assert 0 < prompt.bias.share < 1


@pytest.mark.parametrize("decoder", ["distilgpt2"], indirect=True)
def test_a_decoder_and_an_embedder_get_the_parts_that_suit_them(decoder, embedder_folder, tickets):
    found = prompt_search.analyze(decoder, tickets[:24]).findings
    assert {reading.readout for reading in found.readings} >= {"the template", "mean", "last"}
    assert (bool(found.prompt.drops), found.prompt.predictions) == (True, [])
    shown = cli("analyze", embedder_folder, "--data", write_pairs(Path("t.csv"), tickets[:24]))
    assert "nearest-neighbour accuracy" in shown.stdout
    assert "bias" not in shown.stdout.replace("biased", "")
