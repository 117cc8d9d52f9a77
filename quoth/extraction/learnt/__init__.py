"""Answering with what `quoth train` learnt about a field. It needs numpy alone."""
