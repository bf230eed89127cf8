"""From a training's settings to its plan: its model, its data and its step."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from embedders.backends import Embedders, local
from embedders.errors import RunError
from embedders.recipe import Recipe, digest
from embedders.training.team import Team
from prompt_search.commands import steps
from prompt_search.commands.classifier import classifier_data, with_classifier
from prompt_search.commands.driver import carry_out
from prompt_search.commands.present import mean_pooling
from prompt_search.commands.source import check_unseen, select_after, whitened_on
from prompt_search.commands.update import Previous, untrained
from prompt_search.data.copies import wording_of
from prompt_search.improving.stages import Stage, Start
from prompt_search.models.load import load, saved_recipe
from prompt_search.models.model import Model
from prompt_search.plan import BEFORE, Baseline, Plan, identity_of
from prompt_search.predictors.protocol import Predictor
from prompt_search.runs.folder import earlier_record
from prompt_search.runs.identity import Identity
from prompt_search.runs.run import Run, run_of, winner_of
from prompt_search.scoring.system import System
from prompt_search.scoring.vocabulary import unknown_tokens
from prompt_search.settings.shared import RunSettings
from prompt_search.settings.trainings import (
    ContrastiveSettings,
    FinetuneSettings,
    OptiPromptSettings,
    TrainingSettings,
    TrainSettings,
)
from prompt_search.steps.training.labels import examples_of
from prompt_search.steps.training.method import as_start
from prompt_search.steps.training.on_labels import TrainOnLabels
from prompt_search.steps.training.seeds import Train
from prompt_search.steps.training.soft_prompt import SoftPrompt
from prompt_search.steps.training.trainer import TrainingStep
from prompt_search.tasks.finding import Splits, find_splits, select
from prompt_search.tasks.kinds.pairs import pair_wording
from prompt_search.tasks.protocol import Task
from prompt_search.tasks.reading.sources import Sources
from prompt_search.tasks.reading.training_set import TrainingSet, find_training_set
from prompt_search.tasks.recognising import located
from prompt_search.tasks.seen import hashes_of, pack_hashes, unpack_hashes
from reports import wording
from reports.record import Selection

log = logging.getLogger("prompt_search")

_COMMANDS: dict[type[TrainingSettings], str] = {
    TrainSettings: "train",
    OptiPromptSettings: "optiprompt",
    FinetuneSettings: "finetune",
}


class TrainingStage(NamedTuple):
    stage: Stage
    step: TrainingStep
    identity: Identity


def carry_out_in_a_team(
    settings: RunSettings, make_plan: Callable[[Team, Embedders], Plan], started: float
) -> Run:
    """The first process runs the command. Any other only computes its share of each gradient."""
    team = Team(settings.device, settings.trust_remote_code)
    if team.rank:
        record = team.follow()
        if record is None:
            raise RunError("The first process has stopped, and its message says why.")
        return Run(record)
    with team.leading() as results:
        run = carry_out(replace(settings, device=team.device), partial(make_plan, team), started)
        results.append(run.record)
    return run


def plan_training(
    settings: TrainingSettings,
    sources: Sources,
    team: Team,
    embedders: Embedders,
    command: str | None = None,
) -> Plan:
    """Make the plan of `train`, `optiprompt` or `finetune`, or of a `command` that begins so."""
    command = command or _COMMANDS[type(settings)]
    source = run_of(settings.model)
    if source and not source.record.has_ended:
        log.warning("%s is unfinished, so its best so far is the start.", source.path)
    selection, previous = _select(settings, sources, source, command)
    if isinstance(settings, ContrastiveSettings):
        splits = find_splits(sources, selection, training=settings.corpus is None)
        corpus = find_corpus(settings, sources, splits)
        splits = noting_corpus(splits, corpus, settings)
    else:
        splits, corpus = classifier_data(sources, selection)
    start = winner_of(settings.model)
    has_new_rows = previous is not None and selection.content != previous.items.content
    if previous and has_new_rows and previous.has_trained_on(splits.train_and_dev or splits.dev):
        start = _without_its_training(start, embedders)
    elif source:
        check_unseen(source.record, splits)

    model = load(
        start,
        template=settings.template,
        readout=settings.readout,
        word_weight=getattr(settings, "word_weight", None),
        max_length=settings.max_length,
        device=team.device,
        trust_remote_code=settings.trust_remote_code,
    )
    embedder = local(model.embedder, "Training")
    if isinstance(settings, FinetuneSettings):
        recipe = with_classifier(model, corpus.examples)
    else:
        recipe = as_start(model.recipe, splits.dev)
    if has_new_rows and not recipe.whitening:
        recipe = recipe.unfitted()
    embedders.add(embedder, recipe)
    stage, step, identity = training_stage(settings, corpus, splits, team, source)
    step.method(recipe, embedder, splits.dev, step.templates)  # this refuses unsuitable options

    fixed = {**identity.fixed, **identity_of(stage.name, settings, recipe, splits)}
    fixed["--template"] = recipe.template
    fixed["the starting recipe's hash"] = digest(recipe.as_embedder().to_json())[:12]
    unknown = unknown_tokens(embedder, recipe.base, splits.texts()[0])
    plan = Plan(
        command=command,
        settings=settings,
        identity=Identity(fixed, identity.budgets),
        splits=splits,
        starts=[Start(recipe, True, [stage], unknown)],
        baselines=_baselines(recipe, model.predictor, splits.dev),
        corpus=whitened_on(source.record, recipe, splits) if source else None,
    )
    if previous is None:
        return plan
    return previous.leading(replace(plan, baselines=plan.baselines[1:]))


def _without_its_training(start: Any, embedders: Embedders) -> Any:
    """Weights that have learned today's dev would win every choice on it, and mislead `reject`."""
    recipe = saved_recipe(start)
    assert recipe
    if not (recipe.weights or recipe.prompt):
        return start
    log.info("Its model was trained on the old rows, so this starts from %s again.", recipe.base)
    recipe = untrained(recipe)
    return Model(embedders.of(recipe), recipe)


