"""What is printed on both sides of a figure as a part of it: signs, brackets, currency, scale and percent."""

import functools
from dataclasses import dataclass, field
from decimal import Decimal

import regex

from .conventions import Excerpt, any_of
from .currencies import Codes, names_in, whose_dollars
from .digits import Figure
from .figures import SOME_SCALE, scales

_LETTERS = {"k": 3, "K": 3, "m": 6, "M": 6, "mm": 6, "MM": 6, "b": 9, "B": 9}
_LETTERS |= {"rb": 3, "L": 5, "mi": 6, "jt": 6, "bi": 9, "Md": 9}
# A scale's letter that is joined to its currency, as in TEUR and MSEK.
_SCALED = r"(?:(?P<size>[TkKM])(?P<unit>\u20ac|EUR|CHF|USD|GBP|SEK|NOK|DKK)|(?P<size>[tmM])(?P<unit>kr))(?!\p{L})"
_COINS = {"p": "GBP", "pence": "GBP", "paise": "INR", "sen": "MYR", "\u00a2": "", "c": "", "cent": "", "cents": ""}
_REACH = 40  # characters on each side
_END = r"(?= *(?:$|\n|[.,;)](?!\d)))"  # of a cell, a line or a clause
# Each kind of affix is a group. Those on the left are matched backwards.
_BEFORE = (
    rf"(?P<scaled>\b{_SCALED} {{0,2}})",
    r"(?P<currency>{currency}(?:(?<=\p{L})\.)? {0,2})",
    r"(?P<signed>{currency}-)",
    r"(?P<unclear>\u00b1 ?|\+/- ?|(?i:plus or minus) |(?<=:)-|(?<=^|: +|\n)\u2014"
    r"|(?<=\p{Sc} ?)[lIO][.,]?)",  # a scan's letter for a digit
    r"(?P<minus>(?<![\p{Latin}\d)%-])-|\u2212 ?|(?<=^|[:=(] +)- |\b(?:CR|Cr)\.? "
    r"|(?:\( ?[-\u2212] ?\)|\./\.) *|\b(?i:(?<!\d )minus|negative|moins) +)",
    r"(?P<triangle>[\u25b2\u25b3\u25bc\u25bd] ?)",
    r"(?P<plus>(?<![\w)%])\+)",
)
_AFTER = (
    r"(?P<no_cents>[.,:/](?:--?|\u2014|=)(?!\d))",
    r"(?P<percent> ?(?:%|\u066a|(?i:per ?cent|pct|prozent|pour ?cent|por ?ci?ento|procent)\b))",
    rf"(?P<scaled> ?{_SCALED})",
    rf"(?P<letter> ?(?P<size>{any_of(_LETTERS)})(?:(?=\p{{Sc}})|(?![\w&/'\u00b2\u00b3]|-\p{{L}}|\.\p{{Lu}})))",
    r"(?P<cents> ?(?P<coin>\u00a2|(?i:cents?|pence|paise|sen)\b)|(?P<coin>[pc])(?![\w&/-]|\.\w))",
    r"(?P<currency> ?(?:(?<=\p{L}\.? )(?:de |d'|di ))?{currency})",
    rf"(?P<whose> (?P<country>{{countries}})(?:{_END}|(?<=[A-Z.]{{2}})(?![\w$])))",
    r"(?P<credit> ?(?:CR|Cr|cr)\b(?![-/#]?\d)| ?\((?i:cr|credit|minus|neg)\)| in credit\b)",
    rf"(?P<minus>(?: ?\([-\u2212]\)| (?i:neg)\b){_END}| (?:degrees? )?below zero\b)",
    r"(?P<debit> ?(?:DR|Dr)\b(?!\.? \p{Lu}\p{Ll}))",
    rf"(?P<minus>[-\u2212](?:{_END}|(?= +[-(\p{{Sc}}\p{{Lu}}]| +\d[\d.,]*[.,]\d|\p{{Sc}}(?! ?\d))))",
    rf"(?P<unclear> [-\u2212]{_END}|-(?= (?!to |and |or |bis |und )\p{{Ll}})"
    r"| ?(?:O/?D\b|\u2030)|(?: (?i:credit|overdrawn|soll|haben|gutschrift|guthaben)"
    r"|(?<=,\d\d(?: ?\u20ac| EUR)?) ?[SH])(?=\.?$|\.?\n))",
)
_IN_A_FIGURES_PLACE = regex.compile(r"(?r)(?:^|[:\n=]|\b(?:is|was|were|are|of|to|at|from|ist|est)) *")
_OPENING = regex.compile(r"(?r)\( ?|<|\[")
_CLOSING = {"(": regex.compile(r" ?\)"), "<": regex.compile(">"), "[": regex.compile(r"\]")}
_FIGURE_BEFORE, _FIGURE_AFTER = regex.compile(r"(?r)\d[.,]\d+\)? +"), regex.compile(r" +[-(\p{Sc}]*\d")
_NEXT_FIGURE = regex.compile(
    r"(?P<gap>\.? {0,2})(?:-|(?P<bracket>\())?(?P<digits>\d++(?:[.,']\d++| \d{3}\b)*+)[-)]?(?P<rest> ?\S{0,12})"
)
_CENTS_AFTER = regex.compile(rf"(?P<apart> ?)(?P<cents>\d\d)(?:{_END}|(?<=\p{{Sc}}\d\d)\b)")
_OF_A_PRICE = regex.compile(r"(?i)(?:\b(?:price|cost|total|fee|charge|amount|pay|change|only)\w*|\u00a3)\D*$")
_LIKE_MONEY = regex.compile(r"[\d.,' ]*\d[.,]\d\d|\d{1,3}(?:[.,']\d{2,3})*[.,']\d{3}")


