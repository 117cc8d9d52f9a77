"""Run as a script in a new process: loads a handler as the platform does, and reports what happened.

Reads requests from standard input, and writes JSON to the file that the second argument names.
"""

import importlib.util
import json
import sys
from pathlib import Path
from typing import Any


def _reply(handler: Any, request: Any) -> Any:
    try:
        return json.loads(json.dumps(handler(request), allow_nan=False))
    except Exception as error:
        return {"error": str(error)}


def _peak_bytes() -> int:
    import psutil

    status = Path("/proc/self/status")
    if status.exists() and "VmHWM:" in status.read_text():
        return int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024
    return int(psutil.Process().memory_info().rss)


def probe(folder: Path, requests: list[Any]) -> dict[str, Any]:
    try:
        # By path, and not in sys.modules: the stricter of the two runtimes.
        spec = importlib.util.spec_from_file_location("handler", folder / "handler.py")
        assert spec and spec.loader
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        handler = module.EndpointHandler(str(folder))
        info, quirks = handler.info, handler._runtime.load().quirks
    except Exception as error:
        return {"failure": f"{type(error).__name__}: {error}"}
    return {
        "info": info,
        "quirks": quirks,
        "own_package": Path(str(sys.modules["quoth"].__file__)).is_relative_to(folder),
        "replies": [_reply(handler, request) for request in requests],
        "peak_bytes": _peak_bytes(),
    }


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(json.dumps(probe(Path(sys.argv[1]), json.load(sys.stdin))))
