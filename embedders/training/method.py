"""How a model is trained: the paper's settings, how they shrink, and those for halves."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple, Self

from embedders.recipe import Denoising, Recipe

if TYPE_CHECKING:  # the command line reads the defaults here, and starts without numpy
    from embedders.training.examples import Examples, Kind

Views = Literal["templates", "dropout", "halves"]
"""This says what makes the two views of an unlabelled text differ."""

TEMPERATURE = 0.05
SENTENCE_TOKENS, LABELLED_TOKENS = 32, 128
HALVES_TOKENS = 16
PROMPT_RATE = 0.001

_LONG_RUN = 1000  # steps; the paper's runs take about 3,900 and 1,600
_SMALL_BATCH = 64
_SMALL_BATCH_RATE = 2e-5  # for texts
_FEWEST_STEPS, _MOST_EPOCHS = 40, 10  # a small corpus is gone through again
HALVES_BATCH, HALVES_STEPS = 32, 50  # the loss has vanished by then, and further steps do harm


class _Defaults(NamedTuple):
    batch_size: int
    learning_rate: float
    epochs: int


DEFAULTS: dict["Kind", _Defaults] = {
    "texts": _Defaults(256, 1e-5, 1),
    "pairs": _Defaults(512, 5e-5, 3),
    "triplets": _Defaults(512, 5e-5, 3),
    "scored pairs": _Defaults(64, 2e-5, 3),  # not in the paper
    "labelled texts": _Defaults(32, 3e-5, 3),  # as BERT was fine-tuned
}


@dataclass(frozen=True)
class Method:
    """What the loss is computed from.

    Args:
        recipe: The model at step 0, as it serves at inference. A head that it has is trained.
        partner: The template of a text's second view. Without one, only dropout tells the views
            apart.
        denoising: The denoising that is applied in training.
        projection: Whether a dense layer and a tanh come before the loss, to be dropped afterwards.
        temperature: What the loss divides cosines by.
        sentence_tokens: The length at which a sentence is cut, in training only.
        frozen: Whether the model's weights stay as they are, and only the recipe's arrays are
            trained.
        halves: Whether a text's second view is the mean of the vectors of its two halves.
        drops_head: Whether the recipe's head serves in training only.
        frozen_layers: How many of the lowest layers stay as they are, along with the embeddings.
    """

    recipe: Recipe
    partner: str | None = None
    denoising: Denoising = "none"
    projection: bool = False
    temperature: float = TEMPERATURE
    sentence_tokens: int = SENTENCE_TOKENS
    frozen: bool = False
    halves: bool = False
    drops_head: bool = False
    frozen_layers: int = 0


@dataclass(frozen=True)
class Schedule:
    """The optimiser's hyperparameters.

    Args:
        batch_size: The number of examples in a step.
        learning_rate: The rate at the first step. It falls linearly, to reach 0 after the last.
        steps: The number of steps.
        seed: The seed of the shuffling and the dropout.
        normalised: Whether a small gradient is scaled up to the norm that a large one is clipped
            to. Among few negatives, the loss of unlabelled texts all but vanishes in three steps.
            Adam would remember those three gradients for hundreds of steps, and hardly move.
        prompt_rate: A soft prompt's own learning rate.
        warmup: The rate rises over these many steps first.
        keeps_last: Whether dev is scored only before the first step and after the last, whose
            weights are then kept whatever they score.
    """

    batch_size: int
    learning_rate: float
    steps: int
    seed: int = 0
    normalised: bool = False
    prompt_rate: float | None = None
    warmup: int = 0
    keeps_last: bool = False

    @classmethod
    def for_examples(
        cls,
        examples: "Examples",
        batch_size: int | None = None,
        learning_rate: float | None = None,
        epochs: int | None = None,
        max_steps: int | None = None,
        *,
        hurried: bool = False,
        halves: bool = False,
    ) -> Self:
        """Fill in what is not given with the paper's values, or with those for `halves`.

        A short run gets more, smaller batches.
        """
        paper, count = DEFAULTS[examples.kind], len(examples)

        def steps(size: int) -> int:
            epoch = count // size
            if epochs and max_steps:
                return min(epochs * epoch, max_steps)
            if epochs:
                return epochs * epoch
            if max_steps:
                return max_steps
            if halves:
                return min(HALVES_STEPS, _MOST_EPOCHS * epoch)
            return max(paper.epochs * epoch, min(_FEWEST_STEPS, _MOST_EPOCHS * epoch))

        size = batch_size or (HALVES_BATCH if halves else paper.batch_size)
        while not batch_size and size > _SMALL_BATCH and (hurried or steps(size) < _LONG_RUN):
            size //= 2
        size = min(size, count)
        small = examples.kind == "texts" and size < paper.batch_size
        default_rate = _SMALL_BATCH_RATE if small else paper.learning_rate
        return cls(size, learning_rate or default_rate, steps(size), normalised=small)

    def share_at(self, step: int) -> float:
        """Return the share of each learning rate that applies at a step."""
        return min(step / (self.warmup + 1), 1 - (step - 1) / self.steps)
