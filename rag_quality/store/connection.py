"""Opens the store, waiting for other processes, and runs SQL on it."""

import os
import re
import secrets
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import duckdb

from rag_quality.config.model import Config
from rag_quality.errors import RagQualityError, StoreError, first_line
from rag_quality.sqltext import literal, literals, query
from rag_quality.store.files import cache_file, created_whole, prepare_folder, touch_private
from rag_quality.store.keys import Keys
from rag_quality.store.leftovers import private_folder

FORMAT = 2
# Each holds a row group of text, and more than four do not fit in the default memory limit.
THREADS = min(os.cpu_count() or 1, 4)
NEW_FILE = ", storage_version 'v2.0.0'"
NO_LOG = ", recovery_mode 'no_wal_writes'"  # for a file that is of no use after a crash
REWRITE = "holds_erased_text"
Tell = Callable[[str], None]


class Store:
    """`scratch_keys` makes it a one-off's, which has no file of keys beside it."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, path: Path, scratch_keys: Keys | None = None) -> None:
        self.connection, self.path, self._scratch_keys = connection, path, scratch_keys
        self._functions: dict[str, Callable[[duckdb.DuckDBPyConnection], object]] = {}
        self._function_owners: list[object] = []
        self.is_frugal = False
        self._owner, self._free_slots = threading.get_ident(), threading.Semaphore(THREADS)

    @property
    def is_scratch(self) -> bool:
        return self._scratch_keys is not None

    @cached_property
    def keys(self) -> Keys:
        return self._scratch_keys or Keys.of_store(self.path)

    @property
    def macro_lifetime(self) -> str:
        """For macros that hold a key. Other threads see only those that are not temporary, but they are saved."""
        return "" if self.is_scratch else "temp"

    def define_hashes(self) -> None:
        values, ids = map(literal, self.keys)
        self.rows(query("store/hashes", lifetime=self.macro_lifetime, values_key=values, ids_key=ids))

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        """Another thread sees what is committed, and no macros."""
        if threading.get_ident() == self._owner:
            return self.connection.execute(sql).fetchall()
        with self._free_slots, self.connection.cursor() as cursor:
            return cursor.execute(f"set enable_progress_bar = false; use store; {sql}").fetchall()

    def columns(self, sql: str) -> dict[str, Any]:
        """As numpy arrays, for the thread that opened the store."""
        return dict(self.connection.execute(sql).fetchnumpy())

    def value(self, sql: str) -> Any:
        return self.rows(sql)[0][0]

    def setting(self, key: str) -> str | None:
        value: str | None = self.value(f"select any_value(value) from meta where key = {literal(key)}")
        return value

    def remember(self, key: str, value: str) -> None:
        self.rows(f"delete from meta where key = {literal(key)}")
        self.rows(f"insert into meta values ({literal(key)}, {literal(value)})")

    def mark_for_rewrite(self) -> None:
        """DuckDB leaves deleted values in its file, so the store is copied to a new one when it is closed."""
        self.remember(REWRITE, "yes")

    @property
    def awaits_rewrite(self) -> bool:
        return bool(self.setting(REWRITE))

    def define(self, name: str, function: Callable[..., Any], takes: list[str], gives: str, **options: Any) -> None:
        """Make a Python function callable from SQL. The options are those of DuckDB's `create_function`."""
        if name not in self._functions:
            self._functions[name] = lambda connection: connection.create_function(
                name, function, [duckdb.sqltype(kind) for kind in takes], duckdb.sqltype(gives), **options
            )
            self._functions[name](self.connection)

    def use_zone(self, zone: object) -> None:
        self.rows(f"set global timezone = {literal(str(zone))}")

    @contextmanager
    def writing_text(self) -> Iterator[None]:
        """For text, zstd is the smallest and the quickest to write. A one-off's is not worth compressing."""
        if not self.is_scratch:
            self.rows("set force_compression = 'zstd'")
        yield
        if not self.is_scratch:
            self.rows("set force_compression = 'auto'")

    def stay_frugal(self) -> None:
        """For rows that are known to be large before they have caused a failure."""
        self.rows("set threads = 1")
        self.is_frugal = True

    @contextmanager
    def frugal(self) -> Iterator[None]:
        """Slower, but in less memory."""
        self.stay_frugal()
        try:
            yield
        finally:
            self.is_frugal = False
            self.rows(f"set threads = {THREADS}")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        if not self.is_scratch:  # DuckDB would make its log readable by all
            touch_private(Path(f"{self.path}.wal"))
        self.rows("begin")
        defined = len(self._functions)
        try:
            yield
        except BaseException:
            with suppress(duckdb.Error):
                self.rows("rollback")
                # The rollback undid these, yet the connection refuses their names. A cursor has names of its own.
                self._function_owners += [
                    make(self.connection.cursor()) for make in [*self._functions.values()][defined:]
                ]
            raise
        self.rows("commit")


