"""The heading of the section that holds each sentence, for evidence. None is better than a wrong one."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

from .blocks import GUESSED_LEVEL

_NUMBER = regex.compile(
    r"(?:(?i:section|article|clause|§)\s?(?<number>\d{1,3}(?:\.\d{1,3})*|[IVXL]+)\b"
    r"|(?<number>\d{1,2}(?:\.\d{1,2})+|\d{1,2}(?=\.)))\.?(?!\d)[\s:\u2013\u2014-]*+(?!\p{Ll})"
)
_LETTER = regex.compile(r"\([a-z]{1,4}\) ")
_SMALL_WORD = "a|an|and|as|at|by|for|from|in|of|on|or|the|to|upon|with|&"
_TITLE = regex.compile(
    rf"\p{{Lu}}[^\s.:]*+(?: (?:\p{{Lu}}[^\s.:]*+|{_SMALL_WORD})){{0,11}}(?<=\w\w\w\W?)(?:\.(?= |$)|(?=:|$))"
)
_OPENING = regex.compile(r"(?i)recitals?|witnesseth|preamble|background|(?:tableof)?contents")
_OPERATIVE = regex.compile(r"(?i)now,? therefore|in witness whereof")
_ANNEX = regex.compile(r"(?i:exhibit|schedule|annex|appendix|attachment) \W?[\p{Lu}\d]")
_OF_A_DOCUMENT = regex.compile(r"(?i)\b(?:agreement|contract|lease|invoice|receipt|exhibit)\b")
_NO_HEADING = regex.compile(
    r"(?i)^\d{2,}\S* \w|\d{5}|\d, \d{4}|^(?:and|between|by|among|to)$|\b(?:inc|llc|ltd|corp|gmbh|plc)\b|\w company\b"
)
_INTRODUCTION = 3  # sentences between a heading and its first clause


class Line(NamedTuple):
    """A segment, as far as this needs it."""

    text: str
    level: int
    kind: str
    opens_block: bool


class _Section(NamedTuple):
    title: str | None
    at: int
    number: tuple[str, ...] = ()


def _number(line: Line) -> tuple[str, ...]:
    found = _NUMBER.match(line.text) if line.opens_block else None
    return tuple(found["number"].removesuffix(".0").split(".")) if found else ()


def _follows(number: tuple[str, ...], last: tuple[str, ...]) -> bool:
    if not (last and number[0].isdigit() and last[0].isdigit()) or len(number) > 1:
        return True
    return 0 < int(number[0]) - int(last[0]) <= 3


class _Outline:
    def __init__(self, lines: Sequence[Line]) -> None:
        self._lines, self._numbers = lines, [*map(_number, lines), ()]
        self._stated: str | None = None
        self._open: list[_Section] = []
        self._last: tuple[str, ...] = ()
        self._next: list[tuple[str, ...]] = []  # for each line, the next clause's number
        for number in reversed(self._numbers):
            self._next.append(number or (self._next or [()])[-1])
        self._next.reverse()

    def _title(self, at: int) -> str | None:
        """That of a clause. A short item of a list has none."""
        text, after = self._lines[at].text, self._lines[at + 1 : at + 2]
        start = len(text) - len(_NUMBER.sub("", text, count=1))
        if start == len(text) and after and not self._numbers[at + 1]:  # its title stands after it
            text, start = f"{text} {after[0].text}", start + 1
        elif self._lines[at].level:
            return text
        title = _TITLE.match(text, start, start + 120)
        is_listed = len(self._numbers[at + 1]) == len(self._numbers[at]) or not after
        return text[: title.end()] if title and not (is_listed and title.end() == len(text)) else None

    def _clause(self, at: int, number: tuple[str, ...]) -> None:
        title = self._title(at)
        if not (title or _follows(number, self._last)):
            return  # a list within a clause
        reach = _INTRODUCTION if {*number} == {"1"} else 0

        def holds(section: _Section) -> bool:
            if section.number:
                is_part = not section.number[0].isdigit() and number[0].isdigit()  # as in Article IV
                return is_part or (section.number == number[: len(section.number)] and section.number != number)
            is_opening = _OPENING.fullmatch(regex.sub(r"\W", "", section.title or ""))
            leads = self._next[section.at] != number or at - section.at <= 1 + reach
            return leads and not is_opening and not _LETTER.match(section.title or "")

        self._open, self._last = [*filter(holds, self._open), _Section(title, at, number)], number

    def _is_heading(self, at: int) -> bool:
        """And not a title, a name, or a line of an address."""
        text, after = self._lines[at].text, self._lines[at + 1 : at + 2]
        is_title = _OF_A_DOCUMENT.search(text) and not (self._last or self._open)
        if not after or is_title or _NO_HEADING.search(text):
            return False
        if self._numbers[at + 1] or self._lines[at].level > GUESSED_LEVEL:
            return True
        goes_on = self._last and self._next[at] and _follows(self._next[at], self._last)
        is_within = goes_on or any(each.number and each.title for each in self._open)
        has_body = after[0].kind != "prose" or after[0].text.count(" ") > 4 or after[0].text.endswith((".", ":"))
        return not is_within and has_body and after[0].level in (0, GUESSED_LEVEL + 1)

    def _take(self, at: int, line: Line) -> None:
        if 0 < line.level < GUESSED_LEVEL:
            self._stated, self._open, self._last = line.text, [], ()
        elif number := self._numbers[at]:
            self._clause(at, number)
        elif line.opens_block and _LETTER.match(line.text):
            self._open = [each for each in self._open if not _LETTER.match(each.title or "")]
            self._open += [_Section(line.text, at)] * bool(line.level)
        elif _ANNEX.match(line.text) and line.opens_block and len(line.text) < 80:
            self._open, self._last = [], ()
        elif line.level and self._is_heading(at):
            is_own = self._open and self._open[-1].at == at - 1 and self._open[-1].number  # the title of that number
            kept = [
                each for each in self._open if line.level > GUESSED_LEVEL and self._lines[each.at].level < line.level
            ]
            self._open = self._open if is_own else [*kept, _Section(line.text, at)]
        elif _OPERATIVE.match(line.text):
            self._open = []

    def headings(self) -> Iterator[str | None]:
        for at, line in enumerate(self._lines):
            self._take(at, line)
            titles = [each.title for each in self._open if each.title and not (line.level and each.at == at)]
            yield titles[-1] if titles else self._stated


def headings_of(lines: Sequence[Line]) -> list[str | None]:
    return list(_Outline(lines).headings())
