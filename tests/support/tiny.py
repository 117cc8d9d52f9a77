"""Small tokenizers and random models of real architectures, saved as real checkpoints."""

import io
import json
import shutil
import string

import sentencepiece
import torch
import transformers
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

CORPUS = [
    "The Harbour Light was built in 1911 on the north pier. It was designed by Mara Ellison, and is 31 metres tall.",
    "Passage: Question: Answer: ### Instruction: ### Context: ### Question: ### Answer: ### Response:\n\n",
    "Good morning. Hello, Hi more ok plan Oslo Paris. I am a bot. Let me see. Why? user assistant system model",
    "It is in Oslo. The fee is 9 euros (about $10.50). Don't stop; the END is near. 首都は東京です。",
] * 3
_TURNS = "{%% for m in messages %%}{{ %s }}{%% endfor %%}{%% if add_generation_prompt %%}{{ %s }}{%% endif %%}"
_NO_SYSTEM = "{% if messages[0].role == 'system' %}{{ raise_exception('System role not supported') }}{% endif %}"
# For each family: its template, its control tokens, and the one that closes a turn.
CHAT_SHAPES = {
    "phi3": (
        _TURNS % ("'<|' ~ m.role ~ '|>\\n' ~ m.content ~ '<|end|>\\n'", "'<|assistant|>\\n'"),
        ["<|end|>", "<|user|>", "<|assistant|>", "<|system|>"],
        "<|end|>",
    ),
    "llama3": (
        "{{ bos_token }}"
        + _TURNS
        % (
            "'<|start_header_id|>' ~ m.role ~ '<|end_header_id|>\\n\\n' ~ m.content | trim ~ '<|eot_id|>'",
            "'<|start_header_id|>assistant<|end_header_id|>\\n\\n'",
        ),
        ["<|start_header_id|>", "<|end_header_id|>", "<|eot_id|>"],
        "<|eot_id|>",
    ),
    "chatml": (
        _TURNS % ("'<|im_start|>' ~ m.role ~ '\\n' ~ m.content ~ '<|im_end|>\\n'", "'<|im_start|>assistant\\n'"),
        ["<|im_start|>", "<|im_end|>"],
        "<|im_end|>",
    ),
    "gemma": (
        "{{ bos_token }}"
        + _NO_SYSTEM
        + _TURNS
        % (
            "'<start_of_turn>' ~ m.role.replace('assistant', 'model') ~ '\\n' ~ m.content ~ '<end_of_turn>\\n'",
            "'<start_of_turn>model\\n'",
        ),
        ["<start_of_turn>", "<end_of_turn>"],
        "<end_of_turn>",
    ),
    "mistral": (
        "{{ bos_token }}"
        + _NO_SYSTEM
        + _TURNS % ("'[INST] ' ~ m.content ~ '[/INST]' if m.role == 'user' else ' ' ~ m.content ~ eos_token", "''"),
        ["[INST]", "[/INST]"],
        "</s>",
    ),
}
_LLAMA = {"intermediate_size": 128, "num_attention_heads": 4, "num_key_value_heads": 2}
ARCHITECTURES = {
    "llama": _LLAMA,
    "mistral": {**_LLAMA, "sliding_window": 24},
    "phi3": {**_LLAMA, "sliding_window": 24, "pad_token_id": None},
    "qwen2": _LLAMA,
    "qwen3": {**_LLAMA, "head_dim": 16},
    "gpt2": {"num_attention_heads": 4},
    "gpt_neox": {"intermediate_size": 128, "num_attention_heads": 4},
    "mpt": {"num_attention_heads": 4},
    "bloom": {"num_attention_heads": 4},  # it runs through its own attention
    "gemma2": {**_LLAMA, "head_dim": 16, "sliding_window": 600, "cache_implementation": None, "pad_token_id": None},
}

ENCODERS = ("bert", "roberta")


def _sentencepiece():
    trained = Tokenizer(models.BPE())
    trained.pre_tokenizer = pre_tokenizers.Metaspace()
    lines = [line.replace("\n", " ") for line in CORPUS]
    trained.train_from_iterator(lines, trainers.BpeTrainer(vocab_size=260, show_progress=False))
    learnt = json.loads(trained.to_str())["model"]
    pieces = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256)), *learnt["vocab"]]
    vocabulary, merges = {piece: id_ for id_, piece in enumerate(pieces)}, list(map(tuple, learnt["merges"]))
    tokenizer = Tokenizer(models.BPE(vocabulary, merges, unk_token="<unk>", byte_fallback=True, fuse_unk=True))
    tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    tokenizer.decoder = decoders.Sequence(
        [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
    )
    tokenizer.post_processor = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 1)])
    return tokenizer


def _byte_level():
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    alphabet, specials = pre_tokenizers.ByteLevel.alphabet(), ["<unk>", "<s>", "</s>"]
    trainer = trainers.BpeTrainer(
        vocab_size=480, initial_alphabet=alphabet, special_tokens=specials, show_progress=False
    )
    tokenizer.train_from_iterator(CORPUS, trainer)
    return tokenizer


def _wordpiece():
    splitter = pre_tokenizers.BertPreTokenizer()
    words = sorted({word for line in CORPUS for word, _ in splitter.pre_tokenize_str(line)})
    letters = sorted(set("".join(words) + string.ascii_letters + string.digits))
    pieces = ["[PAD]", "[CLS]", "[SEP]", "[UNK]", *letters, *(f"##{letter}" for letter in letters), *words]
    tokenizer = Tokenizer(models.WordPiece({piece: id_ for id_, piece in enumerate(dict.fromkeys(pieces))}))
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=False)
    tokenizer.pre_tokenizer, tokenizer.decoder = splitter, decoders.WordPiece()
    return tokenizer