@contextmanager
def open_store(path: Path, config: Config, tell: Tell, *, writable: bool) -> Iterator[Store]:
    """Readers share the file and a writer has it alone. The store is made if it is not there."""
    with _explained(path, config), ExitStack() as stack:
        if not path.exists():
            _create(path, config)
        spill = Path(f"{path}.{secrets.token_hex(4)}.tmp")
        stack.enter_context(private_folder(spill, is_watched=writable))
        connection = stack.enter_context(_connect(spill, config))
        _attach_when_free(connection, path, config, tell, writable)
        store = Store(connection, path)
        if _format_of(store) < FORMAT:
            _migrate(store, config, tell, writable)
        if writable:
            store.rows(f"set allowed_paths = [{literals(map(str, _draft_files(path)))}]")
        _confine(store, config)
        try:
            yield store
        except RagQualityError:
            _finish(store, writable)
            raise
        _finish(store, writable)


@contextmanager
def open_scratch(config: Config, keys: Keys) -> Iterator[Store]:
    """A one-off's store. Its file loses its name while still empty, so that it cannot outlive the process."""
    folder = Path(tempfile.gettempdir()) / f"rag-quality-{secrets.token_hex(8)}"
    path = folder / "once.duckdb"
    with (
        _explained(path, config),
        private_folder(folder, is_watched=True),
        _connect(folder / "spill", config) as connection,
    ):
        _attach(connection, path, NEW_FILE + NO_LOG)
        with suppress(PermissionError):  # Windows keeps an open file's name
            path.unlink()
        connection.execute("pragma disable_checkpoint_on_shutdown; set wal_autocheckpoint = '1TB'")
        connection.execute("set force_compression = 'uncompressed'")
        connection.execute(schema())
        store = Store(connection, path, keys)
        _confine(store, config)
        yield store


def _confine(store: Store, config: Config) -> None:
    store.use_zone(config.timezone)
    store.rows("set enable_external_access = false")  # rules and queries reach no file and no network


@contextmanager
def _explained(path: Path, config: Config) -> Iterator[None]:
    try:
        yield
    except duckdb.OutOfMemoryException:
        raise StoreError(f"this needs more than {config.memory_limit} of memory; raise memory_limit") from None
    except (duckdb.IOException, duckdb.TransactionException, duckdb.FatalException) as error:
        raise StoreError(f"cannot use the store {path}: {first_line(error)}") from None
    except duckdb.SerializationException as error:
        raise StoreError(f"the store {path} is damaged, or from a newer rag-quality: {first_line(error)}") from None
    except duckdb.Error as error:
        raise StoreError(first_line(error)) from None
    except OSError as error:
        raise StoreError(f"cannot use the store {path}: {error.strerror}") from None


def _connect(spill: Path, config: Config) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "memory_limit": config.memory_limit,
            "preserve_insertion_order": False,
            "python_enable_replacements": False,
            "temp_directory": str(spill),
            "threads": THREADS,
            "write_buffer_row_group_count": 1,
        }
    )
    connection.execute("set enable_progress_bar = false")
    return connection


