"""The options of `search`, and of the commands that each give it a generator."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from os import PathLike
from pathlib import Path
from typing import Annotated

from pydantic import SkipValidation

from embedders.endpoint.address import check_served_model, is_url, with_model
from embedders.errors import SettingError
from embedders.precision import Precision
from embedders.recipe import DEFAULT_BASE, Readout
from embedders.template import as_template, check_template
from generators.protocol import Generator
from prompt_search.settings.option import Option
from prompt_search.settings.shared import (
    BUDGET,
    MACHINE,
    READOUT,
    DataToChooseOn,
    RunSettings,
    ServedModel,
)
from prompt_search.settings.values import Count, Place, Sides, Texts

PROMPTS, _YOURS, _WORKERS = "Prompts", "Your present model", "Many workers"

WhiteningCorpus = Annotated[
    Texts | None,
    Option(
        "Texts to fit a whitening on: a text file, a table, or NAME[:SPLIT].",
        "the data's train split",
        READOUT,
        flag=str,
        resume="free",
    ),
]
Storage = Annotated[
    SkipValidation[str | None],
    Option(
        "A database that workers share: postgresql://USER@HOST/DATABASE.",
        panel=_WORKERS,
        toml=False,
        resume="free",
    ),
]
StudyName = Annotated[
    str | None,
    Option(
        "The search's name in that database.",
        "prompt-search",
        _WORKERS,
        names=("--study", "--study-name"),
        toml=False,
        resume="free",
    ),
]


@dataclass(frozen=True)
class SearchSettings(RunSettings):
    """What a search was asked to do."""

    base: Annotated[
        Place | Sequence[Place] | None,
        Option(
            "The model to start from: a Hugging Face id, a folder, or an endpoint's URL. For your "
            "own data, name a trained embedder, such as sentence-transformers/all-MiniLM-L6-v2. Of "
            "several, the first is the one to beat.",
            f"that of --from, or else the paper's {DEFAULT_BASE}",
            flag=list[str],
            toml=str | list[str],
            resume="free",
        ),
    ] = None
    data: DataToChooseOn = None
    generator: Annotated[
        SkipValidation[str | Generator],
        Option(
            "What proposes the templates: a generator, or the name of one.",
            flag=False,
            toml=str,
            resume="free",
        ),
    ] = "greedy"
    _: KW_ONLY
    from_run: Annotated[
        Place | None,
        Option(
            "An earlier run to start from. On your own data, its model is what you have now.",
            panel=_YOURS,
            flag=Path,
            names=("--from",),
            resume="free",
        ),
    ] = None
    served_model: ServedModel = None
    template: Annotated[
        str | None,
        Option(
            "The template that the search starts from. Without --baseline, it is also scored as "
            "your present prompt.",
            panel=PROMPTS,
            resume="budget",
        ),
    ] = None
    baseline: Annotated[
        str | None,
        Option(
            "The prompt that you use now: a prefix such as 'query: ', or a template.",
            panel=_YOURS,
            resume="budget",
        ),
    ] = None
    document_baseline: Annotated[
        str | None,
        Option(
            "Your present prompt for the documents in your index.", panel=_YOURS, resume="budget"
        ),
    ] = None
    compare: Annotated[
        SkipValidation[str | Path | Sequence[str | Path] | None],
        Option(
            "A sentence-transformers model, or an endpoint, to score as a further baseline.",
            panel=_YOURS,
            flag=list[str],
            resume="free",
        ),
    ] = None
    domain: Annotated[
        str | None,
        Option(
            "What your texts are about, such as banking. It is worked into the built-in prompts, "
            "and fills any {domain} in a grid.",
            panel=PROMPTS,
            resume="budget",
        ),
    ] = None
    sides: Annotated[
        Sides | None,
        Option(
            "On retrieval, which vectors may change. With query your index stays valid, and with "
            "both you must embed the documents again.",
            "query for an embedder, else both",
            PROMPTS,
        ),
    ] = None
    readout: Annotated[
        Readout | None,
        Option(
            "Read the mask's state, the mean, the first token or the last.",
            panel=READOUT,
            toml=False,
        ),
    ] = None
    readout_search: Annotated[
        bool,
        Option(
            "After the prompts, search the read-out, and fit a linear map and a predictor to your "
            "data.",
            panel=READOUT,
            resume="budget",
        ),
    ] = True
    corpus: WhiteningCorpus = None
    max_candidates: Annotated[
        Count | None,
        Option(
            "Stop after this many templates, not counting an embedder's own prompts.",
            panel=BUDGET,
            resume="budget",
        ),
    ] = None
    max_tokens: Annotated[
        Count | None,
        Option("The most tokens that endpoints may charge.", panel=BUDGET, resume="free"),
    ] = None
    exhaustive: Annotated[
        bool,
        Option(
            "Score every template on all of dev, with no early stopping.",
            panel=BUDGET,
            resume="budget",
        ),
    ] = False
    precision: Annotated[
        Precision,
        Option(
            "The precision of the race; finalists are scored in float32. auto is the first that "
            "suits the model: int8 or bfloat16 on a CPU, float16 or bfloat16 on a GPU, or float32.",
            panel=MACHINE,
            resume="budget",
        ),
    ] = "auto"
    workers: Annotated[
        Count,
        Option(
            "How many processes search on this machine: one for each GPU.",
            panel=_WORKERS,
            toml=False,
            resume="free",
        ),
    ] = 1
    storage: Storage = None
    study: StudyName = None

    @property
    def bases(self) -> list[str]:
        """Give the bases, each once."""
        given = DEFAULT_BASE if self.base is None else self.base
        given = [given] if isinstance(given, str | PathLike) else given
        return list(dict.fromkeys(with_model(str(base), self.served_model) for base in given))

    @property
    def compared(self) -> list[str]:
        """Give the models of `compare`."""
        given = [self.compare] if isinstance(self.compare, str | PathLike) else self.compare or []
        return [with_model(str(model), self.served_model) for model in given]

    @property
    def named_models(self) -> list[str]:
        return [*self.bases, *self.compared]

    @property
    def most_tokens(self) -> int | None:
        return self.max_tokens

    @property
    def present(self) -> str | None:
        """Give the user's present prompt as a template. `template` stands in for `baseline`."""
        return self.template if self.baseline is None else as_template(self.baseline)

    @property
    def present_for_documents(self) -> str | None:
        """Give the present prompt of the user's documents as a template."""
        return None if self.document_baseline is None else as_template(self.document_baseline)

    @property
    def start(self) -> str | None:
        """Give the template that a climb starts from. `baseline` stands in for `template`."""
        return self.present if self.template is None else self.template

    def check(self) -> None:
        super().check()
        if not self.bases:
            raise SettingError("There is no base to search with. Give one or more.")
        check_served_model(self.named_models, self.served_model)
        if self.max_tokens and not any(map(is_url, self.named_models)):
            raise SettingError("--max-tokens is for an endpoint. A local base has --time-limit.")
        if self.workers > 1 and any(map(is_url, self.named_models)):
            raise SettingError("Several --workers would pay an endpoint twice for a text. Drop it.")
        for template in (self.start, self.present, self.present_for_documents):
            if template is not None:
                check_template(template, masked=False)
        if self.corpus is not None and not self.readout_search:
            raise SettingError(
                "--corpus is for the read-out search, which is turned off. Drop one."
            )
        if self.study is not None and not (self.storage and self.study):
            raise SettingError("--study takes a name, and needs the --storage that holds it.")
