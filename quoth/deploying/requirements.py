"""Whether a requirements file leaves the platform's images as they are."""

import re
from collections.abc import Iterator

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from .findings import Finding

# Versions that the two runtimes have. Replacing one can stop the server that would load the handler.
IMAGES = {
    "the default image": {
        **{"torch": "2.5.1", "transformers": "4.51.3", "huggingface-hub": "0.30.2", "accelerate": "1.6.0"},
        **{"peft": "0.15.1", "tokenizers": "0.21.1", "starlette": "0.46.2", "numpy": "1.26.4"},
    },
    "hf-serve": {
        **{"torch": "2.13.0", "transformers": "5.27.1", "huggingface-hub": "2.8.0"},
        **{"starlette": "1.11.2", "numpy": "1.26.4"},
    },
}


_FOR_OCR = ("onnxruntime", "opencv-python-headless", "rapidocr")


def without_ocr(text: str) -> str:
    return "".join(line for line in text.splitlines(keepends=True) if not line.startswith(_FOR_OCR))


def with_missing(text: str, needed: str) -> str:
    """The requirements in `text` as they are, and after them those of `needed` whose packages it does not name."""

    def package(line: str) -> str:
        return canonicalize_name(re.split(r"[^\w.-]", line.strip())[0])

    named = {"", *map(package, text.splitlines())}
    missing = [f"{line}\n" for line in needed.splitlines() if package(line) not in named]
    return text.removesuffix("\n") + "\n" + "".join(missing)


def check_requirements(text: str, needed: list[str]) -> Iterator[Finding]:
    named = set()
    for line in filter(None, (line.split(" #")[0].strip() for line in text.splitlines() if not line.startswith("#"))):
        try:
            requirement = Requirement(line)
        except InvalidRequirement:
            problem = f"requirements.txt has `{line}`, which is not a plain requirement, and was not checked."
            yield Finding(problem, "Write it as name>=version.", fatal=not line.startswith("-"))
            continue
        name = canonicalize_name(requirement.name)
        named.add(name)
        for image, pins in IMAGES.items():
            if name in pins and (requirement.url or pins[name] not in requirement.specifier):
                problem = f"The requirement `{line}` would replace {name} {pins[name]} in {image}, and can break it."
                yield Finding(problem, "Use a lower bound that this version meets, or deploy with --image.")
    for package in needed:
        if package not in named:
            yield Finding(f"This model needs `{package}`, and requirements.txt lacks it.", f"Add `{package}` to it.")
