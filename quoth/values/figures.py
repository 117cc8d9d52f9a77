"""Whole numbers as people print them: digits or words, with their fractions and their scale words."""

import functools
import unicodedata
from collections.abc import Iterator
from decimal import Decimal

import babel
import regex
from text_to_num import Token, find_numbers

from .conventions import Excerpt, any_of, without_accents
from .digits import Figure, in_digits

_SPELT_IN = ("en", "de", "es", "fr", "it", "nl", "pt")
_WORD = regex.compile(r"\p{L}+|(?!(?<=\p{L})-\p{L})\S")
# Beside Babel's: what it has only as a letter, for another language, or not at all. Each is a power of ten.
_SCALES = {"tsd": 3, "lakh": 5, "lakhs": 5, "lac": 5, "lacs": 5, "crore": 7, "crores": 7, "mille": 3, "juta": 6}
_SCALES |= {"mn": 6, "mln": 6, "mio": 6, "bn": 9, "bln": 9, "mds": 9, "tn": 12, "trn": 12, "ribu": 3}
_SCALES |= {"\u767e": 2, "\u5343": 3, "\u4e07": 4, "\u842c": 4, "\u5104": 8, "\u4ebf": 8, "\u5146": 12}
_SCALES |= {"\ucc9c": 3, "\ub9cc": 4, "\uc5b5": 8, "\u0442\u044b\u0441": 3, "\u043c\u043b\u043d": 6}
_SCALES |= {"\u043c\u043b\u0440\u0434": 9, "tys": 3, "milyon": 6, "milyar": 9, "tri\u1ec7u": 6, "t\u1ef7": 9}
_COUNTS = {"dozen": 12, "dutzend": 12, "hundred": 100}
# What looks like a scale or a fraction's name in a language or a spelling that is not known.
SOME_SCALE = regex.compile(
    r"(?i)[ -]?(?:(?:[mb][iy]l+[ijhy]|tril+[ijhy]|quadrilli)[aeio\u00e1\u00f3]\p{L}{1,6}(?<!meters?|metres?)"
    r"|mill?|bill?(?=\.)|mld|tusen|tusind|tis|grand(?! total)|thou|(?:thousand|hundred)(?:s|ths?)|tenths|thirds)\b"
)
_ONE = regex.compile(
    r"(?ir)\b(?:(?:(?P<half>half |halbe |medio |demi-)|(?:a )?(?P<quarter>quarter[ -]))(?:an? |of an? )?"
    r"|an? |eine |une? |uma? )"
)
HALF_MORE = regex.compile(r"(?i) and a half\b| et demie?\b| y medi[oa]\b")
_PARTS = {"half": 2, "halves": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "eighth": 8, "tenth": 10}
_PART = rf"[ -](?P<part>{any_of(_PARTS)})s?\b(?: of an?\b| of one\b| of 1\b)?"
_NUMERATORS = {"a": 1, "one": 1, "two": 2, "three": 3, "five": 5, "seven": 7}
_VULGAR = r"(?P<vulgar>[\u00bc-\u00be\u2150-\u215e])"
_RATIO = r"(?P<above>\d\d?)/(?P<below>[234568]|10|16|32|64|100)(?![\d/]|[.,]\d)"
_FRACTION = regex.compile(rf"(?i) ?{_VULGAR}|(?:[ -]| and | & ){_RATIO}| and (?P<above>{any_of(_NUMERATORS)}){_PART}")
_FRACTION_ALONE = regex.compile(
    rf"{_VULGAR}|(?<![\w/.,]){_RATIO}(?= ?%| \p{{Ll}})"
    # Neither "a third" nor "three quarters" is a fraction where it counts things.
    rf"|(?i:\b(?P<above>{any_of(_NUMERATORS)})(?!(?<=\ba) (?!\w+ of (?:an?|one)\b)| (?:quarter|third)s? (?!of))"
    rf"{_PART})"
)
_NO_CENTS = regex.compile(r"(?i) and (?:no|xx)/100")
_GOES_ON = regex.compile(r",? (?:and |e |y )?")
_PLURAL = regex.compile(r"(?i)(?:\w+[ -])*(?:tens|\w+ties|hundreds|thousands|[mb]illions)|miles|cientos|milhares")
_A_HUNDRED = regex.compile(r"(?ir)\ba hundred")
_VAGUE = regex.compile(r"(?ir)\b(?:several|few|many|couple(?: of)?) ")


class _Word(Token):
    def __init__(self, word: str) -> None:
        self._word = word

    def text(self) -> str:
        return self._word


@functools.cache
def scales(languages: tuple[str, ...]) -> tuple[dict[str, Decimal], regex.Pattern[str]]:
    """What each scale word multiplies by, and a pattern for any. "Billion" and "mil" depend on the language."""
    powers: dict[str, int] = {}
    for language in reversed(languages):
        for formats in babel.Locale.parse(language).compact_decimal_formats.values():
            for size, pattern in (each for count in formats.values() for each in count.items()):
                word = regex.sub(r"[0'.]", "", pattern.pattern).strip().lower()
                is_own = language == languages[0] and language != "en"
                is_clear = len(word) >= 2 if is_own else len(word) >= 3 and word not in ("mil", "tri")
                if is_clear and "0" in pattern.pattern:
                    powers |= dict.fromkeys((word, without_accents(word)), len(size) - pattern.pattern.count("0"))
        powers |= _SCALES if language == "en" else {}
    factors = {word: Decimal(10) ** power for word, power in powers.items()}
    factors |= {word: Decimal(count) for word, count in _COUNTS.items()}
    full_stop = r"(?<=\b\p{L}{3})\.(?= ?(?-i:\p{Sc}|\p{Ll}|\p{Lu}{3}|Euro))"  # of an abbreviation
    ending = rf"(?:(?<=[\p{{Han}}\p{{Hangul}}])|(?!\p{{L}})(?:{full_stop})?)"
    return factors, regex.compile(rf"(?i)[ -]?(?P<scale>{any_of(factors)}){ending}")


