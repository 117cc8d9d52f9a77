"""The entry point that Hugging Face Inference Endpoints loads."""

import sys
from pathlib import Path

# hf-serve loads this file by its path, and does not put its folder on sys.path.
_FOLDER = str(Path(__file__).resolve().parent)
if _FOLDER not in sys.path:
    sys.path.insert(0, _FOLDER)

try:
    from quoth.endpoint import EndpointHandler as _Handler
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f"Quoth needs `{error.name}`. Run `pip install -r requirements.txt`.") from None


class EndpointHandler(_Handler):
    def __init__(self, path: str = "") -> None:
        super().__init__(path or _FOLDER)
