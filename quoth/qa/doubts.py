"""What lowers a score beyond what its reader can know: unread text, another field's label, a foreign language."""

from collections.abc import Iterable
from dataclasses import replace

import regex

from ..model.tokens import Tokenizer
from ..options import AnswerOptions
from ..results import Windows
from .selection import Prediction

# No calibration has seen unread text or a foreign language. This share keeps such a reply from being a sure cell.
_UNSURE = 0.6
# On the forms for fitting, three in ten such answers were right, at a mean score of 0.7.
_UNDER_ANOTHER_LABEL = 0.45
_HOPELESS = 0.2  # for such an answer: the reader had its doubts too
_MULTILINGUAL_SIZE = 100_000  # tokens: a causal model with so many was trained on many languages
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]")


def _scaled(prediction: Prediction, share: float, options: AnswerOptions, bar: float = 0.0) -> Prediction:
    """A span that falls under `min_score`, or else under `bar`, is dropped."""
    answers = [replace(each, score=each.score * share) for each in prediction.answers]
    least = bar if options.min_score is None else options.min_score
    if answers[0].answer and answers[0].score < least:
        answers = [replace(prediction.blank, score=min(_UNSURE, 1 - answers[0].score))]
    return replace(prediction, answers=[each for each in answers if not each.answer or each.score >= least])


def if_partly_read(prediction: Prediction, options: AnswerOptions) -> Prediction:
    """A blank says nothing of the windows that were left out."""
    first = prediction.answers[0]
    is_unsure = not first.answer and first.windows.read < first.windows.total
    return _scaled(prediction, _UNSURE, options) if is_unsure else prediction


def partial_list_warning(windows: Windows) -> str | None:
    if windows.read == windows.total:
        return None
    return f"Only {windows.read:,} of {windows.total:,} parts were read, so the list may lack members."


def under_another_label(prediction: Prediction, options: AnswerOptions) -> Prediction:
    if not prediction.answers[0].answer:
        return prediction
    scaled = _scaled(prediction, _UNDER_ANOTHER_LABEL, options, _HOPELESS if options.may_abstain else 0)
    return replace(scaled, is_unlikely=bool(scaled.answers[0].answer))


class Languages:
    """Those that a reader knows: by its vocabulary, or because its scores were fitted on them."""

    def __init__(self, tokenizer: Tokenizer, *, is_causal: bool, fitted: Iterable[str] = ()) -> None:
        self._tokenizer, self._knows_all = tokenizer, is_causal and tokenizer.size >= _MULTILINGUAL_SIZE
        self._known = dict.fromkeys(fitted, True)

    def _has_words_of(self, language: str) -> bool:
        """Its months and days take under 0.3 tokens a letter in a vocabulary that was made for it, and else 0.4."""
        import babel

        try:
            locale = babel.Locale.parse(language)
        except (babel.UnknownLocaleError, ValueError):
            return True
        words = [*locale.months["format"]["wide"].values(), *locale.days["format"]["wide"].values()]
        ids, letters = self._tokenizer.encode_plain(" " + " ".join(words)).ids, "".join(words)
        most = 1.5 if _UNSPACED.search(letters) else 0.33 * max(1, len(letters.encode()) / len(letters) / 2)
        return len(ids) <= most * len(letters) and self._tokenizer.pretrained.unk_token_id not in ids

    def knows(self, language: str) -> bool:
        if language not in self._known:
            # English is left unjudged: a vocabulary without it is a toy's, or has it in pieces beside its own.
            self._known[language] = self._knows_all or language == "en" or self._has_words_of(language)
        return self._known[language]

    def doubted(self, prediction: Prediction, language: str, options: AnswerOptions) -> Prediction:
        import babel

        name = babel.Locale("en").languages.get(language, language)
        own = "is for English" if self._has_words_of("en") else "does not know it"
        warning = f"The text seems to be in {name}, and this reader {own}. Use another model, or train on your labels."
        scaled = _scaled(prediction, _UNSURE, options)
        answers = [replace(each, warning=f"{warning} {each.warning or ''}".strip()) for each in scaled.answers]
        return replace(scaled, answers=answers, is_unlikely=False)
