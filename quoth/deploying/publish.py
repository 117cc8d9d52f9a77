"""Bringing an endpoint into line with a bundle."""

import contextlib
import hashlib
import inspect
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import huggingface_hub
from huggingface_hub import HfApi, InferenceEndpoint
from huggingface_hub.errors import HfHubHTTPError

from ..errors import QuothError
from .hardware import Hardware
from .upload import upload_bundle

POLL_SECONDS = 5.0
ENVIRONMENT = {
    "HF_SERVE_LOGGING_LEVEL": "WARNING",  # at its default level, hf-serve logs every request's body
    "QUOTH_BEHIND_PROXY": "1",  # the platform asks every caller for a token
    "TRUST_REMOTE_CODE": "1",  # lets hf-serve run handler.py; Quoth's own `trust_remote_code` stays as it is
}
# A secret cannot be read back, so this shows whether it has changed.
_SECRET_MARK = "READ_TOKEN_SHA256"
_FAILED = ("failed", "updateFailed")
_HINTS = {
    401: "Run `hf auth login`, or set HF_TOKEN.",
    403: "The token must be allowed to write repositories and manage endpoints, and the account needs billing.",
    409: "Someone else may be deploying under that name. Run it again, or choose another --name.",
}


class DeployError(QuothError):
    """The platform refused, failed or took too long."""


@dataclass(frozen=True)
class Target:
    name: str
    namespace: str
    hardware: Hardware
    image: str | None = None
    read_token: str | None = None

    @property
    def repository(self) -> str:
        return f"{self.namespace}/{self.name}"


@contextlib.contextmanager
def platform_errors(doing: str) -> Iterator[None]:
    try:
        yield
    except QuothError:
        raise
    except Exception as error:  # the Hub's errors, and those of whichever HTTP library it uses
        status = getattr(getattr(error, "response", None), "status_code", 0)
        said = getattr(error, "server_message", None) or str(error) or type(error).__name__
        hint = _HINTS.get(status, "Nothing is lost: run the command again to go on.")
        raise DeployError(f"Could not {doing}: {said}{f' (HTTP {status})' if status else ''}. {hint}") from None


def _contains(whole: Any, part: Any) -> bool:
    if isinstance(part, dict):
        return isinstance(whole, dict) and all(key in whole and _contains(whole[key], part[key]) for key in part)
    return bool(whole == part)


