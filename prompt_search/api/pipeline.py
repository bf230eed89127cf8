"""The whole story in one run: search, tune, train. Each stage is a run in a folder of its own."""

import logging
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from embedders.errors import SettingError
from embedders.files import check_ours, write_text
from embedders.recipe import check_choice
from embedders.saving import read_recipe
from prompt_search.api.optiprompt import optiprompt
from prompt_search.api.search import search
from prompt_search.api.train import train
from prompt_search.data.held import listed
from prompt_search.data.tables.text import read_toml
from prompt_search.runs import folder
from prompt_search.runs.run import Run, open_run
from prompt_search.settings.budget import parse_duration
from prompt_search.settings.pipeline import LATER, STAGES, Settings, StageName, is_as_written
from prompt_search.tasks.division import DEV_IN_TRAINING, HOLDOUT
from prompt_search.tasks.reading.sources import Sources
from prompt_search.tasks.reading.training_set import find_training_set
from reports.record import PipelineStage, Record, State, Status

log = logging.getLogger("prompt_search")

SETTINGS = "pipeline.toml"
_ONE_DIVISION = "one division for all stages"
_SHARES = {"search": 4, "optiprompt": 3, "train": 3}  # of the time that is left
_FREE = {
    "time_limit",
    "device",
    "cache",
    "data_dir",
    "trust_remote_code",
}  # may change when a pipeline is resumed
_BUDGETS = {"max_candidates", "max_steps", "epochs", "seeds", "precision", "held_tokens"}


def pipeline(
    base: str | Path | None = None,
    *,
    config: str | Path | None = None,
    skip: Iterable[str] | None = None,
    max_candidates: int | None = None,
    out: str | Path | None = None,
    progress: Callable[[Status], None] | None = None,
    **settings: Any,
) -> Run:
    """Run `search`, `optiprompt` and `train` in turn, each from the best so far.

    `settings` are the keys of the TOML file `config`, and overrule it. `max_candidates` is the
    search's. Calling again with the same `out` resumes.
    """
    started = time.perf_counter()
    settings["base"] = base
    settings["search"] = {"max_candidates": max_candidates, **settings.get("search", {})}
    file = Path(config).expanduser() if config else None
    values = read_toml(file, SettingError) if file else {}
    chosen = _choose(Settings.read(file, values, settings), skip)
    limit = parse_duration(chosen.time_limit)
    _check_corpora(chosen)
    named = chosen.model_dump(exclude=_FREE | {n for n in LATER if getattr(chosen, n) is None})
    default = folder.default(
        "pipeline", chosen.base, str(next(iter(listed(chosen.data)), "dev")), named
    )
    path, runs = Path(out).expanduser() if out else default, dict[StageName, Run]()

    with folder.claim(path):
        is_new = not (path / folder.STUDY).exists()
        is_config = _is_same_file(path / SETTINGS, config)
        if not is_config:
            check_ours(path / SETTINGS, lambda file: not is_new and is_as_written(file))
        division = _open(path, chosen)
        if not is_config:
            write_text(path / SETTINGS, chosen.to_toml())
        try:
            for number, stage in enumerate(chosen.stages):
                later = chosen.stages[number + 1 :]
                if any((path / each / folder.STUDY).exists() for each in later):
                    runs[stage] = open_run(path / stage)  # a later stage rests on it as it is
                    continue
                share = _SHARES[stage] / sum(_SHARES[each] for each in (stage, *later))
                seconds = limit and max(1, round(share * (limit + started - time.perf_counter())))
                log.info("Stage %d of %d: %s.", number + 1, len(chosen.stages), stage)
                how = {"out": path / stage, "time_limit": seconds, "progress": progress}
                how |= division
                runs[stage] = _run(stage, chosen, _best(runs.values()), how)
                if runs[stage].record.winner is None:
                    break
                _write(path, chosen, runs, "running")
        except BaseException:
            if runs:
                _write(path, chosen, runs, "interrupted")
            elif is_new and not (path / chosen.stages[0] / folder.STUDY).exists():
                folder.discard(path)  # it was refused at the start
                if not is_config:
                    (path / SETTINGS).unlink()
            raise
        # Only the last stage can still be given more time.
        return Run(_write(path, chosen, runs, list(runs.values())[-1].record.state))


