"""Reading the files that generators work from: lists of templates, grids and word lists."""

from pathlib import Path
from typing import Any

from embedders.errors import TemplateError
from embedders.template import check_template
from generators.greedy import Greedy
from generators.grid import Grid
from prompt_search.data import BUNDLED
from prompt_search.data.text import DEFAULT_ENCODING, read_lines, read_toml


def read_grid(path: str | Path | None = None, encoding: str = DEFAULT_ENCODING) -> Grid:
    """A file with one template a line, or a TOML file of slots. Without one, the built-in grid."""
    path, encoding = (Path(path), encoding) if path else (BUNDLED / "grid.toml", DEFAULT_ENCODING)
    if path.suffix.lower() != ".toml":
        return Grid(_templates(path, encoding))
    grid = read_toml(path, encoding, TemplateError)
    pattern = grid.pop("template", None)
    if not isinstance(pattern, str):
        raise TemplateError(
            f'{str(path)!r} needs a first line such as template = \'This {{noun}} : "[X]" means '
            "[MASK].', then [slots] with a list for each slot, such as noun = ['text', 'phrase']."
        )
    slots = grid["slots"] if isinstance(grid.get("slots"), dict) else grid
    return Grid.from_slots(pattern, _word_lists(path, slots))


def read_words(path: str | Path | None = None, encoding: str = DEFAULT_ENCODING) -> Greedy:
    """The greedy generator, with the lists of a TOML file in place of the built-in ones."""
    words = read_toml(BUNDLED / "words.toml", DEFAULT_ENCODING, TemplateError)
    if path:
        words |= _word_lists(Path(path), read_toml(Path(path), encoding, TemplateError))
    return Greedy(words)


def _templates(path: Path, encoding: str) -> list[str]:
    templates = []
    for number, line in enumerate(map(str.strip, read_lines(path, encoding)), start=1):
        if not line or (line.startswith("#") and "[X]" not in line):
            continue
        try:
            check_template(line)
        except TemplateError as error:
            raise TemplateError(f"{str(path)!r}, line {number}: {error}") from error
        templates.append(line)
    return templates


def _word_lists(path: Path, lists: dict[str, Any]) -> dict[str, list[str]]:
    for slot, words in lists.items():
        if not (isinstance(words, list) and all(isinstance(word, str) for word in words)):
            raise TemplateError(
                f"{str(path)!r}: {slot} must be a list of strings, as in {slot} = ['one', 'two']."
            )
    return lists
