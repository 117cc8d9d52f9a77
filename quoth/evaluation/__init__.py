"""Scoring a model on labelled questions."""
