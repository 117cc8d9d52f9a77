"""Showing other people's text on a terminal."""

import os
import sys
import unicodedata


def printable(text: str) -> str:
    """A document or a model must not be able to send the terminal commands."""
    return "".join(
        "\ufffd" if unicodedata.category(char) == "Cc" and char not in "\n\t" else char
        for char in text.replace("\r", "")
    )


def highlighted(text: str) -> str:
    if sys.stdout.isatty() and not os.environ.get("NO_COLOR"):
        return f"\x1b[1;7m{text}\x1b[0m"
    return f"[[{text}]]"


def note(message: str) -> None:
    print(printable(message), file=sys.stderr)
