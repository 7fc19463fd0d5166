"""SQL, one query a file. A name in double braces is filled in by `rag_quality.sqltext.query`."""
