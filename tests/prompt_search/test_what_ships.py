"""However a model leaves us, a plain computation on its vectors gives the score that we state."""

import json
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from onnxruntime import InferenceSession
from sentence_transformers import SentenceTransformer
from tokenizers import Tokenizer

import prompt_search
from prompt_search import ExportError, Grid
from tests import plain
from tests.plain import CLOSE, PAIRS
from tests.support import TEMPLATES, TINY, write_pairs

HEADERS = {
    "similarity": ("sentence1", "sentence2", "score"),
    "duplicates": ("sentence1", "sentence2", "is_duplicate"),
    "triplets": ("anchor", "positive", "negative"),
    "classification": ("text", "label"),
    "multilabel": ("text", "labels"),
    "retrieval": ("question", "answer"),
}


class Case(NamedTuple):
    task: str
    rows: list
    command: str
    options: dict
    part: str
    """The winner has this in its recipe."""


STEPS = {"batch_size": 16, "max_steps": 15}
CASES = {
    "a template and a whitening": Case(
        "similarity", PAIRS[::2], "search", {"base": TINY, "generator": Grid(TEMPLATES[:3])}, "MASK"
    ),
    "a prefix": Case(
        "duplicates",
        [(a, b, int(score > 2.5)) for a, b, score in PAIRS[::3]],
        "search",
        {"baseline": "Please read this with care, and then say so: ", "readout_search": False},
        '"template": "[X]"',
    ),
    "a soft prompt": Case(
        "triplets",
        [(a, b, PAIRS[n - 1].first) for n, (a, b, _) in enumerate(PAIRS[::2])],
        "optiprompt",
        {"model": TINY, "max_candidates": 1, "learning_rate": 0.003, **STEPS},
        '"prompt"',
    ),
    "a map": Case("classification", plain.hinted(), "search", {}, "linear_map"),
    "trained weights": Case(
        "multilabel", plain.hinted(2), "train", {"learning_rate": 3e-4, **STEPS}, '"weights"'
    ),
    "a map of the query": Case(
        "retrieval", plain.polite(CLOSE[:160]), "search", {"sides": "query"}, "queries_only"
    ),
    "passages": Case(
        "retrieval", plain.buried(CLOSE[:36]), "search", {"sides": "both"}, "passages"
    ),
    "rare words": Case(
        "retrieval",
        plain.with_codes(CLOSE),
        "search",
        {"sides": "both"},
        "rare_words",
    ),
}


class Judged(NamedTuple):
    run: prompt_search.Run
    case: Case
    dev: list
    test: list

    def score(self, embed):
        return 100 * getattr(plain, self.case.task)(embed, self.dev, self.test)

    def stated(self):
        """Give each model of the run, with the score of its vectors on test."""
        record = self.run.record
        alone, kept = record.winner.vectors_alone, record.kept_baseline
        score = alone.test.score if alone else self.run.best.test
        stated = {self.run.winner: score, self.run.path: score}
        if kept and not kept.is_of_the_winner:
            first = next(line for line in record.baselines if line.recipe == kept.recipe)
            stated[self.run.path] = first.test.score
        return stated

    def answered(self, model):
        """Score what `predict` or `rank` gives."""
        asked, wanted = ([row[n] for row in self.test] for n in (0, 1))
        if self.case.task == "retrieval":
            rankings = model.rank(asked, [row[1] for row in self.dev] + wanted)
            ranked = [[hit["corpus_id"] - len(self.dev) for hit in hits] for hits in rankings]
            ranks = [own.index(n) for n, own in enumerate(ranked) if n in own]
            return 100 * sum(1 / np.log2(rank + 2) for rank in ranks) / len(asked)
        given = [set(np.atleast_1d(labels)) for labels in model.predict(asked)]
        both = zip(given, (set(cell.split(";")) for cell in wanted), strict=True)
        return 100 * np.mean([2 * len(a & b) / (len(a) + len(b)) for a, b in both])


@pytest.fixture(scope="module", params=CASES)
def judged(request, embedder_folder, tmp_path_factory):
    case, folder = CASES[request.param], tmp_path_factory.mktemp("judged")
    test = case.rows[::3]
    dev = [row for row in case.rows if row not in test]
    options = {
        "data": write_pairs(folder / "dev.csv", [HEADERS[case.task], *dev]),
        "test_data": write_pairs(folder / "test.csv", [HEADERS[case.task], *test]),
        "task": case.task,
        "out": folder / "run",
        "device": "cpu",
        "cache": False,
    }
    if case.command == "search":
        options |= {"base": embedder_folder, "generator": Grid(["[X]"])}
    else:
        options["model"] = embedder_folder
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("generators.readouts.ROUND", 1)
        run = getattr(prompt_search, case.command)(**options | case.options)
    assert case.part in json.dumps(run.best.recipe)
    return Judged(run, case, dev, test)


