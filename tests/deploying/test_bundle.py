"""`quoth bundle`, `quoth check`, the model card, and the bundle on the platform's own server."""

import json
import os
import re
import shutil
from pathlib import Path

import peft
import pytest
import requests
from checking.shapes import SHAPES
from huggingface_hub import InferenceClient, ModelCard
from support.command import quoth
from support.documents import lines, pdf
from support.samples import DISTILBERT, LIGHT, MINILM, ROOT, SMALL, WHO, ask
from support.servers import server_process
from support.tiny import make_model, save_deberta, save_with_own_code, write_settings
from transformers import AutoModelForCausalLM

from quoth import EndpointHandler, Quoth
from quoth.deploying import wording
from quoth.deploying.hardware import Hardware
from quoth.deploying.requirements import check_requirements
from quoth.deploying.sizing import on_a_gpu
from quoth.model.source import DEFAULT_MODEL

HF_SERVE = ROOT / ".venv-serve/bin/hf-serve"


def settings_of(folder):
    return json.loads(Path(folder, "quoth.json").read_text())


def test_a_local_model_is_copied_by_allow_list(tiny, monkeypatch):
    shutil.copytree(tiny(), "mine")
    for name in (".env", "secrets.json", "train.py", "training_args.bin", "notes.txt"):
        Path("mine", name).write_text("hf_secret")
    write_settings(Path("mine"), template="instruction")
    monkeypatch.setenv("QUOTH_THREADS", "1")
    assert quoth("bundle", "out", "--model", "mine").code == 0
    assert not any(b"hf_secret" in file.read_bytes() for file in Path("out").rglob("*") if file.is_file())
    assert settings_of("out") == {"version": 1, "template": "instruction", "model": "./model"}
    expected = Quoth("mine").answer(WHO, LIGHT)
    shutil.rmtree("mine")
    assert Quoth(Path("out").rename("moved")).answer(WHO, LIGHT) == expected


def test_a_hub_model_is_pinned_or_copied_and_a_rebundle_keeps_the_owners_things():
    quoth("bundle", "out", "--model", SMALL, "--weights", "--settings", "instruction")
    assert Path("out/model/model.safetensors").stat().st_size > 10**8
    Path("out/notes.txt").write_text("mine")
    quoth("bundle", "out", "--model", SMALL)
    settings = settings_of("out")
    assert (settings["model"], settings["template"]) == (SMALL, "instruction")
    assert re.fullmatch("[0-9a-f]{40}", settings["revision"]) and not Path("out/model/model.safetensors").exists()
    assert Path("out/notes.txt").exists() and "notes.txt" not in Path("out/MANIFEST.txt").read_text()
    card = ModelCard.load("out/README.md")
    assert (card.data.base_model, card.data.license, card.data.eval_results) == (SMALL, "apache-2.0", None)
    assert "1.7B" not in str(card)


def test_an_embedding_model_travels_with_the_weights(tiny):
    Path("quoth.json").write_text(json.dumps({"version": 1, "embedding_model": MINILM}))
    arguments = ("bundle", "out", "--model", tiny("bert"), "--settings", "quoth.json")
    assert quoth(*arguments, "--weights").code == 0 and settings_of("out")["embedding_model"] == "./embedding"
    expected = Quoth(tiny("bert"), embedding_model=MINILM).answer(WHO, LIGHT, type="passage")
    assert Quoth("out").answer(WHO, LIGHT, type="passage") == expected
    assert quoth(*arguments).code == 0 and settings_of("out")["embedding_model"] == MINILM
    assert not Path("out/embedding/model.safetensors").exists()


def test_a_folder_that_is_not_a_bundle_is_left_alone(tiny):
    Path("quoth").mkdir()
    assert "not a bundle" in quoth("bundle", ".", "--model", tiny()).err and os.listdir() == ["quoth"]


def test_an_adapter_travels_with_its_base_and_peft(tiny):
    tuning = peft.LoraConfig(target_modules=["q_proj"], init_lora_weights=False)
    peft.get_peft_model(AutoModelForCausalLM.from_pretrained(tiny()), tuning).save_pretrained("adapter")
    quoth("bundle", "out", "--model", "adapter")
    assert "peft" in Path("out/requirements.txt").read_text()
    assert Quoth("out").answer(WHO, LIGHT) == Quoth("adapter").answer(WHO, LIGHT)
    shutil.rmtree("out/base")
    done = quoth("check", "out")
    assert done.code == 1 and "base_model_name_or_path" in done.out


def test_check_reports_each_fault_with_its_remedy(tiny):
    quoth("bundle", "out", "--model", tiny("llama", "spm", "llama3"))
    write_settings(Path("out"), model="./model", tokenizer=tiny("llama", "spm", "llama3"))
    with Path("out/requirements.txt").open("a") as requirements:
        requirements.write("Transformers>=5  # newer\n")
    Path("small.json").write_text('{"memory_gb": 0.5}')
    done = quoth("check", "out", "--endpoint", "small.json")
    for said in ("miss <|eot_id|>", "doubled BOS", "replace transformers 4.51.3", "has 0.5 GB", "outside the folder"):
        assert said in done.out
    assert done.code == 1 and "Errors: 3." in done.out and 'Reply: {"answer": ' in done.out
    assert done.out.count("Remedy: ") == done.out.count("Error: ") + done.out.count("Warning: ")


