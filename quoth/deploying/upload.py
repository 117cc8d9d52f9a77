"""Uploading a bundle to its repository, where only what an earlier upload left is replaced or deleted."""

import hashlib
import tempfile
from pathlib import Path
from typing import Any

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi
from huggingface_hub.hf_api import ModelInfo, RepoSibling

from ..errors import InputError
from .manifest import MANIFEST, bundle_files, digest_of, is_bundle

_MESSAGE = "Deploy with Quoth"


def _hosted(info: ModelInfo) -> dict[str, RepoSibling]:
    return {file.rfilename: file for file in info.siblings or [] if file.rfilename != ".gitattributes"}


def _differs(hosted: RepoSibling, file: Path) -> bool:
    if hosted.lfs:
        return bool(hosted.lfs.sha256 != digest_of(file))
    content = file.read_bytes()
    return hosted.blob_id not in (None, hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest())


def _as_last_uploaded(api: HfApi, repository: str, hosted: dict[str, RepoSibling]) -> set[str]:
    """The files of the last upload that nobody has changed since."""
    last = next((commit.commit_id for commit in api.list_repo_commits(repository) if commit.title == _MESSAGE), None)
    if last is None:
        return set()
    then = _hosted(api.model_info(repository, revision=last, files_metadata=True))
    with tempfile.TemporaryDirectory() as cache:
        listed = Path(api.hf_hub_download(repository, MANIFEST, revision=last, cache_dir=cache)).read_text("utf-8-sig")
    return {name for name in then.keys() & listed.splitlines() if hosted.get(name) == then[name]}


def upload_bundle(api: HfApi, folder: Path, repository: str) -> str:
    """One commit, so that a cut-off upload leaves the repository as it was. Returns the commit's id."""
    names = bundle_files(folder)
    api.create_repo(repository, private=True, exist_ok=True)
    found = api.model_info(repository, files_metadata=True)
    hosted = _hosted(found)
    if not found.private or (hosted and not is_bundle(hosted)):
        why = "holds something other than a bundle" if found.private else "is public"
        raise InputError(f"The repository {repository} {why}, and was left as it is. Choose another --name.")
    changed = {name for name in names if name in hosted and _differs(hosted[name], folder / name)}
    gone = hosted.keys() - set(names)
    ours = _as_last_uploaded(api, repository, hosted) if changed or gone else set()
    if theirs := sorted(changed - ours):
        raise InputError(
            f"The repository {repository} was left as it is: `quoth deploy` did not write its {', '.join(theirs[:5])}. "
            "Copy that into a bundle and deploy the bundle, or delete it there."
        )
    operations: list[Any] = [
        *(CommitOperationAdd(name, folder / name) for name in names),
        *map(CommitOperationDelete, sorted(gone & ours)),
    ]
    return api.create_commit(repository, operations, commit_message=_MESSAGE).oid
