"""A mock of the Hub, the Inference Endpoints API and an endpoint, as huggingface_hub's source uses them."""

import base64
import hashlib
import json

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse, Response
from huggingface_hub import constants

from quoth.deploying import publish

TOKEN = "hf_writeTokenForTests"


def _merge(old, new):
    for key, value in new.items():
        nested = isinstance(value, dict) and key not in ("image", "env") and key in old
        old[key] = _merge(old[key], value) if nested else value
    return old


def _oid(path, content):
    large = path.endswith(".safetensors")
    return (hashlib.sha256(content) if large else hashlib.sha1(b"blob %d\0" % len(content) + content)).hexdigest()


def deploy_to(url, patch):
    """Points the Hub's client at a mock. `patch` is `setattr`, or monkeypatch's."""
    patch(constants, "ENDPOINT", url)
    patch(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}")
    patch(constants, "INFERENCE_ENDPOINTS_ENDPOINT", url)
    patch(constants, "HF_HUB_DISABLE_XET", True)
    patch(publish, "POLL_SECONDS", 0.01)


class Hub:
    def __init__(self, handler):
        self.handler, self.url = handler, None
        self.files, self.blobs, self.private = None, {}, None
        self.history = []  # the title and the files of each commit
        self.endpoint, self.changes, self.calls = None, [], 0
        self.states = ["initializing", "running"]  # what an endpoint goes through after a change
        self.refuse = {}  # from a route's name to a status and a message
        self.busy = []  # statuses that the endpoint gives before it answers
        self.restricted, self._coming = set(), []
        self.app = FastAPI()
        for method, path, route in (
            ("GET", "/api/whoami-v2", self.whoami),
            ("POST", "/api/validate-yaml", self.validate),
            ("POST", "/api/repos/create", self.create_repo),
            ("GET", "/api/models/{owner}/{name}/auth-check", self.auth_check),
            ("GET", "/api/models/ana/{name}/commits/main", self.log),
            ("GET", "/api/models/ana/{name}/revision/{revision}", self.repo_info),
            ("GET", "/api/models/ana/{name}", self.repo_info),
            ("GET", "/ana/{name}/resolve/{revision}/{path:path}", self.download),
            ("HEAD", "/ana/{name}/resolve/{revision}/{path:path}", self.download),
            ("POST", "/api/models/ana/{name}/preupload/main", self.preupload),
            ("POST", "/ana/{name}/info/lfs/objects/batch", self.lfs_batch),
            ("PUT", "/storage/{oid}", self.store),
            ("POST", "/api/models/ana/{name}/commit/main", self.commit),
            ("POST", "/endpoint/ana", self.create),
            ("GET", "/endpoint/ana/{name}", self.describe),
            ("PUT", "/endpoint/ana/{name}", self.update),
            ("POST", "/endpoint/ana/{name}/resume", self.resume),
            ("POST", "/live", self.live),
        ):
            self.app.add_api_route(path, self._guarded(route), methods=[method])

    def _guarded(self, route):
        async def guarded(request: Request):
            self.calls += 1
            offered = request.headers.get("authorization")
            if route.__name__ not in ("auth_check", "store") and offered != f"Bearer {TOKEN}":
                return JSONResponse({"error": f"Invalid credentials: {offered}"}, 401)
            if route.__name__ in self.refuse:
                status, message = self.refuse[route.__name__]
                return JSONResponse({"error": message}, status)
            return route(await request.body(), **request.path_params)

        return guarded

    @property
    def commits(self):
        return len(self.history)

    @property
    def sha(self):
        return f"{self.commits:040x}"

    def whoami(self, _):
        return {"name": "ana", "type": "user"}

    def validate(self, _):
        return {"errors": [], "warnings": []}

    def auth_check(self, _, owner, name):
        return JSONResponse({}, 401 if f"{owner}/{name}" in self.restricted else 200)

    def create_repo(self, body):
        reply = {"url": f"{self.url}/ana/{json.loads(body)['name']}"}
        if self.files is not None:
            return JSONResponse(reply, 409)
        self.files, self.private = {}, json.loads(body).get("visibility") == "private"
        return reply

    def record(self, title, changes=()):
        self.files.update(changes)
        self.history.append((title, dict(self.files)))

    def _files_at(self, revision):
        return self.files if revision == "main" else self.history[int(revision, 16) - 1][1]

    def log(self, _, name):
        rest = {"authors": [], "date": "2026-01-01T00:00:00.000Z", "message": ""}
        return [{"id": f"{at + 1:040x}", "title": title, **rest} for at, (title, _) in enumerate(self.history)][::-1]

    def repo_info(self, _, name, revision="main"):
        def describe(path, content):
            lfs = {"size": len(content), "sha256": _oid(path, content), "pointerSize": 134}
            stored = {"lfs": lfs} if path.endswith(".safetensors") else {}
            return {"rfilename": path, "size": len(content), "blobId": _oid(path, content), **stored}

        siblings = [describe(*file) for file in self._files_at(revision).items()]
        return {"id": f"ana/{name}", "sha": self.sha, "private": self.private, "siblings": siblings}

    def download(self, _, name, revision, path):
        content = self._files_at(revision)[path]
        return Response(content, headers={"ETag": f'"{_oid(path, content)}"', "X-Repo-Commit": revision})

    def preupload(self, body, name):
        def describe(path):
            content, large = self.files.get(path), path.endswith(".safetensors")
            oid = content and _oid(path, content)
            return {"path": path, "uploadMode": "lfs" if large else "regular", "shouldIgnore": False, "oid": oid}

        return {"files": [describe(file["path"]) for file in json.loads(body)["files"]]}

    def lfs_batch(self, body, name):
        def action(blob):
            upload = {"actions": {"upload": {"href": f"{self.url}/storage/{blob['oid']}"}}}
            return blob if blob["oid"] in self.blobs else blob | upload

        return {"transfer": "basic", "objects": list(map(action, json.loads(body)["objects"]))}

    def store(self, body, oid):
        self.blobs[oid] = body

    def commit(self, body, name):
        for line in map(json.loads, body.splitlines()[1:]):
            kind, value = line["key"], line["value"]
            if kind == "deletedFile":
                del self.files[value["path"]]
            else:
                self.files[value["path"]] = (
                    base64.b64decode(value["content"]) if kind == "file" else self.blobs[value["oid"]]
                )
        self.record(json.loads(body.splitlines()[0])["value"]["summary"])
        return {"commitUrl": f"{self.url}/ana/{name}/commit/{self.sha}", "commitOid": self.sha}

    def _change(self, kind, body):
        self.changes.append((kind, json.loads(body or "{}")))
        self.endpoint = _merge(self.endpoint or {}, json.loads(body or "{}"))
        self.endpoint["model"].pop("secrets", None)
        self._coming = list(self.states)
        return self._in_state("pending")

    def _in_state(self, state):
        times = dict.fromkeys(("createdAt", "updatedAt"), "2026-01-01T00:00:00.000Z")
        message = "Exit code 1: no space left on device" if state == "failed" else f"Endpoint is {state}"
        status = {"state": state, "message": message, "url": f"{self.url}/live", **times}
        return _merge(self.endpoint, {"healthRoute": "/health", "status": status})

    def create(self, body):
        return self._change("create", body)

    def update(self, body, name):
        return self._change("update", body)

    def resume(self, body, name):
        return self._change("resume", body)

    def describe(self, _, name):
        if self.endpoint is None:
            return JSONResponse({"error": "Not found"}, 404)
        return self._in_state(self._coming.pop(0)) if self._coming else self.endpoint

    def live(self, body):
        if self.busy:
            return JSONResponse({"error": "Not now"}, self.busy.pop(0))
        try:
            return self.handler(json.loads(body))
        except ValueError as error:
            return JSONResponse({"error": str(error)}, 400)
