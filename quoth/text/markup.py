"""Markdown's markup: what a person never sees of a page, and where its headings and code stand."""

import re
from dataclasses import dataclass, field
from typing import Any

import pyromark
import regex

from .cutting import Span

_TEMPLATE_TAG = re.compile(r"\{%[^{}]{0,400}%\}|\{\{[<%][^{}]{0,400}\}\}|\{:[ .#][^{}\n]{0,200}\}|\{#[\w-]{1,80}\}")
_VARIABLE = re.compile(r"\{\{[^{}\n]{0,200}\}\}")
_MAYBE_MARKUP = re.compile(r"[*_`#>~]|\]\(|\]\[|^ {0,3}(?:--|==)", re.MULTILINE)
_BOXES = re.compile(r"^[ \t]*(?::::+|!!!)[ \t]*\w*|^ {0,3}\[[^\]\n]{1,200}\]:[ \t]*(?:https?:|[/#.]).*", re.MULTILINE)
_TAG = re.compile(
    r"<!--.{0,2000}?-->|</?(?:a|b|br|center|code|details|div|em|font|h[1-6]|hr|i|img|kbd|li|ol|p|span|strong|summary|u|ul)"
    r"(?:\s[^<>]{0,1000})?/?>",
    re.DOTALL | re.IGNORECASE,
)
_QUOTE_MARK = re.compile(r"^[ \t]*>[> ]*+(?![\d=$])", re.MULTILINE)
_FENCE = re.compile(r"^[ \t>]*(?:```|~~~).*", re.MULTILINE)
_HASHES = re.compile(r"^#+|(?<= )#+(?=\s*$)")
# Plain text has stars and underscores too: 2*3*4, __init__, [***].
_EMPHASIS = re.compile(r"(?<![^\W_])(?!__\w+__)[*_]++[\w$\"'(\[`%]")
_OPTIONS = pyromark.Options.ENABLE_YAML_STYLE_METADATA_BLOCKS


@dataclass
class Markup:
    hidden: list[Span] = field(default_factory=list)
    pairs: list[tuple[Span, Span]] = field(default_factory=list)  # a link or an emphasis, and the text inside it
    headings: list[tuple[int, int]] = field(default_factory=list)  # each one's start and level
    code: list[Span] = field(default_factory=list)
    rejected: list[Span] = field(default_factory=list)  # hidden too, and no quote may run over one
    unanswered: list[Span] = field(default_factory=list)  # labels whose boxes are all empty


def _in_ascii(text: str) -> str:
    """The same shape in one byte for each character, since the parser counts bytes."""
    shape = _VARIABLE.sub(lambda tag: "%" * len(tag[0]), _TEMPLATE_TAG.sub(lambda tag: "%" * len(tag[0]), text))
    if not shape.isascii():
        shape = regex.sub(
            r"[^\x00-\x7f]", "a", regex.sub(r"[^\x00-\x7f\w\p{Sc}]", ".", regex.sub(r"\p{Z}", " ", shape))
        )
    return shape


def _named(value: Any) -> tuple[str, Any]:
    return (value, None) if isinstance(value, str) else next(iter(value.items()))


class _Finder:
    def __init__(self, text: str, offset: int, markup: Markup) -> None:
        self._text, self._offset, self._markup = text, offset, markup
        self._is_markdown = bool(_TEMPLATE_TAG.search(text))
        self._quoted = 0  # where the outermost quotation ends
        self._if_markdown: list[Span] = []  # what plain text may hold for its own sake

    def _hide(self, start: int, end: int) -> None:
        self._markup.hidden.append((self._offset + start, self._offset + end))

    def _hide_all(self, pattern: re.Pattern[str], start: int, end: int) -> None:
        for found in pattern.finditer(self._text[start:end]):
            self._hide(start + found.start(), start + found.end())

    def _pair(self, start: int, left: int, right: int, end: int) -> None:
        self._is_markdown = True
        self._hide(start, left)
        self._hide(right, end)
        at = self._offset
        self._markup.pairs.append(((at + start, at + end), (at + left, at + right)))

    def _block(self, kind: str, details: Any, start: int, end: int) -> None:
        if kind == "Heading" and self._text.count("\n", start, end - 1) < 2:
            self._markup.headings.append((self._offset + start, int(details["level"][1])))
            if self._text[start] == "#":
                self._is_markdown = True
                self._hide_all(_HASHES, start, end)
        elif kind == "CodeBlock" and details != "Indented":  # plain text is often indented
            self._is_markdown = True
            if details["Fenced"].lower() not in ("csv", "tsv"):
                self._markup.code.append((self._offset + start, self._offset + end))
            self._hide_all(_FENCE, start, end)
        elif kind == "BlockQuote" and self._quoted <= start:
            self._quoted = end
            self._hide_all(_QUOTE_MARK, start, end)

    def find(self) -> None:
        shape, last_end = _in_ascii(self._text), 0
        for event, bounds in pyromark.events_with_range(shape, options=_OPTIONS) if _MAYBE_MARKUP.search(shape) else ():
            (name, value), start, end = _named(event), bounds["start"], bounds["end"]
            kind, details = _named(value) if name in ("Start", "End") else (name, None)
            if name == "Start":
                self._block(kind, details, start, end)
                if kind in ("Emphasis", "Strong") and _EMPHASIS.match(shape, start):
                    width = 1 + (kind == "Strong")
                    self._pair(start, start + width, end - width, end)
            elif kind in ("Link", "Image"):
                left = start + 1 + (kind == "Image")
                self._pair(start, left, max(left, last_end), end)
            elif kind == "Code":
                width = end - start - len(shape[start:end].lstrip("`"))
                if "`" not in value:  # some texts open their quotations with ``
                    self._pair(start, start + width, end - width, end)
            elif kind in ("Html", "InlineHtml"):
                self._if_markdown += (tag.span() for tag in _TAG.finditer(shape, start, end))
            elif kind == "Text" and start > last_end and shape[start - 1] == "\\":
                self._if_markdown.append((start - 1, start))
            last_end = last_end if name == "Start" else end
        self._hide_all(_TEMPLATE_TAG, 0, len(shape))
        if self._is_markdown:
            self._hide_all(_BOXES, 0, len(shape))
            for start, end in self._if_markdown:
                self._hide(start, end)


def find_markup(text: str, start: int, end: int, markup: Markup) -> None:
    """Adds that of `text[start:end]`."""
    _Finder(text[start:end], start, markup).find()
