"""Giving a model a whitening."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from embedders.recipe import Whitening
from prompt_search.data.corpus import FEWEST_TEXTS, Corpus, draw
from prompt_search.models.load import Loadable, load
from prompt_search.models.model import Model
from prompt_search.settings.values import DEFAULT_ENCODING, Texts
from prompt_search.tasks.reading.sources import Sources


def whiten(
    model: Loadable,
    corpus: Texts,
    *,
    dimensions: int | None = Whitening.dimensions,
    power: float = Whitening.power,
    held_out: Iterable[str] = (),
    data_dir: str | Path | None = None,
    encoding: str = DEFAULT_ENCODING,
    seed: int = 0,
) -> Model:
    """`model` with a whitening, fitted on up to 3,000 texts of `corpus` and none of `held_out`.

    `corpus` is a file, the name of a data set, a table in memory, or the texts themselves.
    """
    whitening = Whitening(dimensions, power)
    drawn = texts_to_fit(Sources(data_dir, encoding), corpus, held_out, seed)
    return whitened(load(model), whitening, drawn)


def texts_to_fit(sources: Sources, corpus: Texts, held_out: Iterable[str], seed: int = 0) -> Corpus:
    drawn = draw(*sources.texts(corpus), seed, test=held_out)
    drawn.require()
    return drawn


def whitened(model: Model, whitening: Whitening, corpus: Corpus) -> Model:
    from embedders.whitening import fit_basis

    wanted = replace(model, recipe=replace(model.recipe, whitening=whitening))
    centres_only = whitening.power == 0 and whitening.dimensions is None
    # An axis that the texts do not span has no variance to scale by.
    corpus.require(FEWEST_TEXTS if centres_only else max(FEWEST_TEXTS, wanted.dimensions + 1))
    vectors = model.embedder.embed(replace(model.recipe, whitening=None), corpus.texts)
    return replace(model, recipe=wanted.recipe.with_basis(fit_basis(vectors)))
