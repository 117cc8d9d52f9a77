from importlib.util import find_spec

import pytest

from quoth.model import compat

needs_cpu_bitsandbytes = pytest.mark.skipif(
    not (compat.BITSANDBYTES_ON_CPU and find_spec("bitsandbytes")), reason="it is missing, or wants a GPU"
)
