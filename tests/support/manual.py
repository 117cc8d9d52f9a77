"""Run as a script: the `quoth` commands on standard input, in one process, with a mock as the platform."""

import json
import sys

from huggingface_hub import constants

import quoth
from quoth.cli import main
from quoth.deploying import publish, steps

if __name__ == "__main__":
    assert "site" in quoth.__file__.split("/")
    constants.ENDPOINT = constants.INFERENCE_ENDPOINTS_ENDPOINT = sys.argv[1]
    constants.HUGGINGFACE_CO_URL_TEMPLATE = sys.argv[1] + "/{repo_id}/resolve/{revision}/{filename}"
    constants.HF_HUB_DISABLE_XET, publish.POLL_SECONDS = True, 0.01
    # It takes a process each time, and `quoth check` is among the commands.
    steps.check_folder = lambda *_, **__: ([], dict.fromkeys(("model", "base_model", "tokenizer")))
    failed = [command for command in json.load(sys.stdin) if main(command)]
    sys.exit(f"Failed: {failed}" if failed else 0)
