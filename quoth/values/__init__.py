"""Dates, numbers, amounts of money and durations: where a text has them, and what they are worth.

A mention is the whole printed expression. It has a value only if all of that was understood, and else None.
"""
