"""The one decoding loop. A whole reply is its stream, collected."""

import contextlib
from collections.abc import Iterable, Sequence

from ..engine.core import Engine
from ..engine.jobs import Deadline, Job, check_finite
from ..engine.sequences import ForwardRequest
from ..errors import InputError, TimeLimitError
from ..options import DEFAULT_NEW_TOKENS
from ..results import Generation
from .reply import Reply, TokenizedRequest
from .sampling import Sampler
from .speculation import PromptLookup


def too_long(size: str, limit: int) -> InputError:
    return InputError(
        f"The prompt has {size}, but the model reads {limit:,} in all. Shorten "
        "`inputs`, lower `max_new_tokens`, or set `truncate` to keep only the prompt's last tokens."
    )


class TextGenerator:
    def __init__(self, engine: Engine, end_ids: Iterable[int]) -> None:
        self._engine = engine
        self.end_ids = tuple(sorted(id_ for id_ in end_ids if 0 <= id_ < engine.tokenizer.size))
        # A wrong guess must cost nothing but time: the cache must step back, and rows must not affect each other.
        self.speculates = engine.can_batch

    def generate(self, request: TokenizedRequest, deadline: Deadline) -> Job[Generation]:
        """Checks at once that the request fits. The job yields a piece for each token, the last with the result."""
        length, limit, asked = sum(map(len, request.parts)), self._engine.max_tokens, request.options.max_new_tokens
        if length + (asked or 1) > limit:
            wanted = f" and `max_new_tokens` is {asked:,}" if asked else ""
            raise too_long(f"{length:,} tokens{wanted}", limit)
        return self._generate(request, asked or min(DEFAULT_NEW_TOKENS, limit - length), deadline)

    def _generate(self, request: TokenizedRequest, budget: int, deadline: Deadline) -> Job[Generation]:
        tokenizer, end_ids = self._engine.tokenizer, (*self.end_ids, *request.stop_ids)
        sampler, reply = Sampler(request.options, end_ids), Reply(tokenizer, request, budget, end_ids)
        with contextlib.suppress(TimeLimitError):
            first = yield from self._prefill(request.parts, budget, deadline)
            yield from self._decode(first, sampler, reply, deadline)
        last, result = reply.close(sampler.seed)
        yield last
        return result

    def _prefill(self, prompt: Sequence[Sequence[int]], budget: int, deadline: Deadline) -> Job[ForwardRequest]:
        """Reads all but the prompt's last chunk. Returns the pass for that, which gives the first token's logits."""
        (*parts, tail), chunk = prompt, self._engine.budget.chunk
        cut = (len(tail) - 1) // chunk * chunk
        last, room = list(tail[cut:]), len(tail) - cut + min(budget, chunk)
        sequence = yield from self._engine.prefill([*parts, tail[:cut]], room, deadline, rest=len(last), decodes=True)
        deadline.check()
        return ForwardRequest(sequence, last, [len(last) - 1])

    def _decode(self, step: ForwardRequest, sampler: Sampler, reply: Reply, deadline: Deadline) -> Job[None]:
        """Each pass feeds the last token and a draft of the next ones. The draft holds while the sampler agrees."""
        lookup, draft = PromptLookup(), list[int]()
        while True:
            for accepted, logits in enumerate((yield [step])[0]):
                check_finite(logits)
                token = sampler.choose(logits, reply.history)
                reply.add(token, float(logits[token] - logits.logsumexp(-1)))
                if reply.finish_reason or deadline.passed:
                    return
                yield reply.release()
                if accepted == len(draft) or draft[accepted] != token:
                    break
            lookup.learn(len(draft), accepted)
            step.sequence.rewind(len(reply.history) - 1)
            room = min(reply.room - 1, self._engine.reach(step.sequence) - len(reply.history))
            draft = lookup.guess(reply.history, room) if self.speculates and room >= 0 else []
            step = ForwardRequest(step.sequence, [token, *draft], list(range(len(draft) + 1)), is_decode=True)
            if room < 0:  # past LongRoPE's switch, the cache is of no use
                step.sequence.kv_cache = None
                step = yield from self._prefill([reply.history], reply.room, deadline)