def test_check_warns_of_raw_scores_a_fallback_and_float16(tiny, monkeypatch, caplog):
    monkeypatch.setenv("HF_MODULES_CACHE", str(Path("modules").absolute()))
    AutoModelForCausalLM.from_pretrained(tiny()).bfloat16().save_pretrained(shutil.copytree(tiny(), "half"))
    save_with_own_code(Path("mine"), "half", "options.pop('position_ids', None)")
    quoth("bundle", "out", "--model", write_settings(Path("mine"), template="instruction", trust_remote_code=True))
    done = quoth("check", "out", "--endpoint", "gpu")
    for said in ("not calibrated for this model with the instruction", "Warning: Quoth fell back", "set `dtype`"):
        assert said in done.out
    assert done.code == 0
    for path, warned in ((tiny(), True), (DISTILBERT, False)):
        caplog.clear()
        EndpointHandler(path)
        assert "Quoth loaded" in caplog.text and ("not calibrated" in caplog.text) == warned


@pytest.mark.parametrize(
    ("settings", "instance", "said"),
    [
        ({"quantization": "none"}, "nvidia-l4", "7.6 GB of it"),
        ({"quantization": "none", "dtype": "float32"}, "nvidia-t4", "15.3 GB of it"),
        ({}, "nvidia-l4", "4.0 GB of it"),
    ],
)
def test_a_model_is_sized_as_the_gpu_will_hold_it(tiny, settings, instance, said):
    config = SHAPES["phi3"].config(tiny=False)
    config.dtype = "bfloat16"
    config.save_pretrained(shutil.copytree(tiny(), "phi3"))
    folder, report = Path(write_settings(Path("phi3"), **settings)), {"info": {"precision": "", "calibration": "none"}}
    (finding,) = on_a_gpu(folder, report, Hardware("gpu", instance, "x1", memory_gb=1))
    assert said in finding.problem
    assert any(each.fatal for each in on_a_gpu(folder, report, Hardware("gpu", "nvidia-t4", "x1"))) == (
        "dtype" in settings
    )


def test_spm_model_travels(tmp_path):
    quoth("bundle", "out", "--model", save_deberta(tmp_path / "reader"))
    assert Quoth("out").answer(WHO, LIGHT) == Quoth("reader").answer(WHO, LIGHT)
    assert "cannot generate or chat" in Path("out/README.md").read_text()


def test_the_card_follows_the_settings_and_keeps_its_owners_words(tiny):
    card, promise = Path("out/README.md"), "context[start:end] == answer"
    quoth("bundle", "out", "--model", tiny(), "--settings", "instruction")
    assert "bare JSON string" in card.read_text() and promise not in card.read_text()
    assert "exact span" not in card.read_text()
    card.write_text(card.read_text() + "Ours.\n")
    write_settings(Path("out"), model="./model", quantization="none")
    assert quoth("bundle", "out").code == 0
    text = card.read_text()
    assert promise in text and "bare" not in text and "in 8-bit" not in text and "Ours." in text


def test_every_sentence_that_follows_the_settings_is_in_the_card():
    card = " ".join((ROOT / "model_card.md").read_text().split())
    assert [name for name, (usual, *_) in wording._WORDINGS.items() if card.count(usual) != 1] == []


def test_our_requirements_suit_both_images():
    ours = (ROOT / "requirements.txt").read_text()
    assert not list(check_requirements(ours, ["bitsandbytes"]))
    assert [finding.fatal for finding in check_requirements(ours + "torch==2.5.1\n-r more.txt\n", ["peft"])] == [
        True,
        False,
        True,
    ]


def test_the_card_is_valid_and_about_the_default_model():
    card = ModelCard.load(ROOT / "model_card.md")
    assert (card.data.pipeline_tag, card.data.base_model) == ("question-answering", DEFAULT_MODEL)


def test_a_cards_results_are_those_of_the_models_own_replies(tiny):
    quoth("bundle", "out", "--model", tiny())
    model, contexts = Quoth("out"), ["Oslo Paris", "Mara Ellison", "north pier", "31 metres"]
    said = [model.answer(WHO, context).answer for context in contexts]
    labels = [said[0], "none of it", "none of it", "none of it"]
    paragraphs = [
        {"context": context, "qas": [{"question": WHO, "answers": [{"text": label}]}]}
        for context, label in zip(contexts, labels, strict=True)
    ]
    Path("set.json").write_text(json.dumps({"data": [{"paragraphs": paragraphs}]}))
    assert quoth("eval", "set.json", "--model", "out", "--card", "out/README.md").code == 0
    stated = {result.metric_type: result.metric_value for result in ModelCard.load("out/README.md").data.eval_results}
    # A random model is sure of nothing, so all four scores are near 0, and one reply in four is right.
    assert stated == {
        "exact_match": 25,
        "f1": 25,
        "exact_quotes": 100,
        "calibration_error": pytest.approx(0.25, abs=0.01),
    }


