"""Labels and matches: `predict` gives what was scored, and each rule is the plain computation."""

import random
import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, precision_score, recall_score

import prompt_search
from prompt_search import DataError, Grid, ModelError, RunError, SettingError
from prompt_search.data.labelled import Labelled
from prompt_search.improving.context import RunContext
from prompt_search.predictors.rules import Rules
from prompt_search.tasks.finding import make_task
from tests import plain
from tests.fake import FAKE
from tests.support import PAPER, TINY, cli_json, write_pairs

HEADER = ("text", "label")
ROWS, SEVERAL = plain.hinted(), plain.hinted(2)


@pytest.fixture(scope="module")
def run_on(embedder_folder, tmp_path_factory):
    def run_on(train, test, header=HEADER, base=embedder_folder, **options):
        folder = tmp_path_factory.mktemp("answers")
        data = write_pairs(folder / "train.csv", [header, *train])
        if test:
            options["test_data"] = write_pairs(folder / "test.csv", [header, *test])
        grid = Grid([PAPER if base == FAKE else "[X]"])
        return prompt_search.search(base, data, grid, out=folder / "run", **options)

    return run_on


@pytest.fixture(scope="module")
def labelled(run_on):
    """Dev cannot tell anything apart here, so the usual blend wins."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("prompt_search.improving.choose._standard_error", lambda *_: 100)
        return run_on(ROWS[:120], ROWS[120:])


@pytest.fixture(scope="module")
def model(labelled):
    return prompt_search.load(labelled.winner)


def columns(rows):
    return [list(column) for column in zip(*rows, strict=True)]


def accuracy(model, rows):
    texts, labels = columns(rows)
    return 100 * np.mean(np.array(model.predict(texts)) == labels)


def line(run, kind):
    return next(each for each in run.record.baselines if each.kind == kind)


def test_the_runs_score_is_that_of_predict_everywhere(labelled, model):
    assert not model.predictor.is_plain
    assert accuracy(model, ROWS[120:]) == pytest.approx(labelled.best.test)
    assert labelled.to_json()["metric"] == "predict_accuracy"
    test = labelled.path.parent / "test.csv"
    [score] = cli_json("evaluate", labelled.winner, "--data", test)["scores"].values()
    assert (score["metric"], score["score"]) == ("predict_accuracy", labelled.best.test)


def test_the_vectors_alone_are_scored_by_their_nearest_text(labelled, model):
    def embed(texts, role):
        return model.encode(texts)[:, None]

    expected = 100 * plain.classification(embed, ROWS[:120], ROWS[120:])
    assert labelled.to_json()["vectors_alone"]["test"]["score"] == pytest.approx(expected)
    train, test = (labelled.path.parent / name for name in ("train.csv", "test.csv"))
    [score] = prompt_search.evaluate(model, test, pool=train).scores.values()
    assert (score.metric, score.score) == ("neighbour_accuracy", pytest.approx(expected))


def test_the_baselines_are_scikit_learns_on_the_shipped_vectors(labelled, embedder_folder):
    (texts, labels), (asked, wanted) = columns(ROWS[:120]), columns(ROWS[120:])
    shipped = prompt_search.load(embedder_folder, template="query: [X]")
    known, vectors = plain.units(shipped.encode(texts)), plain.units(shipped.encode(asked))
    logistic = line(labelled, "logistic")
    fitted = LogisticRegression(C=logistic.predictor.settings["cost"], tol=1e-7, max_iter=5000)
    expected = 100 * fitted.fit(known, labels).score(vectors, wanted)
    assert logistic.test.score == pytest.approx(expected, abs=1.3)  # one text of eighty

    classes = np.unique(labels)
    means = plain.units(np.array([known[np.array(labels) == each].mean(0) for each in classes]))
    given = classes[(vectors @ means.T).argmax(1)]
    assert line(labelled, "class_mean").test.score == pytest.approx(100 * np.mean(given == wanted))
    commonest = max(classes, key=labels.count)
    assert line(labelled, "majority").test.score == pytest.approx(
        100 * wanted.count(commonest) / 80
    )


def test_the_kernel_rule_is_scikit_learns_kernel_ridge(model):
    (texts, labels), (asked, _) = columns(ROWS[:120]), columns(ROWS[120:])
    train = make_task(Labelled("table", "", ROWS[:120], "classification"))
    fitted = Rules(kernel=1).fit(train, model._encoder)
    known, vectors = plain.units(model.encode(texts)), plain.units(model.encode(asked))
    marks = (np.array(labels)[:, None] == np.array(fitted.labels)).astype(float)
    ridge = KernelRidge(alpha=0.03, kernel="rbf", gamma=0.75)
    ridge.fit(plain.units(known - known.mean(0)), marks - marks.mean(0))
    expected = ridge.predict(plain.units(vectors - known.mean(0))) + marks.mean(0)
    np.testing.assert_allclose(fitted.scores(asked, model._encoder).labels, expected, atol=2e-3)


@pytest.mark.parametrize(
    ("labels", "read"),
    [
        (["CARD_NOT_WORKING", "topUp", "请假"], {"card not working", "top up", "请假"}),
        (["LABEL_0", "LABEL_1", "B"], set()),
        (["1", "2", "refund"], {"refund"}),
    ],
)
def test_a_labels_name_is_an_example_only_if_it_is_words(model, labels, read, monkeypatch):
    rows = [(text, labels[n % 3]) for n, (text, _) in enumerate(ROWS[:9])]
    seen = []
    monkeypatch.setattr(Rules, "learn", lambda self, texts, *_: seen.extend(texts) or {})
    Rules(kernel=1, names=True).fit(make_task(Labelled("t", "", rows, "classification")), None)
    assert set(seen) - {text for text, _ in rows} == read


def test_probabilities_agree_with_the_labels_and_with_how_often_they_are_right(model):
    texts, _ = columns(ROWS[120:])
    probabilities = model.predict_proba(texts)
    np.testing.assert_allclose(probabilities.sum(1), 1, atol=1e-5)
    assert [model.labels[at] for at in probabilities.argmax(1)] == model.predict(texts)
    assert 100 * probabilities.max(1).mean() == pytest.approx(accuracy(model, ROWS[120:]), abs=8)
    assert model.predict(texts[0]) == model.predict(texts)[0]
    assert model.predict_proba(texts[0]).shape == (3,)
    assert (model.predict([]), model.predict_proba([]).shape) == ([], (0, 3))


def test_reject_refuses_the_share_that_the_report_says_and_texts_of_no_class_first(labelled, model):
    texts, labels = columns(ROWS[120:])
    [row] = [each for each in labelled.record.winner.refusals if each.reject == 0.2]
    given = model.predict(texts, reject=0.2)
    kept = [a == b for a, b in zip(given, labels, strict=True) if a is not None]
    assert (row.refused, row.score) == pytest.approx((1 - len(kept) / 80, 100 * np.mean(kept)))
    assert 0.05 < row.refused < 0.35
    without_hint = [text.rsplit(" ", 1)[0] for text in texts]
    assert model.predict(without_hint, reject=0.2).count(None) / 80 > row.refused + 0.3
    assert 'id="refusals"' in labelled.report.read_text()
    with pytest.raises(SettingError, match="is a share"):
        model.predict(texts, reject=10)


def test_several_labels_a_text_are_scored_as_predict_gives_them(run_on):
    rows = [*SEVERAL[:190], *((text.rsplit(" ", 2)[0], "") for text, _ in SEVERAL[190:])]
    random.Random(0).shuffle(rows)
    run = run_on(rows[:130], rows[130:], task="multilabel")
    model, (texts, labels) = prompt_search.load(run.winner), columns(rows[130:])
    scores = []
    for given, cell in zip(map(set, model.predict(texts)), labels, strict=True):
        wanted = set(filter(None, cell.split(";")))
        scores.append(2 * len(given & wanted) / (len(given) + len(wanted)) if wanted else not given)
    assert run.best.test == pytest.approx(100 * np.mean(scores))
    assert run.record.dev.metric == "predict_f1"
    assert model.labels == sorted(plain.TOPICS)
    assert model.predict_proba(texts).sum(1).max() > 1.5
    assert len(model.predict("你好")) <= 1


def test_words_alone_win_where_dev_shows_that_they_know_more(run_on):
    run = run_on(ROWS[:120], ROWS[120:])
    assert run.record.winner.predictor.settings["words"] == 1
    assert line(run, "overlap").test_gain.high >= 0


def test_a_baseline_that_is_the_best_is_said_to_be_and_is_saved(run_on):
    """Without the fits, the winner is the nearest text."""
    run = run_on(ROWS[:120], ROWS[120:], readout_search=False)
    best = max(run.record.baselines, key=lambda each: each.test.score)
    assert not best.predictor.is_plain
    assert (run.to_json()["decision"], run.record.stands_for) == ("other", best.name)
    assert f"Use {best.name}" in run.to_json()["verdict"]
    saved = prompt_search.load(run)
    assert accuracy(saved, ROWS[120:]) == pytest.approx(best.test.score)
    assert saved.encode("It still has an encoder.").shape == (128,)
    assert accuracy(prompt_search.load(run.winner), ROWS[120:]) == pytest.approx(run.best.test)


def test_no_switch_is_advised_while_a_baseline_has_had_no_time(run_on, monkeypatch):
    real = RunContext.score

    def score(self, system, *arguments, **options):
        if system.predictor.uses_labels and not (
            system.predictor.names or system.predictor.is_plain
        ):
            return self.budget.note_cut()
        return real(self, system, *arguments, **options)

    monkeypatch.setattr(RunContext, "score", score)
    run = run_on(ROWS[:120], ROWS[120:])
    assert run.record.baselines[0].test_gain.low > 0
    assert line(run, "logistic").test is None
    assert run.to_json()["decision"] == "confirm"
    assert "There was no time to score" in run.to_json()["verdict"]


def test_a_classifier_is_judged_against_the_same_baselines(labelled):
    data, test = (labelled.path.parent / name for name in ("train.csv", "test.csv"))
    run = prompt_search.finetune(TINY, data, test_data=test, max_steps=1)
    assert line(run, "overlap").test == line(labelled, "overlap").test
    assert run.record.stands_for == "word overlap"
    assert accuracy(prompt_search.load(run), ROWS[120:]) == line(run, "overlap").test.score


def test_the_last_fit_has_every_row_that_is_not_held_out_and_no_other(run_on):
    run = run_on(ROWS[:160], ROWS[150:], base=FAKE, sample=40, readout_search=False)
    assert run.record.dev.items == 40
    assert len(prompt_search.load(run.winner).predictor.arrays.values["vectors"]) == 150


def test_many_rows_beside_dev_are_fitted_to_once_and_never_with_dev(run_on, monkeypatch):
    sizes, real = [], Rules.learn

    def learn(self, texts, *rest):
        if self.kernel == 1:
            sizes.append(len(texts))
        return real(self, texts, *rest)

    monkeypatch.setattr(Rules, "learn", learn)
    monkeypatch.setattr("prompt_search.tasks.division.ENOUGH_TO_FIT", 100)
    monkeypatch.setattr("prompt_search.improving.choose._standard_error", lambda *_: 100)
    run = run_on(ROWS[:150], ROWS[150:], sample=40, cache=False)
    assert sizes == [110 + len({label for _, label in ROWS})]  # each name is an example too
    assert len(prompt_search.load(run.winner).predictor.arrays.values["vectors"]) >= 150


def test_a_file_whose_labels_take_turns_has_every_class_in_every_fold():
    rows = [(text, "abcd"[n % 4]) for n, (text, _) in enumerate(ROWS[:80])]
    folds = make_task(Labelled("table", "", rows, "classification")).folds_to_fit(4)
    assert all(len({n % 4 for n in np.flatnonzero(folds == fold)}) == 4 for fold in range(4))


def test_a_saved_model_holds_no_text_and_its_card_says_what_it_does_hold(labelled, model):
    model.save("copy")
    assert prompt_search.load("copy").predictor.to_json() == model.predictor.to_json()
    content = b"".join(path.read_bytes() for path in Path("copy").iterdir()).lower()
    words = {word for text, _ in ROWS[:120] for word in text.lower().split() if len(word) > 9}
    assert len(words) > 20
    assert not [word for word in words if word.encode() in content]
    assert model.predictor.holds in Path("copy/predictor.md").read_text()


def test_a_predictor_never_meets_other_vectors_than_its_own(labelled, model, tiny, caplog):
    with pytest.raises(ModelError, match="no classifier"):
        prompt_search.load(labelled.winner, template="other: [X]").predict(["A text."])
    assert "predictor was fitted to another recipe" in caplog.text
    model.save("folder")
    tiny.save("folder")
    assert [path.name for path in Path("folder").iterdir()] == ["recipe.json"]


def test_a_damaged_predictor_is_refused_and_a_users_file_is_not_replaced(labelled, model):
    shutil.copytree(labelled.winner, "damaged")
    Path(f"damaged/{model.predictor.arrays.hash}.safetensors").write_bytes(b"cut")
    with pytest.raises(ModelError, match="safetensors"):
        prompt_search.load("damaged")
    Path("mine").mkdir()
    Path("mine/predictor.json").write_text('{"my": "settings"}')
    with pytest.raises(RunError, match=r"predictor\.json"):
        model.save("mine")


def test_an_exports_card_has_the_score_of_the_vectors_and_says_so(labelled):
    prompt_search.export(labelled.winner, "exported", "onnx", nearest=True)
    card = Path("exported/README.md").read_text()
    assert "This export has no predictor" in card
    assert "| nearest-neighbour accuracy |" in card


def test_a_training_on_a_corpus_ends_with_a_predictor_too(labelled, corpus):
    run = prompt_search.train(labelled, corpus, max_steps=1, batch_size=8, out="trained")
    assert run.record.baselines[0].test.score == labelled.best.test
    alone = run.record.winner.vectors_alone
    assert alone.test_gain is None  # the model before has a predictor too
    assert accuracy(prompt_search.load(run.winner), ROWS[120:]) == pytest.approx(run.best.test)


def test_duplicates_get_the_threshold_with_the_best_f1_on_dev(run_on):
    rows = [(a, b, int(score > 2.5)) for a, b, score in plain.PAIRS[:200]]
    header = ("sentence1", "sentence2", "is_duplicate")
    run = run_on(rows[:120], rows[120:], header, readout_search=False)
    model = prompt_search.load(run.winner)
    first, second, labels = columns(rows[:120])
    cosines = model.similarity_pairwise(model.encode(first), model.encode(second)).numpy()
    best = max(f1_score(labels, cosines >= each) for each in cosines)
    assert f1_score(labels, model.predict(zip(first, second, strict=True))) == pytest.approx(best)

    said, wanted = model.predict([row[:2] for row in rows[120:]]), columns(rows[120:])[2]
    around = run.record.winner.thresholds
    [saved] = [each for each in around if each.is_saved]
    expected = 100 * precision_score(wanted, said), 100 * recall_score(wanted, said)
    assert (saved.precision, saved.recall) == pytest.approx(expected)
    assert around[0].recall > saved.recall > around[-1].recall
    with pytest.raises(DataError, match="Pair 0 is not two strings"):
        model.predict(["One text.", "Another."])
