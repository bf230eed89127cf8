"""From what a user wrote after --data to scored pairs."""

import logging
import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from embedders.errors import DataError
from prompt_search.data.catalogue import CATALOGUE, CORPORA, SEVEN, Content, Entry, Found
from prompt_search.data.corpus import read_texts
from prompt_search.data.pairs import Pairs, read_pairs
from prompt_search.data.text import DEFAULT_ENCODING

log = logging.getLogger("prompt_search")

DATA_VARIABLE = "PROMPT_SEARCH_DATA"


@dataclass(frozen=True)
class Listing:
    name: str
    credit: str
    splits: dict[str, str | None]
    """Where each split is, or None if it is out of reach."""


class Sources:
    def __init__(
        self, data_dir: str | Path | None = None, encoding: str = DEFAULT_ENCODING
    ) -> None:
        given = data_dir or os.environ.get(DATA_VARIABLE)
        self.folder = Path(given).expanduser() if given else None
        self.encoding = encoding
        if self.folder and not self.folder.is_dir():
            raise DataError(
                f"The data folder {str(self.folder)!r} does not exist. "
                f"Correct --data-dir or {DATA_VARIABLE}."
            )

    def default(self, *splits: str) -> str:
        """STS-B where these splits of it can be had, and otherwise the starter set."""
        if all(CATALOGUE["stsb"][split].find(self.folder) for split in splits):
            return "stsb"
        log.warning(
            "STS-B is out of reach (no copy in a data folder, and none from the Hugging Face Hub), "
            "so the bundled `starter` set is used. It is model-labelled."
        )
        return "starter"

    def load(self, data: str | Path, split: str) -> dict[str, Pairs]:
        """A file, NAME or NAME:SPLIT, under the name given. `sts` gives seven sets."""
        if (named := _parse_name(data, split)) is None:
            return {str(data): self._file(Path(data))}
        name, split = named
        if name == "sts":
            return {member: self._named(member, split) for member in SEVEN}
        return {str(data): self._named(name, split)}

    def dev_and_test(
        self, data: str | Path | None, test_data: str | Path | None
    ) -> tuple[Pairs, Pairs | None]:
        """What a search chooses on, and what its winner is then tested on."""
        data = self.default("dev", "test") if data is None else data
        if named := _parse_name(data, "dev"):
            name, split = named
            if split == "test" or "dev" not in CATALOGUE.get(name, {}):
                raise DataError(
                    f"{str(data)!r} is test data, and a search never chooses on that. "
                    "Search on stsb, sickr, starter or a file, and give this to `evaluate`."
                )
            test_data = test_data or name
        [dev] = self.load(data, "dev").values()
        if test_data is None:
            return dev, None
        tests = list(self.load(test_data, "test").values())
        if len(tests) > 1:
            raise DataError(f"{str(test_data)!r} is several sets. Give --test-data one of them.")
        return dev, tests[0]

    def texts(self, corpus: str | Path) -> tuple[str, Iterable[str]]:
        """The name and the texts of a file, or of named data, which defaults to its train split."""
        if not is_name(corpus):
            return str(corpus), read_texts(*self.corpus_file(corpus))
        sets = self.load(corpus, "train").values()
        texts = (text for pairs in sets for pair in pairs.rows for text in pair[:2])
        return ", ".join(pairs.name for pairs in sets), texts

    def corpus_file(self, corpus: str | Path) -> tuple[Path, str]:
        """A user's file or a named corpus's, with its encoding."""
        if isinstance(corpus, str) and (name := corpus.removesuffix(":train")) in CORPORA:
            return self._find(name, CORPORA[name]).read(), DEFAULT_ENCODING
        return Path(corpus).expanduser(), self.encoding

    def training_split(self, data: str | Path) -> str | None:
        """The train split of named data, if it has one within reach."""
        name, _ = _parse_name(data, "") or ("", "")
        entry = CATALOGUE.get(name, {}).get("train")
        return f"{name}:train" if entry and entry.find(self.folder) else None

    def listing(self) -> list[Listing]:
        sets: dict[str, dict[str, Entry[Any]]] = CATALOGUE | {
            name: {"train": entry} for name, entry in CORPORA.items()
        }

        def describe(name: str) -> Listing:
            found = {split: entry.find(self.folder) for split, entry in sets[name].items()}
            places = {split: at.place if at else None for split, at in found.items()}
            return Listing(name, next(iter(sets[name].values())).credit, places)

        with ThreadPoolExecutor(len(sets)) as pool:  # each may wait for the Hub
            return list(pool.map(describe, sets))

    def _file(self, path: Path) -> Pairs:
        if not path.expanduser().exists():
            raise DataError(
                f"{str(path)!r} is neither a file nor the name of a data set. "
                "Check the path, or see the names with `prompt-search data`."
            )
        pairs = read_pairs(path.expanduser(), self.encoding)
        log.info("%s: %s.", pairs.name, pairs.note)
        return pairs

    def _named(self, name: str, split: str) -> Pairs:
        if (entry := CATALOGUE[name].get(split)) is None:
            raise DataError(f"{name} has no split {split!r}. It has: {', '.join(CATALOGUE[name])}.")
        found = self._find(f"{name}:{split}", entry)
        return Pairs(f"{name}:{split}", f"{entry.credit}; {found.place}", found.read())

    def _find(self, name: str, entry: Entry[Content]) -> Found[Content]:
        if (found := entry.find(self.folder)) is None:
            path = Path(self.folder or "DIR", next(iter(entry.files)))
            raise DataError(
                f"{name} is not in a data folder, and the Hugging Face Hub did not supply "
                f"it. Put it at {path}"
                + ("." if self.folder else f", and give --data-dir DIR or set {DATA_VARIABLE}.")
            )
        return found


def is_name(data: str | Path) -> bool:
    """Whether this names scored pairs of the catalogue."""
    return _parse_name(data, "") is not None


def is_data(word: str) -> bool:
    return is_name(word) or Path(word).is_file()


def _parse_name(data: str | Path, default_split: str) -> tuple[str, str] | None:
    name, _, split = str(data).partition(":")
    if isinstance(data, str) and (name in CATALOGUE or name == "sts"):
        return name, split or default_split
    return None