@dataclass
class Quantity:
    start: int
    end: int
    figure: Figure
    amount: Decimal | None  # without its sign. None if it was not all understood
    scaled: bool
    currencies: list[Codes] = field(default_factory=list)  # what each of its signs may mean
    percent: bool = False
    negative: bool = False
    in_cents: bool = False
    suffix: str = ""  # letters that are joined to its end, as in 31kg

    @property
    def signed(self) -> Decimal | None:
        return -self.amount if self.amount and self.negative else self.amount

    @property
    def has_unit(self) -> bool:
        return bool(self.currencies) or self.percent

    def negate(self) -> None:
        """Two minus signs, as in -5 CR, may cancel or may repeat."""
        self.amount, self.negative = None if self.negative else self.amount, True

    def scale(self, factor: Decimal | int | None) -> None:
        self.amount = None if self.amount is None or factor is None or self.scaled else self.amount * factor
        self.scaled = True


def looks_like_money(text: str, figure: Figure) -> bool:
    return bool(_LIKE_MONEY.fullmatch(text, figure.start, figure.end))


@functools.cache
def _patterns(currency: str) -> tuple[regex.Pattern[str], regex.Pattern[str]]:
    before, after = (
        "|".join(affixes).replace("{currency}", currency).replace("{countries}", any_of(whose_dollars()))
        for affixes in (_BEFORE, _AFTER)
    )
    return regex.compile(f"(?r){before}"), regex.compile(after)


def _factor(letter: str) -> int:
    return int(10 ** _LETTERS.get(letter, 3))  # T is for thousand


def _is_word(name: str) -> bool:
    return name.islower() and len(name) > 3