def find_corpus(settings: ContrastiveSettings, sources: Sources, splits: Splits) -> TrainingSet:
    """Read what a contrastive training learns from, without any text that is scored."""
    own, tested = splits.texts()
    corpus = find_training_set(
        sources,
        settings.corpus,
        splits.dev.data.name,
        unlabelled=settings.unlabelled,
        dev=own,
        test=tested,
        spare=splits.train_examples,
        tested_rows=splits.tested_rows,
        near_copies=not splits.dev.is_public,
    )
    if corpus.about.is_own and splits.selection.is_default:
        log.warning("%s", wording.not_your_data(splits.dev.data))
    return corpus


def noting_corpus(splits: Splits, corpus: TrainingSet, settings: ContrastiveSettings) -> Splits:
    """Note the rows of a labelled --corpus as trained on, since a later file may have them."""
    if settings.corpus is None or not splits.is_user_data or corpus.examples.kind == "texts":
        return splits
    columns = [list(map(wording_of, column)) for column in corpus.examples.columns]
    rows = (pair_wording(row[:2]) for row in zip(*corpus.examples.columns, strict=True))
    trained = unpack_hashes(splits.selection.trained_on) | set(hashes_of(chain(*columns, rows)))
    selection = splits.selection.model_copy(update={"trained_on": pack_hashes(trained)})
    return replace(splits, selection=selection)


