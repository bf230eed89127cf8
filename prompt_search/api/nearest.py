"""The recipe that `export --nearest` takes, where a format cannot express a model's own."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from embedders.errors import DataError, ExportError
from embedders.exporting.formats import Format, formats_of, nearest_in
from embedders.recipe import Recipe
from prompt_search.api.whiten import texts_to_fit
from prompt_search.commands.source import own_splits
from prompt_search.data.corpus import Corpus
from prompt_search.fitting.fitter import Fitter
from prompt_search.fitting.texts import fitting_texts
from prompt_search.models.model import Model
from prompt_search.quiet import quiet_logs
from prompt_search.scoring.cache import Cache
from prompt_search.scoring.evaluator import Evaluator
from prompt_search.settings.using import ExportSettings
from prompt_search.tasks.finding import Splits
from prompt_search.tasks.protocol import Task, all_items
from prompt_search.tasks.reading.sources import Sources
from reports import wording
from reports.record import Nearest, Record

log = logging.getLogger("prompt_search")


class NearestRecipe:
    """It is the best that the model's run has scored, or else the model's own less some parts."""

    def __init__(self, model: Model, format: Format, record: Record | None) -> None:
        is_winner = record and record.winner and record.winner.recipe == model.recipe.to_json()
        self._model, self._format, self._record = model, format, record if is_winner else None
        self._recipe, self._reasons = nearest_in(format, model.recipe)
        if self._rival:
            own, rival = model.recipe, Recipe.from_json(self._rival.recipe)
            rival = replace(rival, weights=own.weights, head=own.head, prompt=own.prompt)
            self._recipe = rival if own.query_template is None else rival.with_sides_of(own)

    def refusal(self) -> ExportError:
        """Say why the model cannot be exported, and what the nearest would cost."""
        scores = ""
        if self._rival and self._record and self._record.dev_score:
            theirs, ours = self._rival.dev, self._record.dev_score.score
            if self._record.winner and self._record.winner.vectors_alone:
                ours = self._record.winner.vectors_alone.dev.score
            scores = f", which scores {theirs:.2f} on dev, for the winner's {ours:.2f}"
        needs_texts = self._recipe.whitening and self._recipe.needs_fitting and not self._record
        refit = ", with a --corpus to fit its whitening again" if needs_texts else ""
        is_onnx = "onnx" in formats_of(self._model.recipe)
        other = " --format onnx takes it as it is." if is_onnx else ""
        return ExportError(
            f"{self._format} cannot express this recipe: {'; '.join(self._reasons)}. The nearest "
            f"that it can run is {wording.whole_recipe(self._recipe.to_json())}{scores}: give "
            f"--nearest{refit}.{other}"
        )

    def fitted(self, settings: ExportSettings, sources: Sources, scored: Sequence[Task]) -> Model:
        """Fit it on the run's own data, or refuse if that is not to be had."""
        recipe, record = self._recipe, self._record
        splits = own_splits(record, sources) if record and recipe.needs_fitting else None
        corpus = self._corpus(settings, sources, splits, scored) if recipe.whitening else None
        known = splits.train_and_dev if splits else None
        if "whitening" in recipe.pending_fits and corpus is None:
            raise ExportError(
                "The nearest recipe's whitening has to be fitted again, and the texts that it was "
                "fitted on are not to be had. Give them as --corpus."
            )
        if recipe.linear_map and recipe.linear_map.arrays is None and known is None:
            mend = "Name the run that made this model."
            if record:
                mend = f"{record.dev.name!r} has moved or changed since the run: restore it."
            raise ExportError(
                f"The nearest recipe's linear map has to be fitted again, on the run's data. {mend}"
            )
        evaluator = Evaluator(self._model.embedders, Cache(enabled=False))
        recipe = Fitter(corpus, known, evaluator.kept_vectors, evaluator.embedders).fit(recipe)
        log.warning(
            "Exporting %s, whose vectors and scores are not the model's.",
            wording.whole_recipe(recipe.to_json()),
        )
        return Model(self._model.embedder, recipe, self._model.precision)

    @property
    def _rival(self) -> Nearest | None:
        winner = self._record.winner if self._record else None
        return winner.nearest.get(self._format) if winner else None

    def _corpus(
        self,
        settings: ExportSettings,
        sources: Sources,
        splits: Splits | None,
        scored: Sequence[Task],
    ) -> Corpus | None:
        if settings.corpus is not None:
            held_out = [text for task in scored for text in task.texts(all_items(task))]
            tested = splits.texts()[1] if splits else []
            return texts_to_fit(sources, settings.corpus, [*held_out, *tested])
        search = self._record.readout if self._record else None
        if not (splits and search and search.fit):
            return None
        with quiet_logs():
            usual = fitting_texts(sources, None, splits)
        if usual and usual.about.name == search.fit.name:
            return usual
        try:
            return fitting_texts(sources, search.fit.name, splits)
        except DataError:
            return None
