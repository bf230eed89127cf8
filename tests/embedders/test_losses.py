import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from embedders.training.examples import Examples
from embedders.training.losses import cosent, info_nce
from embedders.training.method import Schedule


def random_vectors(count, views):
    return torch.randn(count, views, 5, generator=torch.Generator().manual_seed(count))


def cosine(a, b):
    return float(a @ b / a.norm() / b.norm())


@given(st.integers(2, 3), st.data())
def test_info_nce_is_its_formula_with_no_duplicate_as_a_negative(views, data):
    row = st.lists(st.integers(0, 8), min_size=views, max_size=views)
    texts = data.draw(st.lists(row, min_size=1, max_size=6))
    vectors, losses = random_vectors(len(texts), views), []
    for i, (anchor, positive, *_) in enumerate(texts):
        own = math.exp(cosine(vectors[i, 0], vectors[i, 1]) / 0.05)
        negatives = [
            math.exp(cosine(vectors[i, 0], vectors[j, view]) / 0.05)
            for j, other in enumerate(texts)
            for view in range(1, views)
            if other[view] not in (anchor, positive) and (view, other[0]) != (1, anchor)
        ]
        losses.append(-math.log(own / (own + sum(negatives))))
    loss = info_nce(vectors, torch.tensor(texts), 0.05)
    assert float(loss) == pytest.approx(sum(losses) / len(losses), abs=1e-4)


@given(st.lists(st.integers(0, 5), min_size=1, max_size=6))
def test_cosent_is_its_formula(scores):
    vectors = random_vectors(len(scores), 2).requires_grad_()
    pairs = [(cosine(*pair), score) for pair, score in zip(vectors.detach(), scores, strict=True)]
    terms = [math.exp((low - high) / 0.05) for high, a in pairs for low, b in pairs if a > b]
    loss = cosent(vectors, torch.tensor(scores), 0.05)
    assert loss.item() == pytest.approx(math.log(1 + sum(terms)), abs=1e-4)
    assert torch.autograd.grad(loss, vectors)[0].isfinite().all()


def test_an_epoch_shows_each_example_once_and_the_next_has_another_order():
    examples = Examples([range(12), range(12)], range(12))
    batches = [examples.batch(step, 4, seed=0) for step in range(1, 7)]
    assert all(batch.columns[0] == batch.columns[1] == batch.scores for batch in batches)
    seen = [row for batch in batches for row in batch.scores]
    assert sorted(seen[:12]) == sorted(seen[12:]) == list(range(12))
    assert seen[:12] != seen[12:]


@pytest.mark.parametrize(
    ("count", "columns", "asked", "size", "steps"),
    [
        (1_000_000, 1, {}, 256, 3906),
        (275_601, 3, {}, 512, 1614),
        (30_000, 1, {}, 64, 468),
        (1_000_000, 1, {"max_steps": 40}, 64, 40),
        (1_000_000, 1, {"max_steps": 40, "batch_size": 256}, 256, 40),
        (640, 1, {"max_steps": 40}, 64, 40),
        (640, 1, {"max_steps": 40, "epochs": 2}, 64, 20),
        (640, 1, {}, 64, 40),
        (1_000_000, 1, {"hurried": True}, 64, 15_625),
        (20, 2, {}, 20, 10),
        (1_000_000, 1, {"halves": True}, 32, 50),
        (1_000_000, 1, {"halves": True, "epochs": 1}, 32, 31_250),
        (70, 1, {"halves": True}, 32, 20),
    ],
)
def test_the_papers_schedule_shrinks_to_a_small_run(count, columns, asked, size, steps):
    schedule = Schedule.for_examples(Examples([range(count)] * columns), **asked)
    assert (schedule.batch_size, schedule.steps) == (size, steps)
    assert schedule.normalised == (columns == 1 and size < 256)
