"""Reading the files that generators work from: lists of templates, grids and word lists."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from embedders.errors import SettingError, TemplateError
from embedders.template import MASK, SENTENCE, check_template, unescaped
from generators.demonstrations import demonstrate
from generators.greedy import Greedy
from generators.grid import DOMAIN, Grid, in_domain
from generators.protocol import Candidate, Context, Generator, Setting
from prompt_search.data import BUNDLED
from prompt_search.data.definitions import read_examples
from prompt_search.data.tables.text import read_lines, read_toml
from prompt_search.settings.values import DEFAULT_ENCODING

LANGUAGES = ("de", "zh")

_INSTRUCT = re.compile(r"(Instruct: ).*(\nQuery: ?\[X\])")
_TAG = re.compile(r"(\w+: )\[X\]")


class _BundledGrid(Grid):
    """This is the masked models' grid. Another kind of base gets its own grid instead."""

    needs_mask = False

    def suited(self, setting: Setting) -> Generator:
        if setting.kind == "embedder":
            return Grid(_instructions(setting))
        own = _toml_grid(BUNDLED / "grid-decoder.toml") if setting.kind == "decoder" else self
        return Grid(own.templates).suited(setting)


class _Prefixes(Grid):
    """Each prefix costs a pass over a pool, and most embedders gain from none."""

    scouts = 3


class _WordLists(Greedy):
    """This lays a user's word lists over the bundled ones for the kind of base."""

    def __init__(self, own: Mapping[str, Sequence[str]], setting: Setting | None = None) -> None:
        self._own, self.needs_mask = own, bool(own)
        is_decoder = setting is not None and setting.kind == "decoder"
        words = _bundled("words-decoder.toml" if is_decoder else "words.toml")
        in_a_domain = words.pop("domain")
        if setting and setting.domain:
            words["prefix"] += [in_domain(prefix, setting.domain) for prefix in in_a_domain]
        words |= own
        if is_decoder:
            words.pop("mask", None)
        super().__init__(words)
        self._examples = read_examples() if is_decoder else []
        # With lists this long, further retries only swap near-ties.
        self._most_passes, self._retried_share = 2, 1 / 6

    def __length_hint__(self) -> int:
        return super().__length_hint__() + len(self._examples)

    def propose(self, context: Context) -> Iterator[Sequence[Candidate]]:
        """Once its words are chosen, a decoder also tries each bundled definition as an example."""
        yield from super().propose(context)
        if self._examples:
            yield from demonstrate(context, self._examples)

    def suited(self, setting: Setting) -> Generator:
        """An embedder has no slots to climb through, so its instructions are raced as a grid."""
        if setting.kind != "embedder":
            return type(self)(self._own, setting)
        if self._own:
            raise SettingError(
                "--words fills the slots around a mask or a decoder's last token, and this base is "
                "read by pooling. Drop --readout, or list your prefixes for `grid --templates`."
            )
        return _Prefixes(_instructions(setting))


def read_grid(path: str | Path | None = None, encoding: str = DEFAULT_ENCODING) -> Grid:
    """Read a grid of templates, to search with.

    Args:
        path: A file with one template a line, or a TOML file of slots. By default: the built-in
            grid.
        encoding: The encoding of a file with one template a line.
    """
    if not path:
        return _BundledGrid(_toml_grid(BUNDLED / "grid.toml").templates)
    if Path(path).suffix.lower() == ".toml":
        return _toml_grid(Path(path))
    return Grid(_templates(Path(path), encoding))


def read_words(path: str | Path | None = None, encoding: str = DEFAULT_ENCODING) -> Greedy:
    """Make the greedy generator, with some lists of words in place of the built-in ones.

    Args:
        path: A TOML file of word lists, or "de" or "zh" for a bundled one.
        encoding: It has no effect, because TOML is always UTF-8.
    """
    if not path:
        return _WordLists({})
    if str(path) in LANGUAGES and not Path(path).is_file():
        return _WordLists(_bundled(f"words-{path}.toml"))
    return _WordLists(_word_lists(Path(path), read_toml(Path(path), TemplateError)))


def _instructions(setting: Setting) -> list[str]:
    """List an embedder's prompts. Without a wrapper, the first three are unlike each other."""
    lists = _bundled("instructions.toml")
    written = [text for task in setting.tasks for text in lists["instructions"][task]]
    texts = [in_domain(text, domain) for domain in (setting.domain, None) for text in written]
    if wrapper := _INSTRUCT.fullmatch(setting.documented):
        return list(dict.fromkeys(f"{wrapper[1]}{text}{wrapper[2]}" for text in texts))
    tagged = _TAG.fullmatch(setting.documented)
    tag = tagged[1] if tagged else ""
    instructions, tags = [f"{tag}{text}: " for text in texts], lists["prefixes"]
    if setting.domain:
        tags.append(f"{tag}{setting.domain}: ")
    unlike = [instructions[0], min(instructions[: len(written)], key=len), tags[0]]
    return list(dict.fromkeys(prefix + SENTENCE for prefix in [*unlike, *instructions, *tags]))


def _bundled(name: str) -> dict[str, Any]:
    return read_toml(BUNDLED / name, TemplateError)


def _toml_grid(path: Path) -> Grid:
    grid = read_toml(path, TemplateError)
    pattern = grid.pop("template", None)
    if not isinstance(pattern, str):
        raise TemplateError(
            f'{str(path)!r} needs a first line such as template = \'This {{noun}} : "[X]" means '
            "[MASK].', then [slots] with a list for each slot, such as noun = ['text', 'phrase']."
        )
    slots = _word_lists(path, grid["slots"] if isinstance(grid.get("slots"), dict) else grid)
    if DOMAIN in pattern:
        slots = {"domain": [DOMAIN]} | slots
    return Grid.from_slots(pattern, slots)


def _templates(path: Path, encoding: str) -> list[str]:
    lines = enumerate(map(str.strip, read_lines(path, encoding)), start=1)
    templates = {n: line for n, line in lines if SENTENCE in line or line[:1] not in ("", "#")}
    masked = any(MASK in template for template in templates.values())
    for number, template in templates.items():
        try:
            check_template(template, masked=masked)
        except TemplateError as error:
            raise TemplateError(f"{str(path)!r}, line {number}: {error}") from error
    return list(map(unescaped, templates.values()))


def _word_lists(path: Path, lists: dict[str, Any]) -> dict[str, list[str]]:
    for slot, words in lists.items():
        if not (isinstance(words, list) and all(isinstance(word, str) for word in words)):
            raise TemplateError(
                f"{str(path)!r}: {slot} must be a list of strings, as in {slot} = ['one', 'two']."
            )
    return lists
