"""What a sentence says of a value in it, where words alone can tell. The rest is for a reader."""

import regex

from .arrangement import Layout, PlacedValue
from .wanted import Wanted, term_of

_LASTS = regex.compile(
    r"(?i)(?:\W+\w+){0,12}?\W+(?:last|terminate|end|expire|continue|remain|cease|run)s?\b|\W+(?:\w+\W+){1,2}valid\b"
)
_TERM_OF = regex.compile(r"(?ri)\b(?:term|duration)\s+of\s+(?:\w+\s+){1,3}")
_SENTENCE = 45  # tokens before a value, in which its subject may stand
# A time that begins at the end is that of some duty, and one before it is a notice.
_OF_SOMETHING_ELSE = regex.compile(
    r"(?i)[^.;]{0,30}?(?:\b(?:thereafter|notice|prior|before|preceding)\b"
    r"|\b(?:after|following|from)\b[^.;]{0,40}?\b(?:terminat|expir|end\b|ceas|cessat|separat|employ))"
)


def is_its_term(wanted: Wanted, layout: Layout, value: PlacedValue) -> bool:
    """Whether a duration is that of the document itself, as in "This lease ends" or "The term of this lease"."""
    tokens, text = layout.tokens, layout.document.given.text
    if _OF_SOMETHING_ELSE.match(text, value.span[1]):
        return False
    for at in reversed(range(max(0, value.first - _SENTENCE), value.first)):
        if tokens.texts[at] == ".":
            break
        if term_of(tokens.texts[at]) in wanted.subject and (
            _LASTS.match(text, tokens.ends[at], value.span[0]) or _TERM_OF.match(text, 0, tokens.starts[at])
        ):
            return True
    return False
