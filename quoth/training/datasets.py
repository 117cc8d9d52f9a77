"""Labels as fitting needs them: by field, in normalized documents, and in folds."""

import dataclasses
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import regex

from ..engine.jobs import Deadline, Pace
from ..evaluation.data import Example
from ..evaluation.folds import fold_of_each
from ..extraction.layout.arrangement import is_vague
from ..extraction.learnt.candidates import dice
from ..extraction.learnt.features import SparseFeatures, words_before
from ..extraction.learnt.text import Text
from ..fields import MAX_FIELDS, Field, plain
from ..options import AnswerOptions, Habits
from ..qa.normalized import normalize
from ..requests import Question
from ..runtime import Runtime
from ..text.cutting import Span
from ..text.terms import coverage

_RECURS = 3  # documents that ask a question, for it to count as a field
# Labels are passages if they are sentences of this many characters and about a whole segment, or are longer still.
_LONG, _WHOLE, _VERY_LONG = 60, 0.7, 200
_PROSE = regex.compile(r"\b(?:\p{Ll}{2,}|THE|AND|OF|TO|OR|BE|IS|ANY|SHALL)\b|[\p{Hiragana}\u3002\u7684]")


@dataclass(frozen=True, eq=False)
class FieldExample:
    """One field in one document."""

    example: Example
    text: Text
    sparse: SparseFeatures
    places: list[Span]  # in the model's text
    fold: int

    @property
    def is_usable(self) -> bool:
        """A label that its document lacks teaches nothing. It still counts against the answer."""
        field = self.example.field
        return bool(self.places) or not self.example.answers or bool(field and not field.is_quote)

    def fit_of(self, index: int) -> float:
        """How far a segment is one of the labels."""
        segment = self.text.document.model_text.segments[index]
        return max((dice((segment.start, segment.end), place) for place in self.places), default=0.0)

    @property
    def segments(self) -> list[int]:
        """Those that stand for the labels: not the "(a)" at the start of a long one."""
        model_text, found = self.text.document.model_text, set()
        for start, end in self.places:
            touched = range(model_text.segment_at(start), model_text.segment_at(end - 1) + 1)
            fits = {index: dice(model_text.segments[index][:2], (start, end)) for index in touched}
            found |= {index for index, fit in fits.items() if fit >= min(0.25, max(fits.values()))}
        return sorted(found)


