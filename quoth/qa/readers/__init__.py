"""Readers: what a model makes of one window, for each question."""
