"""Asking the same questions of many files: in this process, on every core, or on a Ray cluster."""
