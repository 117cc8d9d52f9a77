"""How likely the page makes each span as the answer to a question, in log odds, with no model and no labels.

The weights are set by hand, from how forms are laid out. Training takes a cue as one feature, and weighs it anew.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

import regex

from ...engine.jobs import Job, Pace
from ...options import AnswerOptions
from ...results import VALUE_TYPES
from ...text.cutting import Span
from . import names
from .arrangement import Layout, PlacedValue, is_vague
from .labelling import Label, Labels
from .names import Cues
from .parties import parties
from .phrases import NONE
from .prose import is_its_term
from .tokens import Gap
from .wanted import END, START, TOTAL, Wanted, term_of, terms_of

_RANGE = regex.compile(r"(?i)\s*(?:[-\u2013\u2014~]|to|through|thru|until)\s*")
_CODE = regex.compile(r"(?=\S*\d)[^\s:#]*[\p{L}\p{N}](?![\w%])")
_GOES_ON = regex.compile(r"(?r)(?:[,&/-]|\b(?:for|of|and|to|the))")
_IS_A_FIGURE = regex.compile(r"\d\d?[./-]\d\d?[./-]\d{2,4}|[\p{Sc}\d.,]*[.,]\d\d|\d\d?")


def _of_label(wanted: Wanted, label: frozenset[str]) -> float:
    share, names_kind, extras = wanted.match(label)
    if not wanted.groups:
        return -0.3 + 1.8 * names_kind - 1.2 * min(extras, 2) * (1 if names_kind else 0.3)
    return -4 + 5.2 * share + 0.8 * names_kind - (1.7 if wanted.kind == "code" else 1.2) * min(extras, 3)


def _of_value(wanted: Wanted, labels: Labels, first: int, last: int, implied: frozenset[str]) -> float:
    """By the best reading of its labels: one alone, or its row's with its column's."""
    own, row, column = labels.before(first), labels.of_row(first), labels.of_column(first, last)
    own = own if any(len(term) > 3 for term in own) or wanted.match(own).share else frozenset()  # and not a currency
    beside = Label(own, 0) if own else row
    readings = [(each.terms, 0.5 * min(each.steps, 2)) for each in (beside,) if each]
    if column and not own:
        readings.append((column.terms, 0.3 + 0.3 * min(column.steps, 3) + 0.7 * bool(row and not row.steps)))
    if beside and column:
        readings.append((beside.terms | column.terms, 0.3))
    return max(_of_label(wanted, terms | implied) - cost for terms, cost in readings or [(frozenset(), 0)])


def _ranges(text: str, values: Sequence[PlacedValue]) -> dict[int, tuple[str, int]]:
    """For each value that is one end of a range: which, and the index of the other."""
    ends = dict[int, tuple[str, int]]()
    for at in range(1, len(values)):
        if _RANGE.fullmatch(text, values[at - 1].span[1], values[at].span[0]):
            ends |= {at - 1: (START, at), at: (END, at - 1)}
    return ends


def _values(wanted: Wanted, layout: Layout, values: Sequence[PlacedValue]) -> Cues:
    labels, cues = Labels(layout), Cues()
    ranges = _ranges(layout.document.given.text, values) if wanted.kind == "date" else {}
    counts, is_edge = Counter(value.worth for value in values), wanted.asks(START) != wanted.asks(END)
    for at, value in enumerate(values):
        if labels.is_prose(layout.phrases.of_token[value.first]):
            continue
        edge, other = ranges.get(at, (None, at))
        first, last = values[min(at, other)].first, values[max(at, other)].last
        cue = _of_value(wanted, labels, first, last, frozenset(filter(None, [edge])))
        if edge and is_edge:
            cue += 0.8 if wanted.asks(edge) else -3
        is_odd = not value.worth if wanted.kind == "money" else value.last - value.first < 2
        cues[value.span] = cue - 2.5 * is_odd + 0.3 * math.log(min(4, counts[value.worth]))
    if is_edge or wanted.asks(TOTAL):
        _favour_extreme(cues, values, 0 if wanted.asks(START) else -1)
    elif cues:
        cues[next(iter(cues))] += 0.5
    return cues


def _favour_extreme(cues: Cues, values: Sequence[PlacedValue], side: int) -> None:
    """Of those that are labelled about as well, the whole is the earliest start, the latest end or the largest sum."""
    best = max(cues.values(), default=0)
    rivals = [each for each in values if each.worth is not None and cues.get(each.span, -math.inf) > best - 1]
    extreme = sorted(each.worth for each in rivals)[side] if rivals else None
    for each in values:
        if each.span in cues:
            cues[each.span] += 0.5 if each.worth == extreme else -1


def _labelled(wanted: Wanted, layout: Layout, labels: Labels) -> Iterator[tuple[int, float]]:
    """The tokens at which a text may begin under a label that shares a word with the question."""
    tokens, phrases = layout.tokens, layout.phrases
    hits = {int(phrases.of_token[at]) for at, text in enumerate(tokens.texts) if wanted.is_named_by(term_of(text))}
    for phrase in sorted(hit for hit in hits if not labels.is_prose(hit)):
        own = labels.span_of(phrase)
        cuts = [at for at in own[1:] if tokens.texts[at][0].isalnum() and _ends_a_label(wanted, layout, at)]
        for at in cuts:
            yield at, _of_label(wanted, labels.before(at)) - (0 if tokens.texts[at - 1] in ":#." else 0.7)
        cue = _of_label(wanted, labels.before(own[-1], including=True))
        if cuts and any(map(str.isalnum, tokens.texts[own[-1]])):
            cue -= 2
        has_colon, right, below = tokens.texts[own[-1]] == ":", phrases.right[phrase], phrases.below[phrase]
        if right != NONE and terms_of(tokens.texts[at] for at in labels.span_of(right)[:1]) & wanted.of_kind:
            words = [at for at in labels.span_of(right)[1:] if tokens.texts[at][0].isalnum()]  # as in: Buyer | Name:
            right = phrases.right[right] if not words else right
            yield from ((at, cue) for at in words[:1])
        height = phrases.boxes[phrase, 3] - phrases.boxes[phrase, 1]
        if right != NONE:
            far = (phrases.boxes[right, 0] - phrases.boxes[phrase, 2]) / height
            yield int(phrases.firsts[right]), cue - min(2.5, far / 10) + 0.3 * has_colon
        if below != NONE:
            far = (phrases.boxes[below, 1] - phrases.boxes[phrase, 3]) / height
            yield int(phrases.firsts[below]), cue - 0.4 - min(4, max(0, far - 0.8)) - 0.8 * has_colon


def _ends_a_label(wanted: Wanted, layout: Layout, token: int) -> bool:
    texts = layout.tokens.texts
    if wanted.kind == "code":
        return layout.tokens.gaps[token] != Gap.NONE or texts[token - 1] in ":#."
    return texts[token - 1] == ":" or (
        wanted.is_named_by(term_of(texts[token - 1])) and layout.tokens.gaps[token - 1] >= Gap.WIDE
    )


def _text_at(wanted: Wanted, layout: Layout, token: int) -> tuple[Span, float] | None:
    """The value that begins there, and how well its form suits."""
    tokens, text, phrase = layout.tokens, layout.document.given.text, int(layout.phrases.of_token[token])
    last = int(layout.phrases.lasts[phrase])
    while token < last and tokens.texts[token] in ":#-":
        token += 1
    start, end = int(tokens.starts[token]), int(tokens.ends[last])
    if wanted.kind == "code":
        found = _CODE.match(text, start, end)
        return (found.span(), 0) if found and not _IS_A_FIGURE.fullmatch(found[0]) else None
    if wanted.kind == "address" and (address := names.address_from(layout, phrase)):
        return (start, address[0][1]), address[1]
    if _GOES_ON.match(text, start, end) and last + 1 < len(tokens) and tokens.gaps[last + 1] == Gap.LINE:
        end = int(tokens.ends[layout.phrases.lasts[phrase + 1]])
    value = text[start:end]
    if not any(map(str.isalnum, value)) or value.endswith((":", "#")):
        return None
    like_a_label = ":" in value or any(term_of(each) in wanted.label_words for each in tokens.texts[token : last + 1])
    is_no_name = wanted.kind in ("name", "address") and sum(map(str.isalpha, value)) < len(value) / 3
    return (start, end), 0.6 * (wanted.kind != "address") - 2.5 * like_a_label - 4 * is_no_name


def _texts(wanted: Wanted, layout: Layout) -> Cues:
    cues = Cues()
    if wanted.is_issuers:
        cues = names.letterhead(layout)[wanted.kind == "address"]
    labels = Labels(layout)
    for token, cue in _labelled(wanted, layout, labels):
        if not labels.is_prose(layout.phrases.of_token[token]) and (found := _text_at(wanted, layout, token)):
            cues[found[0]] = max(cues.get(found[0], -math.inf), cue + found[1])
    return cues


def _cues(wanted: Wanted, layout: Layout, values: Sequence[PlacedValue] | None) -> Cues:
    if values is None:
        return parties(layout.document.given.text) if wanted.asks_for_parties else _texts(wanted, layout)
    lasting = {each.span: 0.5 for each in values if wanted.asks_how_long and is_its_term(wanted, layout, each)}
    return _values(wanted, layout, values) | lasting


def values_and_cues(
    wanted: Wanted, layout: Layout, options: AnswerOptions, pace: Pace, *, needs_day: bool = False
) -> Job[tuple[Sequence[PlacedValue] | None, Cues]]:
    """The values of the type, if one is asked for, and the cues by spans of the source."""
    values = (yield from layout.values(options, pace)) if options.type in VALUE_TYPES else None
    if values and needs_day and options.type == "date":
        values = [each for each in values if not is_vague(each.worth)]
    yield from pace.spend(len(layout.tokens) + 100 * len(values or ()))
    return values, _cues(wanted, layout, values)
