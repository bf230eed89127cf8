"""What an afternoon's script makes of the same labels: the peers of `benchmarks.suite`.

Each peer takes a base, a task to learn from and a budget in processor seconds. It gives a function
that embeds texts, or None where it does not apply. A trainer takes as many steps as fit the budget.
"""

import tempfile
import time
from collections.abc import Callable, Sequence

import numpy as np
from datasets import Dataset
from sentence_transformers import (
    SentenceTransformer,
    SentenceTransformerTrainer,
    SentenceTransformerTrainingArguments,
    losses,
)
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.preprocessing import MultiLabelBinarizer

from prompt_search.tasks.protocol import Task, all_items

Encode = Callable[[Sequence[str]], np.ndarray]

_TIMED_STEPS = 12


def discriminants(base: str, task: Task, seconds: float) -> Encode:
    """Fit scikit-learn's shrunk discriminants. Texts that match one text make one class."""
    if task.label_sets():
        texts, classes = task.texts(all_items(task)), list(map(str, task.label_sets()))
    else:
        class_of = {}
        for one, other in task.alike(all_items(task)):
            class_of[one] = class_of.setdefault(other, len(class_of))
        texts, classes = list(class_of), list(class_of.values())
    model = SentenceTransformer(base)
    analysis = LinearDiscriminantAnalysis("eigen", shrinkage="auto")
    analysis.fit(model.encode(texts).astype(float), classes)
    return lambda texts: analysis.transform(model.encode(list(texts)))


def trainer(base: str, task: Task, seconds: float) -> Encode:
    """Train as the training overview of sentence-transformers does."""
    examples = list(task.examples(all_items(task)))
    views = zip(*(example.texts for example in examples), strict=True)
    columns = {f"text {number}": list(texts) for number, texts in enumerate(views)}
    loss = losses.MultipleNegativesRankingLoss
    if examples[0].score is not None:
        columns["score"] = [example.score for example in examples]
        loss = losses.CoSENTLoss

    def prepare(steps: int, scratch: str) -> SentenceTransformerTrainer:
        model = SentenceTransformer(base)
        arguments = SentenceTransformerTrainingArguments(
            scratch,
            max_steps=steps,
            per_device_train_batch_size=16,
            learning_rate=2e-5,
            warmup_steps=steps // 10,
            batch_sampler="batch_sampler" if "score" in columns else "no_duplicates",
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        data = Dataset.from_dict(columns)
        return SentenceTransformerTrainer(model, arguments, data, loss=loss(model))

    model = _train_for(seconds, prepare, lambda each: each.train()).model
    return lambda texts: model.encode(list(texts))


def setfit(base: str, task: Task, seconds: float) -> Encode | None:
    """Train SetFit's body with its defaults. Its head is not needed for a nearest neighbour."""
    from setfit import SetFitModel, Trainer, TrainingArguments

    label_sets = task.label_sets()
    if not label_sets:
        return None
    texts, has_label = task.texts(all_items(task)), MultiLabelBinarizer().fit_transform(label_sets)
    has_several = has_label.sum(1).max() > 1
    labels = (has_label if has_several else has_label.argmax(1)).tolist()

    def prepare(steps: int, scratch: str) -> Trainer:
        strategy = "one-vs-rest" if has_several else None
        model = SetFitModel.from_pretrained(base, multi_target_strategy=strategy)
        arguments = TrainingArguments(
            scratch, max_steps=steps, save_strategy="no", report_to="none", show_progress_bar=False
        )
        return Trainer(model, arguments)

    model = _train_for(seconds, prepare, lambda each: each.train_embeddings(texts, labels)).model
    return lambda texts: model.encode(list(texts))


def _train_for(seconds, prepare, train):
    """Time two short trainings, whose difference is the steps' own cost, and then train afresh."""
    spent = []
    with tempfile.TemporaryDirectory() as scratch:
        for steps in (2, 2, 2 + _TIMED_STEPS):  # the first only warms up
            short, began = prepare(steps, scratch), time.process_time()
            train(short)
            spent.append(time.process_time() - began)
        whole = prepare(round(seconds * _TIMED_STEPS / (spent[2] - spent[1])), scratch)
        train(whole)
    return whole


PEERS = {"discriminants": discriminants, "trainer": trainer, "setfit": setfit}