def test_eval_writes_a_models_own_results_and_no_others(tiny):
    quoth("bundle", "out", "--model", tiny())
    qas = [{"question": WHO, "answers": [{"text": "Oslo"}]}]
    Path("a|b.json").write_text(json.dumps({"data": [{"paragraphs": [{"context": "Oslo", "qas": qas}]}]}))
    for _ in range(2):
        assert quoth("eval", "a|b.json", "--model", "out", "--card", "out/README.md").code == 0
    card = ModelCard.load("out/README.md")
    assert [result.metric_value for result in card.data.eval_results if result.metric_type == "f1"] == [100]
    assert "| a\\|b | 1 | int8 | 100.0 |" in card.text
    make_model("gpt2", 600).save_pretrained(shutil.copytree(tiny(), "other"))
    assert "not about" in quoth("eval", "a|b.json", "--model", "other", "--card", "out/README.md").err


@pytest.mark.skipif(not HF_SERVE.exists(), reason="run scripts/platform-environment first")
def test_a_bundle_runs_on_the_platforms_own_server(tmp_path):
    quoth("bundle", "out", "--model", SMALL)
    command = [HF_SERVE, "--task", "custom", "--model-dir", tmp_path / "out", "--host", "127.0.0.1"]
    variables = os.environ | {"TRUST_REMOTE_CODE": "1", "HF_SERVE_LOGGING_LEVEL": "WARNING"}
    with server_process(command, tmp_path / "log", env=variables) as (url, _):
        client = InferenceClient(url, token="none")
        assert client.question_answering("When was it built?", LIGHT).answer == "1911"
        (found,) = client.document_question_answering(pdf(lines("It was built in 1911.")), "When was it built?")
        assert found.answer == "1911" and found["boxes"][0]["page"] == 1
        assert "Paris" in client.text_generation("The capital of France is", max_new_tokens=4)
        refused = requests.post(url, json=ask(top_k=0))
        assert refused.status_code == 400 and "`top_k`" in refused.text
        assert quoth("check", url).code == 0
    log = (tmp_path / "log").read_text()
    assert "Quoth loaded" in log and "Harbour" not in log


@pytest.mark.parametrize("model", ["llama", "gpt2", "bert", DISTILBERT])
def test_a_bundle_carries_its_quantized_weights_and_runs_without_them(tiny, monkeypatch, caplog, model):
    model = model if "/" in model else tiny(model)
    expected = Quoth(model, weights_cache=False).answer(WHO, LIGHT)
    assert "quantized.safetensors" in quoth("deploy", "--name", "a", "--model", model, "--quantized", "--dry-run").out
    assert quoth("bundle", "out", "--model", model, "--quantized").code == 0
    assert quoth("bundle", "out").code == 0  # it keeps them
    assert "quantized.safetensors" in Path("out/MANIFEST.txt").read_text().split()
    moved = Path(shutil.copytree("out", "moved", copy_function=shutil.copyfile))
    with monkeypatch.context() as patch:
        patch.delattr("quoth.model.int8.ObservedLinear.rounded")
        assert Quoth(moved, weights_cache=False).answer(WHO, LIGHT) == expected
    for spoil in (lambda file: file.write_bytes(b"damaged"), Path.unlink):
        (moved / "quantized.safetensors").unlink()
        (moved / "quantized.safetensors").touch()
        spoil(moved / "quantized.safetensors")
        caplog.clear()
        assert Quoth(moved, weights_cache=False).answer(WHO, LIGHT) == expected
        assert "quantized.safetensors" in caplog.text


def test_carried_weights_serve_only_the_model_that_they_came_from(tiny):
    quoth("bundle", "out", "--model", tiny(), "--quantized")
    other = tiny(initializer_range=0.3)
    shutil.copyfile(Path(other, "model.safetensors"), "out/model/model.safetensors")
    assert Quoth("out").answer(WHO, LIGHT) == Quoth(other).answer(WHO, LIGHT) != Quoth(tiny()).answer(WHO, LIGHT)
    write_settings(Path(), quantization="none")
    refused = quoth("bundle", "float", "--model", tiny(), "--settings", "quoth.json", "--quantized")
    assert refused.code and "`--quantized`" in refused.err and not Path("float").exists()


def test_a_bundle_for_text_alone_leaves_ocr_out(tiny):
    assert quoth("bundle", "out", "--model", tiny()).code == 0
    whole = set(Path("out/requirements.txt").read_text().split())
    assert quoth("bundle", "out", "--no-ocr").code == 0
    left_out = whole - set(Path("out/requirements.txt").read_text().split())
    assert {re.split("[<>~]", each)[0] for each in left_out} == {"onnxruntime", "opencv-python-headless", "rapidocr"}
