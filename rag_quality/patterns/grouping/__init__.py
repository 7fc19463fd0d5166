"""Groups questions by intent: by wording, with an embedding model, or with a language model."""
