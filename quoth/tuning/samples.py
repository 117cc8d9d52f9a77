"""Labels as rows of tokens for tuning: the very windows and prompts that answering reads."""

import itertools
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import regex

from ..engine.jobs import Deadline, Job, Pace, receive
from ..engine.pairs import pair_request
from ..errors import InputError
from ..evaluation.data import Example
from ..qa import bm25
from ..qa.normalized import normalize
from ..qa.ranking import Ranking
from ..qa.readers.prompting import encode_prompt
from ..qa.readers.protocol import windowing_for
from ..qa.targets import overlaps
from ..qa.windows import Window
from ..requests import Question
from ..runtime import Runtime
from ..text.cutting import Span

_MOST_WINDOWS = 3  # with an answer, for one question
_NAME_OR_FIGURE = regex.compile(r"(?<=\w,? )(?:\p{Lu}\w+(?: \p{Lu}\w+){0,3}|\d[\d,.]*\b)")
_AFTER_ARTICLE = regex.compile(r"(?<=\b(?:the|a|an|of|by|in|to) )\w+")


@dataclass(frozen=True)
class TrainingSample:
    """Without `targets` it is a rehearsal, in which the model is to say what it said before it was tuned."""

    ids: list[int]
    positions: list[int]  # whose outputs count
    targets: list[Span] | list[int] | None  # an encoder's right starts and ends, or a causal model's next tokens
    token_types: list[int] | None = None
    prefix: tuple[int, ...] = ()  # of a causal model's `ids`: what other questions on the window begin with too


