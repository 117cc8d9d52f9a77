"""Runs a `...ForQuestionAnswering` encoder on a question and a context."""

import inspect
from typing import Any

import torch
from torch import Tensor

from ..model.tokens import Tokenizer
from .sequences import ForwardRequest, TokenSequence


def pair_request(tokenizer: Tokenizer, question: list[int], context: list[int]) -> ForwardRequest:
    """Asks for start and end logits: first for "no answer", then for each token of the context."""
    ids: list[int] = []
    types: list[int] = []
    waiting, first = {0: question, 1: context}, 0
    for side, id_, type_ in tokenizer.pair_layout:
        if side == 1 and side in waiting:
            first = len(ids)
        run = [id_] if side is None else waiting.pop(side, [])
        ids += run
        types += [type_] * len(run)
    class_id = tokenizer.traits.cls_id
    wanted = [ids.index(class_id) if class_id in ids else 0, *range(first, first + len(context))]
    return ForwardRequest(TokenSequence(), ids, wanted, token_types=types)


class PairRunner:
    name, packs = "pairs", False

    def __init__(self, model: Any) -> None:
        self.model = model
        self._takes_types = "token_type_ids" in inspect.signature(model.forward).parameters
        self._takes_types &= getattr(model.config, "type_vocab_size", 0) > 1

    def run(self, requests: list[ForwardRequest]) -> list[Tensor]:
        return [self._run_one(request) for request in requests]

    def _run_one(self, request: ForwardRequest) -> Tensor:
        device = self.model.get_input_embeddings().weight.device
        inputs = {"input_ids": request.tokens, "attention_mask": [1] * len(request.tokens)}
        types = {"token_type_ids": request.token_types} if self._takes_types else {}
        output = self.model(**{name: torch.tensor([row], device=device) for name, row in (inputs | types).items()})
        return torch.cat([output.start_logits, output.end_logits]).float().cpu()[:, request.wanted]
