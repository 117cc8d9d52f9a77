"""Pure functions over text: where words, sentences and windows begin and end."""