@dataclass(frozen=True, eq=False)
class FieldDataset:
    """A field, or a question that recurs."""

    name: str | None
    field: Field
    cases: list[FieldExample]
    is_passage: bool

    @property
    def present(self) -> int:
        return sum(bool(case.places if self.field.is_quote else case.example.answers) for case in self.cases)

    @property
    def presence(self) -> float:
        return statistics.fmean(bool(case.example.answers) for case in self.cases)

    @property
    def members(self) -> int:
        """How many its lists nearly always have at least, if most have one size, as an agreement's parties do."""
        sizes = sorted(len(case.places) for case in self.cases if case.places and self.field.many)
        is_steady = len(sizes) >= _RECURS and 2 * sizes.count(statistics.mode(sizes)) >= len(sizes)
        return sizes[len(sizes) // 3] if is_steady else 1

    @property
    def needs_day(self) -> bool:
        dates = [each for case in self.cases for each in case.example.values if each and self.field.type == "date"]
        return len(dates) >= _RECURS and not any(map(is_vague, dates))

    @property
    def as_asked(self) -> Field:
        if not self.field.is_quote:
            return self.field
        kind = "passage" if self.is_passage else self.field.type or "text"
        return Field(self.field.question, kind, bool(self.field.many))

    def question(self, runtime: Runtime, habits: Habits, *, blanks: bool) -> Question:
        parameters = {"handle_impossible_answer": blanks, "top_k": 1, "mode": "span", "reply": "object"}
        question = runtime.parser.field(self.name or self.field.question, self.as_asked, parameters)
        return dataclasses.replace(
            question, options=dataclasses.replace(question.options or AnswerOptions(), habits=habits)
        )


def key_of(example: Example) -> str:
    """The same for all labels of one field."""
    return plain(example.name or example.question)


def groups_of(examples: Sequence[Example]) -> dict[str, str]:
    """For each context, what it must not be parted from: its article, if there are articles enough."""
    articles = {example.context: example.article for example in examples}
    return articles if len(set(articles.values())) >= 5 else {context: context for context in articles}


def _folds_of(examples: Sequence[Example], count: int) -> dict[str, int]:
    groups = groups_of(examples)
    return dict(zip(groups, fold_of_each(list(groups.values()), count).tolist(), strict=True))


def recurring(examples: Sequence[Example]) -> list[list[Example]]:
    """The examples of each field, one for each context. Where two label it, the answers of both count."""
    groups: dict[str, dict[str, Example]] = {}
    for example in examples:
        group = groups.setdefault(key_of(example), {})
        if earlier := group.get(example.context):
            joined = ("answers", "places", "occurrences", "values")
            example = dataclasses.replace(earlier, **{at: getattr(earlier, at) + getattr(example, at) for at in joined})
        group[example.context] = example
    kept = [[*same.values()] for same in groups.values()]
    kept = [same for same in kept if len(same) >= (2 if same[0].name else _RECURS)]
    most = sorted(map(len, kept))[-MAX_FIELDS:][:1]
    return [same for same in kept if len(same) >= most[0]][:MAX_FIELDS]


def _settled(examples: Sequence[Example], texts: dict[str, Text]) -> Iterator[list[Span]]:
    """The places of each example's labels. A value that stands in several, as a total may, counts where the words
    before it are those that other documents have before theirs."""

    def options_in(example: Example) -> list[dict[Span, set[str]]]:
        model_text = texts[example.context].document.model_text
        given = example.occurrences or [[at] for at in example.places]
        shown = ([*filter(None, (model_text.from_source(*place) for place in places))] for places in given)
        return [{place: set(words_before(model_text, place[0])) for place in places} for places in shown if places]

    options = [options_in(example) for example in examples]
    leads = [{word for label in labels for words in label.values() for word in words} for labels in options]
    counts = Counter(word for words in leads for word in words)
    for example, labels in zip(examples, options, strict=True):
        model_text = texts[example.context].document.model_text
        fits = [
            {
                place: sum(((counts[word] - 1) / len(examples)) ** 2 for word in words) / max(2, len(words))
                + coverage(f"{example.name or ''} {example.question}".replace("_", " "), model_text.around(*place))
                - 0.02 * min(rank, 10)
                for rank, (place, words) in enumerate(label.items())
            }
            for label in labels
        ]
        yield [max(fit, key=fit.__getitem__) for fit in fits]


def _is_prose(text: str) -> bool:
    """A sentence has small words between its names and figures. An address has few, however long it is."""
    return len(_PROSE.findall(text)) >= (0.15 if text.isupper() else 0.4) * len(text.split())


def stand_in_prose(cases: Sequence[FieldExample]) -> bool:
    """Whether a fifth of the labels are in sentences. Hardly any of a form are."""
    found = [(case.text.document.model_text, start) for case in cases for start, _ in case.places[:1]]
    texts = [model_text.shown(model_text.segment_of(start)) for model_text, start in found]
    return 5 * sum(len(text) >= _LONG and _is_prose(text) for text in texts) > len(texts)


def _is_passage(field: Field, cases: Sequence[FieldExample]) -> bool | None:
    lengths = [end - start for case in cases for start, end in case.places]
    if not field.is_quote:
        return False
    if field.type or not lengths:
        return field.type == "passage" if field.type else None
    whole = statistics.median(max(map(case.fit_of, case.segments)) for case in cases if case.places)
    texts = (case.text.document.model_text.text[slice(*place)] for case in cases for place in case.places)
    is_prose = statistics.median(map(_is_prose, texts)) >= 0.5
    return statistics.median(lengths) >= (_LONG if whole >= _WHOLE and is_prose else _VERY_LONG)


def datasets_of(runtime: Runtime, examples: Sequence[Example]) -> list[FieldDataset]:
    groups, pace = recurring(examples), Pace(Deadline(None))
    contexts = {example.context: example.document for group in groups for example in group}
    texts = {context: Text(runtime.run(normalize(document, pace))) for context, document in contexts.items()}
    sparse = {context: runtime.run(text.sparse(pace)) for context, text in texts.items()}
    # With few documents, leaving out a fifth would make the fit seem much worse than it is.
    folds = _folds_of([example for group in groups for example in group], 10 if len(contexts) <= 20 else 5)
    drafts = []
    for group in groups:
        labelled = zip(group, _settled(group, texts), strict=True)
        cases = [
            FieldExample(e, texts[e.context], sparse[e.context], places, folds[e.context]) for e, places in labelled
        ]
        field = group[0].field or Field(group[0].question)
        drafts.append((group[0].name, field, cases, _is_passage(field, cases)))
    kinds = [kind for _, field, _, kind in drafts if field.is_quote]
    usual = kinds.count(True) > kinds.count(False)
    return [
        FieldDataset(name, field, cases, usual if kind is None else kind)
        for name, field, cases, kind in drafts
        if any(case.is_usable for case in cases)
    ]