def make_tokenizer(kind="bytes", chat="chatml"):
    backend = _byte_level() if kind == "bytes" else _sentencepiece()
    template, controls, _ = CHAT_SHAPES[chat or "chatml"]
    backend.add_special_tokens(["<unk>", "<s>", "</s>", *controls])
    backend.add_tokens(["<think>", "</think>"])
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, bos_token="<s>", eos_token="</s>", unk_token="<unk>"
    )
    tokenizer.chat_template = template if chat else None
    return tokenizer


def make_model(architecture, vocabulary, length=512, **changes):
    values = {
        "hidden_size": 64,
        "num_hidden_layers": 2,
        "initializer_range": 0.2,
        **ARCHITECTURES.get(architecture, {}),
    }
    values |= {"max_seq_len" if architecture == "mpt" else "max_position_embeddings": length, **changes}
    config = transformers.AutoConfig.for_model(
        architecture, vocab_size=vocabulary, bos_token_id=1, eos_token_id=2, **values
    )
    torch.manual_seed(0)
    return transformers.AutoModelForCausalLM.from_config(config).eval()


def save_encoder(folder, architecture):
    """BERT tells the question from the context by token types. RoBERTa has none, and doubles its separator."""
    if architecture == "bert":
        backend, (pad, cls, sep, unk) = _wordpiece(), ("[PAD]", "[CLS]", "[SEP]", "[UNK]")
        backend.post_processor = processors.BertProcessing((sep, 2), (cls, 1))
    else:
        backend, (pad, cls, sep, unk) = _byte_level(), ("<unk>", "<s>", "</s>", "<unk>")
        backend.post_processor = processors.RobertaProcessing((sep, 2), (cls, 1), add_prefix_space=False)
    names = {"pad_token": pad, "cls_token": cls, "sep_token": sep, "unk_token": unk}
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=backend, **names)
    tokenizer.save_pretrained(folder)
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 4}
    types = 2 if architecture == "bert" else 1
    config = transformers.AutoConfig.for_model(
        architecture, vocab_size=len(tokenizer), pad_token_id=0, type_vocab_size=types, initializer_range=0.2, **sizes
    )
    torch.manual_seed(0)
    transformers.AutoModelForQuestionAnswering.from_config(config).save_pretrained(folder)
    return str(folder)


def save_deberta(folder):
    """A reader whose only vocabulary is spm.model."""
    written = io.BytesIO()
    pieces = {"pad_piece": "[PAD]", "bos_piece": "[CLS]", "eos_piece": "[SEP]", "unk_piece": "[UNK]"}
    ids = {"pad_id": 0, "bos_id": 1, "eos_id": 2, "unk_id": 3, "user_defined_symbols": ["[MASK]"]}
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(CORPUS), model_writer=written, vocab_size=100, minloglevel=2, **pieces, **ids
    )
    sizes = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
    config = transformers.DebertaV2Config(vocab_size=128, relative_attention=True, initializer_range=0.2, **sizes)
    torch.manual_seed(0)
    transformers.DebertaV2ForQuestionAnswering(config).save_pretrained(folder)
    (folder / "spm.model").write_bytes(written.getvalue())
    (folder / "tokenizer_config.json").write_text('{"do_lower_case": false, "vocab_type": "spm"}')
    return folder


def rewrite_config(folder, *dropped, **changes):
    config = json.loads((folder / "config.json").read_text())
    own = config.get("text_config", config)
    for name in [name for name in own if any(word in name for word in dropped)]:
        del own[name]
    own.update(changes)
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def save_with_own_code(folder, source, change="pass"):
    """A copy of a model as remote code, whose forward pass first runs `change` on its `options`."""
    (parent,) = json.loads((shutil.copytree(source, folder) / "config.json").read_text())["architectures"]
    (folder / "own.py").write_text(
        f"import functools\nimport torch\nimport transformers\nclass Model(transformers.{parent}):\n"
        f"    @functools.wraps(transformers.{parent}.forward)\n"
        f"    def forward(self, **options):\n        {change}\n        return super().forward(**options)\n"
    )
    return rewrite_config(folder, auto_map={"AutoModelForCausalLM": "own.Model"})


def save_model(folder, architecture="llama", kind="bytes", chat="chatml", **changes):
    if architecture in ENCODERS:
        return save_encoder(folder, architecture)
    tokenizer = make_tokenizer(kind, chat)
    tokenizer.save_pretrained(folder)
    make_model(architecture, len(tokenizer), **changes).save_pretrained(folder)
    return str(folder)


def save_parrot(folder, tokenizer, successors):
    """A real Llama whose next token depends on the last one alone. `successors` maps ids to ids."""
    model = make_model("llama", len(tokenizer), tie_word_embeddings=False)
    with torch.no_grad():
        for layer in model.model.layers:
            layer.self_attn.o_proj.weight.zero_()
            layer.mlp.down_proj.weight.zero_()
        model.model.embed_tokens.weight.zero_()[:, 0] = 1
        model.lm_head.weight.zero_()[tokenizer.eos_token_id, 0] = 3
        for channel, (token, successor) in enumerate(successors.items(), start=1):
            model.model.embed_tokens.weight[token] = torch.eye(64)[channel]
            model.lm_head.weight[successor, channel] = 3
    tokenizer.save_pretrained(folder)
    model.save_pretrained(folder)
    return model


def write_settings(folder, **values):
    folder.mkdir(exist_ok=True)
    (folder / "quoth.json").write_text(json.dumps({"version": 1, **values}))
    return str(folder)
