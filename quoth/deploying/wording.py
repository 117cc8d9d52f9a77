"""The card's sentences that depend on the settings."""

import re

from ..settings import Settings

_SPAN = "an exact span of the context"
_REFUSED = "Refused: this model only answers questions"
# The model card has the first of each.
_WORDINGS = {
    "about": (
        f"It answers a question with {_SPAN}, with offsets and a score, or says that there is none.",
        f"It answers a question with a bare string: {_SPAN}.",
        "It answers a question in the model's own words, with a score.",
        "It answers a question with a bare string, in the model's own words.",
    ),
    "reply": (
        '| `{"answer", "score", "start", "end"}`, where `context[start:end] == answer`, in Unicode code points |',
        "| The answer as a bare JSON string, quoted from the context |",
        '| `{"answer", "score", "start", "end", "finish_reason"}`. The offsets are -1 if the answer is no quote |',
        "| The answer as a bare JSON string, which need not be in the context |",
        '| A list of `{"answer", "score", "start", "end"}`, each with `context[start:end] == answer` |',
    ),
    "blank": (
        '| The same, or `"answer": ""` when the text does not say |',
        '| The same, or `""` when the text does not say |',
    ),
    "kinds": (
        '| The same, with `"type"` (`passage`,',
        '| The same, with `"mode": "span"`, `"reply": "object"` and `"type"` (`passage`,',
    ),
    "several": (
        "| A list with an answer for each question, naming its `document` |",
        "| A list with a string for each question |",
    ),
    "precision": ("It loads its model once, in 8-bit.", "It loads its model once, and does not quantize it."),
    "generates": ("A causal model also generates and chats.", "This model cannot generate or chat."),
    "prompt": ('prompt"}` | `[{"generated_text": "..."}]` |', f'prompt"}}` | {_REFUSED} |'),
    "chat": (']}` | `[{"generated_text": "..."}]`, the assistant\'s turn |', f"]}}` | {_REFUSED} |"),
}


def _pattern(wordings: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(r"\s+".join(map(re.escape, wording.split())) for wording in wordings))


def _reword(text: str, name: str, wanted: str) -> str:
    return _pattern(_WORDINGS[name]).sub(lambda had: had[0] if had[0].split() == wanted.split() else wanted, text)


def for_settings(text: str, settings: Settings, *, encoder: bool) -> str:
    options = settings.parameters.for_answering({})
    bare, writes = options.reply == "text", options.mode == "generate"
    chosen = {"about": bare + 2 * writes, "reply": 4 if options.gives_list else bare + 2 * writes}
    chosen |= {"blank": bare, "kinds": bare or writes, "several": bare, "precision": settings.quantization == "none"}
    for name, wordings in _WORDINGS.items():
        text = _reword(text, name, wordings[chosen.get(name, encoder)])
    return text.replace("\n- 8-bit\n", "\n", 1) if chosen["precision"] else text


def as_in(text: str, other: str) -> str:
    """An edited card with another's wordings. A sentence that its owner rewrote stays."""
    for name, wordings in _WORDINGS.items():
        if found := _pattern(wordings).search(other):
            text = _reword(text, name, found[0])
    return text
