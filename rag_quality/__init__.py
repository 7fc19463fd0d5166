"""Did that prompt change make our RAG agent better or worse? The Python interface is `rag_quality.api`."""

__version__ = "0.1.0"
