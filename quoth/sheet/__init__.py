"""The sheet: a row for each document, which `extract --fields` writes and a person corrects."""
