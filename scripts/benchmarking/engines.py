"""What every engine under comparison can do, and Quoth as one of them."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .workers import peak_gigabytes

Seconds = dict[str, dict[str, list[float]]]  # for each kind of work and each engine, a time in each round


@dataclass(frozen=True)
class Setup:
    model: str
    threads: int
    converted: Path = Path()  # the CTranslate2 or ONNX model
    gguf: Path | None = None
    openvino: Path | None = None


class Engine:
    def answer(self, question: str, context: str) -> str:
        raise NotImplementedError

    def answer_all(self, pairs: list[tuple[str, str]]) -> list[str]:
        return [self.answer(*pair) for pair in pairs]

    def write(self, ids: list[int], count: int) -> None:
        """Reads a prompt that it has not seen, and writes exactly `count` tokens, greedily."""
        raise NotImplementedError

    def perplexity(self, texts: list[list[int]]) -> float | None:
        """None if it does not tell what it thinks of a prompt's tokens."""
        return None

    def peak(self) -> float:
        return peak_gigabytes()


class Ours(Engine):
    def __init__(self, setup: Setup, **settings: Any) -> None:
        from quoth import Quoth

        self.model = Quoth(setup.model, threads=setup.threads, **settings)
        self.runtime = self.model._runtime

    def answer(self, question: str, context: str) -> str:
        return self.model.answer(question, context, handle_impossible_answer=False).answer

    def answer_each(self, questions: list[str], context: str, **parameters: Any) -> None:
        self.model.answer_each(questions, context, **parameters)

    def write(self, ids: list[int], count: int, speculates: bool = False) -> None:
        """Without speculation unless asked, so that the rate does not depend on what the text happens to repeat."""
        from quoth.engine.jobs import Deadline
        from quoth.generation.decoding import TextGenerator
        from quoth.generation.reply import TokenizedRequest
        from quoth.options import GenerateOptions

        generator = TextGenerator(self.runtime.engine, end_ids=())
        generator.speculates = speculates
        request = TokenizedRequest([ids], GenerateOptions(max_new_tokens=count, stop_on_loop=False))
        self.runtime.run(generator.generate(request, Deadline(None)))

    def perplexity(self, texts: list[list[int]]) -> float:
        from quoth.engine.sequences import ForwardRequest, TokenSequence

        batch = [ForwardRequest(TokenSequence(), ids, list(range(len(ids) - 1))) for ids in texts]
        return perplexity_of([self.runtime.engine.forward([batch.pop(0)])[0] for _ in texts], texts)


def perplexity_of(logits: list[Any], texts: list[list[int]]) -> float:
    import torch

    targets = torch.tensor([id_ for ids in texts for id_ in ids[1:]])
    losses = [
        torch.nn.functional.cross_entropy(*pair) for pair in zip(logits, targets.view(len(texts), -1), strict=True)
    ]
    return math.exp(float(torch.stack(losses).mean()))
