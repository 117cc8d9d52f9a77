"""Quoth as a Truss. Every reply is {"status", "data", "message"}, on success and on error."""

import logging
import os
from collections.abc import Mapping
from typing import Any

from quoth import EndpointHandler, InputError, QuothError

DEFAULTS = {"max_tokens": 100, "temperature": 1, "top_p": 1, "top_k": 50}


class Model:
    def __init__(self, **given: Any) -> None:
        self._folder = given.get("data_dir")

    def load(self) -> None:
        """Truss's `data` folder may hold a quoth.json, or a whole model."""
        self._handler = EndpointHandler(self._folder if self._folder and os.path.isdir(self._folder) else "")

    def preprocess(self, request: Any) -> Any:
        """Fills in the defaults. It never raises, because Truss would answer with a bare 500."""
        if not isinstance(request, Mapping):
            return request
        return DEFAULTS | {name: value for name, value in request.items() if value is not None}

    def predict(self, request: Any) -> dict[str, Any]:
        try:
            return {"status": "success", "data": self._generate(self.preprocess(request)), "message": None}
        except Exception as error:
            if not isinstance(error, QuothError):
                logging.exception("Generation failed")
            return {"status": "error", "data": None, "message": str(error).replace("`inputs`", "`prompt`")}

    def _generate(self, request: Any) -> str:
        if not isinstance(request, dict) or not isinstance(request.get("prompt"), str):
            raise InputError('`prompt` must be a string. Send {"prompt": "..."}.')
        prompt = request.pop("prompt")
        return str(self._handler({"inputs": prompt, "parameters": request})[0]["generated_text"])
