"""Linear models over hashed words. Stored weights belong to these very hashes."""

import zlib
from collections.abc import Iterable, Mapping

Weights = Mapping[int, float]


def hashed(features: Iterable[str]) -> list[int]:
    return sorted({zlib.crc32(each.encode()) for each in features})


def score_of(weights: Weights, keys: Iterable[int]) -> float:
    return sum(weights.get(key, 0.0) for key in keys)
