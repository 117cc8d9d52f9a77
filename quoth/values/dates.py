"""Dates, as ISO 8601. One that gives no day is a month, such as 2024-03, or a year."""

import contextlib
import functools
from collections import defaultdict
from collections.abc import Iterator
from datetime import date

import regex
from babel.dates import get_month_names
from text_to_num import alpha2digit

from .conventions import Excerpt, Mention, any_of, without_accents
from .orders import IN_DIGITS, NO_DATE, orders, readings_of
from .years import ERAS, full_year

_YEAR = r"(?P<year>[12]\d{3})(?!\d)"
_SHORT_YEAR = r"'?(?P<short>\d\d)(?![\w:%]|[.,/-]\d| (?!(?:to|and|at|in|is|for|by|until|the)\b)\p{Ll})"
# Text from a PDF often has a space inside its ordinals.
_ORDINAL = r"(?:[ ^]?(?:s ?t|n ?d|r ?d|t ?h|er|\p{Lm}{2}|\u00ba|\u00b0)\b(?:\)(?= day))?|\.(?= ?\p{L}))?"
_DAY = rf"(?P<day>\d?\d)(?!\d){_ORDINAL}"
_SPELT_DAY = r"(?P<spelt>(?:(?:twen|thir)ty[ -])?(?:first|second|third"
_SPELT_DAY += r"|(?:four|fif|six|seven|eigh|nin|ten|eleven|twelf|twentie|thirtie|\p{L}{3,5}teen)th))"
_TO = r"(?: ?(?:-|&) ?|,? (?:to|and|or|through|bis|und|au|et|al|y|tot) )"
_BY_LABEL = regex.compile(r"(?ir)\b(?:dated?|datum|fecha|data|vom|am|le)\b[\s:.]*")
_NOT_A_MONTH = r"(?!(?:in|of|by|to|for|and|or|the|from|since|until|before|after|during|im|en|em|nel|vom|bis|seit)\b)"
# Words beside a year or a month which show that it is only a piece of what was printed.
_MORE_BEFORE = regex.compile(
    rf"(?ir)\b\d\d?{_ORDINAL}[ ./-]+(?:de |of )?{_NOT_A_MONTH}\p{{L}}{{3,}}[.,]?[ /-]+(?:de )?"
    rf"|\b{_NOT_A_MONTH}(?-i:\p{{Lu}})\p{{L}}{{2,}}\.? \d\d?{_ORDINAL}, ?"
    r"|\b(?:Q[1-4]|[1-4]Q|H[12]|FY|(?:week|KW) ?\d\d?|quarter|half)(?: of|,)?[ -]?|\b\d\d?(?::\d\d)+(?: [A-Z]{3})? "
    r"|\b\d\d? \d\d?,? "
)
_DAY_BEFORE = regex.compile(r"(?ir)(?:\d|st|nd|rd|th)\W{0,3}day\W+of\W+|\d(?:st|nd|rd|th)\W+|\b\d\d?\p{L}{1,3} ")
# A cell's edge, a line's end or a scan may part a day from its month, and both from their year.
_TORN_DAY = r"(?<![\w.,:/#-])(?:[12lI]?\d|3[01])[,:]{0,2}\s"
_FIRST_DIGIT = regex.compile(r"(?r)(?:: |\b(?:on|of|dated) )[12] ")
_MORE_AFTER = regex.compile(
    r" ?(?:B\.?E\b|Q[1-4]\b|-?W\d\d)| ?[-/] ?(?:\d\d){1,2}\b|'s\b|(?:\.| m\.) \p{Ll}{3,} \d\d?\b"
)
_OTHER_ERA = regex.compile(r" ?(?:B\.?C\b(?! [A-Z]\d)|BCE\b|A\.?H\b|v\. ?Chr|\u0647\u0640)")
_HIJRI_YEAR = regex.compile(r"(?<!\d)1[34]\d\d(?!\d)")


