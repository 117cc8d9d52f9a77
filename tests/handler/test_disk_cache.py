"""What one start keeps for the next changes no reply, holds no user's text, and is never used stale or damaged."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.samples import HI, LIGHT, ROOT, SMALL, WHO
from support.stub import Spy

from quoth import Quoth
from quoth.disk_cache import DiskCache
from quoth.model.tokens import Tokenizer

pytestmark = pytest.mark.usefixtures("cache")


@pytest.fixture
def folder(tiny, tmp_path):
    return Path(shutil.copytree(tiny(length=2048), tmp_path / "model"))


def read_and_replied(folder, **settings):
    model = Quoth(folder, **settings)
    with Spy(model) as spy:
        answers = model.answers(WHO, LIGHT, top_k=3)
    return sum(len(request.tokens) for batch in spy.passes for request in batch), answers


def test_a_later_start_does_not_read_the_prompts_head_again(folder, cache):
    (read, expected), (read_again, answers) = read_and_replied(folder), read_and_replied(folder)
    assert answers == expected == read_and_replied(folder, weights_cache=False)[1]
    assert read - read_again == len(Quoth(folder)._runtime.reader.head) > 100
    assert read_and_replied(folder, cache_mb=0) == (read, expected)
    for file in cache.rglob("*.kept"):
        file.write_bytes(file.read_bytes()[:-1])
    assert read_and_replied(folder) == (read, expected)


@pytest.mark.parametrize("change", [{"template": "Say: {context} {question}"}, {"dtype": "float32"}])
def test_another_prompt_or_precision_gets_its_own(folder, change):
    read_and_replied(folder)
    assert read_and_replied(folder, **change) == read_and_replied(folder, weights_cache=False, **change)


def test_no_users_text_leaves_a_trace(folder, cache):
    read_and_replied(folder)
    model, before = Quoth(folder), {file: file.read_bytes() for file in cache.rglob("[cpt]*.kept")}
    model.answer("What is my password?", "It is hunter2. " * 60)
    model.generate("My password is", max_new_tokens=2)
    assert before and before == {file: file.read_bytes() for file in cache.rglob("[cpt]*.kept")}


def test_an_edited_chat_template_is_followed(folder):
    def with_template(closer):
        source = "{% for m in messages %}{{ bos_token ~ m.content }}\n" + closer + "\n{% endfor %}"
        (folder / "chat_template.jinja").write_text(source)
        return [Quoth(folder)._runtime.chat.sample for _ in "ab"]

    first, second = with_template("Over."), with_template("Out.")
    assert first[0] == first[1] and "Over." in first[0] and second == [first[0].replace("Over.", "Out.")] * 2


@pytest.mark.parametrize("architecture", ["llama", "mistral", "bert", "roberta"])
def test_a_kept_tokenizer_is_the_same(tiny, architecture):
    built, kept = (Quoth(tiny(architecture))._runtime.engine.tokenizer for _ in "ab")
    assert "pretrained" not in vars(kept) and kept.digest() == built.digest() and kept.traits == built.traits

    @given(st.lists(st.text() | st.sampled_from([*map(built.name_of, built.control_ids)])).map("".join))
    def same(text):
        assert (kept.encode(text), kept.encode_plain(text)) == (built.encode(text), built.encode_plain(text))

    same()


def test_a_tokenizer_with_chats_of_its_own_is_not_kept(tiny, tmp_path):
    pretrained = Quoth(tiny(), weights_cache=False)._runtime.engine.tokenizer.pretrained
    pretrained.apply_chat_template = lambda *_, **__: "its own"
    Tokenizer.of(pretrained).keep_in(DiskCache(tmp_path))
    assert Tokenizer.kept_in(DiskCache(tmp_path)) is None


def test_a_later_start_compiles_nothing_and_imports_transformers_only_to_chat():
    code = f"""
import json, sys
from quoth import Quoth
from quoth.compiled import program
compiled, plain = [], program._compile
program._compile = lambda *arguments: compiled.append(1) or plain(*arguments)
model = Quoth({SMALL!r})
replies = [repr(model.answer({WHO!r}, {LIGHT!r})), model.generate("One, two,", max_new_tokens=3).text]
needed = bool(compiled), "transformers" in sys.modules
print(json.dumps([[*replies, model.chat({HI!r}, max_new_tokens=3).text, model.info], needed]))
"""
    first, later = (json.loads(subprocess.check_output([sys.executable, "-c", code], cwd=ROOT)) for _ in "ab")
    assert later == [first[0], [False, False]] and first[1] == [True, True]


def test_a_file_is_for_its_own_keys_and_one_that_others_may_write_is_not_used(tmp_path, monkeypatch):
    (kept := DiskCache(tmp_path, "model")).put("code", 1, b"content")
    assert kept.get("code", 1) == b"content"
    assert kept.get("code", 2) is DiskCache(tmp_path, "another").get("code", 1) is None
    with monkeypatch.context() as patch:
        patch.setattr(os, "getuid", lambda: os.geteuid() + 1)
        assert kept.get("code", 1) is None
    (tmp_path / "code.kept").chmod(0o664)
    assert kept.get("code", 1) is None
