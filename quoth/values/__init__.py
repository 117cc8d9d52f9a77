"""Dates, numbers, amounts of money and durations: where a text has them, and what they are worth."""
