"""SentEval's transfer tasks, in its layout. A row is one text or two, and then a label."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from embedders.errors import DataError
from prompt_search.data.tables.text import read_lines
from prompt_search.settings.values import DEFAULT_ENCODING

Row = tuple[str, ...]
ALL = "transfer"
_OLD = "latin-1"  # as SentEval reads the older sets


@dataclass(frozen=True)
class Probed:
    """A probe is fitted and tested on these rows. With no `test`, it is cross-validated."""

    train: Sequence[Row]
    dev: Sequence[Row] = ()
    test: Sequence[Row] = ()


def _two_files(first: str, second: str, folder: Path) -> Probed:
    files = (folder / first, folder / second)
    return Probed([(line.strip(), f.suffix[1:]) for f in files for line in read_lines(f, _OLD)])


def _rows(
    path: Path, split: Callable[[str], Row], encoding: str = DEFAULT_ENCODING, skip: int = 0
) -> list[Row]:
    rows = []
    for number, line in list(enumerate(read_lines(path, encoding), start=1))[skip:]:
        try:
            if line.strip():
                rows.append(tuple(map(str.strip, split(line))))
        except ValueError as error:
            raise DataError(
                f"{str(path)!r}, line {number}: not a labelled text. Fetch the data again."
            ) from error
    return rows


def _sst(folder: Path) -> Probed:
    def split(line: str) -> Row:
        text, label = line.split("\t")
        return text, label

    return Probed(*(_rows(folder / f"sentiment-{s}", split) for s in ("train", "dev", "test")))


def _trec(folder: Path) -> Probed:
    def split(line: str) -> Row:
        label, text = line.split(" ", 1)
        return text, label.partition(":")[0]

    train, test = (_rows(folder / f"{f}.label", split, _OLD) for f in ("train_5500", "TREC_10"))
    return Probed(train, test=test)


def _mrpc(folder: Path) -> Probed:
    def split(line: str) -> Row:
        label, _, _, first, second = line.split("\t")
        return first, second, label

    files = (folder / f"msr_paraphrase_{name}.txt" for name in ("train", "test"))
    train, test = (_rows(file, split, skip=1) for file in files)
    return Probed(train, test=test)


TASKS: dict[str, tuple[str, str, Callable[[Path], Probed]]] = {
    "mr": (
        "Movie reviews (Pang and Lee 2005)",
        "MR",
        partial(_two_files, "rt-polarity.pos", "rt-polarity.neg"),
    ),
    "cr": (
        "Customer reviews (Hu and Liu 2004)",
        "CR",
        partial(_two_files, "custrev.pos", "custrev.neg"),
    ),
    "subj": (
        "Subjectivity (Pang and Lee 2004)",
        "SUBJ",
        partial(_two_files, "subj.objective", "subj.subjective"),
    ),
    "mpqa": (
        "Opinion polarity (Wiebe et al. 2005)",
        "MPQA",
        partial(_two_files, "mpqa.pos", "mpqa.neg"),
    ),
    "sst2": ("Stanford Sentiment Treebank (Socher et al. 2013)", "SST/binary", _sst),
    "trec": ("Question types (Li and Roth 2002)", "TREC", _trec),
    "mrpc": ("Microsoft Research paraphrases (Dolan et al. 2004)", "MRPC", _mrpc),
}
"""Each task has a credit, a folder and a reader."""


def named(data: str | Path) -> list[str]:
    """Return the tasks that `data` names, in any case. A user's file of that name comes first."""
    if not isinstance(data, str) or Path(data).is_file():
        return []
    name = data.lower().removesuffix(":test").replace("-", "")
    return [task for task in TASKS if name in (task, ALL)]