def by_load(path):
    model = prompt_search.load(path, device="cpu", precision="float32")

    def embed(texts, role):
        if role == "document" and model.recipe.passages:
            return [model.encode_document(passages) for passages in model.passages(texts)]
        return model.encode(texts, role=role or "default")[:, None]

    return embed


def by_embed(path):
    in_passages = prompt_search.load(path, device="cpu").recipe.passages

    def embed(texts, role):
        options = {"role": role} if role else {}
        if role == "document" and in_passages:
            options["passages"] = True
        write_pairs(Path("texts.csv"), [("text",), *zip(texts)])
        done = prompt_search.embed(path, "texts.csv", "vectors.npy", precision="float32", **options)
        vectors = np.load(done.output)
        rows = np.load(done.rows) if done.rows else np.arange(len(texts))
        return [vectors[rows == row] for row in range(len(texts))]

    return embed


def by_sentence_transformers(folder):
    model = SentenceTransformer(str(folder), device="cpu")
    methods = {None: model.encode, "query": model.encode_query, "document": model.encode_document}
    return lambda texts, role: methods[role](texts)[:, None]


def by_onnx(folder):
    session = InferenceSession(folder / "model.onnx")

    def embed(texts, role):
        card = (folder / "README.md").read_text()
        file = f"tokenizer-{role}.json" if f"tokenizer-{role}.json" in card else "tokenizer.json"
        is_apart = role == "document" and "document_embedding" in card
        batch = Tokenizer.from_file(str(folder / file)).encode_batch(texts)
        inputs = {
            "input_ids": [each.ids for each in batch],
            "attention_mask": [each.attention_mask for each in batch],
        }
        [vectors] = session.run([f"{'document' if is_apart else 'sentence'}_embedding"], inputs)
        return vectors[:, None]

    return embed


def on_the_card(folder):
    return float(
        re.search(r"\| test \|.*\| ([\d.]+) \| .* to ", (folder / "README.md").read_text())[1]
    )


@pytest.mark.parametrize("way", [by_load, by_embed])
def test_the_vectors_of_a_run_and_of_its_winner_score_as_stated(judged, way):
    for path, stated in judged.stated().items():
        assert judged.score(way(path)) == pytest.approx(stated, abs=0.01)


def test_the_answers_of_a_run_and_of_its_winner_score_as_stated(judged):
    run = judged.run
    if judged.case.task in ("similarity", "duplicates", "triplets"):
        assert run.record.winner.vectors_alone is None
        return
    kept = run.record.kept_baseline
    stated = {run.winner: run.best.test, run.path: kept.test.score if kept else run.best.test}
    for path, score in stated.items():
        assert judged.answered(prompt_search.load(path)) == pytest.approx(score, abs=0.01)


@pytest.mark.parametrize(
    ("format", "way"), [("sentence-transformers", by_sentence_transformers), ("onnx", by_onnx)]
)
def test_an_export_scores_what_its_card_states(judged, format, way):
    paths = [judged.run.winner]
    if judged.run.model != judged.run.winner:
        paths.append(judged.run.path)
    for path in paths:
        folder, is_exact = Path(path.name), True
        try:
            done = prompt_search.export(path, folder, format)
        except ExportError:
            done, is_exact = prompt_search.export(path, folder, format, nearest=True), False
        assert judged.score(way(folder)) == pytest.approx(on_the_card(folder), abs=0.011)
        if is_exact and "passages" not in done.recipe:
            assert on_the_card(folder) == pytest.approx(judged.stated()[path], abs=0.011)


@pytest.mark.parametrize("judged", ["a template and a whitening"], indirect=True)
def test_a_card_in_int8_states_the_score_in_int8(judged):
    prompt_search.export(judged.run.winner, "small", "onnx", precision="int8")
    stated = on_the_card(Path("small"))
    assert judged.score(by_onnx(Path("small"))) == pytest.approx(stated, abs=0.011)
    assert stated != pytest.approx(judged.run.best.test, abs=0.011)