def _is_same_file(path: Path, config: str | Path | None) -> bool:
    return config is not None and path.exists() and path.samefile(Path(config).expanduser())


def _open(path: Path, settings: Settings) -> dict[str, Any]:
    """Start the pipeline's study or check it, and give the options that divide its data.

    Every stage then chooses on the same dev and is tested on the same held-out part, and the rows
    that are trained on are in neither. A pipeline that began in format 4 goes on as it began.
    """
    from prompt_search.runs.study.study import Study, quiet_optuna

    identity = _identity(settings) | {_ONE_DIVISION: True}
    with quiet_optuna(), Study.in_file(path / folder.STUDY, identity, 0) as study:
        if _ONE_DIVISION not in study.note("identity"):
            return {}
    trainers = [settings.options(stage) for stage in settings.stages if stage != "search"]
    division: dict[str, Any] = {}
    if trainers and settings.holdout is None:  # folds would leave them nothing to be tested on
        division["holdout"] = HOLDOUT
    if any("corpus" not in options for options in trainers):
        division["dev_share"] = DEV_IN_TRAINING
    return division


def _choose(settings: Settings, skip: Iterable[str] | None) -> Settings:
    for name in (skipped := list(skip or ())):
        check_choice("stage", name, StageName)
    stages = tuple(stage for stage in STAGES if stage in settings.stages and stage not in skipped)
    if not stages:
        raise SettingError(f"No stage is left to run. Keep one of: {', '.join(STAGES)}.")
    return settings.model_copy(update={"stages": stages})


def _check_corpora(settings: Settings) -> None:
    """A mistake in one is to show now, and not after the search."""
    sources = Sources(settings.data_dir, settings.encoding)
    trainers = (settings.options(stage) for stage in settings.stages if stage != "search")
    for corpus in {options["corpus"] for options in trainers if "corpus" in options}:
        find_training_set(sources, corpus, "", unlabelled=False, dev=[], test=[])


def _identity(settings: Settings) -> dict[str, Any]:
    from prompt_search.runs.study.identity import COMMAND

    kept = settings.model_dump(mode="json", exclude=_FREE | _BUDGETS)
    tables = {stage: kept.pop(stage) for stage in STAGES}
    own = {f"{s}.{n}": v for s in STAGES for n, v in tables[s].items() if n not in _BUDGETS}
    return {COMMAND: "pipeline"} | kept | own


def _run(stage: StageName, settings: Settings, best: Run | None, how: Mapping[str, Any]) -> Run:
    options = settings.options(stage) | dict(how)
    if stage == "search":
        return search(settings.base, template=settings.template, **options)
    trainer: Callable[..., Run] = optiprompt if stage == "optiprompt" else train
    return trainer(best or settings.base, template=None if best else settings.template, **options)


def _best(runs: Iterable[Run]) -> Run | None:
    """The last that beat what it started from."""
    winners = [run for run in runs if run.record.winner]
    better = [run for run in winners if not run.record.training or run.record.training.kept]
    return better[-1] if better else next(iter(winners), None)


def _write(path: Path, settings: Settings, runs: Mapping[StageName, Run], state: State) -> Record:
    best = _best(runs.values())
    shown = settings.model_dump(exclude={*STAGES, "data", "test_data", "compare", "columns"})
    record = (best or next(iter(runs.values()))).record.model_copy(
        update={
            "state": state,
            "folder": str(path),
            "generator": "pipeline",
            "settings": shown | {"stages": ", ".join(settings.stages)},
            "seconds": sum(run.record.seconds for run in runs.values()),
            "search_seconds": sum(run.record.search_seconds for run in runs.values()),
            "stages": [_stage(name, run) for name, run in runs.items()],
        }
    )
    folder.write_run(record, read_recipe(best.model) if best else None, path)
    return record


def _stage(name: StageName, run: Run) -> PipelineStage:
    """A run's first baseline is what it started from."""
    winner, start = run.record.winner, next(iter(run.record.baselines), None)
    return PipelineStage(
        name=name,
        state=run.record.state,
        seconds=run.record.seconds,
        recipe=winner.recipe if winner else None,
        dev=winner.dev.score if winner else None,
        test=winner.test.score if winner and winner.test else None,
        over=start.name if start else "nothing yet",
        dev_gain=start.dev_gain if start else None,
        test_gain=start.test_gain if start else None,
    )
