"""The named data sets, and where each is looked for: a folder, the Hub's cache, then the Hub."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Generic, TypeVar

from prompt_search.data import BUNDLED
from prompt_search.data.labelled import Pair
from prompt_search.data.layout.scores import read_pairs
from prompt_search.data.named import senteval, transfer
from prompt_search.data.named.hub import HubFile

Reader = Callable[[Path], list[Pair]]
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
    """Paths within a data folder, best first."""
    hub: HubFile | None
    from_hub: Callable[[HubFile], Content] | None = None
    bundled: bool = False

    def find(self, folder: Path | None) -> Found[Content] | None:
        if root := BUNDLED if self.bundled else folder:
            for name, read in self.files.items():
                if (path := root / name).exists():
                    return Found("bundled" if self.bundled else str(path), partial(read, path))
        if self.hub and self.from_hub and ((cached := self.hub.cached()) or self.hub.reachable()):
            place = f"{self.hub.repository} on the Hugging Face Hub{', cached' if cached else ''}"
            return Found(place + self.hub.caveat, partial(self.from_hub, self.hub))
        return None


Split = NamedSplit[list[Pair]]


def _split(credit: str, files: dict[str, Reader], hub: HubFile | None) -> Split:
    return NamedSplit(credit, files, hub, HubFile.read)


def _senteval(path: str, read: Callable[[Path], Content]) -> dict[str, Callable[[Path], Content]]:
    """SentEval's files, in a folder of ours, in SentEval's `data`, or in its `downstream`."""
    return {f"{root}{path}": read for root in ("senteval/", "downstream/", "")}


def _stsb(split: str) -> Split:
    read = partial(senteval.read_columns, columns=(5, 6, 4))
    files = {f"stsb/stsb-en-{split}.csv": read_pairs} | _senteval(
        f"STS/STSBenchmark/sts-{split}.csv", read
    )
    remote = "validation" if split == "dev" else split
    hub = HubFile("sentence-transformers/stsb", f"data/{remote}-00000-of-00001.parquet")
    return _split(_STSB, files, hub)


def _translated(language: str, split: str) -> Split:
    remote = f"{language}/{split}-00000-of-00001.parquet"
    hub = None
    if language != "ja":  # it is in the author's git repository, but left out on the Hub
        hub = HubFile("PhilipMay/stsb_multi_mt", remote, "similarity_score")
    files: dict[str, Reader] = {f"stsb/stsb-{language}-{split}.csv": read_pairs}
    return _split(f"{_STSB}, machine-translated", files, hub)


def _year(year: int) -> Split:
    return _split(
        f"SemEval STS 20{year} (Agirre et al.)",
        _senteval(f"STS/STS{year}-en-test", senteval.read_year),
        HubFile(f"mteb/sts{year}-sts", "test.jsonl.gz"),
    )


def _sick(split: str) -> Split:
    file = {"train": "train", "dev": "trial", "test": "test_annotated"}[split]
    read = partial(senteval.read_columns, columns=(1, 2, 3), skip=1)
    caveat = " (all 9,927 pairs: not comparable with papers, which score the 4,927 test pairs)"
    hub = HubFile("mteb/sickr-sts", "test.jsonl.gz", caveat=caveat) if split == "test" else None
    return _split("SICK (Marelli et al. 2014)", _senteval(f"SICK/SICK_{file}.txt", read), hub)


def _starter(split: str) -> Split:
    credit = "Starter set, model-written and model-labelled"
    return replace(_split(credit, {f"starter-{split}.csv": read_pairs}, None), bundled=True)


def _simcse(what: str, file: str) -> NamedSplit[Path]:
    hub = HubFile("princeton-nlp/datasets-for-simcse", file)
    files: dict[str, Callable[[Path], Path]] = {f"corpus/{file}": Path, file: Path}
    return NamedSplit(f"SimCSE's {what} (Gao et al. 2021)", files, hub, HubFile.fetch)


WIKIPEDIA, NLI = "simcse-wiki", "simcse-nli"
CORPORA = {
    WIKIPEDIA: _simcse("Wikipedia sentences", "wiki1m_for_simcse.txt"),
    NLI: _simcse("SNLI and MultiNLI triplets", "nli_for_simcse.csv"),
}
"""Files to train on, which have no scores."""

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
