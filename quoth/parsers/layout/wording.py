"""What a cell's words show it to be: a label, a figure, a line of an address, or prose."""

import statistics
from collections.abc import Sequence

import regex

from .geometry import Line, Piece

PARTY = regex.compile(
    r"(?i)(?:(?:bill|ship|sold|sell|deliver|remit|send|invoice|pay|mail)\w* (?:payments? )?(?:to|from|by)|from|to"
    r"|(?:\w+ ){0,2}address|seller|buyer|vendor|supplier|customer|client|shipper|consignee|sender|recipient|landlord"
    r"|tenant|(?:less|licens|employ|pay)(?:[eo]r|ee)|borrower|lender|contractor|provider|purchaser|issuer"
    r"|\w*(?:adresse|anschrift|adres)(?: de \w+)?|verk[aä]ufer|k[aä]ufer|vendeur|acheteur|direcci[oó]n.*)\s?:?"
)
_TOWN = regex.compile(
    r"\p{L}{2}[.,]* +\p{Lu}{2},? \d{5}(?:-\d{4})?\b|\p{L}, \p{L}[\p{L} .]+ \d{5}(?:-\d{4})?$"  # the United States
    r"|\b\p{Lu}{1,2}\d[\p{Lu}\d]? \d\p{Lu}{2}\b|\b\p{Lu}\d\p{Lu} \d\p{Lu}\d\b"  # Britain and Canada
    r"|^(?:\p{Lu}{1,2}[- ])?(?:\d{5}|\d{4} ?\p{Lu}{2}|\d{4}|\d{2}-\d{3}) "
    r"\p{Lu}[\p{L}.'-]{2,}(?:[ ,]+[\p{L}.'()/-]+){0,3}$"
    r"|\b(?:NSW|VIC|QLD|WA|SA|TAS|ACT|NT) \d{4}\b|^\p{L}[\p{L} ,]+ - \d{6}\b"  # Australia and India
)
STREET = regex.compile(
    r"(?i)^\d+\w?,? \p{L}{2,}\.? \p{L}|^\p{L}[\p{L} .'-]{3,} \d{1,4} ?\w?$|\bbox \d|\bpostfach\b"
    r"|\d.*\b(?:street|st|road|rd|avenue|ave|lane|drive|way|suite|floor|blvd|rue)\b"
)
PART_OF_ADDRESS = regex.compile(
    r"(?i)(?:\w+\W+){0,2}(?:street|address|town|city|post ?code|zip|stra(?:ss|ß)e|anschrift|ort|plz|adresse|ville)"
    r"\W*(?:\w+\W*){0,2}"
)
_DETAIL = regex.compile(
    r"(?i)(?<mail>.*\w@\w)|(?<link>.*(?:www\.|://))|(?<account>(?:account|iban)\b.*\d)"
    r"|(?<bank>(?:sort code|routing|bic|swift)\b)|(?<phone>(?:\p{L}+[.:]* ?)?\+?(?:[ ()-]{0,2}\d){8,15}$)"
    rf"|(?<postcode>\D*\b\d{{5,6}}\b\D*$)|(?<street>(?:lot|block|unit|level|no\.) ?\d|.*?(?:{STREET.pattern}))"
)
OWN_LABEL = regex.compile(r"(\p{L}[^:\d]{0,30}):")
NAME = regex.compile(r"\p{L}[^\d\s]*(?: [^\d\s]+){0,4}")
AMOUNT = regex.compile(r"\P{L}*(?:\p{Lu}{3})?\P{L}*")
PRICE = regex.compile(r"\d[.,]\d\d(?![\d.,])|\p{Sc}")
_DATE = regex.compile(r"\d\d?\w{0,2}\.?[ -]\p{L}{3,9}[ ,.-]+\d{2,4}|\p{L}{3,9}\.? \d\d?\w{0,2},? \d{4}")
_FIGURE = regex.compile(r"\P{L}*(?:\p{L}{1,4}\P{L}*)?")
ENDED = regex.compile(r"""[.!?:\u3002]["'\u201d\u2019)\]]*$""")
_SENTENCE_END = regex.compile(r"""[\p{L}\d)]{2}[.!?]["'\u201d\u2019)]*(?: |$)|\u3002""")
_PROSE_WORDS = 4


def count_words(cell: Piece) -> int:
    return cell.text.count(" ") + 1


def is_figure(cell: Piece) -> bool:
    """Or a date."""
    return bool(_FIGURE.fullmatch(cell.text) or _DATE.fullmatch(cell.text)) and any(map(str.isdigit, cell.text))


def is_party(cell: Piece) -> bool:
    """Plainly: one word, such as From, may as well name a table's column."""
    return bool(PARTY.fullmatch(cell.text)) and (" " in cell.text or cell.text.endswith(":"))


def is_address(cells: Sequence[Piece]) -> bool:
    """One address. A table's column would have many."""
    towns = [at for at, cell in enumerate(cells) if _TOWN.search(cell.text)]
    return len(towns) == 1 and any(STREET.search(cell.text) for cell in cells[max(0, towns[0] - 3) : towns[0]])


def is_contact(cells: Sequence[Piece]) -> bool:
    """A name over details of several kinds, such as an address of any country. A column's would be of one."""
    kinds = [found.lastgroup for cell in cells[1:] if (found := _DETAIL.match(cell.text))]
    return len(kinds) < 2 * len({*kinds}) > 2 and not any(map(str.isdigit, cells[0].text))


def is_prose(column: Sequence[Line]) -> bool:
    """Lines of several words, over which a sentence runs on, and in which one ends."""
    cells = [line[0] for line in column]
    if len(cells) < 2 or statistics.median(map(count_words, cells)) < _PROSE_WORDS:
        return False
    runs_on = sum(not ENDED.search(cell.text) for cell in cells[:-1])
    return 2 * runs_on >= len(cells) - 1 and any(_SENTENCE_END.search(cell.text) for cell in cells)
