"""The languages that a reader knows."""

from collections.abc import Iterable

import regex

from ..model.tokens import Tokenizer

_MULTILINGUAL_SIZE = 100_000  # tokens: a causal model with so many was trained on many languages
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]")


def name_of(language: str) -> str:
    import babel

    return str(babel.Locale("en").languages.get(language, language))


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
        return len(ids) <= most * len(letters) and self._tokenizer.traits.unk_id not in ids

    def knows(self, language: str) -> bool:
        if language not in self._known:
            # English is left unjudged: a vocabulary without it is a toy's, or has it in pieces beside its own.
            self._known[language] = self._knows_all or language == "en" or self._has_words_of(language)
        return self._known[language]

    def warning(self, language: str) -> str:
        name = name_of(language)
        own = "is for English" if self._has_words_of("en") else "does not know it"
        return f"The text seems to be in {name}, and this reader {own}. Use another model, or train on your labels."
