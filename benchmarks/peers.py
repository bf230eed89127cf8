"""What an afternoon's script makes of the same labels: the trainers of `benchmarks.suite`.

Each takes a base, labelled texts and a budget in processor seconds, and gives the trained model.
It takes as many steps as fit the budget. The suite puts a logistic regression on top.
"""

import tempfile
import time

from datasets import Dataset
from sentence_transformers import (
    SentenceTransformer,
    SentenceTransformerTrainer,
    SentenceTransformerTrainingArguments,
    losses,
)
from sklearn.preprocessing import MultiLabelBinarizer

from prompt_search.tasks.protocol import Task, all_items

_TIMED_STEPS = 12
_BATCH = 16


def trainer(base: str, task: Task, seconds: float, epochs: int = 0) -> SentenceTransformer:
    """Train as the training overview of sentence-transformers does, for `epochs` if they are given.

    An epoch pairs each text with up to four others of its class.
    """
    examples = list(task.examples(all_items(task)))
    views = zip(*(example.texts for example in examples), strict=True)
    columns = {f"text {number}": list(texts) for number, texts in enumerate(views)}

    def prepare(steps: int, scratch: str) -> SentenceTransformerTrainer:
        model = SentenceTransformer(base)
        arguments = SentenceTransformerTrainingArguments(
            scratch,
            max_steps=steps,
            per_device_train_batch_size=_BATCH,
            learning_rate=2e-5,
            warmup_steps=steps // 10,
            batch_sampler="no_duplicates",
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        data = Dataset.from_dict(columns)
        loss = losses.MultipleNegativesRankingLoss(model)
        return SentenceTransformerTrainer(model, arguments, data, loss=loss)

    if not epochs:
        return _train_for(seconds, prepare, lambda each: each.train()).model
    with tempfile.TemporaryDirectory() as scratch:
        whole = prepare(epochs * len(examples) // _BATCH, scratch)
        whole.train()
    return whole.model


def ten_epochs(base: str, task: Task, seconds: float) -> SentenceTransformer:
    """This one takes as long as it needs."""
    return trainer(base, task, seconds, epochs=10)


def setfit(base: str, task: Task, seconds: float) -> SentenceTransformer:
    """Train SetFit's body with its defaults."""
    from setfit import SetFitModel, Trainer, TrainingArguments

    label_sets = task.label_sets()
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

    trained = _train_for(seconds, prepare, lambda each: each.train_embeddings(texts, labels))
    return trained.model.model_body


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
