"""Spans: each format is a field map onto one table, and one step folds a trace's spans into its turn."""

from rag_quality.ingest.spans.folding import find_scored
from rag_quality.ingest.spans.reading import FORMAT_NAMES, define_span_macros, spans_sql

__all__ = ["FORMAT_NAMES", "define_span_macros", "find_scored", "spans_sql"]
