"""A pipeline's plan: that of its first stage, with the later stages' steps added to each base."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from embedders.backends import Embedders, local, shipped_as
from embedders.errors import SettingError
from embedders.files import check_ours
from embedders.protocol import Shipped
from embedders.recipe import LOCAL
from embedders.template import MASK
from embedders.training.team import Team
from prompt_search.commands.search import SearchPlanner
from prompt_search.commands.training import (
    find_corpus,
    noting_corpus,
    plan_training,
    training_stage,
)
from prompt_search.data.held import listed
from prompt_search.models.load import saved_recipe
from prompt_search.plan import Plan
from prompt_search.quiet import quiet_logs
from prompt_search.runs.folder import check_empty
from prompt_search.runs.identity import COMMAND, Identity
from prompt_search.runs.layout import is_run
from prompt_search.runs.run import run_of, winner_of
from prompt_search.settings.pipeline import (
    STAGE_SETTINGS,
    STAGES,
    PipelineSettings,
    StageName,
    is_as_written,
)
from prompt_search.settings.searches import SearchSettings
from prompt_search.settings.shared import RunSettings
from prompt_search.settings.trainings import ContrastiveSettings
from prompt_search.tasks.division import DEV_IN_TRAINING, HOLDOUT
from prompt_search.tasks.reading.sources import Sources, is_name
from prompt_search.tasks.reading.training_set import TrainingSet

log = logging.getLogger("prompt_search")

SETTINGS_FILE = "pipeline.toml"
_NO_WEIGHTS = "gives only vectors, and has no weights to train"
_MAY_CHANGE = ("--max-candidates", "--precision")
"""Later stages rest on the search, so a resumed pipeline keeps the rest of its settings."""


@dataclass(frozen=True)
class PipelinePlanner:
    chosen: PipelineSettings
    own: dict[str, Any]
    """These are the options that no file has: the folder, and the function for the progress."""
    config: Path | None
    names_stages: bool
    """Whether the user has asked for the stages by name."""

    @cached_property
    def settings(self) -> dict[StageName, RunSettings]:
        """Give the settings of each stage that runs. All have one division of the data."""
        chosen, stages = self.chosen, self._stages()
        options = {stage: chosen.options(stage) | self.own for stage in stages}
        trainers = [options[stage] for stage in stages if stage != "search"]
        first = options[stages[0]]
        first["template"] = chosen.top("template")
        if trainers and chosen.top("holdout") is None:  # folds would leave nothing to test them on
            first["holdout"] = HOLDOUT
        if any("corpus" not in each for each in trainers):
            first["dev_share"] = DEV_IN_TRAINING
        if stages[0] == "search":
            first["base"] = chosen.top("base") and chosen.bases
        elif chosen.top("from_run") and chosen.top("base"):
            raise SettingError("Without a search, --from and --base each name a model. Give one.")
        else:
            first["model"] = chosen.top("from_run") or chosen.bases[0]
        return {stage: STAGE_SETTINGS[stage](**options[stage]) for stage in stages}

    def plan(self, team: Team, embedders: Embedders) -> Plan:
        first, *later = self.settings.values()
        if isinstance(first, SearchSettings):
            planner = SearchPlanner(first, embedders, self.chosen.top("corpus"))
            plan, sources = planner.plan("pipeline"), planner.sources
            kept = {n: v for n, v in plan.identity.budgets.items() if n not in _MAY_CHANGE}
        else:
            assert isinstance(first, ContrastiveSettings)
            sources, kept = Sources(first.data_dir, first.encoding), {}
            plan = plan_training(first, sources, team, embedders, "pipeline")
        fixed = {
            **plan.identity.fixed,
            **kept,
            COMMAND: "pipeline",
            "stages": ", ".join(self.settings),
        }
        budgets, stages = dict(plan.identity.budgets), []
        trainable = [start.recipe for start in plan.starts if start.recipe.backend == LOCAL]
        corpora: dict[tuple[str, bool], TrainingSet] = {}  # stages usually share one
        for settings in later:
            assert isinstance(settings, ContrastiveSettings)
            key = str(settings.corpus), settings.unlabelled
            if key not in corpora:
                corpora[key] = find_corpus(settings, sources, plan.splits)
            corpus = corpora[key]
            plan = replace(plan, splits=noting_corpus(plan.splits, corpus, settings))
            stage, step, identity = training_stage(
                settings,
                corpus,
                plan.splits,
                team,
                None,
                follows_a_prompt="optiprompt" in self.settings,
            )
            # This refuses unsuitable options now, and not only after the search.
            step.method(
                trainable[0], local(embedders.of(trainable[0]), "Training"), plan.splits.dev
            )
            fixed |= {f"{stage.name}'s {flag}": value for flag, value in identity.fixed.items()}
            budgets |= {f"{stage.name}'s {flag}": value for flag, value in identity.budgets.items()}
            stages.append(stage)

        starts = []
        for start in plan.starts:
            own = [*start.stages, *stages] if start.recipe.backend == LOCAL else start.stages
            starts.append(replace(start, stages=[replace(s, folder=s.name) for s in own]))
        shown = self.chosen.model_dump(exclude={*STAGES, "data", "test_data", "compare", "columns"})
        shown |= {
            "base": ", ".join(start.recipe.base for start in plan.starts),
            "stages": fixed["stages"],
        }
        shown["revision"] = plan.starts[0].recipe.revision
        plan = replace(
            plan,
            identity=Identity(fixed, budgets),
            starts=starts,
            shown_settings=shown,
        )
        if not is_run(plan.folder):
            for name in self.settings:
                check_empty(plan.folder / name)
        return replace(plan, files=self._files(plan.folder))

    def _stages(self) -> tuple[StageName, ...]:
        """Leave out the stages that a base cannot have, or would not gain from."""
        chosen, stages = self.chosen, self.chosen.stages
        if stages == ("search",):
            return stages
        shipped = self._shipped()
        if all(each.recipe.backend != LOCAL for each in shipped):
            if self.names_stages or "search" not in stages:
                raise SettingError(f"{chosen.bases[0]!r} {_NO_WEIGHTS}. Run the search alone.")
            log.info("The base %s, so only the search runs.", _NO_WEIGHTS)
            return ("search",)
        data, source = listed(chosen.top("data")), run_of(chosen.top("from_run"))
        if source and not data:
            data = [*source.record.selection.data]
        is_asked_for = (
            "stages" in chosen.model_fields_set or chosen.top("optiprompt").model_fields_set
        )
        if is_asked_for or not data or any(map(is_name, data)) or shipped[0].kind != "embedder":
            return stages
        log.info("A sentence embedder gains more from training, so optiprompt is left out.")
        return tuple(stage for stage in stages if stage != "optiprompt")

    def _shipped(self) -> list[Shipped]:
        pooled = MASK not in (self.chosen.top("template") or "")
        trusted, found = bool(self.chosen.top("trust_remote_code")), []
        bases, source = self.chosen.bases, run_of(self.chosen.top("from_run"))
        if source and self.chosen.top("base") is None:
            bases = [source.record.base]
        with quiet_logs():
            for base in bases:
                if saved := saved_recipe(winner_of(base)):
                    found.append(Shipped("masked", saved))
                else:
                    found.append(shipped_as(base, pooled=pooled, trust_remote_code=trusted))
        return found

    def _files(self, folder: Path) -> dict[str, str]:
        """Give the file that repeats the pipeline. One that a person has written is refused."""
        path = folder / SETTINGS_FILE
        if self.config and path.exists() and path.samefile(self.config):
            return {}
        check_ours(path, lambda file: is_run(folder) and is_as_written(file))
        has_all_stages = tuple(self.settings) == self.chosen.stages
        return {SETTINGS_FILE: self.chosen.to_toml(with_stages=has_all_stages)}
