"""Every public name. `prompt_search` imports this on first use."""

from embedders.errors import (
    DataError,
    DeviceError,
    EndpointError,
    ExportError,
    MissingExtraError,
    ModelError,
    PromptSearchError,
    RunError,
    ScoreError,
    SettingError,
    TemplateError,
)
from embedders.recipe import Recipe, Whitening
from embedders.template import PAPER_TEMPLATE
from generators.evolve import Evolve
from generators.greedy import Greedy
from generators.grid import Grid
from generators.protocol import Candidate, Context, Generator, Setting, Trial
from generators.t5 import T5Generate
from prompt_search.api.analyze import analyze
from prompt_search.api.embed import embed
from prompt_search.api.evaluate import Evaluation, evaluate
from prompt_search.api.export import export
from prompt_search.api.inventory import cache_info, clear_cache, inspect_data, list_data
from prompt_search.api.pipeline import pipeline
from prompt_search.api.predict import predict
from prompt_search.api.report import report
from prompt_search.api.search import search
from prompt_search.api.serve import serve
from prompt_search.api.train import finetune, optiprompt, train
from prompt_search.api.whiten import whiten
from prompt_search.data.definitions import read_examples
from prompt_search.data.templates import read_grid, read_words
from prompt_search.models.load import load
from prompt_search.models.model import Model
from prompt_search.reproducing.reproduce import reproduce
from prompt_search.runs.run import Run, open_run
from prompt_search.status import Status

__all__ = [
    "PAPER_TEMPLATE",
    "Candidate",
    "Context",
    "DataError",
    "DeviceError",
    "EndpointError",
    "Evaluation",
    "Evolve",
    "ExportError",
    "Generator",
    "Greedy",
    "Grid",
    "MissingExtraError",
    "Model",
    "ModelError",
    "PromptSearchError",
    "Recipe",
    "Run",
    "RunError",
    "ScoreError",
    "Setting",
    "SettingError",
    "Status",
    "T5Generate",
    "TemplateError",
    "Trial",
    "Whitening",
    "analyze",
    "cache_info",
    "clear_cache",
    "embed",
    "evaluate",
    "export",
    "finetune",
    "inspect_data",
    "list_data",
    "load",
    "open_run",
    "optiprompt",
    "pipeline",
    "predict",
    "read_examples",
    "read_grid",
    "read_words",
    "report",
    "reproduce",
    "search",
    "serve",
    "train",
    "whiten",
]
