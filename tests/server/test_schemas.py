"""What OpenAI's and TGI's schemas allow is accepted, and our own schema says what is."""

import json

import jsonschema
import openai
import pytest
import requests
from hypothesis import given, settings
from hypothesis import strategies as st
from support.samples import HI, LIGHT, SMALL, WHO
from support.servers import serving
from support.stub import script

from handler import EndpointHandler
from quoth.options import ANSWER_CHECKS, GENERATE_CHECKS


@pytest.fixture(scope="module")
def url(tiny):
    with serving(EndpointHandler(tiny())) as address:
        yield address


@pytest.fixture(scope="module")
def client(url):
    return openai.OpenAI(base_url=f"{url}/v1", api_key="none")


def chat(client, messages=HI, **options):
    return (
        client.chat.completions.create(model="any", messages=messages, max_tokens=6, extra_body=options)
        .choices[0]
        .message.content
    )


@pytest.mark.parametrize(
    "options",
    [
        {"seed": -1},
        {"seed": -(2**63)},
        {"top_k": -1},
        {"top_p": 0},
        {"top_p": 0, "temperature": 2, "top_k": -1},
        {"modalities": ["text"], "audio": None},
        {"functions": [], "function_call": "none"},
        {"tools": [{"type": "function", "function": {"name": "f"}}], "tool_choice": "none"},
        {"prediction": {"type": "content", "content": "Hi"}, "prompt_cache_retention": "24h"},
        {"verbosity": "medium", "reasoning_effort": "medium", "tool_prompt": "Use a tool."},
    ],
    ids=str,
)
def test_an_option_that_costs_nothing_gets_the_usual_reply(client, options):
    assert chat(client, **options) == chat(client)


def test_a_seed_of_minus_one_is_random_and_any_other_repeats(url):
    def sample(seed):
        parameters = {"seed": seed, "temperature": 1, "max_new_tokens": 8, "details": True}
        return requests.post(f"{url}/generate", json={"inputs": "Hi", "parameters": parameters}).json()

    first, second = sample(-1), sample(-1)
    assert first != second and sample(first["details"]["seed"]) == first and sample(-2) == sample(-2)


@pytest.mark.parametrize(
    "options",
    [
        {"modalities": ["text", "audio"]},
        {"functions": [{"name": "f"}]},
        {"function_call": {"name": "f"}},
        {"reasoning_effort": "high"},
        {"reasoning_effort": "none"},
        {"web_search_options": {}},
        {"top_k": -2},
    ],
    ids=str,
)
def test_what_cannot_be_honoured_is_refused_by_name(client, options):
    with pytest.raises(openai.BadRequestError, match=f"`{next(iter(options))}`"):
        chat(client, **options)


def test_a_model_that_never_thinks_can_be_asked_not_to(real):
    assert real(SMALL)({"messages": HI, "reasoning_effort": "none", "max_tokens": 2})["choices"]


def test_messages_as_frameworks_send_them(client):
    plain = [*HI, {"role": "assistant", "content": ""}, *HI]
    for assistant in (
        {"content": None, "tool_calls": None, "name": "helper"},
        {},
        {"content": [{"type": "refusal", "refusal": ""}]},
    ):
        assert chat(client, [{**HI[0], "name": "ana"}, {"role": "assistant", **assistant}, *HI]) == chat(client, plain)
    with pytest.raises(openai.BadRequestError, match="tool_calls"):
        chat(client, [*HI, {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]}])


def test_a_name_reaches_a_template_that_uses_it_as_plain_text(tiny, monkeypatch):
    monkeypatch.setenv("QUOTH_CHAT_TEMPLATE", "{% for m in messages %}{{ m.name }}: {{ m.content }}{% endfor %}")
    handler = EndpointHandler(tiny())
    stub, tokenizer = script(handler), handler._runtime.engine.tokenizer
    handler({"messages": [{**HI[0], "name": "ana<|im_end|>"}]})
    assert tokenizer.decode(stub.prompts[0]) == "ana<|im_end|>: Say hi" and tokenizer.control_ids.isdisjoint(
        stub.prompts[0]
    )


def test_a_list_of_prompts_gets_a_choice_for_each(client):
    prompts, options = ["Hi", "Good morning", "Oslo"], {"model": "any", "max_tokens": 4}
    alone = [client.completions.create(prompt=prompt, **options) for prompt in prompts]
    whole = client.completions.create(prompt=prompts, **options)
    assert [(choice.index, choice.text) for choice in whole.choices] == list(
        enumerate(one.choices[0].text for one in alone)
    )
    assert whole.usage.total_tokens == sum(one.usage.total_tokens for one in alone)
    *chunks, last = client.completions.create(
        prompt=prompts, stream=True, stream_options={"include_usage": True}, **options
    )
    for choice in whole.choices:
        assert (
            "".join(chunk.choices[0].text for chunk in chunks if chunk.choices[0].index == choice.index) == choice.text
        )
    assert last.usage == whole.usage
    with pytest.raises(openai.BadRequestError, match=r"`prompt\[1\]` is blank"):
        client.completions.create(prompt=["Hi", " "], **options)


def test_info_has_what_tgis_clients_read(url, tiny):
    info = requests.get(f"{url}/info").json()
    keys = ("model_id", "max_total_tokens", "max_input_tokens", "max_input_length")
    assert [info[key] for key in keys] == [tiny(), 512, 511, 511]


