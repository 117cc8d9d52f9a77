"""Dates, numbers, amounts of money and durations: where a text has them, and what they are worth.

A mention is the whole printed expression. It has a value only if all of that was understood, and else None.
An amount grows from the inside: `digits`, then `figures`, `affixes` and `quantities`. A step takes in what it does not
understand too. Babel gives each locale's names and conventions, and text2num reads numbers in words.
"""
