"""Asks an endpoint a question. Needs ENDPOINT_URL and HF_TOKEN."""

import os

import requests
from requests.adapters import HTTPAdapter, Retry

# 503 is a cold start, and 429 a full queue. This waits about ten minutes in all, and obeys Retry-After.
retry = Retry(total=25, status_forcelist=(429, 503), allowed_methods=None, backoff_factor=0.5, backoff_max=30)
session = requests.Session()
session.mount(os.environ["ENDPOINT_URL"], HTTPAdapter(max_retries=retry))

reply = session.post(
    os.environ["ENDPOINT_URL"],
    headers={"Authorization": f"Bearer {os.environ['HF_TOKEN']}"},
    json={"inputs": {"question": "Who designed it?", "context": "The tower was designed by Mara Ellison."}},
    timeout=120,
)
if not reply.ok:
    raise SystemExit(reply.text)
print(reply.json()["answer"])