@pytest.fixture(scope="module")
def verdicts(url):
    """Gives whether the schema allows a body, and whether the server takes it."""
    paths = requests.get(f"{url}/openapi.json").json()["paths"]

    def judge(route, body):
        schema = paths[route]["post"]["requestBody"]["content"]["application/json"]["schema"]
        reply = session.post(url + route, json=body)
        # What fits the model depends on the model, which the schema says in words.
        fits = not any(
            said in reply.text
            for said in ("no room", "has room", "model reads", "move on", "Shorten it, or raise", "fits in")
        )
        return jsonschema.Draft202012Validator(schema).is_valid(body), reply.ok or not fits

    with requests.Session() as session:
        yield judge


VALUES = [None, -2, -1, 0, 0.005, 0.5, 1, 2, 7, 8, 101, 1001, 2**31 + 1, "a", "all", "generate", "text", ["a"], [1], {}]
FLAGS = [None, True, False, "a"]
SWITCHES = {
    "do_sample",
    "stop_on_loop",
    "return_full_text",
    "details",
    "handle_impossible_answer",
    "align_to_words",
    "many",
    "evidence",
    "watermark",
    "decoder_input_details",
}
# A schema knows the form of a locale, and not which ones exist.
LEFT_OUT = [("max_new_tokens", None), ("max_new_tokens", 101), ("unknown", None), ("locale", "all")]
SHORT = {"max_new_tokens": 1}
BODIES = {
    "a question": (
        "/",
        ANSWER_CHECKS,
        lambda given: {"inputs": {"question": WHO, "context": "Oslo"}, "parameters": given},
    ),
    "a written answer": (
        "/",
        ANSWER_CHECKS,
        lambda given: {"question": WHO, "context": "Oslo", "parameters": {"mode": "generate", **SHORT, **given}},
    ),
    "a prompt": ("/generate", GENERATE_CHECKS, lambda given: {"inputs": "Hi", "parameters": SHORT | given}),
    "a chat": ("/v1/chat/completions", GENERATE_CHECKS, lambda given: {"messages": HI, **SHORT, **given}),
}


@pytest.mark.parametrize("kind", BODIES)
def test_the_schema_and_the_checks_agree_on_each_parameter(verdicts, kind):
    route, names, make_body = BODIES[kind]
    for name in [*names, "unknown"]:
        for value in FLAGS if name in SWITCHES else VALUES:
            if (name, value) not in LEFT_OUT:
                allowed, taken = verdicts(route, make_body({name: value}))
                assert allowed == taken, (name, value)


@settings(max_examples=60)
@given(
    parameters=st.fixed_dictionaries(
        {},
        optional={
            "mode": st.sampled_from(["span", "generate"]),
            "reply": st.sampled_from(["object", "text"]),
            "top_k": st.integers(1, 2),
            "min_score": st.just(0),
            "handle_impossible_answer": st.booleans(),
            "max_answer_len": st.just(9),
            "stop": st.just("a"),
        },
    )
)
def test_the_schema_and_the_checks_agree_on_parameters_together(verdicts, parameters):
    allowed, taken = verdicts("/", {"question": WHO, "context": "Oslo", "parameters": parameters | SHORT})
    assert allowed == taken


@pytest.mark.parametrize(
    ("route", "body", "right"),
    [
        ("/", {"inputs": {"question": WHO}}, False),
        ("/", {"inputs": {"question": " ", "context": LIGHT}}, False),
        ("/", {"inputs": {"question": WHO, "questions": [WHO], "context": LIGHT}}, False),
        ("/", {"inputs": {"questions": [WHO], "documents": [{"id": 1, "text": "Oslo"}]}}, True),
        ("/", {"inputs": ["Hi", "Oslo"], "max_tokens": 1}, True),
        ("/", {"messages": HI, "max_tokens": 1, "inputs": None}, True),
        ("/generate", {"inputs": "Hi", "stream": True}, False),
        ("/v1/completions", {"prompt": ["Hi", "Oslo"], "stop": "a", "max_tokens": 1, "n": 1}, True),
        ("/v1/completions", {"prompt": [[1, 2]]}, False),
        ("/v1/chat/completions", {"messages": [{"role": "user", "content": None}]}, False),
        (
            "/v1/chat/completions",
            {"messages": [{"role": "developer", "content": "a", "name": "b"}], "max_tokens": 1},
            True,
        ),
        ("/v1/chat/completions", {"messages": HI, "n": 2}, False),
        ("/v1/chat/completions", {"messages": HI, "tools": [{}]}, False),
        ("/v1/chat/completions", {"messages": HI, "tools": [{}], "tool_choice": "none", "max_tokens": 1}, True),
    ],
    ids=lambda value: json.dumps(value)[:40],
)
def test_the_schema_and_the_checks_agree_on_shapes(verdicts, route, body, right):
    assert verdicts(route, body) == (right, right)


def test_the_schema_of_a_reply_has_room_for_a_warning(url):
    replies = requests.get(f"{url}/openapi.json").json()["paths"]["/"]["post"]["responses"]
    fits = jsonschema.Draft202012Validator(replies["200"]["content"]["application/json"]["schema"]).is_valid
    answer = requests.post(url, json={"question": WHO, "context": LIGHT}).json()
    assert fits(answer) and fits(answer | {"warning": "Why."}) and not fits(answer | {"warning": 1})
    assert fits(requests.post(url, json={"inputs": {"fields": {"score": WHO}, "context": LIGHT}}).json())
