"""Choices without labels: judged by a causal model, or picked from the text by an encoder."""
