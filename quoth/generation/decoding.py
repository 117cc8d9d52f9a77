"""The one decoding loop. A whole reply is its stream, collected."""

import contextlib
import itertools
from collections.abc import Callable, Sequence

from ..engine.core import CHUNK, CausalModel
from ..engine.jobs import Deadline, Job, check_finite, until
from ..engine.sequences import ForwardRequest
from ..errors import InputError, TimeLimitError
from ..results import Generation, Piece
from .reply import Reply, TokenizedRequest
from .sampling import Sampler, generation_config
from .speculation import PromptLookup

DEFAULT_NEW_TOKENS = 256


def too_long(size: str, limit: int) -> InputError:
    return InputError(
        f"The prompt has {size}, but the model reads {limit:,} in all. Shorten "
        "`inputs`, lower `max_new_tokens`, or set `truncate` to keep only the prompt's last tokens."
    )


class TextGenerator:
    def __init__(self, model: CausalModel, end_ids: Sequence[int]) -> None:
        self._model, self.end_ids = model, tuple(end_ids)
        # A wrong guess must cost nothing but time: the cache must step back, and rows must not affect each other.
        self.speculates = model.can_batch

    def budget(self, request: TokenizedRequest) -> int:
        """How many tokens the reply may have. Raises if the prompt leaves too little room."""
        length, limit, asked = sum(map(len, request.parts)), self._model.max_tokens, request.options.max_new_tokens
        if length + (asked or 1) > limit:
            wanted = f" and `max_new_tokens` is {asked:,}" if asked else ""
            raise too_long(f"{length:,} tokens{wanted}", limit)
        return asked or min(DEFAULT_NEW_TOKENS, limit - length)

    def generate(self, request: TokenizedRequest, deadline: Deadline) -> Job[Generation]:
        """Yields a piece for each token. The last piece carries the result."""
        tokenizer, prompt = self._model.tokenizer, list(itertools.chain(*request.parts))
        end_ids = (*self.end_ids, *request.stop_ids)
        config = generation_config(request.options, self.budget(request), end_ids, tokenizer.pretrained.pad_token_id)
        sampler, reply = Sampler(config, request.options), Reply(tokenizer, request, prompt, config.eos_token_id)
        pieces: list[Piece] = []

        def add(piece: Piece) -> Piece:
            pieces.append(piece if pieces else Piece(request.echo + piece.text, piece.reasoning, piece.token))
            return pieces[-1]

        last = Piece("")
        with contextlib.suppress(TimeLimitError):
            last = yield from self._decode(request, config.max_new_tokens, sampler, reply, add, deadline)
        rest = reply.close()
        last = add(Piece(last.text + rest.text, last.reasoning + rest.reasoning, last.token))
        result = Generation(
            "".join(piece.text for piece in pieces),
            reply.finish_reason or "length",
            tuple(reply.tokens),
            len(prompt),
            sampler.seed,
            "".join(piece.reasoning for piece in pieces),
            request.truncated,
        )
        yield Piece(last.text, last.reasoning, last.token, result)
        return result

    def _decode(
        self,
        request: TokenizedRequest,
        budget: int,
        sampler: Sampler,
        reply: Reply,
        add: Callable[[Piece], Piece],
        deadline: Deadline,
    ) -> Job[Piece]:
        """Yields every piece but the last, which it returns."""
        history, tail = list(itertools.chain(*request.parts)), list(request.parts[-1])
        cached = (len(tail) - 1) // CHUNK * CHUNK
        reading = self._model.prefill(
            [*request.parts[:-1], tail[:cached]], len(tail) - cached + min(budget, CHUNK), decodes=True
        )
        sequence = yield from until(deadline, reading)
        deadline.check()
        forward = ForwardRequest(sequence, tail[cached:], [len(tail) - cached - 1])
        lookup, draft = PromptLookup(), list[int]()
        while True:
            rows = yield forward
            for confirmed, logits in enumerate(rows):
                check_finite(logits)
                token = sampler.choose(logits, history)
                history.append(token)
                piece = reply.add(token, float(logits[token] - logits.logsumexp(-1)))
                if reply.finish_reason or len(reply.tokens) == budget or deadline.passed:
                    return piece
                yield add(piece)
                if draft[confirmed : confirmed + 1] != [token]:
                    break
            lookup.learn(len(draft), confirmed)
            sequence.rewind(len(history) - 1)
            draft = lookup.guess(history, budget - len(reply.tokens) - 1) if self.speculates else []
            forward = ForwardRequest(sequence, [token, *draft], list(range(len(draft) + 1)), is_decode=True)
