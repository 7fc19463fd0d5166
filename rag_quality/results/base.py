"""What every result can do."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import msgspec

if TYPE_CHECKING:
    import polars

SCHEMA = 1
Tabular = tuple[Sequence[str], Sequence[Sequence[Any]]]


class Result(msgspec.Struct, frozen=True):
    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        return {"schema": SCHEMA, **msgspec.to_builtins(self, enc_hook=str, str_keys=True)}

    def table(self) -> Tabular:
        """The header and rows that `--format csv` prints."""
        raise NotImplementedError

    def to_polars(self) -> "polars.DataFrame":
        import polars

        header, rows = self.table()
        return polars.DataFrame(rows, schema=list(header), orient="row", infer_schema_length=None)


def tabulate(shape: type[msgspec.Struct], items: Sequence[msgspec.Struct]) -> Tabular:
    return shape.__struct_fields__, [msgspec.structs.astuple(item) for item in items]


class Table(Result, frozen=True):
    columns: list[str]
    rows: list[tuple[Any, ...]]

    def table(self) -> Tabular:
        return self.columns, self.rows
