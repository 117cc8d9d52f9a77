"""The prompt on which a causal model scores choices."""

from collections.abc import Iterator, Sequence

from ...generation.chat import ChatFormat
from ...qa.readers.prompting import chat_source
from ...qa.readers.templates import Template
from ...requests import Message
from ...values.choices import is_yes_or_no

_TASK = "You answer from the text alone. If the text does not say, you answer unknown."
_YES_NO = ("yes", "no")
# Invented for this prompt. Most of those with no answer are near their questions, as the likeliest passages are.
_EXAMPLES = (
    (
        "Members may bring one guest on weekdays. Dogs must be left outside the building.",
        "Are dogs allowed in the building?",
        _YES_NO,
        "no",
    ),
    (
        "Passengers must show a ticket before they board the ferry, which leaves every hour.",
        "Passengers may bring a bicycle on the ferry.",
        _YES_NO,
        "unknown",
    ),
    (
        "We took the night train to Ostby, since all flights were full.",
        "How did they travel?",
        ("air", "rail", "road"),
        "rail",
    ),
    (
        "The Tenant shall pay the rent for the flat on the first day of each month.",
        "The tenant shall not keep animals in the flat.",
        _YES_NO,
        "unknown",
    ),
    (
        "The Tenant agrees never to sublet the flat, in whole or in part.",
        "The tenant shall not let the flat to others.",
        _YES_NO,
        "yes",
    ),
    (
        "The parcel was paid for on Monday, and packed by hand.",
        "How was the parcel paid for?",
        ("cash", "card"),
        "unknown",
    ),
    (
        "The prize is open to pupils, students and teachers of any age.",
        "Only children may enter for the prize.",
        _YES_NO,
        "no",
    ),
    ("The museum has a shop and a large garden.", "Is the museum open on Sundays?", _YES_NO, "unknown"),
    ("Entry to the museum costs nothing.", "Is the museum free?", _YES_NO, "yes"),
)
MOST_EXAMPLES = len(_EXAMPLES)


def word_for_none(choices: Sequence[str]) -> str:
    taken = {each.casefold() for each in choices}
    return next((each for each in ("unknown", "not stated") if each not in taken), "the text does not say")


def worded(question: str, choices: Sequence[str]) -> str:
    """A question with its choices. For yes or no, it may be a statement."""
    offer = f"Answer {', '.join(choices)} or {word_for_none(choices)}."
    if is_yes_or_no(choices) and question.endswith("."):
        return f"Statement: {question}\n\nAccording to the text, is the statement true? {offer}"
    return f"Question: {question}\n\n{offer}"


def _messages(examples: int) -> Iterator[Message]:
    yield {"role": "system", "content": _TASK}
    for text, question, choices, answer in _EXAMPLES[:examples]:
        yield {"role": "user", "content": f"Text: {text}\n\n{worded(question, choices)}"}
        yield {"role": "assistant", "content": answer}
    yield {"role": "user", "content": "Text: {context}\n\n{question}"}


def template_for(chat: ChatFormat, examples: int) -> Template:
    """SmolLM2-1.7B says yes to nearly everything unless the examples are turns of a chat."""
    if chat.sample:
        return Template("choices", chat_source(chat, list(_messages(examples))))
    leads = {"system": "", "user": "\n\n", "assistant": "\nAnswer: "}
    return Template(
        "choices", "".join(leads[each["role"]] + each["content"] for each in _messages(examples)) + "\nAnswer:"
    )
