"""The database that workers share: its address, its locks, and patience when it restarts.

No message quotes the URL, and no error is chained to one that might.
"""

import logging
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Self, TypeVar

from filelock import FileLock, Timeout
from optuna.exceptions import ExperimentalWarning, StorageInternalError
from optuna.storages import RDBStorage
from sqlalchemy import URL, Engine, create_engine, func, make_url, select
from sqlalchemy.exc import (
    ArgumentError,
    InterfaceError,
    OperationalError,
    PendingRollbackError,
    SQLAlchemyError,
)

from embedders import extras
from embedders.errors import RunError, SettingError, first_line
from embedders.recipe import digest

log = logging.getLogger("prompt_search")

HEARTBEAT, GRACE = 3, 20
"""A running trial gives a sign of life this often, and counts as dead after this many seconds."""
LOCK_PATIENCE = 3600  # seconds that a reader, such as optuna-dashboard, may hold a SQLite file
FAILURES = (SQLAlchemyError, StorageInternalError)
_OUTAGE = 600
_EXAMPLE = "postgresql://USER:PASSWORD@HOST/DATABASE"
# A machine that vanishes closes no connection, and would keep its locks for hours.
_KEEPALIVE = {"idle": 30, "interval": 10, "count": 3}

Value = TypeVar("Value")


class Database:
    def __init__(self, url: URL) -> None:
        self.url = url
        self.shown = URL.create(
            url.get_backend_name(), host=url.host, port=url.port, database=url.database
        ).render_as_string()
        self.was_lost = False

    @classmethod
    def at(cls, storage: str) -> Self:
        try:
            url = make_url(storage)
        except (ArgumentError, ValueError):
            url = URL.create("unknown")
        kind = url.get_backend_name()
        if kind == "sqlite" and url.database not in (None, "", ":memory:"):
            return cls.of_file(Path(str(url.database)))
        if kind not in ("postgres", "postgresql") or "@" in f"{url.host}{url.database}":
            raise SettingError(
                f"--storage is not a URL such as {_EXAMPLE} or sqlite:///FILE. "
                "In a password, write @ as %40."
            )
        extras.require("postgres", "--storage postgresql://")
        return cls(url.set(drivername="postgresql+psycopg"))

    @classmethod
    def of_file(cls, path: Path) -> Self:
        return cls(URL.create("sqlite", database=str(path.expanduser().resolve())))

    @property
    def file(self) -> Path | None:
        return Path(str(self.url.database)) if self.url.drivername == "sqlite" else None

    @contextmanager
    def connected(self, *, create: bool = True) -> Iterator[RDBStorage]:
        """Give Optuna's storage. `lock` works only within this block."""
        with ExitStack() as stack:
            try:
                if self.file and not (self.file.parent if create else self.file).exists():
                    raise FileNotFoundError("no such file or folder")
                self._engine: Engine = create_engine(self.url, **self.settings())
                stack.callback(self._engine.dispose)
                with self.lock("tables"), warnings.catch_warnings():
                    warnings.simplefilter("ignore", ExperimentalWarning)
                    storage = _Storage(self, create)
            except (*FAILURES, OSError, RuntimeError, ImportError) as error:
                raise self._error("cannot be opened", error, "Check --storage.") from None
            stack.callback(storage.engine.dispose)
            stack.callback(storage.remove_session)
            yield storage

    @contextmanager
    def lock(self, *names: str, wait: bool = True) -> Iterator[bool]:
        """Take a lock, and say whether it was free. It dies with the process or the server."""
        with ExitStack() as held:
            if self.file:
                path = self.file.with_name(f".{self.file.name}.locks") / digest(names)
                with suppress(Timeout):
                    held.enter_context(FileLock(path).acquire(-1 if wait else 0, 0.01))
                    wait = True
                yield wait
                return
            connection, key = self._engine.connect(), int(digest(names)[:15], 16)
            held.enter_context(_closing(connection))
            take = func.pg_advisory_xact_lock if wait else func.pg_try_advisory_xact_lock
            yield connection.scalar(select(take(key))) is not False

    def with_retry(self, work: Callable[[], Value]) -> Value:
        """Do `work`, and do it again for as long as the server is away."""
        first_loss = None
        while True:
            try:
                return work()
            except FAILURES as error:
                self.was_lost = True
                if self.file or not _is_outage(_cause(error)):
                    raise self._error("failed", error, "Run the command again.") from None
                if first_loss is None:
                    first_loss = time.monotonic()
                    log.warning("The database %s does not answer. Waiting for it.", self.shown)
                if time.monotonic() - first_loss > _OUTAGE:
                    advice = "Once it is back, the same command goes on."
                    raise self._error("is still away", error, advice) from None
            time.sleep(1)

    def let_hearts_beat(self) -> None:
        """After an outage every running trial looks dead, until its worker has been heard again."""
        if self.was_lost:
            self._engine.connect().close()
            self.was_lost = False
            time.sleep(2 * HEARTBEAT)

    def settings(self) -> dict[str, Any]:
        if self.file:
            return {"connect_args": {"timeout": LOCK_PATIENCE}}
        ours = {"connect_timeout": 10} | {f"keepalives_{n}": v for n, v in _KEEPALIVE.items()}
        theirs = " ".join(f"-c tcp_keepalives_{n}={v}" for n, v in _KEEPALIVE.items())
        arguments = {
            n: v for n, v in (ours | {"options": theirs}).items() if n not in self.url.query
        }
        return {"pool_pre_ping": True, "connect_args": arguments}

    def _error(self, fault: str, error: Exception, advice: str) -> RunError:
        cause = first_line(getattr(_cause(error), "orig", None) or error).rstrip(".")
        for secret in filter(None, [self.url.password, self.url.query.get("password")]):
            cause = cause.replace(str(secret), "***")
        return RunError(f"The database {self.shown} {fault}: {cause}. {advice}")


class _Storage(RDBStorage):
    def __init__(self, database: Database, create: bool) -> None:
        self._database = database
        super().__init__(
            database.url.render_as_string(hide_password=False),
            database.settings(),
            heartbeat_interval=HEARTBEAT,
            grace_period=GRACE,
            skip_table_creation=not create,
        )

    def record_heartbeat(self, trial_id: int) -> None:
        """Optuna's thread would die of the first failure, and its trial be taken for dead."""
        try:
            super().record_heartbeat(trial_id)
        except FAILURES:
            self._database.was_lost = True


def _cause(error: Exception) -> BaseException:
    return error.__cause__ or error if isinstance(error, StorageInternalError) else error


def _is_outage(error: BaseException) -> bool:
    # Optuna answers one failed query with another, in the transaction that was lost with it.
    lost = isinstance(error, OperationalError | InterfaceError | PendingRollbackError)
    return lost or getattr(error, "connection_invalidated", False)


@contextmanager
def _closing(connection: Any) -> Iterator[None]:
    try:
        yield
    finally:
        with suppress(SQLAlchemyError):  # a server that has gone has let go of the lock too
            connection.close()
