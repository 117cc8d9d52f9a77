"""Stopping libraries from fetching native code from the Hub, which they do unasked if `kernels` is installed."""

import importlib
import importlib.util
import logging
import os
import sys


def turn_off_hub_kernels() -> None:
    """transformers would put them in place of a model's layers. A user who wants that sets the variable."""
    os.environ.setdefault("USE_HUB_KERNELS", "NO")


def import_bitsandbytes() -> None:
    """If it is installed. Call this before peft or transformers can import it.

    On a CPU with AVX512-BF16 its import fetches a 4-bit kernel, and it has no switch for that. Without `kernels`,
    it uses the one in its wheel.
    """
    if "bitsandbytes" in sys.modules or importlib.util.find_spec("bitsandbytes") is None:
        return
    logging.getLogger("bitsandbytes.backends.cpu.ops").setLevel(logging.ERROR)  # it would say to install `kernels`
    earlier = {"kernels": sys.modules["kernels"]} if "kernels" in sys.modules else {}
    sys.modules["kernels"] = None  # type: ignore[assignment]
    try:
        importlib.import_module("bitsandbytes")
    finally:
        del sys.modules["kernels"]
        sys.modules.update(earlier)