class Affixes:
    """Grows a figure into its `quantity`, an affix at a time, and never left of `floor`."""

    def __init__(self, excerpt: Excerpt, figure: Figure, floor: int) -> None:
        self._excerpt, self._text, self._floor = excerpt, excerpt.text, max(floor, figure.start - _REACH)
        self._names = names_in(excerpt.conventions)
        self._before, self._after = _patterns(self._names.pattern)
        self.quantity = Quantity(figure.start, figure.end, figure, figure.amount, figure.scaled)

    def grow(self) -> Quantity:
        while self._take_left() or self._take_right() or self._take_scale() or self._take_brackets():
            pass
        return self.quantity

    def _take_left(self) -> bool:
        found, quantity = self._before.match(self._text, 0, self.quantity.start), self.quantity
        if not found or found.start() < self._floor or _is_word(found["name"] or ""):
            return False
        if found["scaled"]:
            quantity.scale(_factor(found["size"]))
        if found["signed"]:
            if found["name"].isalpha() and not looks_like_money(self._text, quantity.figure):  # a code: RM-100
                return False
            quantity.negate()
        if name := found["name"] or found["unit"]:
            quantity.currencies.append(self._names.of(name))
        elif found["minus"] or (found["triangle"] and self._is_japanese_minus(found[0][0])):
            quantity.negate()
        elif not found["plus"]:
            quantity.amount = None
        quantity.start = found.start()
        return True

    def _is_japanese_minus(self, triangle: str) -> bool:
        """Elsewhere a triangle that points up is a rise."""
        near = self._text[max(0, self.quantity.start - 20) : self.quantity.end + 4]
        in_japanese = regex.search(r"[\u5186\u00a5]", near) or self._excerpt.conventions.language == "ja"
        return triangle in "\u25b2\u25b3" and bool(in_japanese)

    def _take_right(self) -> bool:
        found, quantity = self._after.match(self._text, self.quantity.end), self.quantity
        if not found or found.start() > quantity.figure.end + 2 * _REACH:
            return False
        if found["currency"]:
            return self._take_currency(found)
        if found["letter"]:
            return self._take_letter(found)
        if found["percent"]:
            quantity.percent = True
        elif found["scaled"]:
            quantity.scale(_factor(found["size"]))
            quantity.currencies.append(self._names.of(found["unit"]))
        elif found["whose"]:
            code = whose_dollars()[found["country"]]
            if not any(code in codes for codes in quantity.currencies):
                return False
            quantity.currencies.append(frozenset([code]))
        elif found["cents"]:
            if quantity.has_unit or (len(found["coin"]) == 1 and found["coin"].isalpha() and not self._is_a_price()):
                return False
            code = _COINS[found["coin"].lower()]
            quantity.currencies.append(frozenset([code]) if code else self._names.of("$") | {"EUR"})
            quantity.amount, quantity.in_cents = quantity.amount and quantity.amount / 100, True
        elif found["credit"] or found["minus"]:
            quantity.negate()
        if found["unclear"] or (found["credit"] and self._may_be_crore(found[0])):
            quantity.amount = None
        quantity.end = found.end()
        return True

    def _is_a_price(self) -> bool:
        """50p is as often a time or a count of pages."""
        return bool(_OF_A_PRICE.search(self._excerpt.label(self.quantity.start)))

    def _may_be_crore(self, mark: str) -> bool:
        """With rupees, Cr is as often ten million, unless the figure is written out as in a statement."""
        quantity, locale = self.quantity, self._excerpt.conventions.locale
        in_rupees = any("INR" in codes for codes in quantity.currencies) or (locale and locale.territory == "IN")
        written_out = regex.search(r",.*\.\d\d", self._text[quantity.start : quantity.end])
        return bool(in_rupees and "credit" not in mark.lower() and not written_out)

    def _take_currency(self, found: regex.Match[str]) -> bool:
        quantity, name = self.quantity, found["name"]
        is_apart, is_whole = found[0][0] == " ", self._text[quantity.start : quantity.end].lstrip("-").isdecimal()
        cents = _CENTS_AFTER.match(self._text, found.end()) if is_whole else None
        cents = cents if cents and (cents["apart"] or not is_apart) else None
        if cents:  # 12€50, but 2 € 50 may be two at fifty
            is_sure = quantity.amount is not None and (_is_word(name) or not is_apart)
            quantity.amount = (quantity.amount or 0) + Decimal(cents["cents"]) / 100 if is_sure else None
        elif quantity.percent or (not _is_word(name) and self._opens_next_figure(found)):
            return False
        quantity.currencies.append(self._names.of(name))
        quantity.end = (cents or found).end()
        return True

    def _opens_next_figure(self, currency: regex.Match[str]) -> bool:
        """For a currency that stands between two figures."""
        after, quantity = _NEXT_FIGURE.match(self._text, currency.end()), self.quantity
        if not after or not after["gap"]:
            return bool(after)
        if after["rest"].strip().startswith(currency["name"]):  # that one has its own
            return bool(quantity.currencies)
        is_a_count = not _LIKE_MONEY.fullmatch(after["digits"]) and (
            looks_like_money(self._text, quantity.figure) or regex.match(r" \p{Ll}", after["rest"])
        )
        return not is_a_count and not (after["bracket"] and not quantity.currencies)

    def _take_letter(self, found: regex.Match[str]) -> bool:
        """5m is a length, and $5m is five million. A receipt's `$3.49 B` may end in the letter of its tax."""
        quantity, letter, is_apart = self.quantity, found["size"], found[0][0] == " "
        then = self._after.match(self._text, found.end())
        before_currency = then and then["currency"]
        if not (quantity.currencies or before_currency or (letter in ("k", "K", "M") and not is_apart)):
            return False
        if letter == "L" and not any("INR" in codes for codes in quantity.currencies):  # a lakh, or else a litre
            return False
        may_be_a_tax = is_apart and not before_currency and looks_like_money(self._text, quantity.figure)
        quantity.scale(None if may_be_a_tax else _factor(letter))
        quantity.end = found.end()
        return True

    def _take_scale(self) -> bool:
        """One that a bracket or a currency parts from its figure, as in $(1.2) million."""
        quantity, (factors, pattern) = self.quantity, scales(self._excerpt.conventions.languages)
        found = pattern.match(self._text, quantity.end)
        unknown = found or SOME_SCALE.match(self._text, quantity.end)
        if not unknown or quantity.end > quantity.figure.end + _REACH:
            return False
        quantity.scale(factors.get(found["scale"].lower()) if found else None)
        quantity.end = unknown.end()
        return True

    def _take_brackets(self) -> bool:
        text, quantity = self._text, self.quantity
        opening = _OPENING.match(text, 0, quantity.start)
        if not opening or opening.start() < self._floor:
            return False
        closing = _CLOSING[opening[0][0]].match(text, quantity.end)
        if not closing:
            if self._excerpt.is_cell and text == "(" + text[quantity.start : quantity.end]:  # the other is lost
                quantity.amount = None
            return False
        negates = not quantity.negative and self._brackets_negate(opening.start(), closing.end())
        if negates is False:
            return False
        if opening[0] == "[":  # a minus in some accounts, and in a draft a figure that is not yet agreed
            if not (negates and (quantity.has_unit or looks_like_money(text, quantity.figure))):
                return False
            negates = None
        quantity.negate()
        quantity.start, quantity.end = opening.start(), closing.end()
        quantity.amount = quantity.amount if negates else None
        return True

    def _brackets_negate(self, start: int, end: int) -> bool | None:
        """They are an accountant's minus in the place of a figure, and an aside beside a word. None if unclear."""
        text, quantity = self._text, self.quantity
        inner, before = text[quantity.start : quantity.end], self._before.match(text, 0, start)
        if quantity.figure.in_words or regex.fullmatch(r"(?:19|20)\d\d", inner):
            return False
        if before and before["name"] and not _is_word(before["name"]) and before.start() >= self._floor:
            return True
        after, in_a_row = self._after.match(text, end), _FIGURE_AFTER.match(text, end)
        unit_follows = after and (after["percent"] or after["currency"])
        if inner.isdecimal() and not (unit_follows or regex.match(rf"{_END}| +\(", text, pos=end)):
            return False  # a clause's number, or an area code
        if _IN_A_FIGURES_PLACE.match(text, 0, start) or (
            _FIGURE_BEFORE.match(text, 0, start) and not quantity.has_unit
        ):
            return None if quantity.percent and self._excerpt.is_added(start - 2, ":") else True  # Discount (10%)
        is_accounts = in_a_row or unit_follows or scales(self._excerpt.conventions.languages)[1].match(text, end)
        return None if (is_accounts or self._excerpt.segment(start).kind == "field") and not quantity.percent else False
