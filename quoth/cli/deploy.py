"""`quoth bundle`, `quoth check` and `quoth deploy`."""

import argparse
import os
import re
import sys
import tempfile
import urllib.parse
from pathlib import Path

from ..deploying.hardware import Hardware, load_hardware
from ..deploying.presets import PRESETS, file_or_preset
from ..errors import InputError, QuothError
from ..writing import scratch_folder
from . import common
from .terminal import note, printable


def _names(flag: str) -> str:
    return ", ".join(PRESETS[flag])


def register(commands: common.Commands) -> None:
    bundle = common.add_command(commands, "bundle", run_bundle, "write a repository that Inference Endpoints can serve")
    bundle.add_argument("folder", type=Path, metavar="DIR", help="new, empty, or an earlier bundle")
    check = common.add_command(commands, "check", run_check, "find what would go wrong on the platform", model=False)
    check.add_argument("target", metavar="DIR|URL", help="a bundle to load, or a live endpoint to smoke-test")
    deploy = common.add_command(commands, "deploy", run_deploy, "bundle, check, upload, and start an endpoint")
    deploy.add_argument(
        "folder", type=Path, nargs="?", metavar="DIR", help="a bundle; with --model, where to write one"
    )
    deploy.add_argument("--name", required=True, help="of the endpoint, and of its private repository")
    deploy.add_argument("--namespace", help="an organization (default: your account)")
    deploy.add_argument(
        "--image", metavar="URL", help="a container built from deploy/Dockerfile, in place of the default runtime"
    )
    deploy.add_argument("--dry-run", action="store_true", help="show the plan, and use no network")
    deploy.add_argument("--yes", action="store_true", help="do not ask before starting what costs money")
    for parser in (bundle, deploy):
        parser.add_argument(
            "--settings", type=Path, metavar="FILE|PRESET", help=f"the quoth.json to ship, or: {_names('settings')}"
        )
        parser.add_argument(
            "--weights", action="store_true", help="copy a Hub model's weights, rather than pin its commit"
        )
        parser.add_argument(
            "--quantized", action="store_true", help="carry the 8-bit weights, so that a CPU starts sooner"
        )
        parser.add_argument("--no-ocr", action="store_true", help="for text alone: leave OCR's libraries out")
    for parser in (check, deploy):
        parser.add_argument(
            "--endpoint",
            type=Path,
            metavar="FILE|PRESET",
            help=f"hardware and scaling, or: {_names('endpoint')} (default: cpu)",
        )
        parser.add_argument("--timeout", type=common.positive, default=1200, metavar="SECONDS", help="default: 1200")


def _source(arguments: argparse.Namespace) -> tuple[str | None, Path | None]:
    """The model and the settings to bundle. Settings that the user wrote may name a model of their own."""
    settings = file_or_preset("settings", arguments.settings)
    own = settings and settings == arguments.settings
    return arguments.model or (None if own else common.model_path(arguments)), settings


def _hardware(arguments: argparse.Namespace) -> Hardware:
    return load_hardware(file_or_preset("endpoint", arguments.endpoint))


def _bundle(arguments: argparse.Namespace, folder: Path) -> None:
    from ..deploying.bundle import write_bundle

    write_bundle(
        folder, *_source(arguments), weights=arguments.weights, quantized=arguments.quantized, ocr=not arguments.no_ocr
    )


def run_bundle(arguments: argparse.Namespace) -> None:
    _bundle(arguments, arguments.folder)
    print(f"Wrote {arguments.folder}. Try it with `quoth check`, or ship it with `quoth deploy`.")


def _key_for(url: str) -> str | None:
    """The Hugging Face token goes to Hugging Face's endpoints, and nowhere else."""
    from huggingface_hub import get_token

    parts = urllib.parse.urlsplit(url)
    if parts.scheme == "https" and (parts.hostname or "").endswith(".endpoints.huggingface.cloud"):
        return get_token()
    return os.environ.get("QUOTH_API_KEY")


