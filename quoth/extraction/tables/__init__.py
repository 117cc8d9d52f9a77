"""Rows: finding the tables of a document, their items, and the columns that were asked for."""
