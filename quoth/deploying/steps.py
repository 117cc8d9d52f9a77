"""`quoth deploy` from start to finish."""

import json
import shlex
from collections.abc import Callable
from pathlib import Path

from . import smoke
from .check import check_folder
from .findings import Finding
from .publish import DeployError, Platform, Target

Say = Callable[[str], None]


def report(findings: list[Finding], say: Say) -> None:
    for finding in findings:
        say(str(finding))
    if errors := sum(finding.fatal for finding in findings):
        raise DeployError(f"The check found {errors} error{'s' * (errors > 1)}.")


def deploy(
    platform: Platform, folder: Path, target: Target, token: str, seconds: float, confirm: Callable[[], None], say: Say
) -> str:
    """Returns a curl line for the endpoint."""
    say("Checking the bundle.")
    findings, info = check_folder(folder, target.hardware, own_image=target.image is not None, show=say)
    report(findings, say)
    for name in filter(None, (info["model"], info["base_model"], info["tokenizer"])):
        if not Path(name).is_absolute() and not target.read_token and platform.is_restricted(name):
            raise DeployError(
                f"{name} is private or gated, so the endpoint could not download it. Set QUOTH_READ_TOKEN to a "
                "token that can only read it, which becomes the endpoint's secret, or bundle it with --weights."
            )
    endpoint = platform.find(target)
    if endpoint is None:
        confirm()
    say(f"Uploading to the private repository {target.repository}.")
    endpoint = platform.wait(platform.apply(target, endpoint, platform.upload(folder, target), confirm), seconds)
    url = str(endpoint.url)
    if endpoint.status == "scaledToZero":
        say("It is scaled to zero, and was not woken for a smoke test. The next request starts it.")
    else:
        report(smoke.smoke_test(url, token, seconds, say, say), say)
        say("It is running, and passed the smoke test.")
    headers = "-H \"Authorization: Bearer $HF_TOKEN\" -H 'Content-Type: application/json' -H 'X-Scale-Up-Timeout: 600'"
    return f"curl {shlex.quote(url)} {headers} -d {shlex.quote(json.dumps(smoke.QUESTION))}"
