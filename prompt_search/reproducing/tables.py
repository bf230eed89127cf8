"""The tables of PromptBERT (Jiang et al. 2022), as what to run and what it published."""

from dataclasses import dataclass, field
from typing import Any, Literal

from embedders.recipe import DEFAULT_BASE
from embedders.template import PAPER_PARTNER, PAPER_TEMPLATE

TableName = Literal[
    "pooling", "token-bias", "greedy", "generators", "ablation", "sts", "transfer", "searched"
]


@dataclass(frozen=True)
class Making:
    """A run that a row scores the winner of. Rows that name the same one share it."""

    name: str
    function: Literal["search", "optiprompt", "train"]
    options: dict[str, Any]
    passes: float
    """This is its rough cost, in passes of a template over STS-B dev."""
    corpus: Literal["texts", "triplets"] | None = None


@dataclass(frozen=True)
class PaperRow:
    name: str
    data: str
    published: float | None
    second_hand: bool = False
    """This says whether the figure is only known as others quote it."""
    reading: dict[str, Any] = field(default_factory=dict)
    """These options are passed to `evaluate`."""
    making: Making | None = None
    base: str = DEFAULT_BASE


def _texts(name: str, **options: Any) -> Making:
    papers = {"template": PAPER_PARTNER, "views": "templates"}
    return Making(name, "train", papers | options, 3500, "texts")


def _static(base: str, every: float, fewer: float) -> list[PaperRow]:
    plain, less = {"readout": "static"}, {"readout": "static", "remove": "all"}
    return [
        PaperRow(f"{base}, static mean", "sts", every, True, plain, base=base),
        PaperRow(f"{base}, without biased tokens", "sts", fewer, True, less, base=base),
    ]


def _step(template: str, published: float, second_hand: bool = False) -> PaperRow:
    return PaperRow(template, "stsb:dev", published, second_hand, {"template": template})


_UNSUPERVISED = _texts("unsupervised")
_SUPERVISED = Making("supervised", "train", {"epochs": 3}, 3000, "triplets")
_T5 = {"generator": "t5-generate", "readout_search": False}
_OPTIPROMPT = {
    "views": "dropout",
    "max_candidates": 1,
    "learning_rate": 3e-5,
    "epochs": 5,
    "head": True,
}
# These are the best words on STS-B dev that `greedy` has found, with their best word weight there.
_REFERENCE = {
    "template": 'The saying "[X]" literally means ([MASK]) in short.',
    "word_weight": 0.03,
}
# `greedy` has found this on the Wikipedia sentences. The trainings in docs/results.md start here.
_SEARCHED = {"template": 'In English of "[X]" stands for "[MASK]."!', "word_weight": 0.04}
_TRAINED = Making("halves", "train", _SEARCHED, 8, "texts")
_PROMPTED = Making("prompt", "optiprompt", _SEARCHED, 8, "texts")
_DECODER = "HuggingFaceTB/SmolLM2-135M"
_DEMONSTRATED = Making("decoder", "search", {}, 20, "texts")
_SETS = {
    "sts12": 60.96,
    "sts13": 73.83,
    "sts14": 62.18,
    "sts15": 71.54,
    "sts16": 68.68,
    "stsb": 70.60,
    "sickr": 67.16,
}

TABLES: dict[TableName, list[PaperRow]] = {
    "pooling": [
        PaperRow("last-layer mean", "sts", 52.57, reading={"readout": "mean"}),
        PaperRow("first-last mean", "sts", 56.70, reading={"readout": "first-last"}),
        PaperRow("static mean", "sts", 56.02, True, {"readout": "static"}),
    ],
    "token-bias": [
        *_static(DEFAULT_BASE, 56.02, 63.10),
        *_static("bert-base-cased", 56.93, 66.05),
        *_static("roberta-base", 55.88, 67.64),
    ],
    "greedy": [
        _step("[X] [MASK].", 39.34, second_hand=True),
        _step("[X] is [MASK].", 47.26, second_hand=True),
        _step("[X] mean [MASK].", 53.94, second_hand=True),
        _step("[X] means [MASK].", 63.56, second_hand=True),
        # This figure is what the template scores without its first space: "ThisA man".
        _step("This [X] means [MASK].", 64.19, second_hand=True),
        _step("This sentence of [X] means [MASK].", 68.97),
        _step(PAPER_PARTNER, 70.19),
        _step(PAPER_TEMPLATE, 73.44),
    ],
    "generators": [
        PaperRow("manual", "stsb:dev", 73.44),
        PaperRow("T5", "stsb:dev", 64.75, True, making=Making("t5", "search", _T5, 15)),
        PaperRow(
            "OptiPrompt",
            "stsb:dev",
            None,
            making=Making("optiprompt", "optiprompt", _OPTIPROMPT, 11_000, "texts"),
        ),
    ],
    "ablation": [
        PaperRow("one template, dropout", "sts", None, making=_texts("dropout", views="dropout")),
        PaperRow("two templates", "sts", None, making=_texts("undenoised", denoising="none")),
        PaperRow("two templates, denoised", "sts", 78.54, making=_UNSUPERVISED),
    ],
    "sts": [
        *(PaperRow(f"untrained, {name}", name, published) for name, published in _SETS.items()),
        PaperRow("untrained, mean", "sts", 67.85),
        PaperRow("unsupervised, mean", "sts", 78.54, making=_UNSUPERVISED),
        PaperRow("supervised, mean", "sts", 81.97, making=_SUPERVISED),
    ],
    "transfer": [
        PaperRow("untrained", "transfer", None),
        PaperRow("unsupervised", "transfer", None, making=_UNSUPERVISED),
        PaperRow("supervised", "transfer", None, reading={"plain": True}, making=_SUPERVISED),
    ],
    # The published figures here are those of the paper's own methods, which are to be beaten.
    "searched": [
        PaperRow("searched words, nothing fitted", "sts", 67.85, reading=_REFERENCE),
        PaperRow("unsupervised on halves", "sts", 78.54, making=_TRAINED),
        PaperRow("a soft prompt on halves", "sts", None, making=_PROMPTED),
        PaperRow("SmolLM2-135M, PromptEOL's template", "sts", None, base=_DECODER),
        PaperRow("SmolLM2-135M, greedy", "sts", None, making=_DEMONSTRATED, base=_DECODER),
    ],
}
