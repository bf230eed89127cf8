"""The named data sets, and where each is looked for: a folder, the Hub's cache, then the Hub."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Generic, TypeVar

from prompt_search.data import BUNDLED
from prompt_search.data.labelled import Pair
from prompt_search.data.layout.scores import read_pairs
from prompt_search.data.named import senteval, transfer
from prompt_search.data.named.hub import HubFile

Content = TypeVar("Content")

SEVEN = ("sts12", "sts13", "sts14", "sts15", "sts16", "stsb", "sickr")
_SPLITS = ("train", "dev", "test")
_LANGUAGES = ("de", "es", "fr", "it", "ja", "nl", "pl", "pt", "ru", "zh")
_STSB = "STS Benchmark (Cer et al. 2017)"


@dataclass(frozen=True)
class Found(Generic[Content]):
    place: str
    read: Callable[[], Content]


@dataclass(frozen=True)
class NamedSplit(Generic[Content]):
    credit: str
    files: dict[str, Callable[[Path], Content]]
    """This maps each path within a data folder to its reader, with the best path first."""
    hub: HubFile | None
    from_hub: Callable[[HubFile], Content] | None = None
    bundled: bool = False

    def find(self, folder: Path | None) -> Found[Content] | None:
        root = BUNDLED if self.bundled else folder
        for name, read in self.files.items():
            if root and (root / name).exists():
                place = "bundled" if self.bundled else str(root / name)
                return Found(place, partial(read, root / name))
        if not (self.hub and self.from_hub):
            return None
        place = f"{self.hub.repository} on the Hugging Face Hub"
        if self.hub.cached():
            place += ", cached"
        elif not self.hub.reachable():
            return None
        return Found(place + self.hub.caveat, partial(self.from_hub, self.hub))


Split = NamedSplit[list[Pair]]


def _senteval(path: str, read: Callable[[Path], Content]) -> dict[str, Callable[[Path], Content]]:
    """Look for a file in a folder of ours, in SentEval's `data`, or in its `downstream`."""
    return {f"{root}{path}": read for root in ("senteval/", "downstream/", "")}


def _stsb(split: str) -> Split:
    read = partial(senteval.read_columns, columns=(5, 6, 4))
    files = {f"stsb/stsb-en-{split}.csv": read_pairs} | _senteval(
        f"STS/STSBenchmark/sts-{split}.csv", read
    )
    remote = "validation" if split == "dev" else split
    hub = HubFile("sentence-transformers/stsb", f"data/{remote}-00000-of-00001.parquet")
    return NamedSplit(_STSB, files, hub, HubFile.read)


def _translated(language: str, split: str) -> Split:
    remote = f"{language}/{split}-00000-of-00001.parquet"
    hub = None
    if language != "ja":  # it is in the author's git repository, but left out on the Hub
        hub = HubFile("PhilipMay/stsb_multi_mt", remote, "similarity_score")
    file = f"stsb/stsb-{language}-{split}.csv"
    return NamedSplit(f"{_STSB}, machine-translated", {file: read_pairs}, hub, HubFile.read)


def _year(year: int) -> Split:
    return NamedSplit(
        f"SemEval STS 20{year} (Agirre et al.)",
        _senteval(f"STS/STS{year}-en-test", senteval.read_year),
        HubFile(f"mteb/sts{year}-sts", "test.jsonl.gz"),
        HubFile.read,
    )


def _sick(split: str) -> Split:
    file = {"train": "train", "dev": "trial", "test": "test_annotated"}[split]
    read = partial(senteval.read_columns, columns=(1, 2, 3), skip=1)
    caveat = " (all 9,927 pairs: not comparable with papers, which score the 4,927 test pairs)"
    hub = HubFile("mteb/sickr-sts", "test.jsonl.gz", caveat=caveat) if split == "test" else None
    return NamedSplit(
        "SICK (Marelli et al. 2014)", _senteval(f"SICK/SICK_{file}.txt", read), hub, HubFile.read
    )


def _starter(split: str) -> Split:
    credit = "Starter set, model-written and model-labelled"
    return NamedSplit(credit, {f"starter-{split}.csv": read_pairs}, None, bundled=True)


def _simcse(what: str, file: str) -> NamedSplit[Path]:
    hub = HubFile("princeton-nlp/datasets-for-simcse", file)
    credit = f"SimCSE's {what} (Gao et al. 2021)"
    return NamedSplit(credit, {f"corpus/{file}": Path, file: Path}, hub, HubFile.fetch)


WIKIPEDIA, NLI = "simcse-wiki", "simcse-nli"
CORPORA = {
    WIKIPEDIA: _simcse("Wikipedia sentences", "wiki1m_for_simcse.txt"),
    NLI: _simcse("SNLI and MultiNLI triplets", "nli_for_simcse.csv"),
}
"""These are files to train on, and have no scores."""

TRANSFER = {
    name: NamedSplit(credit, _senteval(path, read), None)
    for name, (credit, path, read) in transfer.TASKS.items()
}

CATALOGUE: dict[str, dict[str, Split]] = {
    "starter": {split: _starter(split) for split in ("dev", "test")},
    "stsb": {split: _stsb(split) for split in _SPLITS},
    **{f"sts{year}": {"test": _year(year)} for year in range(12, 17)},
    "sickr": {split: _sick(split) for split in _SPLITS},
    **{
        f"stsb-{code}": {split: _translated(code, split) for split in _SPLITS}
        for code in _LANGUAGES
    },
}