def _attach(connection: duckdb.DuckDBPyConnection, path: Path, options: str, name: str = "store") -> None:
    connection.execute(f"attach {literal(str(path.absolute()))} as {name} (type duckdb, row_group_size 16384{options})")
    connection.execute(f"use {name}")


def _draft_files(path: Path) -> list[Path]:
    return [Path(f"{path.resolve()}.rewrite{ending}") for ending in ("", ".wal", ".wal.checkpoint", ".wal.recovery")]


def _finish(store: Store, writable: bool) -> None:
    """Both files stay locked until the new one has the name. After a crash, the next writer starts this again."""
    if not (writable and store.awaits_rewrite):
        return
    cache_file(store.path).unlink(missing_ok=True)
    drafts = _draft_files(store.path)
    for leftover in drafts:
        leftover.unlink(missing_ok=True)
    others = store.rows("select name from (show tables from store) where name not in ('turns', 'spans', 'meta')")
    copies = "".join(f"insert into fresh.{name} from store.{name};" for (name,) in others)
    try:
        store.rows("checkpoint store")
        _attach(store.connection, drafts[0], NEW_FILE + NO_LOG, "fresh")
        drafts[0].chmod(0o600)
        store.rows(query("store/rewrite", other_tables=copies, mark=literal(REWRITE)))
        drafts[0].replace(store.path.resolve())
        store.rows("use memory; detach store; detach fresh")
    finally:
        for leftover in drafts:
            leftover.unlink(missing_ok=True)


def schema() -> str:
    return query("store/schema", spans=query("store/spans"), format=FORMAT)


def _create(path: Path, config: Config) -> None:
    prepare_folder(path)
    with created_whole(path) as draft, _connect(draft.parent / "spill", config) as connection:
        _attach(connection, draft, NEW_FILE)
        connection.execute(f"begin; {schema()} commit")
        connection.execute("checkpoint")


def _attach_when_free(
    connection: duckdb.DuckDBPyConnection, path: Path, config: Config, tell: Tell, writable: bool
) -> None:
    limit, deadline = config.lock_timeout.total_seconds(), None
    while True:
        try:
            return _attach(connection, path, "" if writable else ", read_only")
        except duckdb.IOException as error:
            if "Could not set lock" not in str(error):
                raise
            holder = f"process {found[1]}" if (found := re.search(r"PID (\d+)", str(error))) else "another process"
        if deadline is None:
            deadline = time.monotonic() + limit
            tell(f"Waiting up to {limit:g} s for {holder}, which has the store locked.")
        if time.monotonic() >= deadline:
            raise StoreError(f"the store {path} is still locked by {holder} after {limit:g} s; see lock_timeout")
        time.sleep(0.05)


def _migrate(store: Store, config: Config, tell: Tell, writable: bool) -> None:
    """One transaction, so a store is in the old format or the new one whenever the process ends."""

    def reopen(for_writing: bool) -> None:
        store.rows("use memory; detach store")
        _attach_when_free(store.connection, store.path, config, tell, for_writing)

    if not writable:
        reopen(for_writing=True)
    with store.transaction():
        for number in range(_format_of(store) + 1, FORMAT + 1):  # another process may have got there first
            store.rows(query(f"store/format_{number}", spans=query(f"store/format_{number}_spans")))
        store.remember("format", str(FORMAT))
    if not writable:
        reopen(for_writing=False)


def _format_of(store: Store) -> int:
    try:
        found = int(store.setting("format") or "")
    except (duckdb.CatalogException, duckdb.BinderException, ValueError):
        raise StoreError(f"{store.path} is a DuckDB file, but not a rag-quality store") from None
    if found > FORMAT:
        raise StoreError(
            f"the store {store.path} has format {found}, and this rag-quality reads up to {FORMAT}: "
            "a newer version wrote it, so upgrade rag-quality"
        )
    return found