def training_stage(
    settings: TrainingSettings,
    corpus: TrainingSet,
    splits: Splits,
    team: Team,
    source: Run | None,
    *,
    follows_a_prompt: bool = False,
) -> TrainingStage:
    """Make the stage of one training. `source` is the run that it starts from, if any."""
    is_on_labels = _is_on_labels(settings, splits)
    shared: dict[str, Any] = {
        "corpus": corpus,
        "team": team,
        "suits_cut": corpus.about.is_own or is_on_labels,
        "templates": source.templates if source else [],
    }
    shown = settings.changed() | {"seed": settings.seed, "time_limit": settings.seconds}
    step: TrainingStep
    if isinstance(settings, OptiPromptSettings):
        step = _soft_prompt(settings, splits, source, shared)
        shown |= {"freeze_lm": settings.freeze_lm, "max_candidates": settings.max_candidates}
        stage = Stage("optiprompt", steps.train(step, splits.dev), "optiprompt", shown)
    elif isinstance(settings, TrainSettings) and is_on_labels:
        untested = partial(examples_of, tested=splits.texts()[1])
        step = TrainOnLabels(options=settings, seeds=settings.seeds, examples_of=untested, **shared)
        stage = Stage("train", steps.train_on_labels(step, splits.dev), "train", shown)
    else:
        assert isinstance(settings, TrainSettings | FinetuneSettings)
        name = _COMMANDS[type(settings)]
        step = Train(options=settings, seeds=settings.seeds, from_words=follows_a_prompt, **shared)
        stage = Stage(name, steps.train(step, splits.dev), name, shown)
    about = corpus.about
    content = {"--corpus": f"{about.examples:,} {about.kind} with hash {about.fingerprint[:12]}"}
    return TrainingStage(
        stage, step, Identity(settings.flags("fixed") | content, settings.flags("budget"))
    )


def _soft_prompt(
    settings: OptiPromptSettings, splits: Splits, source: Run | None, shared: dict[str, Any]
) -> SoftPrompt:
    options = replace(settings, head=bool(settings.head))
    discrete = []
    is_same_dev = source and source.record.dev.fingerprint == splits.dev.data.fingerprint
    if source and is_same_dev and not source.record.training:
        discrete = source.record.entries
    return SoftPrompt(
        options=options, varies_template=not settings.template, discrete=discrete, **shared
    )


def _is_on_labels(settings: TrainingSettings, splits: Splits) -> bool:
    """Say whether a contrastive training learns from a part of the user's labelled file."""
    if not isinstance(settings, ContrastiveSettings):
        return False
    has_labels = splits.is_user_data and splits.train and splits.train_and_dev
    return bool(has_labels) and settings.corpus is None and not settings.unlabelled


def _select(
    settings: TrainingSettings, sources: Sources, source: Run | None, command: str
) -> tuple[Selection, Previous | None]:
    """Select the data. Where none is given, it is that of the source run, divided as it was.

    On the source's own file a training goes on from it. If that has changed, it is an update.
    """
    data, test_data = sources.hold(settings.data), sources.hold(settings.test_data)
    earlier = earlier_record(settings.out)
    if source is None:
        return select(settings, data, test_data, settings.seed, earlier), None
    plain = select_after(source.record, sources, data, test_data, settings, earlier)
    if not (source.record.has_ended and source.record.winner):
        return plain, None
    previous = Previous(source, sources, settings.model)
    selection = previous.selection(plain, settings)
    if selection is None:
        return plain, None
    is_another_file = selection.data != located(source.record).data
    is_repeat = is_another_file and previous.is_repeated_by(command, selection)
    if is_repeat or selection.content != previous.items.content:
        return selection, previous
    return plain, None


def _baselines(start: Recipe, predictor: Predictor, dev: Task) -> list[Baseline]:
    """A language model offers its mean without any training."""
    before = System.of(start)
    if not (predictor.is_plain or start.classifier) and predictor.suits(dev):
        before = System(start, predictor.unfitted())  # it gets the labels that the winner gets
    baselines = [Baseline("before", BEFORE, before)]
    if start.readout == "mask" and not start.classifier:
        baselines.append(mean_pooling(start))
    return baselines
