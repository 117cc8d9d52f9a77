"""What the words of an invoice's table mean, in English, German, French, Spanish, Italian, Portuguese and Dutch."""

import functools
from typing import Literal

import regex

from ...values.conventions import without_accents

Role = Literal["description", "code", "quantity", "unit", "price", "amount", "tax", "discount", "date"]

_TAX = r"\b(?:tax(?:es)?|vat|gst|hst|ust|mwst|tva|iva|btw)\b|steuer|impuesto|imposta"
# It says which amount, and not that the column is the tax.
_WITH_OR_WITHOUT = regex.compile(rf"\b(?:ohne|mit|with(?:out)?|before|after|hors|sin|con|(?:in|ex)\w*)\W+(?:{_TAX})")
# The first that matches counts: a "tax amount" is no amount, and a "total price" no price.
_ROLES: tuple[tuple[Role, str], ...] = (
    ("discount", r"\bdisc|rabatt|nachlass|abschlag|remise|descuento|\bdto|sconto|korting"),
    ("tax", _TAX),
    ("date", r"\bdat[ea]\b|datum|fecha|\bwhen\b"),
    ("price", r"\bunit\w* (?:price|cost|amount|rate|net)|\b(?:per|je|pro) (?:unit|item|einheit|stuck)"),
    ("price", r"einzel|unitai?r|^each$|\b(?:price|cost) (?:each|of one)\b|\b(?:u ?p|p ?u)\b"),
    ("quantity", r"\b(?:qty|qte|qta|qtd|hours|hrs|units|pcs|count|spots|anz|cant|stk|how many|number of)\b"),
    ("quantity", r"quanti|menge|anzahl|cantidad|aantal|stunden"),
    ("code", r"\b(?:code|sku|no|nr|num|number|ref|reference|id|ean|gtin|upc|pos|codigo|codice)\b"),
    ("code", r"nummer|#|^(?:line|ln|position|n)$"),
    ("amount", r"total|totaal|gesamt|\bext(?:ended|ension)?\b"),
    ("price", r"price|\brate\b|preis|prix|precio|prezzo|preco|prijs|tarif"),
    ("amount", r"amount|\b(?:amt|sum|value|net|netto|cost|charges?|fees?|how much|valor)\b"),
    ("amount", r"betrag|summe|entgelt|wert\b|montant|import[eo]|bedrag|^(?:\p{Sc}|eur|usd|gbp|chf)$"),
    ("unit", r"\b(?:unit|uom|einheit|unite|unidad|unita|eenheid)\b"),
    ("description", r"descri|\b(?:desc|items?|services?|details?|goods|name|program|work|bought|sold)\b|particulars"),
    ("description", r"produ[ckit]|arti[ck]|schreibung|bezeichnung|leistung|designation|libelle|prestation|concepto"),
    ("description", r"omschrijving|\btit(?:le|el)\b"),
)
_PATTERNS = [(role, regex.compile(pattern)) for role, pattern in _ROLES]
_SUMS = regex.compile(
    r"\b(?:sub ?)?tota+l|\bsum\b|summe|\b(?:gesamt|netto|brutto|rechnungs|zahl|end)(?:betrag)?\b|\bsomme|\bsuma\b|"
    r"\b(?:carried|brought)\b|ubertrag|\bbalance\b|\bsaldo\b|\bimponib|\b(?:a|to) pa(?:y|yer|gar)\b"
)
_AFTER_SUMS = regex.compile(
    rf"{_TAX}|\b(?:amount|net|gross|due|payable|paid|payment|cash|change|tender\w*|round\w*|card|visa|master\w*|credit|"
    r"debit|deposit|bar|gegeben|ruckgeld|betrag|montant|acompte|especes|rendu|importe|base|adj\w*|qty|quantity|items?|savings?)\b"
)
_FILLERS = regex.compile(
    r"\b(?:grand|sales?|invoice|order|page|seite|forward|fwd|of|the|this|for|on|at|before|after|plus|less|with|in[ck]l\w*|"
    r"ex[ck]l\w*|zzgl|zuzuglich|ohne|ht|ttc|eur|usd|gbp|chf|rm|section|running|final|\w{1,2})\b|\p{Sc}"
)


def folded(text: str) -> str:
    return " ".join(regex.findall(r"\p{L}+|[#\p{Sc}]", without_accents(text.casefold())))


@functools.lru_cache(maxsize=4096)
def role_of(wording: str) -> Role | None:
    """Of a header, or of a question about a column."""
    text = _WITH_OR_WITHOUT.sub("", folded(wording))
    return next((role for role, pattern in _PATTERNS if pattern.search(text)), None)


def names_a_sum(label: str) -> bool:
    return bool(_SUMS.search(folded(label)))


def is_of_the_totals(label: str) -> bool:
    """Whether all its words are such as stand under a table. "Tax advice" and "Total Care shampoo" are items."""
    words = _FILLERS.sub("", regex.sub(r"\bsub |\b(?:a|to) (?=pa)", "", text := folded(label))).split()
    is_known = all(
        _SUMS.search(each) or _AFTER_SUMS.search(each) or each in ("pay", "payer", "pagar") for each in words
    )
    return is_known and bool(_SUMS.search(text) or _AFTER_SUMS.search(text))
