"""Asks an endpoint a question. Needs ENDPOINT_URL and HF_TOKEN."""

import os
import time

from huggingface_hub import InferenceClient
from huggingface_hub.errors import HfHubHTTPError

client = InferenceClient(os.environ["ENDPOINT_URL"], token=os.environ["HF_TOKEN"], timeout=120)

for attempt in range(25):
    try:
        print(client.question_answering("Who designed it?", "The tower was designed by Mara Ellison.").answer)
        break
    except HfHubHTTPError as error:
        # 503 is a cold start, and 429 a full queue. For the rest, the body has Quoth's message.
        if error.response.status_code not in (429, 503):
            raise SystemExit(error.response.text) from None
        time.sleep(min(30, 0.5 * 2**attempt))
else:
    raise SystemExit("The endpoint did not come up.")
