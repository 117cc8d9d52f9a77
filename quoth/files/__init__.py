"""The text of files that people keep."""
