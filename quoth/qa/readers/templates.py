"""Prompts for answering: fixed text around a context and a question."""

import hashlib
import re
from dataclasses import dataclass

_SLOT = re.compile(r"\{(context|question)\}")
_HEADER = re.compile(r"\s*((?:#+ ?)?\w[\w ]{0,30}:|#+ \w[\w ]{0,30}$)")

UNKNOWN = "Unknown"
TASK = (
    "Answer each question with the shortest exact quote from the passage. "
    f"If the passage does not say, answer {UNKNOWN}."
)
# Invented for this prompt, so that no real question can be answered from them.
EXAMPLES = (
    (
        "The Varn Canal was dug between 1821 and 1834 to carry slate from the quarries at Ostby to the coast. "
        "Its engineer, Helena Marsh, chose a longer route because the valley floor was too soft to hold locks. "
        "Traffic peaked at about 40,000 tons a year, then fell after the railway opened.",
        (
            ("Who was the engineer of the Varn Canal?", "Helena Marsh"),
            ("What did the canal carry to the coast?", "slate"),
            ("Who was the engineer of the railway?", UNKNOWN),
            ("Why was a longer route chosen?", "the valley floor was too soft to hold locks"),
            ("When was the canal finished?", "1834"),
            ("What caused traffic on the canal to rise?", UNKNOWN),
        ),
    ),
    (
        "Dune moss survives drought by a process called glassing, in which its cells fill with sugars. "
        "Three of its seven species grow only in northern Chile. Unlike ferns, the moss has no roots, and "
        "takes up water through its leaves. The Arden Institute has studied it since the late 1990s.",
        (
            ("How many species of dune moss are there?", "seven"),
            ("What is the term for the way the moss survives drought?", "glassing"),
            ("How many species grow only in southern Peru?", UNKNOWN),
            ("How does the moss take up water?", "through its leaves"),
            ("What does dune moss lack that ferns have?", "roots"),
            ("Which organization researches the moss?", "Arden Institute"),
        ),
    ),
)
INSTRUCTION = (
    "### Instruction: Use the provided context followed by a question to answer it. "
    "### Context: {context} ### Question: {question} ### Answer:"
)
PLAIN = "Passage: {context}\nQuestion: {question}\nAnswer:"


@dataclass(frozen=True)
class Prompt:
    text: str
    slots: list[tuple[str, int, int]]  # where the context and the question stand, in order


@dataclass(frozen=True)
class Template:
    name: str
    source: str
    stop_strings: tuple[str, ...] = ()  # a model that writes one of these has finished its answer
    unknown: str | None = None  # the word that the prompt offers for "no answer"
    one_line: bool = False
    collapses_whitespace: bool = False
    always_bos: bool = False

    @property
    def signature(self) -> str:
        """How a calibrator knows it."""
        return f"{self.name}:{hashlib.sha256(self.source.encode()).hexdigest()[:8]}"

    @property
    def lead(self) -> str:
        """What the model writes before an answer's first word."""
        return "" if self.source.endswith(("\n", ">", '"')) else " "

    def render(self, context: str, question: str) -> Prompt:
        context = context.replace("\r\n", "\n").replace("\r", "\n").lstrip("\ufeff").strip()
        values = {
            "context": " ".join(context.split()) if self.collapses_whitespace else context,
            "question": " ".join(question.split()),
        }
        text, slots = "", []
        # One split of the template alone: braces in the values are never looked at.
        for index, part in enumerate(_SLOT.split(self.source.rstrip(" "))):
            if index % 2:
                slots.append((part, len(text), len(text) + len(values[part])))
            text += values[part] if index % 2 else part
        return Prompt(text, slots)


def stop_strings_of(source: str) -> tuple[str, ...]:
    """The labels that open a line of the template or follow a slot, such as `### Question:`."""
    lines = (line for part in _SLOT.split(source)[::2] for line in part.splitlines())
    labels = (found.group(1) for line in lines if (found := _HEADER.match(line)))
    # A bare "Note:" may stand inside an answer. At the start of a line it is a header.
    return tuple(dict.fromkeys(label if label.startswith("#") else "\n" + label for label in labels))


def _worked_examples() -> str:
    passages = (
        f"Background: {passage}\n" + "".join(f"\nQ: {question}\nA: {answer}\n" for question, answer in pairs)
        for passage, pairs in EXAMPLES
    )
    return "\n".join([*passages, "Background: {context}\n\nQ: {question}\nA:"])


def example_messages() -> list[dict[str, str]]:
    """The worked examples as a conversation that ends with the slots."""
    messages, opening = [], TASK + "\n\n"
    for passage, pairs in (*EXAMPLES, ("{context}", (("{question}", ""),))):
        opening += f"Passage: {passage}\n\n"
        for question, answer in pairs:
            messages.append({"role": "user", "content": f"{opening}Question: {question}"})
            messages.append({"role": "assistant", "content": answer})
            opening = ""
    return messages[:-1]


def named_template(name: str) -> Template:
    """Any template but `auto` and `chat`, which depend on the model."""
    if name == "examples":
        return Template(name, _worked_examples(), (), UNKNOWN, one_line=True)
    if name == "plain":
        return Template(name, PLAIN, stop_strings_of(PLAIN), one_line=True)
    if name == "instruction":
        return Template(name, INSTRUCTION, stop_strings_of(INSTRUCTION), collapses_whitespace=True, always_bos=True)
    return Template("custom", name, stop_strings_of(name))