@pytest.mark.parametrize("judged", ["a map of the query"], indirect=True)
def test_a_map_for_numpy_scores_as_stated_on_the_shipped_vectors(judged, embedder_folder):
    prompt_search.export(judged.run.winner, "arrays", "numpy")
    arrays, recipe = np.load("arrays/map.npz"), judged.run.best.recipe
    shipped = SentenceTransformer(embedder_folder, device="cpu")

    def embed(texts, role):
        if role == "document":
            return shipped.encode_document(texts)[:, None]
        vectors = shipped.encode(texts, prompt=recipe["template"].removesuffix("[X]"))
        return (plain.units(vectors) @ arrays["weight"].T + arrays["bias"])[:, None]

    assert judged.score(embed) == pytest.approx(judged.stated()[judged.run.winner], abs=0.01)


@pytest.mark.parametrize("judged", ["a map of the query"], indirect=True)
def test_where_the_sides_differ_the_role_must_be_given(judged):
    Path("texts.txt").write_text("A man plays a guitar.\n")
    with pytest.raises(prompt_search.SettingError, match="--role query or --role document"):
        prompt_search.embed(judged.run.winner, "texts.txt", "vectors.npy")
    assert not Path("vectors.npy").exists()
    prompt_search.load(judged.run.winner).save("saved")
    with pytest.raises(prompt_search.SettingError, match="encode_query or encode_document"):
        prompt_search.load("saved").encode(["A man plays a guitar."])


@pytest.mark.parametrize("judged", ["passages"], indirect=True)
def test_embed_cuts_a_document_that_was_scored_in_passages_only_when_it_is_told_to(judged):
    run, as_documents = judged.run.winner, {"role": "document"}
    Path("short.txt").write_text("A man plays a guitar.\n")
    Path("long.txt").write_text(f"A man plays a guitar.\n{judged.test[0][1]}\n")
    assert prompt_search.embed(run, "short.txt", "short.npy", **as_documents).texts == 1
    with pytest.raises(prompt_search.SettingError, match=r"1 of these texts.*--no-passages"):
        prompt_search.embed(run, "long.txt", "long.npy", **as_documents)
    assert not Path("long.npy").exists()
    assert (
        prompt_search.embed(run, "long.txt", "a.npy", passages=False, **as_documents).cut_texts == 1
    )
    assert prompt_search.embed(run, "long.txt", "b.npy", role="query").cut_texts == 1


@pytest.mark.parametrize("judged", ["rare words"], indirect=True)
def test_nearest_is_refused_once_the_data_for_its_map_has_changed(judged):
    file = Path(judged.run.record.dev.name)
    content = file.read_bytes()
    try:
        file.write_bytes(content + b"One more question?,One more answer.\r\n")
        with pytest.raises(ExportError, match="has moved or changed"):
            prompt_search.export(judged.run.winner, "nearest", nearest=True)
    finally:
        file.write_bytes(content)
    assert not Path("nearest").exists()


def test_only_the_examples_and_the_lists_of_rows_hold_a_text_of_the_users(judged):
    run = judged.run
    prompt_search.report(run, out="to-share")
    beginnings = {text[:30].encode() for row in judged.dev + judged.test for text in row[:1]}
    files = [path for folder in (run.path, Path("to-share")) for path in folder.rglob("*")]
    contents = {path.name: path.read_bytes() for path in files if path.is_file()}
    contents["--json"] = json.dumps(run.to_json(), ensure_ascii=False).encode()
    contents["a notebook"] = run._repr_html_().encode()
    holding = [name for name, content in contents.items() if any(b in content for b in beginnings)]
    expected = {"examples.html"}
    if any(split.wrong for split in run.record.failures.splits.values()):
        expected.add("errors.csv")
    assert {*holding} - {"doubtful.csv"} == expected
    assert {path.name for path in Path("to-share").iterdir()} == {"report.html", "leaderboard.csv"}


def test_a_classifier_gives_the_stated_accuracy():
    rows = plain.hinted()
    write_pairs(Path("dev.csv"), [("text", "label"), *rows[50:]])
    write_pairs(Path("test.csv"), [("text", "label"), *rows[:50]])
    run = prompt_search.finetune(TINY, "dev.csv", test_data="test.csv", max_steps=10, device="cpu")
    found = prompt_search.load(run.winner).predict([text for text, _ in rows[:50]])
    right = [given == label for given, (_, label) in zip(found, rows, strict=False)]
    assert 100 * np.mean(right) == pytest.approx(run.best.test)
