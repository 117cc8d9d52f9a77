"""Versions 1 and 2 of a learnt folder, whose weights are known by their places alone."""

from typing import Any

# The order in which they were stored. These lists must never change.
_PASSAGES = ("score", "own", "around", "heading", "likeness", "rival", "length", "odd_length", "is_heading")
_SPANS = (
    *("segment_share", "segment_score", "read", "near_read", "none"),
    *("starts", "stops", "odd_length", "repeats", "position"),
)
_CHOICES = ("among_candidates", "bias")
_EXPANSION = (*_PASSAGES, "lag", "share", "follows", "same_block", "after_stop", "segments", "bias")


def with_names(fields: list[dict[str, Any]], old: dict[str, Any]) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """The fields and the arrays, as version 3 has them."""

    def named(key: str, features: tuple[str, ...]) -> dict[str, float]:
        return dict(zip(features, old[key].tolist(), strict=True))

    def reranker(key: str, features: tuple[str, ...]) -> dict[str, Any]:
        of_choices = {model: named(f"{key}.{model}", features + _CHOICES) for model in ("answerable", "right", "also")}
        return {"rank": named(f"{key}.rank", features), **of_choices}

    arrays = {key.replace("locator.", "segments."): each for key, each in old.items() if key.startswith("locator.")}
    migrated = []
    for field in fields:
        row = field["row"]
        weights = {"passages": reranker(f"{row}.passages", _PASSAGES), "expansion": named(f"{row}.growth", _EXPANSION)}
        if f"{row}.spans.rank" in old:
            weights["spans"] = reranker(f"{row}.spans", _SPANS)
            weights["boundaries"] = named(f"{row}.tagger.length", ("length_mean", "length_spread"))
            for side in ("starts", "stops"):
                with_bias = old[f"{row}.tagger.{side}.weights"]
                weights["boundaries"][f"{side}_bias"] = float(with_bias[-1])
                arrays[f"{row}.{side}.keys"] = old[f"{row}.tagger.{side}.keys"]
                arrays[f"{row}.{side}.weights"] = with_bias[:-1]
        migrated.append(field | weights)
    return migrated, arrays
