"""Per-item outputs, kept across runs so that no recipe is scored twice on the same data."""

import logging
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from embedders.errors import RunError, SettingError
from embedders.files import CACHE_VARIABLE, cache_folder

log = logging.getLogger("prompt_search")

LIMIT_VARIABLE = "PROMPT_SEARCH_CACHE_MB"
_DEFAULT_MEGABYTES = 256
_FORMAT = 1
_SCHEMA = """
    PRAGMA auto_vacuum = FULL;
    CREATE TABLE IF NOT EXISTS outputs (key TEXT PRIMARY KEY, used REAL, value BLOB);
    CREATE INDEX IF NOT EXISTS by_use ON outputs (used);
"""


@dataclass(frozen=True)
class CacheInfo:
    path: str
    entries: int
    bytes: int
    limit_bytes: int


class Cache:
    """When it is full, it drops what was used longest ago. Its failure never stops a command."""

    def __init__(self, *, enabled: bool = True) -> None:
        self.path = cache_folder() / f"outputs-{_FORMAT}.db"
        self.limit = _limit()
        self._enabled = enabled and self.limit > 0

    def get(self, key: str) -> bytes | None:
        if self._enabled:
            with self._open() as db:
                db.execute("UPDATE outputs SET used = ? WHERE key = ?", (time.time(), key))
                for (value,) in db.execute("SELECT value FROM outputs WHERE key = ?", (key,)):
                    return bytes(value)
        return None

    def put(self, key: str, value: bytes) -> None:
        if self._enabled:
            with self._open() as db:
                db.execute("REPLACE INTO outputs VALUES (?, ?, ?)", (key, time.time(), value))
                oldest = "SELECT key FROM outputs ORDER BY used LIMIT 1"
                while _size(db) > self.limit:
                    if not db.execute(f"DELETE FROM outputs WHERE key = ({oldest})").rowcount:
                        break

    def info(self) -> CacheInfo:
        entries = size = 0
        if self.path.is_file():
            size = self.path.stat().st_size
            with self._open() as db:
                entries = db.execute("SELECT count(*) FROM outputs").fetchone()[0]
        return CacheInfo(str(self.path), entries, size, self.limit)

    def clear(self) -> None:
        try:
            self.path.unlink(missing_ok=True)
        except OSError as error:
            raise RunError(f"Cannot remove {str(self.path)!r}: {error.strerror}.") from error

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            db = _connect(self.path)
        except (OSError, sqlite3.Error) as error:
            self._give_up(error)
            db = _connect(":memory:")
        try:
            with closing(db), db:
                yield db
        except sqlite3.Error as error:
            self._give_up(error)

    def _give_up(self, error: Exception) -> None:
        self._enabled = False
        log.warning(
            "Going on without the cache at %s: %s. `prompt-search cache --clear` resets it, "
            "and %s moves it.",
            *(self.path, error, CACHE_VARIABLE),
        )


def _connect(path: Path | str) -> sqlite3.Connection:
    db = sqlite3.connect(path, timeout=30)
    db.executescript(_SCHEMA)
    return db


def _size(db: sqlite3.Connection) -> int:
    pages, free, size = (
        int(db.execute(f"PRAGMA {name}").fetchone()[0])
        for name in ("page_count", "freelist_count", "page_size")
    )
    return (pages - free) * size


def _limit() -> int:
    value = os.environ.get(LIMIT_VARIABLE) or str(_DEFAULT_MEGABYTES)
    if not value.isdecimal():
        raise SettingError(f"{LIMIT_VARIABLE}={value!r} is not a whole number of megabytes.")
    return int(value) * 1_000_000
