"""Fonts that draw signs in the place of letters: in Symbol, m is a mu."""

from mammoth.docx.dingbats import dingbats

from .marks import UNKNOWN

_FONTS = {font.lower().replace(" ", ""): font for font, _ in dingbats}


def symbol_font(name: str) -> str | None:
    """Takes a PDF's name for it too, such as ABCDEF+SymbolMT."""
    return _FONTS.get(name.rpartition("+")[2].lower().replace(" ", "").partition("-")[0].removesuffix("mt"))


def symbol(font: str | None, char: str) -> str:
    """Word keeps a symbol font's codes at U+F000 and up."""
    private = "\uf000" <= char <= "\uf0ff"
    if found := dingbats.get((font, ord(char) - 0xF000 * private)):
        return chr(found)
    return UNKNOWN if private else char
