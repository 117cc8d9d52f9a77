"""Real clients, unchanged, against a real model."""

import json
import subprocess

import openai
import pytest
import requests
from huggingface_hub import InferenceClient
from huggingface_hub.errors import ValidationError
from langchain_huggingface import HuggingFaceEndpoint
from support.documents import lines, pdf
from support.node import node_project
from support.samples import LIGHT, MEDIUM, WHO, ask

PROMPT = "The capital of France is"
CAPITAL = "Name the capital of France."
PDF = pdf(lines("A cover page."), lines("It was designed by Mara Ellison."))
CHAT = [{"role": "user", "content": CAPITAL}]


@pytest.mark.parametrize("route", ["/", "/predict"])
def test_requests_gets_what_the_handler_gives(url, real, route):
    for request in (
        ask(top_k=2),
        {"inputs": [ask()["inputs"], {}]},
        {"inputs": PROMPT, "parameters": {"max_tokens": 4}},
    ):
        assert requests.post(url + route, json=request).json() == real(MEDIUM)(request)


def test_one_turn_as_plain_text(url):
    replies = [
        requests.get(f"{url}/generate", params={"user_input": CAPITAL}),
        requests.post(f"{url}/generate", data=CAPITAL, headers={"Content-Type": "application/x-www-form-urlencoded"}),
        requests.post(
            f"{url}/generate", data=CAPITAL.encode("utf-16"), headers={"Content-Type": "text/plain; charset=utf-16"}
        ),
    ]
    assert {reply.headers["Content-Type"] for reply in replies} == {"text/plain; charset=utf-8"}
    assert len({reply.text for reply in replies}) == 1 and "Paris" in replies[0].text


def test_tgis_routes(url):
    request = {"inputs": PROMPT, "parameters": {"max_new_tokens": 5, "details": True}}
    whole = requests.post(f"{url}/generate", json=request).json()
    stream = requests.post(f"{url}/generate_stream", json=request)
    events = [json.loads(line.removeprefix("data: ")) for line in stream.text.splitlines() if line]
    assert stream.headers["Content-Type"].startswith("text/event-stream")
    assert [event["index"] for event in events] == [1, 2, 3, 4, 5]
    assert [event["generated_text"] for event in events] == [None] * 4 + [whole["generated_text"]]
    assert events[-1]["details"] == {"finish_reason": "length", "generated_tokens": 5, "seed": None, "input_length": 5}


def test_inference_client(url):
    client = InferenceClient(url, token="none")
    assert client.question_answering(WHO, LIGHT).answer == "Mara Ellison"
    assert len(client.question_answering(WHO, LIGHT, top_k=2)) == 2
    text = client.text_generation(PROMPT, max_new_tokens=6)
    assert "Paris" in text and "".join(client.text_generation(PROMPT, max_new_tokens=6, stream=True)) == text
    assert client.text_generation(PROMPT, max_new_tokens=2, details=True).details.generated_tokens == 2
    reply = client.chat_completion(CHAT).choices[0].message.content
    assert "Paris" in reply
    assert "".join(chunk.choices[0].delta.content for chunk in client.chat_completion(CHAT, stream=True)) == reply
    with pytest.raises(ValidationError, match="best_of"):
        client.text_generation(PROMPT, best_of=2)


def test_document_question_answering(url, tmp_path):
    (file := tmp_path / "a.pdf").write_bytes(PDF)
    client = InferenceClient(url, token="none")
    (answer,) = client.document_question_answering(file, WHO)
    assert (answer.answer, answer["page"], answer["boxes"][0]["page"]) == ("Mara Ellison", 2, 2)
    assert len(client.document_question_answering(PDF, WHO, top_k=2, lang="eng")) == 2


def test_openai(url):
    client = openai.OpenAI(base_url=f"{url}/v1", api_key="none")
    (model,) = client.models.list()
    whole = client.chat.completions.create(model=model.id, messages=CHAT)
    *chunks, last = client.chat.completions.create(
        model="any", messages=CHAT, stream=True, stream_options={"include_usage": True}
    )
    assert "".join(chunk.choices[0].delta.content for chunk in chunks) == whole.choices[0].message.content
    assert (chunks[0].choices[0].delta.role, chunks[-1].choices[0].finish_reason) == ("assistant", "stop")
    assert last.usage == whole.usage
    follow_up = [
        *CHAT,
        whole.choices[0].message,
        {"role": "user", "content": [{"type": "text", "text": "And of Italy?"}]},
    ]
    assert (
        "Rome"
        in client.chat.completions.create(model="any", messages=follow_up, max_tokens=20).choices[0].message.content
    )
    options = {"model": "any", "prompt": PROMPT, "max_tokens": 5, "echo": True}
    text = client.completions.create(**options).choices[0].text
    assert text.startswith(f"{PROMPT} Paris")
    assert "".join(chunk.choices[0].text for chunk in client.completions.create(**options, stream=True)) == text
    with pytest.raises(openai.BadRequestError, match="`n`"):
        client.chat.completions.create(model="any", messages=CHAT, n=2)


def test_langchain(url):
    llm = HuggingFaceEndpoint(endpoint_url=url, max_new_tokens=6, seed=1)
    assert "".join(llm.stream(PROMPT)) == llm.invoke(PROMPT) != ""


JAVASCRIPT = """
import { InferenceClient } from "@huggingface/inference";
const [url, question, context, inputs, content, file] = process.argv.slice(1);
const client = new InferenceClient(undefined, { endpointUrl: url });
const prompt = { inputs, parameters: { max_new_tokens: 5 } }, chat = { messages: [{ role: "user", content }] };
let streamed = "";
for await (const chunk of client.chatCompletionStream(chat)) streamed += chunk.choices[0].delta.content;
console.log(JSON.stringify([
  (await client.questionAnswering({ inputs: { question, context } })).answer,
  (await client.textGeneration(prompt)).generated_text,
  (await client.chatCompletion(chat)).choices[0].message.content,
  streamed,
  await client.documentQuestionAnswering({ inputs: { question, image: new Blob([Buffer.from(file, "hex")]) } }),
]));
"""


def test_javascript(url):
    command = ["node", "--input-type=module", "-e", JAVASCRIPT, url, WHO, LIGHT, PROMPT, CAPITAL, PDF.hex()]
    done = subprocess.run(command, cwd=node_project(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    answer, text, reply, streamed, quoted = json.loads(done.stdout.splitlines()[-1])
    assert answer == "Mara Ellison" and "Paris" in text and "Paris" in reply and streamed == reply
    assert (quoted["answer"], quoted["page"]) == ("Mara Ellison", 2)


def test_every_openapi_example_works(url):
    bodies = [
        (path, example["value"])
        for path, methods in requests.get(f"{url}/openapi.json").json()["paths"].items()
        for example in methods.get("post", {})
        .get("requestBody", {})
        .get("content", {})
        .get("application/json", {})
        .get("examples", {})
        .values()
    ]
    assert len(bodies) > 8 and requests.get(f"{url}/docs").ok
    assert [requests.post(url + path, json=body).status_code for path, body in bodies] == [200] * len(bodies)
