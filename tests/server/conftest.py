import pytest
from support.samples import MEDIUM
from support.servers import serving


@pytest.fixture(scope="module")
def url(real):
    with serving(real(MEDIUM)) as address:
        yield address
