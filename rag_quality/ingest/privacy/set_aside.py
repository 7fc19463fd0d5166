"""Lets one statement fill two tables: its SQL hands some rows to a function, and they reach the second table later."""

import tempfile
import threading
from contextlib import ExitStack

import pyarrow

from rag_quality.sqltext import identifier
from rag_quality.store.connection import Store


class SetAside:
    """The rows are not masked, so they wait in a file that has no name, which not even a crash leaves behind."""

    def __init__(self, store: Store, table: str) -> None:
        self._store, self._table = store, table
        self._lock, self._opened = threading.Lock(), ExitStack()
        self._writer: pyarrow.RecordBatchStreamWriter | None = None
        columns = ", ".join(f"{identifier(name)} {kind}" for name, kind, *_ in store.rows(f"describe {table}"))
        store.define(
            f"set_aside_{table}", self._write, [f"STRUCT({columns})"], "BIGINT", type="arrow", side_effects=True
        )

    def fill_table(self) -> None:
        if self._writer:
            self._writer.close()
            self._file.seek(0)
            self._store.connection.register("waiting", pyarrow.ipc.open_stream(self._file).__arrow_c_stream__())
            self._store.rows(f"insert into {self._table} from waiting")
        self.clear()

    def clear(self) -> None:
        self._opened.close()
        self._writer = None

    def _write(self, rows: pyarrow.ChunkedArray) -> pyarrow.Array:
        """Return each row's `seq`."""
        table = pyarrow.Table.from_struct_array(rows)
        with self._lock:
            if not self._writer:
                self._file = self._opened.enter_context(tempfile.TemporaryFile(dir=self._store.path.parent))  # noqa: SIM115
                self._writer = pyarrow.ipc.new_stream(self._file, table.schema)
            self._writer.write_table(table)
        return table["seq"]