def run_check(arguments: argparse.Namespace) -> int:
    from ..deploying.check import check_folder
    from ..deploying.smoke import smoke_test

    def show(text: str) -> None:
        print(printable(text))

    if arguments.target.startswith(("http://", "https://")):
        findings = smoke_test(arguments.target, _key_for(arguments.target), arguments.timeout, note, show)
    else:
        findings, _ = check_folder(Path(arguments.target), _hardware(arguments), show=show)
    errors = sum(finding.fatal for finding in findings)
    show("\n".join([*map(str, findings), f"Errors: {errors}. Warnings: {len(findings) - errors}."]))
    return 1 if errors else 0


def _cost(hardware: Hardware) -> str:
    idle = (
        "It never scales to zero"
        if hardware.min_replica
        else f"It scales to zero after {hardware.scale_to_zero_timeout} idle minutes"
    )
    return f"up to {hardware.max_replica} of {hardware} in region {hardware.region}, billed by the hour. {idle}."


def _plan(arguments: argparse.Namespace, hardware: Hardware, bundles: bool) -> str:
    from ..deploying import outline
    from ..deploying.publish import ENVIRONMENT

    if bundles:
        model, files = outline.of_a_new_bundle(
            arguments.folder, *_source(arguments), weights=arguments.weights, quantized=arguments.quantized
        )
        settings = f" with the settings {arguments.settings}" if arguments.settings else ""
        first = f"Bundle {model}{settings}, and check the bundle."
    else:
        model, files = outline.of_a_bundle(arguments.folder)
        first = f"Check {arguments.folder}, a bundle of {model}."
    variables = " ".join(f"{name}={value}" for name, value in ENVIRONMENT.items())
    steps = [
        first,
        f"Upload to the private repository {arguments.namespace or '<your account>'}/{arguments.name}:"
        + "".join(f"\n     {file}" for file in files),
        f"Create or update the endpoint {arguments.name}, which needs a token to call: {_cost(hardware)}",
        f"Run {arguments.image or 'the default runtime'} there, with {variables}"
        + (", and QUOTH_READ_TOKEN as the secret HF_TOKEN." if os.environ.get("QUOTH_READ_TOKEN") else "."),
        f"Wait up to {arguments.timeout} seconds, smoke-test it, and print a curl line.",
    ]
    return "\n".join(f"{number}. {step}" for number, step in enumerate(steps, start=1))


def _confirm(arguments: argparse.Namespace, hardware: Hardware) -> None:
    if arguments.yes:
        return
    note(f"This starts {_cost(hardware)} Go on? [y/N]")
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise InputError("Nothing was started. Answer y, or pass --yes.")


def run_deploy(arguments: argparse.Namespace) -> None:
    if not re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,30}[a-z0-9])?", arguments.name):
        raise InputError("`--name` must be at most 32 lower-case letters, digits and inner hyphens.")
    hardware = _hardware(arguments)
    bundles = bool(
        any((arguments.model, arguments.settings, arguments.weights, arguments.quantized, arguments.no_ocr))
        or not arguments.folder
    )
    if arguments.dry_run:
        print(printable(_plan(arguments, hardware, bundles)))
        return
    from huggingface_hub import get_token

    from ..deploying.publish import DeployError, Platform, Target
    from ..deploying.steps import deploy

    token, read_token = get_token(), os.environ.get("QUOTH_READ_TOKEN") or None
    if not token:
        raise DeployError("You are not signed in. Run `hf auth login`, or set HF_TOKEN.")

    def hidden(text: str) -> str:
        """The platform's messages are passed on, and might quote a token."""
        return text.replace(token, "***").replace(read_token or token, "***")

    def say(text: str) -> None:
        note(hidden(text))

    try:
        platform = Platform(token, say)
        target = Target(arguments.name, arguments.namespace or platform.user(), hardware, arguments.image, read_token)
        with scratch_folder(Path(tempfile.gettempdir())) as scratch:
            folder = arguments.folder or scratch / "bundle"
            if bundles:
                _bundle(arguments, folder)
            print(
                deploy(platform, folder, target, token, arguments.timeout, lambda: _confirm(arguments, hardware), say)
            )
    except QuothError as error:
        raise DeployError(hidden(str(error))) from None