@functools.cache
def _patterns(languages: tuple[str, ...]) -> tuple[dict[str, int], regex.Pattern[str]]:
    months = {"sept": 9, "mrz": 3, "maerz": 3, "j\u00e4nner": 1}
    for language in reversed(languages):
        for width in ("wide", "abbreviated"):
            for context in ("format", "stand-alone"):
                for number, name in get_month_names(width, context, language).items():
                    name = name.rstrip(".").lower().removeprefix("de ")
                    months |= {name: number, without_accents(name): number} if name[0].isalpha() else {}
    name = any_of(months)
    month = rf"(?<!\p{{L}})(?P<name>{name})(?!\p{{L}})"
    then_year = rf"\.? ?[,/-]? ?(?:de |del |of |in the year )?{_YEAR}"
    other_day = rf"(?P<other>\d?\d{_ORDINAL})"
    forms = (
        rf"(?<![\d.\p{{Latin}}])(?P<era>(?-i:{any_of(ERAS)})) ?(?P<reign>\d{{1,3}}|\u5143) ?[.\u5e74/] ?"
        r"(?P<month>\d?\d) ?[.\u6708/] ?(?P<day>\d?\d)(?![\d.]\d|\d) ?\u65e5?",
        rf"(?<!\d){_YEAR}(?P<mark>[./-]|\. | (?=\d\d \d\d(?! ?\d\d?\b(?!:))))"
        r"(?P<month>[01]?\d)(?P=mark)(?P<day>[0-3]?\d)(?!\d)",
        rf"(?<!\d){_YEAR} ?[\u5e74\ub144]"
        r"(?: ?(?P<month>\d?\d) ?[\u6708\uc6d4](?: ?(?P<day>\d?\d) ?[\u65e5\uc77c\u53f7])?)?",
        rf"(?<![\w.-]){_YEAR}(?:\.? |[/-])?{month}\.?[ /-]?(?P<day>\d?\d)(?![\w:]|[,./]\d|,? \d{{4}})",
        rf"(?:\b{other_day}(?:\.?-| ?- ?(?=\d\d?\.\d\d?\.)))?{IN_DIGITS}",
        rf"(?:\((?=\d\d?\w\w\) day))?\b(?:{other_day}\.?{_TO})?(?:{_DAY}|{_SPELT_DAY}(?= ))"
        rf"(?: ?day)?,?[ /.-]{{0,3}}(?:of |de )?{month}(?:{then_year}|\.?,?[ /-]?{_SHORT_YEAR})?",
        rf"{month}\.?[ /-]?(?:the )?(?:{_DAY}(?![.,:]\d(?!\d{{3}}))|{_SPELT_DAY}\b)"
        rf"(?:{then_year}|{_TO}{other_day}(?!\d| ?{name}\b|[/:.]\d)(?:{then_year})?|(?:[/-]|, ?){_SHORT_YEAR})?",
        rf"(?:\b(?P<other>{name})\.?{_TO})?{month}(?:{then_year}|\.? ?'(?P<short>\d\d)\b)",
        r"(?<![\w./-])(?:(?P<year>(?:19|20)\d\d)[/-](?P<month>0[1-9]|1[0-2])"
        r"|(?P<month>0?[1-9]|1[0-2])[/.-](?P<year>(?:19|20)\d\d))"
        r"(?![\w%]|[./ -]\d)",
        r"(?<![\w./-])(?P<packed>(?P<year>(?:19|20)\d\d)(?P<month>[01]\d)(?P<day>[0-3]\d))(?![\w-])",
        r"(?<![\w.,/\p{Sc}#-])(?<!\p{Sc} )(?P<year>1[0-9]\d\d|20\d\d)"
        r"(?![\w%]|[.,]\d|[/-](?!(?:\d\d){1,2}\b(?![/-]))\d)",
    )
    return months, regex.compile("|".join(f"(?:{form})" for form in forms), regex.IGNORECASE)


@functools.cache
def _torn_off(languages: tuple[str, ...]) -> tuple[regex.Pattern[str], regex.Pattern[str]]:
    """What ends before a month that has lost its day, and before a year that has lost its month."""
    month = rf"(?<!\p{{L}})(?=\p{{Lu}})(?i:{any_of(_patterns(languages)[0])})[.,:]{{0,2}}\s"
    return regex.compile(f"(?r){_TORN_DAY}"), regex.compile(f"(?r){month}(?:{_TORN_DAY})?")


