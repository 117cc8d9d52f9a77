"""From a model to a live endpoint."""
