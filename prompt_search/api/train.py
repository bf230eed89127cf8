"""The functions that train."""

import time

from prompt_search.runs.run import Run
from prompt_search.settings.command import command
from prompt_search.settings.trainings import FinetuneSettings, OptiPromptSettings, TrainSettings


@command(TrainSettings)
def train(settings: TrainSettings) -> Run:
    """Train a copy of a model, or of whatever `load` opens, on a corpus.

    A run that is given as the model lends its runner-up as the second template, and its data.
    Calling again with the same `out` resumes.
    """
    started = time.perf_counter()
    from prompt_search.training.launch import launch
    from prompt_search.training.on_labels import training_stage
    from prompt_search.training.planning import plan_training

    return launch(settings, plan_training, training_stage, started)


@command(OptiPromptSettings)
def optiprompt(settings: OptiPromptSettings) -> Run:
    """Tune the template of a model, or of whatever `load` opens, as vectors.

    Optuna searches whichever of `deep`, `extra_vectors`, `learning_rate` and `temperature` are not
    given, and a run's best templates. Calling again with the same `out` resumes.
    """
    started = time.perf_counter()
    from prompt_search.training.launch import launch
    from prompt_search.training.tuning import TuningStage, plan_tuning

    return launch(settings, plan_tuning, TuningStage, started)


@command(FinetuneSettings)
def finetune(settings: FinetuneSettings) -> Run:
    """Train a copy of a model, with a classifier on its vector, on texts and their labels.

    `load(run).predict(texts)` then gives labels. Calling again with the same `out` resumes.
    """
    started = time.perf_counter()
    from prompt_search.training.classifying import plan_classifier
    from prompt_search.training.launch import launch
    from prompt_search.training.stage import TrainingStage

    return launch(settings, plan_classifier, TrainingStage, started)
