import functools
import os
import tempfile
from unittest import mock

import pytest
from huggingface_hub import constants
from hypothesis import HealthCheck, settings
from support.samples import DISTILBERT, MEDIUM, ROBERTA
from support.tiny import save_model
from transformers import AutoModelForCausalLM

from handler import EndpointHandler

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")
for variable in [name for name in os.environ if name.startswith("QUOTH_")]:
    del os.environ[variable]


def pytest_configure(config):
    """One cache of quantized weights for the run, and never the user's own."""
    if not hasattr(config, "workerinput"):
        folder = tempfile.TemporaryDirectory()
        config.add_cleanup(folder.cleanup)
        os.environ["HF_ASSETS_CACHE"] = constants.HF_ASSETS_CACHE = folder.name


@pytest.fixture(autouse=True)
def no_hurry(monkeypatch):
    """So that what `quoth train` learns does not depend on the machine's speed."""
    monkeypatch.setattr("quoth.cli.train._MINUTES", 10_000)


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """Gives the folder of a tiny model."""
    return functools.cache(lambda *args, **changes: save_model(tmp_path_factory.mktemp("tiny"), *args, **changes))


@pytest.fixture(scope="session")
def real():
    """Gives the handler of a real model, loaded once. It has no time limit, so a slow machine fails no test."""

    @functools.cache
    def load(name):
        with mock.patch.dict(os.environ, QUOTH_MAX_SECONDS="0"):
            return EndpointHandler(name)

    return load


@pytest.fixture(scope="session", params=[MEDIUM, ROBERTA, DISTILBERT], ids=["causal", "roberta", "distilbert"])
def reader(request, real):
    return real(request.param)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty one, for what a start keeps."""
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    monkeypatch.setenv("HF_ASSETS_CACHE", constants.HF_ASSETS_CACHE)
    return tmp_path / "assets"


@pytest.fixture
def own_code(tmp_path, monkeypatch):
    """For a test that loads a model's own code. transformers 4 would use it for every later model of that type."""
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "modules"))
    monkeypatch.setattr(AutoModelForCausalLM._model_mapping, "_extra_content", {})


@pytest.fixture
def handler(tiny):
    return EndpointHandler(tiny())
