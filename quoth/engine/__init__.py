"""Forward passes of causal models, with their attention caches."""
