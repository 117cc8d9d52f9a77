"""The questions that calibrations are fitted on, and those that figures are reported on. No article is in both."""

import functools
import itertools
import random
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from quoth import Document
from quoth.evaluation.data import Example, load_examples, sample
from quoth.fields import Field
from quoth.results import TYPES
from quoth.text.normalizing import model_text_of
from quoth.text.terms import terms

OWN = Path(__file__).with_name("questions")
# Of Wikipedia, prompts and calibrations are tuned on these. Of other sets, on every second article.
_TUNING_ARTICLES = ("Computational_complexity_theory", "Harvard_University", "Immune_system")
_SENTENCE_POSTS = 45  # the last tuning posts give the fit its single sentences
SHORT_FIELDS = ("What is the name of the contract?", "Who are the parties who signed the contract?")
AGREEMENT_DATE, EFFECTIVE_DATE = "What is the date of the contract?", "On what date is the contract effective?"


def own(name: str) -> list[Example]:
    """A question that stands under a type is a field of that type."""
    documents = tomllib.loads((OWN / f"{name}.toml").read_text())["document"]
    examples = []
    for number, document in enumerate(documents):
        for kind in ("questions", *TYPES):
            for question, answers in document.get(kind, {}).items():
                example = Example(f"{name}-{number}", Document(document["text"]), question, tuple(answers))
                typed = replace(example, name=question, field=Field(question, kind))
                examples.append(example if kind == "questions" else typed)
    return examples


def _as_one_text(name: str) -> list[Example]:
    examples = own(name)
    pages = "\n".join(dict.fromkeys(example.context for example in examples))
    return [replace(example, document=Document(pages)) for example in examples]


def contexts(data: Path, name: str, *, tuning: bool) -> list[list[Example]]:
    """The questions of each context, with the contexts in a seeded order."""
    examples = [example for file in sorted(data.glob(f"{name}*.json")) for example in load_examples(file)]
    articles = list(dict.fromkeys(example.article for example in examples))
    tuned = set(_TUNING_ARTICLES if name.startswith(("squad", "xquad")) else articles[::2])
    chosen = (example for example in examples if (example.article in tuned) == tuning)
    groups = [list(same) for _, same in itertools.groupby(chosen, lambda example: example.context)]
    return random.Random(0).sample(groups, len(groups))


def first(groups: list[list[Example]], count: int) -> list[Example]:
    """Whole contexts, which are then read fewer times."""
    return list(itertools.islice(itertools.chain(*groups), count))


def _without(context: str, answers: list[str]) -> str:
    """The sentences that hold none of the answers, and no piece of one."""
    places = [
        (at, at + len(answer)) for answer in answers for at in range(len(context)) if context.startswith(answer, at)
    ]
    kept = (segment.source for segment in model_text_of(context).segments)
    return " ".join(context[a:b] for a, b in kept if not any(a < end and start < b for start, end in places))


def cut_out(examples: list[Example]) -> list[Example]:
    """Each question again, on its context without the answer's sentences."""
    cut = (
        replace(each, document=Document(_without(each.context, [*each.answers])), answers=(), places=())
        for each in examples
    )
    return [each for each in cut if each.context.strip()]


def as_keywords(example: Example) -> Example | None:
    """A question's content words alone, if they are few."""
    words = [word.strip("?,.").lower() for word in example.question.split() if terms(word)]
    return replace(example, question=" ".join(words)) if 2 <= len(words) <= 4 else None


def _with_negatives(groups: list[list[Example]]) -> Iterator[Example]:
    """Two answers are cut out of each context. It is then asked its own questions, and one from another context."""
    for group, other in itertools.pairwise(groups):
        context = _without(group[0].context, [answer for each in group[:2] for answer in each.answers])
        for each in [*group, replace(other[-1], article=group[0].article, answers=())] if context else ():
            left = tuple(answer for answer in each.answers if answer in context)
            if len(left) in (0, len(each.answers)):
                yield replace(each, document=Document(context), answers=left, places=())


def _single_sentences(groups: list[list[Example]]) -> Iterator[Example]:
    """Texts that were cut are short, and without these a probe would learn that a short text holds no answer."""
    for index, (each, *others) in enumerate(groups):
        sentences = (each.context[slice(*segment.source)] for segment in model_text_of(each.context).segments)
        context = next((sentence for sentence in sentences if each.answers[0] in sentence), "")
        lacking = [replace(e, answers=()) for e in others if not any(answer in context for answer in e.answers)]
        for asked in [each, *lacking[: index % 3 == 0]] if context else ():
            asked = replace(asked, article=f"short {each.article}", document=Document(context), places=())
            yield as_keywords(asked) or asked