def _is_a_piece(excerpt: Excerpt, at: int, *, has_month: bool) -> bool:
    before_month, before_year = _torn_off(excerpt.conventions.languages)
    pattern = before_month if has_month else before_year
    torn = pattern.match(excerpt.conventions.model_text.text, 0, excerpt.in_model_text(at))
    return bool(torn or _DAY_BEFORE.match(excerpt.label(at)))


def _iso(year: int | None, month: int, day: int) -> str | None:
    with contextlib.suppress(ValueError):
        return date(year, month, day).isoformat() if year else None
    return None


def _in_digits(excerpt: Excerpt, found: regex.Match[str]) -> str | None:
    """The one date that three numbers can be, or the one in the order that the document keeps."""
    readings = set()
    for year, month, day in orders(excerpt, found):
        readings.add(_iso(full_year(excerpt, found.start(), year), int(month), int(day)))
    return readings.pop() if len(readings) == 1 else None


def _value(excerpt: Excerpt, found: regex.Match[str], months: dict[str, int]) -> str | None:
    said, at = defaultdict(str, found.groupdict("")), found.start()
    is_hijri = (said["first"] or said["mark"]) and _HIJRI_YEAR.search(found[0])  # no medieval date is put in digits
    if said["other"] or is_hijri:
        return None
    if said["first"]:
        return _in_digits(excerpt, found)
    if said["era"]:
        reign = int(said["reign"]) if said["reign"].isdecimal() else 1
        return _iso(ERAS[said["era"]] + reign, int(said["month"]), int(said["day"]))
    year = full_year(excerpt, at, said["year"] or said["short"]) if said["year"] or said["short"] else None
    month = months.get(said["name"].lower()) or int(said["month"] or 0)
    if said["day"] or said["spelt"]:
        day = said["day"] or regex.sub(r"\D", "", alpha2digit(said["spelt"].lower(), "en", 0))
        is_torn = regex.match(r"\d \p{L}", found[0]) and _FIRST_DIGIT.match(excerpt.text, 0, at)  # 1 3 July
        return None if is_torn else _iso(year, month, int(day or 0))
    if not year or month > 12 or _is_a_piece(excerpt, at, has_month=bool(month)):
        return None
    return f"{year:04}-{month:02}" if month else f"{year:04}"


def _is_date(excerpt: Excerpt, found: regex.Match[str]) -> bool:
    name, at = found["name"] or "", found.start()
    if found["first"]:
        label = excerpt.label(at)
        is_a_clause = regex.fullmatch(r"\d\d?\.\d\.\d\d", found[0]) and not _BY_LABEL.match(label)
        return bool(readings_of(found)) and not is_a_clause and not NO_DATE.match(label)
    if found["packed"]:
        return bool(_BY_LABEL.match(excerpt.label(at)))
    if found["era"]:
        return not found["era"].isascii() or excerpt.conventions.language in ("ja", "zh")
    # Without a year, "may 5" and "5 set" are more often words.
    has_year = found["year"] or (found["short"] and " " not in found[0])
    return bool(not name or has_year or name[0].isupper() or len(name) > 4)


def find_dates(excerpt: Excerpt) -> Iterator[Mention]:
    text, (months, pattern), reached = excerpt.text, _patterns(excerpt.conventions.languages), 0
    while found := pattern.search(text, reached):
        (start, end), value = found.span(), functools.partial(_value, excerpt, found, months)
        if not _is_date(excerpt, found):
            reached = found.end("era") if found["era"] else end
            continue
        before = _MORE_BEFORE.match(text, reached, start) if found["year"] == found[0] else None
        after = _OTHER_ERA.match(text, end) or (_MORE_AFTER.match(text, end) if found["year"] == found[0] else None)
        mention = Mention(start, end, value).widened(before, after)
        yield mention
        reached = mention.end
