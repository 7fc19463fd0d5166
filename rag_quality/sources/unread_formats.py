"""Formats that people may well try, and that are not read. Each is named, with what to do instead."""

import re
from collections.abc import Iterable

from rag_quality.errors import SourceError

AS_OTLP = "export the traces as OTLP/JSON"
AS_TABLE = "save its results as a table with a row for each case"
BINARY = (
    (rb"\x28\xb5\x2f\xfd|.{4}\x28\xb5\x2f\xfd", "compressed with zstd", "unpack it, or use gzip"),
    (rb"BZh\d1AY&SY", "compressed with bzip2", "unpack it, or use gzip"),
    (rb"\xfd7zXZ\0", "compressed with xz", "unpack it, or use gzip"),
    (rb".{257}ustar", "a tar archive", "unpack it"),
    (rb"\xd0\xcf\x11\xe0", "an Excel 97 workbook, or one with a password", "save it as .xlsx or CSV"),
    (
        rb".{8}DUCK[\0-\xff]\0",
        "a DuckDB database",
        "copy its table to Parquet, or name a rag-quality store with --store",
    ),
    (rb"ARROW1", "an Arrow file", "save it as Parquet"),
    (rb"Obj\x01", "an Avro file", "save it as Parquet"),
    (rb"\x80[\x02-\x05]", "a Python pickle", "save it as Parquet or JSON Lines"),
    # A request's first field, its resource and that one's first attribute, perhaps after the Collector's length prefix.
    (rb"(\0.{3})?(\n[\x80-\xff]{0,3}[\0-\x7f]){3}\n[\x01-\x7f][a-z]+\.[a-z]", "OTLP in its binary form", AS_OTLP),
    (rb"(?i)\s*<(\?xml|!doctype|html)", "XML or HTML", "save the traces as JSON Lines or CSV"),
)
# The keys that the document has at its top, and those that it has at any depth.
JSON = (
    ((), ("traceID", "spanID", "operationName"), "Jaeger's own JSON", AS_OTLP),
    (("traceId", "localEndpoint"), (), "Zipkin's JSON", AS_OTLP),
    (("resourceMetrics",), (), "OTLP metrics", "export traces"),
    ((), ("evalId", "results", "prompts"), "a promptfoo result file", AS_TABLE),
    ((), ("testCases", "metricsData"), "a deepeval result file", AS_TABLE),
    (("info", "data"), ("mlflow.spanType",), "an MLflow trace", AS_OTLP),
    (("hits",), ("_source", "_index"), "an Elasticsearch response", "save each hit's _source as a line"),
)


def refuse_binary(part: str, head: bytes) -> None:
    for pattern, name, advice in BINARY:
        if re.match(pattern, head, re.DOTALL):
            raise _refusal(part, name, advice)


def refuse_json(part: str, keys: Iterable[str], head: bytes) -> None:
    for at_top, anywhere, name, advice in JSON:
        if {*at_top} <= {*keys} and all(re.search(rf'(?<!\\)"{key}"\s*:'.encode(), head) for key in anywhere):
            raise _refusal(part, name, advice)


def _refusal(part: str, name: str, advice: str) -> SourceError:
    return SourceError(f"{part} is {name}, which rag-quality does not read; {advice}")
