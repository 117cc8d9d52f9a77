"""Applying the checks of a request's fields to its decisions."""

import contextlib
from collections.abc import Mapping
from dataclasses import replace

from ..engine.jobs import Job, Pace
from ..errors import TimeLimitError
from ..options import AnswerOptions
from ..requests import Question
from ..results import Answer, Rows
from .arithmetic import CANDIDATES, Equation, equations_of, reranked, with_row_checks
from .decision import Decision
from .protocol import Asked


def _equations(questions: Mapping[Question, object]) -> list[Equation]:
    return list(equations_of({each.name: each.definition for each in questions if each.name and each.definition}))


def with_candidates(asked: Asked) -> dict[Question, AnswerOptions]:
    """A field that a check names is asked for its runners-up too."""
    named = {name for equation in _equations(asked) for name in equation.names}
    return {
        each: replace(options, top_k=max(options.top_k, CANDIDATES))
        if each.name in named and not options.many
        else options
        for each, options in asked.items()
    }


def _work(answers: list[Answer]) -> int:
    return sum(len(each.rows) if isinstance(each, Rows) else 1 for each in answers)


def checked(decisions: Mapping[Question, Decision], asked: Asked, pace: Pace) -> Job[dict[Question, Decision]]:
    """`asked` has the options that the caller gave."""
    equations, by_name = _equations(decisions), {each.name: each for each in decisions if each.name}
    lists = {name: decisions[each].answers for name, each in by_name.items() if asked[each].many}
    rivals = {name: decisions[each].answers for name, each in by_name.items() if name not in lists}
    with contextlib.suppress(TimeLimitError):  # the likeliest answers stand, and are still checked
        for equation in equations:
            yield from pace.spend(2000 * sum(_work(rivals.get(name, [])) for name in equation.names))
            rivals |= reranked(equation, rivals, lists)
    replies = lists | {name: answers[:1] for name, answers in rivals.items()}
    for name, question in by_name.items():
        if question.definition and question.definition.columns:
            replies[name] = [with_row_checks(question.definition, replies[name][0])]
    for equation in equations:
        replies |= equation.doubted(replies)

    def final(question: Question, decision: Decision) -> Decision:
        name, options = question.name or "", asked[question]
        if name not in replies:
            return decision
        answers = replies[name] + rivals.get(name, [])[1 : options.top_k]
        if answers[0].answer and not question.is_table and answers[0].score < (options.min_score or 0):
            answers = [replace(decision.prediction.blank, score=1 - answers[0].score, warning=answers[0].warning)]
        return replace(decision, answers=answers)

    return {each: final(each, decision) for each, decision in decisions.items()}
