"""Early exit for an encoder: linear probes that tell from an earlier layer what its head will say.

`scripts/fit_exits.py` fits them to a model's own outputs. A model with none is always read whole.
"""

import base64
import json
from importlib import resources
from typing import NamedTuple

import torch
from torch import Tensor

from ..calibration import same_weights


class Exits(NamedTuple):
    """Each probe has a row for the start's logit and one for the end's, with the bias last."""

    layer: int  # how many a window passes before it may leave
    tokens: Tensor  # for the context's tokens, there
    window: Tensor  # for the log of their sums, from the `summary` of those logits
    none: Tensor  # for "no answer", there
    last: Tensor  # for the context's tokens, before the last layer


def probed(rows: Tensor, probe: Tensor) -> Tensor:
    return torch.nn.functional.linear(rows, probe[:, :-1], probe[:, -1])


def summary(logits: Tensor) -> Tensor:
    return torch.cat([logits.logsumexp(0), logits.amax(0), logits.mean(0)])[None]


def logits_at_exit(rows: Tensor, exits: Exits) -> Tensor:
    """The first row is that of "no answer". A whole window is often too high or too low, which is taken back."""
    tokens = probed(rows[1:], exits.tokens)
    shift = probed(summary(tokens), exits.window) - tokens.logsumexp(0)
    return torch.cat([probed(rows[:1], exits.none), tokens + shift])


def shipped_exits(fingerprint: str) -> Exits | None:
    for each in json.loads(resources.files(__package__).joinpath("exits.json").read_bytes()):
        if same_weights(each["fingerprint"], fingerprint):
            packed = (bytearray(base64.b64decode(each[name])) for name in Exits._fields[1:])
            return Exits(each["layer"], *(torch.frombuffer(one, dtype=torch.float32).view(2, -1) for one in packed))
    return None
