"""No request does much more work than it is allowed, or than it is worth. Work is counted, and never timed."""

import re
import types
import unicodedata

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st
from support.samples import DISTILBERT, HI, LIGHT, SMALL, WHO, ask, filler
from support.stub import Spy, script
from support.tiny import write_settings

from handler import EndpointHandler
from quoth import InputError, Quoth, TimeLimitError
from quoth.model.tokens import Tokenizer
from quoth.text import edges

FLAG = "🇳🇴"
A_PASS = 50_000  # characters: about what can be tokenized while a small model makes one


@pytest.fixture
def work(monkeypatch):
    """Counts the characters that are tokenized, ranked and split into graphemes. A million take one second."""
    done = types.SimpleNamespace(characters=0)
    tokenize, normalize, graphemes = Tokenizer._raw, unicodedata.normalize, edges._GRAPHEME

    def counted(text, result):
        done.characters += len(text)
        return result

    def finditer(text, start=0, end=None):
        # For each letter of a flag, `regex` counts back to the start of its run.
        done.characters += sum(len(run) ** 2 // 2 for run in re.findall("[🇦-🇿]+", text[start:end]))
        return counted(text[start:end], graphemes.finditer(text, start, end))

    ranked = types.SimpleNamespace(normalize=lambda form, text: counted(text, normalize(form, text)))
    monkeypatch.setattr(Tokenizer, "_raw", lambda self, text: counted(text, tokenize(self, text)))
    monkeypatch.setattr("quoth.text.terms.unicodedata", ranked)
    monkeypatch.setattr(edges, "_GRAPHEME", types.SimpleNamespace(finditer=finditer))
    monkeypatch.setattr("quoth.engine.jobs.time", types.SimpleNamespace(monotonic=lambda: done.characters / 1e6))
    return done


@pytest.mark.parametrize(
    "request_",
    [
        pytest.param(lambda: ask(context=filler(50_000)), id="tokenizing"),
        pytest.param(lambda: ask(context=filler(5000)), id="ranking"),
        pytest.param(lambda: {"question": WHO, "documents": [filler(25)] * 2000}, id="short documents"),
        pytest.param(lambda: {"inputs": filler(50_000), "parameters": {"truncate": 9}}, id="a truncated prompt"),
    ],
)
def test_max_seconds_bounds_the_work_before_the_first_pass(tiny, tmp_path, work, request_):
    handler = EndpointHandler(write_settings(tmp_path, model=tiny(), max_seconds=0.2))
    work.characters = 0
    with pytest.raises(TimeLimitError):
        handler(request_())
    assert work.characters < 200_000 + A_PASS


def test_max_seconds_bounds_the_checking_of_questions(tiny, tmp_path, work):
    handler = EndpointHandler(write_settings(tmp_path, model=tiny(), max_seconds=0.2))
    work.characters = 0
    replies = handler({"questions": ["why " * 2000] * 500, "context": LIGHT})
    assert len(replies) == 500 and "`max_seconds`" in replies[-1]["error"] and work.characters < 200_000 + A_PASS


def test_max_seconds_bounds_the_span_search_in_a_row_of_signs(work):
    model = Quoth(SMALL, max_seconds=0.1)
    work.characters = 0
    with pytest.raises(TimeLimitError):
        model.answer(WHO, "=" * 15_000)
    assert work.characters < 100_000 + A_PASS


@pytest.mark.parametrize("gap", ["\n", " ", "\x01"])
def test_an_encoder_does_not_read_what_has_no_tokens(real, work, gap):
    context = f"The shop opens at 9.{gap * 1_000_000} {LIGHT}"
    handler = real(DISTILBERT)
    work.characters = 0
    reply = handler(ask(context=context))
    assert (reply["answer"], reply["start"]) == ("Mara Ellison", context.index("Mara"))
    assert work.characters < len(context) + A_PASS


def test_flags_take_work_in_proportion(real, work):
    def work_for(flags):
        work.characters = 0
        assert handler(ask(context=f"{LIGHT} {FLAG * flags}", max_windows="all"))["answer"] == "Mara Ellison"
        return work.characters

    handler = real(DISTILBERT)
    assert work_for(62_500) < 6 * work_for(12_500)  # both are several windows, since one alone is not ranked


@given(
    parts=st.lists(
        st.sampled_from([FLAG, FLAG * 40, "🇸", "\u0301", "\u200d", "👩", "a", " "]), min_size=1, max_size=12
    ),
    shares=st.tuples(st.floats(0, 1), st.floats(0, 1)),
)
def test_flags_pair_up_from_the_start_of_their_run_wherever_a_window_begins(parts, shares):
    text = "".join(parts)
    start, end = sorted(int(share * len(text)) for share in shares)
    whole = [match.span() for match in regex.finditer(r"\X", text) if not match[0][0].isspace()]
    found = edges.find_edges(text, start, end, words=False)
    assert list(zip(found.starts, found.ends, strict=True)) == [(a, b) for a, b in whole if start <= a and b <= end]


@pytest.mark.parametrize("inputs", [lambda text: text, lambda text: [{"role": "user", "content": text}]])
@pytest.mark.parametrize("unit", ["word ", "a", "<|im_end|>"])
def test_a_prompt_that_cannot_fit_is_refused_after_one_block(handler, work, inputs, unit):
    work.characters = 0
    with pytest.raises(InputError, match="the model reads 512"):
        handler({"inputs": inputs(unit * (1_990_000 // len(unit)))})
    assert work.characters < A_PASS


@pytest.mark.parametrize("kind", ["bytes", "spm"])
def test_a_long_prompt_is_truncated_to_the_tokens_of_the_whole(tiny, kind):
    model, prompt = Quoth(tiny("llama", kind)), filler(1100)
    stub, tokenizer = script(model), model._runtime.engine.tokenizer
    whole = tokenizer.with_one_bos(tokenizer.encode(prompt).ids)
    assert model.generate(prompt, truncate=400).truncated_tokens == len(whole) - 400
    assert stub.prompts[0][1:] == whole[-399:]
    model.chat([{**HI[0], "content": f"{prompt} <|im_end|>"}], truncate=400)
    assert stub.prompts[1].count(tokenizer.id_of("<|im_end|>")) == 1


def test_a_long_question_fails_alone(reader):
    inputs = {"questions": [WHO, "Who " + "really " * 60 + "designed it?"], "context": LIGHT}
    short, long = reader({"inputs": inputs, "parameters": {"max_seq_len": 200, "doc_stride": 128}})
    assert short["answer"] == "Mara Ellison" and "`questions[1]`" in long["error"] and "`doc_stride`" in long["error"]


def test_no_pass_begins_after_the_deadline(tiny, tmp_path):
    handler = EndpointHandler(write_settings(tmp_path, model=tiny(), max_seconds=1e-9))
    with Spy(handler) as spy:
        assert handler({"messages": HI})["choices"][0]["finish_reason"] == "length"
    assert not spy.passes