def _fraction(found: regex.Match[str]) -> Decimal | None:
    if found["vulgar"]:
        above, below = map(int, unicodedata.normalize("NFKC", found["vulgar"]).split("\u2044"))
    else:
        above = _NUMERATORS.get(found["above"].lower()) or int(found["above"])
        below = int(found["below"] or _PARTS[found["part"].lower()])
    return round(Decimal(above) / below, 12) if above < below else None


def _in_words(excerpt: Excerpt) -> Iterator[Figure]:
    """Up to the scale words, which `figures` takes in the same way after words and after digits."""
    text, language = excerpt.text, excerpt.conventions.language
    factors, words = scales(excerpt.conventions.languages)[0], list(_WORD.finditer(text))
    tokens = []
    for word in words:
        is_scale = (said := word[0].lower()) in factors and said not in _COUNTS
        tokens.append(_Word("|" if is_scale else said))
        if said in factors and (one := _ONE.match(text, 0, word.start())):
            share = Decimal(1) / (2 if one["half"] else 4 if one["quarter"] else 1)
            yield Figure(one.start(), word.start() - 1, share, in_words=True)
        elif said in ("mil", "mille", "duizend", "tausend") and is_scale:  # these stand without a "one"
            yield Figure(word.start(), word.start(), Decimal(1), in_words=True)
    for each in dict.fromkeys(("en", language if language in _SPELT_IN else "en")):
        for found in find_numbers(tokens, each, 0):
            if not found.is_ordinal:
                start, end = words[found.start].start(), words[found.end - 1].end()
                is_vague = _VAGUE.match(text, 0, start) or _PLURAL.fullmatch(text, start, end)
                if article := _A_HUNDRED.match(text, 0, start + len("hundred")):
                    start = article.start()
                yield Figure(start, end, None if is_vague else Decimal(repr(found.value)), in_words=True)


def _terms(excerpt: Excerpt) -> list[Figure]:
    fractions = (Figure(*f.span(), _fraction(f), f[0][0].isalpha()) for f in _FRACTION_ALONE.finditer(excerpt.text))
    return sorted([*in_digits(excerpt), *fractions, *_in_words(excerpt)], key=lambda term: (term.start, -term.end))


class _Sum:
    """Adds up terms and scales from left to right, as in "five lakh twenty thousand"."""

    def __init__(self, excerpt: Excerpt, first: Figure) -> None:
        self._text, (self._factors, self._scale) = excerpt.text, scales(excerpt.conventions.languages)
        self.figure, self._amounts = first, list[Decimal]()
        self._understood, self._last_scale = True, Decimal(0)
        self._add(first)

    def _add(self, term: Figure) -> None:
        text, end, amount = self._text, term.end, term.amount
        in_han = regex.match(r"\p{Han}", text, pos=end)
        if amount is not None and term.doubtful_mark == "," and (self._amounts or in_han):
            amount, self.figure = amount * 1000, self.figure._replace(doubtful_mark=None)
        if fraction := _FRACTION.match(text, end):
            part = _fraction(fraction)
            end, amount = (
                fraction.end(),
                None if amount is None or part is None or amount != int(amount) else amount + part,
            )
        elif no_cents := _NO_CENTS.match(text, end):
            end = no_cents.end()
        self._understood &= amount is not None and not (self._amounts and term.doubtful_mark == ".")
        self._amounts.append(amount or Decimal(0))
        self._last_scale = Decimal(0)
        while found := self._scale.match(text, end):
            end, factor = found.end(), self._factors.get(found["scale"].lower(), Decimal(0))
            self._multiply(factor)
        if self._last_scale and (half := HALF_MORE.match(text, end)):
            end = half.end()
            self._amounts.append(self._last_scale / 2)
        if unknown := SOME_SCALE.match(text, end):
            end, self._understood = unknown.end(), False
        total = sum(self._amounts, Decimal(0)) if self._understood else None
        self.figure = self.figure._replace(end=end, amount=total, scaled=self.figure.scaled or bool(self._last_scale))

    def _multiply(self, factor: Decimal) -> None:
        part = self._amounts.pop()
        while self._amounts and self._amounts[-1] < factor:
            part += self._amounts.pop()
        self._amounts.append(part * factor)
        self._understood &= bool(factor) and self._amounts[-1] < 10**24
        self._amounts[-1] *= self._understood
        self._last_scale = factor

    def takes(self, term: Figure) -> bool:
        """Whether a term goes on with this number. If so, it is added."""
        between, scale = self._text[self.figure.end : term.start], self._scale.match(self._text, term.end)
        size = (term.amount or 0) * (self._factors.get(scale["scale"].lower(), 0) if scale else 1)
        if term.in_words and self.figure.in_words:
            if between in (" ", "-") and not self._last_scale:  # nineteen ninety-five
                self._understood = False
            elif not (_GOES_ON.fullmatch(between) and size < self._last_scale):
                return False
        elif not (size < self._last_scale and (between == "" or (between == " " and scale))):
            return False
        self._understood &= term.in_words or bool(scale) or size >= 10  # 1万5 is short for 15,000
        self._add(term)
        return True


def figures(excerpt: Excerpt) -> list[Figure]:
    """In order, and without their signs and units."""
    sums: list[_Sum] = []
    for term in _terms(excerpt):
        if not sums or (term.start >= sums[-1].figure.end and not sums[-1].takes(term)):
            sums.append(_Sum(excerpt, term))
    return [each.figure for each in sums]
