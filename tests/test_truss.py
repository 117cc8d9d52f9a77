import importlib.util

import pytest
from support.samples import ROOT
from support.stub import script
from truss.base.truss_config import TrussConfig
from truss.local.local_config_handler import LocalConfigHandler
from truss.truss_handle.truss_gatherer import gather

TRUSS = ROOT / "deploy/truss"


@pytest.fixture
def model(tiny, monkeypatch):
    monkeypatch.setenv("QUOTH_MODEL", tiny())
    spec = importlib.util.spec_from_file_location("truss_model", TRUSS / "model/model.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    loaded = module.Model(config={}, data_dir=TRUSS / "data", secrets={})
    loaded.load()
    return loaded


def test_truss_reads_the_config_and_packs_the_package(tmp_path, monkeypatch):
    config = TrussConfig.from_yaml(TRUSS / "config.yaml")
    assert config.requirements == (ROOT / "requirements.txt").read_text().splitlines()[1:]
    monkeypatch.setattr(LocalConfigHandler, "TRUSS_CONFIG_DIR", tmp_path)
    packed = gather(TRUSS) / config.bundled_packages_dir / "quoth/qa/readers/search.py"
    assert packed.is_file() and not packed.resolve().is_relative_to(ROOT)


def test_a_prompt_gets_its_text(model):
    request = model.preprocess({"prompt": "Hi", "top_p": None})
    assert request == {"prompt": "Hi", "max_tokens": 100, "temperature": 1, "top_p": 1, "top_k": 50}
    script(model._handler, " there")
    assert model.predict(request) == {"status": "success", "data": " there", "message": None}


@pytest.mark.parametrize(
    ("request_", "named"),
    [
        ({}, "`prompt`"),
        ([1], "`prompt`"),
        ({"prompt": " "}, "`prompt`"),
        ({"prompt": "Hi", "max_tokens": 0}, "`max_tokens`"),
    ],
)
def test_an_error_has_the_same_shape(model, request_, named):
    reply = model.predict(model.preprocess(request_))
    assert (reply["status"], reply["data"]) == ("error", None) and named in reply["message"]
