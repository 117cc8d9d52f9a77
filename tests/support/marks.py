import pytest

from quoth.model import compat

needs_cpu_bitsandbytes = pytest.mark.skipif(not compat.BITSANDBYTES_ON_CPU, reason="transformers 4 wants a GPU for it")