class SampleBuilder:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._tokenizer, self._random = runtime, runtime.engine.tokenizer, random.Random(0)
        options = runtime.parser.defaults.for_answering({"mode": "span"})
        self._windowing = windowing_for(runtime.reader, options)
        self._longest = options.max_answer_len
        self._seen: list[Window] = []

    def of(self, examples: Sequence[Example]) -> list[TrainingSample]:
        samples = []
        for _, same in itertools.groupby(examples, lambda example: example.context):
            for question, window, places in self._runtime.run(self._windows(list(same))):
                self._seen.append(window)
                make = self._for_causal if self._runtime.causal else self._for_encoder
                samples.append(make(question, window, places))
        return samples

    def _windows(self, examples: list[Example]) -> Job[list[tuple[str, Window, list[Span]]]]:
        """For each question, the windows with its answer, and the one without that ranking likes best."""
        pace, chosen, rankings = Pace(Deadline(None)), [], list[Ranking]()
        document = yield from self._windowing.tokenize((yield from normalize(examples[0].document, pace)), pace)
        fitted = [(*self._windowing.fit(Question("question", each.question)), each) for each in examples]
        for size in dict.fromkeys(size for _, size, _ in fitted):
            group = [(question, example) for question, own, example in fitted if own == size]
            windows = yield from self._windowing.cut([document], size, pace)
            rankings.clear()
            yield from receive(bm25.rank([question for question, _ in group], windows, pace), rankings.append)
            for (question, example), ranking in zip(group, rankings, strict=True):
                places = [*filter(None, itertools.starmap(document.model_text.from_source, example.places))]
                ranked = [windows[index] for index in ranking.order]
                holding = [(question.text, each, held) for each in ranked if (held := _within(each, places))]
                others = (each for each in ranked if not overlaps((each.start, each.end), places))
                lacking = [(question.text, each, list[Span]()) for each in itertools.islice(others, 1)]
                chosen += holding[:_MOST_WINDOWS] + lacking if places or not example.answers else []
        return chosen

    def _for_encoder(self, question: str, window: Window, places: list[Span] | None) -> TrainingSample:
        request = pair_request(self._tokenizer, self._tokenizer.encode_plain(question).ids, window.ids.tolist())
        ends = window.offsets[:, 1]  # position 0 is "no answer"
        spans = [(int((ends <= a).sum()) + 1, min(len(ends), int((ends < b).sum()) + 1)) for a, b in places or ()]
        targets = None if places is None else sorted(set(spans)) or [(0, 0)]
        return TrainingSample(request.tokens, list(request.wanted), targets, request.token_types)

    def _for_causal(self, question: str, window: Window, places: list[Span]) -> TrainingSample:
        causal = self._runtime.causal
        assert causal is not None
        if causal.end_id is None:
            raise InputError("This model has no end id to learn. Set `eos_token_id` in its generation_config.json.")
        template = causal.template
        head, context, tail = encode_prompt(template, self._tokenizer, window.text, question)
        prompt = [*head, *context, *tail]
        answer = window.document.model_text.text[slice(*places[0])] if places else template.unknown
        written = self._tokenizer.encode_plain(template.lead + answer, continues=True).ids if answer else []
        room = self._runtime.engine.max_tokens - len(prompt)
        targets = [*written, causal.end_id][: max(1, room)]
        positions = list(range(len(prompt) - 1, len(prompt) + len(targets) - 1))
        return TrainingSample(prompt + targets[:-1], positions, targets, prefix=head + context)

    def rehearsals(self, count: int) -> list[TrainingSample]:
        """Other tasks, made from the texts that were seen so far."""
        make = self._chats if self._runtime.causal else self._cloze_questions
        windows = self._random.choices(self._seen, k=4 * count) if self._seen else []
        return list(itertools.islice(itertools.chain.from_iterable(map(make, windows)), count))

    def _cloze_questions(self, window: Window) -> Iterator[TrainingSample]:
        model_text = window.document.model_text
        sentence = model_text.shown(model_text.segments[self._random.choice(window.segments)])
        gaps = [*_NAME_OR_FIGURE.finditer(sentence)] * 3 + [*_AFTER_ARTICLE.finditer(sentence)]
        if not gaps:
            return
        gap = self._random.choice(gaps)
        before, after = sentence[: gap.start()].split()[-7:], sentence[gap.end() :].split()[:5]
        figure, name = gap[0][0].isdigit(), gap[0][0].isupper()
        asking = self._random.choice(["when", "how many"] if figure else ["who", "where", "what"] if name else ["what"])
        words = self._random.choice([[asking, *after, *before], [asking, "did", *before, *after], [*before, asking]])
        question = " ".join(word.strip(".,;:()") for word in words)
        asked_of = self._random.choice([window, window, window, self._random.choice(self._seen)])  # some have no answer
        sample = self._for_encoder(question[0].upper() + question[1:] + "?", asked_of, None)
        if len(sample.ids) <= self._runtime.engine.max_tokens:
            yield sample

    def _chats(self, window: Window) -> Iterator[TrainingSample]:
        """A reply that goes on, so that the model does not learn to end every turn after a few words."""
        causal, words = self._runtime.causal, window.text.split()
        assert causal is not None
        opening = self._random.choice(["Tell me about", "Write a paragraph on", "Explain this:", "What do you know of"])
        turn = [{"role": "user", "content": f"{opening} {' '.join(words[:6])}"}]
        prompt = causal.chat.render(turn).text if causal.chat.name else ""
        head = self._tokenizer.with_one_bos(self._tokenizer.encode(prompt).ids)
        ids = (head + self._tokenizer.encode_plain(" ".join(words[:48])).ids)[: self._runtime.engine.max_tokens]
        if len(ids) > len(head):
            yield TrainingSample(ids, list(range(max(0, len(head) - 1), len(ids))), None)


def _within(window: Window, places: Sequence[Span]) -> list[Span]:
    """An answer that is longer than half a window counts as far as the window holds it."""
    half = (window.end - window.start) // 2
    cut = ((max(start, window.start), min(end, window.end), end - start) for start, end in places)
    return [(start, end) for start, end, whole in cut if end - start >= max(1, min(whole, half))]
