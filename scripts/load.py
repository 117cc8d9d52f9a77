"""A bounded load test of `quoth serve`, on loopback: python scripts/load.py [MODEL]"""

import http.client
import json
import random
import socket
import statistics
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from quoth import EndpointHandler

CLIENTS, REQUESTS, KINDS = 32, 1000, 40
TOPICS = ("the sea", "a fox", "winter", "a train", "the moon", "a garden", "an old map", "a lighthouse")


class Client:
    def __init__(self, port: int) -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)

    def send(self, path: str, body: Any = None) -> tuple[int, str]:
        self._connection.request("POST" if body else "GET", path, body and json.dumps(body).encode())
        reply = self._connection.getresponse()
        return reply.status, reply.read().decode()


def mixed_request(number: int) -> dict[str, Any]:
    if number % 2:
        return {"inputs": {"question": "What is the code?", "context": f"The door code is {4000 + number}."}}
    text = f"Count on from {number}."
    inputs = [{"role": "user", "content": text}] if number % 4 else text
    return {
        "inputs": inputs,
        "parameters": {"max_new_tokens": 6, "temperature": 0.7, "seed": number},
        "stream": number % 8 < 4,
    }


def content(text: str) -> Any:
    if not text.startswith("data: "):
        return json.loads(text)
    return [{"generated_text": "".join(json.loads(event)["token"]["text"] for event in text.split("data: ")[1:])}]


def resident_megabytes(process: int) -> int:
    return int(Path(f"/proc/{process}/status").read_text().split("VmRSS:")[1].split()[0]) // 1024


def check_mixed_load(port: int, process: int, handler: EndpointHandler) -> bool:
    """Each reply must be the one that the bare handler gives to that request alone."""
    expected = [handler({**mixed_request(number), "stream": False}) for number in range(KINDS)]
    numbers, memory = random.Random(0).choices(range(KINDS), k=REQUESTS), []

    def one(index: int) -> str:
        status, text = Client(port).send("/", mixed_request(numbers[index]))
        if index % 200 == 199:
            memory.append(resident_megabytes(process))
        if status == 429:
            time.sleep(1)
            return "429"
        return "right" if status == 200 and content(text) == expected[numbers[index]] else "wrong"

    with ThreadPoolExecutor(CLIENTS) as pool:
        outcomes = Counter(pool.map(one, range(REQUESTS)))
    print(f"{CLIENTS} clients, {REQUESTS} requests: {dict(outcomes)}; MB after each 200: {memory}")
    return not outcomes["wrong"] and memory[-1] < memory[0] * 1.1


def tokens_a_second(port: int, topics: tuple[str, ...]) -> float:
    def chat(topic: str) -> int:
        body = {"messages": [{"role": "user", "content": f"Write a long story about {topic}."}], "max_tokens": 96}
        return int(json.loads(Client(port).send("/v1/chat/completions", body)[1])["usage"]["completion_tokens"])

    began = time.perf_counter()
    with ThreadPoolExecutor(len(topics)) as pool:
        return sum(pool.map(chat, topics)) / (time.perf_counter() - began)


def added_milliseconds(port: int, handler: EndpointHandler) -> float:
    client, body, added = Client(port), {"inputs": "Hi", "parameters": {"max_new_tokens": 1}}, []
    for _ in range(60):
        times = []
        for call in (lambda: client.send("/", body), lambda: handler(body)):
            time.sleep(0.03)  # the other process's threads may still be spinning
            began = time.perf_counter()
            call()
            times.append(time.perf_counter() - began)
        added.append(1000 * (times[0] - times[1]))
    return statistics.median(added)


def main(model: str = "HuggingFaceTB/SmolLM2-135M-Instruct") -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "quoth", "serve", "--model", model, "--port", str(port), "--max-queue", "28"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            handler = EndpointHandler(model)
            for _ in range(600):
                if Client(port).send("/health")[0] == 200:
                    break
                time.sleep(0.5)
            gains = [tokens_a_second(port, TOPICS) / tokens_a_second(port, TOPICS[n : n + 1]) for n in range(3)]
            print("Eight chats over one, in tokens a second:", *(f"{gain:.2f}" for gain in gains))
            print(f"The server adds {added_milliseconds(port, handler):.1f} ms to a call (median of 60)")
            return 0 if check_mixed_load(port, server.pid, handler) else 1
        finally:
            server.terminate()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:2]))