class Platform:
    def __init__(self, token: str, say: Callable[[str], None]) -> None:
        vendor = inspect.signature(HfApi.create_inference_endpoint).parameters.get("vendor")
        if vendor and vendor.default is vendor.empty:
            raise DeployError(
                f"Deploying needs huggingface-hub 2.6 or newer, and this is {huggingface_hub.__version__}. Nothing was "
                "uploaded. Run `pip install -U huggingface-hub transformers`, or deploy from another environment."
            )
        self._api, self._say = HfApi(token=token), say

    def user(self) -> str:
        with platform_errors("sign in"):
            return str(self._api.whoami()["name"])

    def is_restricted(self, model: str) -> bool:
        """Whether a stranger is refused the model: it is private or gated."""
        with platform_errors(f"look up {model}"):
            try:
                self._api.auth_check(model, token=False)
            except HfHubHTTPError as error:
                if error.response.status_code not in (401, 403, 404):
                    raise
                return True
        return False

    def find(self, target: Target) -> InferenceEndpoint | None:
        with platform_errors("look up the endpoint"):
            try:
                endpoint = self._api.get_inference_endpoint(target.name, namespace=target.namespace)
            except HfHubHTTPError as error:
                if error.response.status_code != 404:
                    raise
                return None
        if endpoint.repository != target.repository:
            raise DeployError(f"The endpoint {target.name} serves {endpoint.repository}. Choose another --name.")
        if endpoint.type == "public":
            raise DeployError(
                f"Anyone can call the endpoint {target.name}. Make it need a token, or choose another --name."
            )
        return endpoint

    def upload(self, folder: Path, target: Target) -> str:
        """Returns the id of the commit."""
        with platform_errors(f"upload to {target.repository}"):
            return upload_bundle(self._api, folder, target.repository)

    def apply(
        self, target: Target, endpoint: InferenceEndpoint | None, revision: str, confirm: Callable[[], None]
    ) -> InferenceEndpoint:
        """Creates, updates or resumes the endpoint. One that is already as wanted is left alone, unless it failed."""
        hardware, current = target.hardware, endpoint.raw["model"] if endpoint else {}
        environment = {**(current.get("env") or {}), **ENVIRONMENT}
        if target.read_token:
            environment[_SECRET_MARK] = hashlib.sha256(target.read_token.encode()).hexdigest()[:16]
        container = {"url": target.image, "port": 8080, "healthRoute": "/health"}
        image = {"custom": container} if target.image else {"huggingface": {}}
        wanted: dict[str, Any] = {
            **hardware.arguments,
            **{"namespace": target.namespace, "repository": target.repository, "revision": revision},
            **{"framework": "pytorch", "task": "custom", "env": environment},
            "custom_image": container if target.image else image if "custom" in current.get("image", {}) else None,
            "secrets": {"HF_TOKEN": target.read_token} if target.read_token else None,
        }
        if endpoint is None:
            with platform_errors("create the endpoint"):
                return self._api.create_inference_endpoint(target.name, type="authenticated", **wanted)
        scaling = {"minReplica": hardware.min_replica, "maxReplica": hardware.max_replica}
        scaling |= {} if hardware.min_replica else {"scaleToZeroTimeout": hardware.scale_to_zero_timeout}
        compute = {"instanceType": hardware.instance_type, "instanceSize": hardware.instance_size, "scaling": scaling}
        same = _contains(endpoint.raw, {"compute": compute, "model": {"revision": revision, "env": environment}})
        same &= _contains(current, {"image": image}) if target.image else wanted["custom_image"] is None
        same &= endpoint.raw["compute"].get("geoRegion", hardware.region) == hardware.region
        if same and endpoint.status in _FAILED:
            self._say("The endpoint failed with this bundle before. Trying it again.")
            same = False
        if same and endpoint.status != "paused":
            self._say("The endpoint is up to date.")
            return endpoint
        confirm()
        with platform_errors("update the endpoint"):
            endpoint = endpoint if same else self._api.update_inference_endpoint(target.name, **wanted)
            return endpoint.resume() if endpoint.status == "paused" else endpoint

    def wait(self, endpoint: InferenceEndpoint, seconds: float) -> InferenceEndpoint:
        """The library's own `wait` shows neither progress nor the platform's message."""
        began, shown = time.monotonic(), None
        while True:
            status, waited = endpoint.raw["status"], time.monotonic() - began
            said = " ".join(filter(None, (status.get("message"), status.get("errorMessage"))))
            if endpoint.status in (*_FAILED, "paused"):
                raise DeployError(
                    f"The endpoint is {endpoint.status}: {said.rstrip('.') or 'its log says why'}. Run this again to "
                    "retry, or start afresh after "
                    f"`hf endpoints delete {endpoint.name} --namespace {endpoint.namespace}`."
                )
            if endpoint.status in ("running", "scaledToZero") and endpoint.url:
                return endpoint
            if waited >= seconds:
                raise DeployError(
                    f"The endpoint is still {endpoint.status} after {seconds:g} seconds, and may cost money. "
                    "Run this again to wait longer, or stop it with "
                    f"`hf endpoints pause {endpoint.name} --namespace {endpoint.namespace}`."
                )
            if shown != (shown := (endpoint.status, said, waited // 30)):
                self._say(f"[{waited:.0f} s] {endpoint.status}. {said}")
            time.sleep(POLL_SECONDS)
            with platform_errors("follow the endpoint"):
                endpoint.fetch()