def for_fitting(data: Path) -> list[Example]:
    """Wikipedia with its misleading questions, posts with natural negatives, short documents, and some keywords."""
    wikipedia = first(contexts(data, "squad2", tuning=True), 780)
    threads = contexts(data, "reddit", tuning=True)
    posts = list(itertools.islice(_with_negatives(threads), 780))
    mixed = own("short.fit")
    for index, example in enumerate([*posts, *wikipedia]):
        mixed += filter(None, [example, as_keywords(example) if index % 2 and index < len(posts) else None])
    return [*mixed, *_single_sentences(threads[-_SENTENCE_POSTS:])]


def for_the_threshold(data: Path) -> list[Example]:
    """Whole posts that are not in `for_fitting`."""
    return first(contexts(data, "reddit", tuning=True)[:-_SENTENCE_POSTS][::-1], 300)


def clauses(data: Path, count: int, *, tuning: bool) -> list[Example]:
    """Five answerable questions of each contract, leaving out its name, its parties and its two dates."""
    chosen, others = [], (*SHORT_FIELDS, AGREEMENT_DATE, EFFECTIVE_DATE)
    for index, group in enumerate(contexts(data, "cuad", tuning=tuning)):
        answerable = [each for each in group if each.answers and each.question not in others]
        chosen.append(random.Random(index).sample(answerable, min(5, len(answerable))))
    return first(chosen, count)


def dates(data: Path, count: int, *, tuning: bool) -> list[Example]:
    groups = contexts(data, "cuad", tuning=tuning)
    return first([[each for each in group if each.question == AGREEMENT_DATE and each.date] for group in groups], count)


def for_fitting_passages(data: Path) -> list[Example]:
    """Help pages, contracts with clauses that they have and lack, papers, and posts."""
    contracts = contexts(data, "cuad", tuning=True)[:30]
    lacking = [random.Random(at).choice([e for e in group if not e.answers]) for at, group in enumerate(contracts)]
    papers = first([group[:5] for group in contexts(data, "covidqa", tuning=True)], 40)
    posts = itertools.islice(_with_negatives(contexts(data, "reddit", tuning=True)), 80)
    return [*own("help.fit"), *_as_one_text("help.fit"), *clauses(data, 150, tuning=True), *lacking, *papers, *posts]


def _wikipedia(data: Path, name: str, count: int) -> list[Example]:
    examples = load_examples(data / f"{name}.json")
    if name != "squad2":
        return sample([example for example in examples if example.article not in _TUNING_ARTICLES], count, seed=0)
    groups = [list(same) for _, same in itertools.groupby(examples, lambda example: example.context)]
    random.Random(0).shuffle(groups)
    return [example for example in first(groups, count) if example.article not in _TUNING_ARTICLES]


def _held_out(data: Path, name: str, count: int, each: int | None = None) -> list[Example]:
    return first([group[:each] for group in contexts(data, name, tuning=False)], count)


def _and_cut_out(examples: list[Example]) -> list[Example]:
    return [*examples, *cut_out(examples)]


def _keywords(data: Path, count: int) -> list[Example]:
    return [*filter(None, map(as_keywords, _held_out(data, "reddit", 10 * count)))][:count]


# For each run: its questions, given the data and how many are wanted; how many are by default; and its parameters.
RUNS: dict[str, tuple[Callable[[Path, int], list[Example]], int, dict[str, Any]]] = {
    "short": (lambda _data, _count: own("short"), 60, {}),
    "forms": (lambda _data, _count: own("forms"), 50, {}),
    "help": (lambda _data, _count: _as_one_text("help"), 31, {"type": "passage"}),
    "clauses": (lambda data, count: clauses(data, count, tuning=False), 100, {"type": "passage"}),
    "more clauses": (lambda data, count: clauses(data, count, tuning=False), 400, {"type": "passage"}),
    "dates": (lambda data, count: dates(data, count, tuning=False), 40, {"type": "date"}),
    "reddit": (lambda data, count: _and_cut_out(_held_out(data, "reddit", count)), 100, {}),
    "more posts": (lambda data, count: _and_cut_out(_held_out(data, "reddit", count)), 300, {}),
    "keywords": (lambda data, count: _and_cut_out(_keywords(data, count)), 50, {}),
    "searches": (lambda data, count: _and_cut_out(_held_out(data, "multispanqa", count)), 50, {}),
    "lists": (lambda data, count: _held_out(data, "multispanqa", count), 100, {"many": True}),
    "not lists": (lambda data, count: _wikipedia(data, "xquad.en", count), 200, {"many": True}),
    "covidqa": (lambda data, count: _held_out(data, "covidqa", count), 60, {}),
    "policyqa": (lambda data, count: _held_out(data, "policyqa", count, 5), 100, {}),
    "squad2": (lambda data, count: _wikipedia(data, "squad2", count), 1400, {}),
    "xquad.en": (lambda data, count: _wikipedia(data, "xquad.en", count), 200, {}),
    **{
        f"xquad.{language}": (
            functools.partial(lambda name, data, count: _held_out(data, name, count), f"xquad.{language}"),
            60,
            {},
        )
        for language in ("de", "es", "zh")
    },
}
