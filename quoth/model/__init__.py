"""Finding, loading and quantizing a model and its tokenizer."""
