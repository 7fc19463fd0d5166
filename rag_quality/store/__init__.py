"""The DuckDB file: creation, locking and privacy."""
