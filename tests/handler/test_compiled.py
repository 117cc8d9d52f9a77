"""The compiled kernels against plain torch, and the fused runners against the models that they stand for."""

import contextlib

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from support.samples import LIGHT, WHO, filler
from support.stub import Spy
from support.tiny import make_tokenizer
from torch.nn.functional import gelu, pad, rms_norm, scaled_dot_product_attention, silu
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForQuestionAnswering

from quoth import Quoth
from quoth.compiled.layout import HEAD_SIZES, LONGEST_WINDOW, MOST_LANES, Before
from quoth.engine.bert import BertRunner
from quoth.engine.fusing import fused_kind, take_apart
from quoth.engine.llama import LlamaRunner
from quoth.engine.sequences import ForwardRequest, TokenSequence
from quoth.model.checkpoint import Checkpoint, WeightFiles
from quoth.model.int8 import ObservedLinear
from quoth.model.kernels import KERNELS, fault_of

COMPILED = [name for name in ("vnni", "avx512", "avx2") if fault_of(KERNELS[name]) is None]
each_compiled = pytest.mark.parametrize("name", COMPILED)
each_attention = pytest.mark.parametrize("name", [*COMPILED, "portable"])
STEPS = {
    Before.NOTHING: lambda rows: rows,
    Before.RMS_NORM: lambda rows: rms_norm(rows, rows.shape[1:], eps=0.1),
    Before.SWIGLU: lambda rows: silu(rows.chunk(2, 1)[0]) * rows.chunk(2, 1)[1],
    Before.GELU: gelu,
}


@contextlib.contextmanager
def threads(count):
    earlier = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(earlier)


def layer_of(name, outputs, width):
    weight, bias, kernel = torch.randn(outputs, width), torch.randn(outputs), KERNELS[name]
    rounded = ObservedLinear(lambda: [weight], weight.shape, bias).rounded(reduce_range=kernel.reduce_range)
    return kernel.linear(weight.shape, rounded), weight, bias


@each_compiled
@settings(max_examples=60)
@given(
    count=st.sampled_from([1, 2, 5, 11, 97, 200]),
    width=st.sampled_from([40, 64, 192]),
    outputs=st.sampled_from([17, 64, 320]),
    before=st.sampled_from(Before),
    adds=st.booleans(),
    team=st.integers(1, 5),
)
def test_a_layer_follows_torch_and_a_row_is_the_same_in_any_batch(name, count, width, outputs, before, adds, team):
    torch.manual_seed(count)
    layer, weight, bias = layer_of(name, outputs, width)
    rows, residual = 3 * torch.randn(count, width * (1 + (before is Before.SWIGLU))), 9 * torch.randn(count, outputs)
    exact = STEPS[before](rows) @ weight.T + bias + residual * adds

    def project(some):
        return layer.project(rows[some].clone(), before, 0.1, residual[some].clone() if adds else None)

    with threads(team):
        whole = project(slice(None))
    assert ((whole - exact).norm(dim=1) < 0.04 * exact.norm(dim=1)).all()
    if width % 64 == outputs % 64 == 0:
        assert torch.equal(project(slice(-1, None)), whole[-1:])


@each_compiled
@pytest.mark.parametrize("bad", [torch.nan, torch.inf])
@pytest.mark.parametrize("before", Before)
def test_rounding_hides_no_overflow_and_keeps_it_to_its_row(name, bad, before):
    rows = torch.ones(3, 128 if before is Before.SWIGLU else 64)
    rows[1, 7] = bad
    assert layer_of(name, 64, 64)[0].project(rows, before).isfinite().any(1).tolist() == [True, False, True]


@each_compiled
@settings(max_examples=60)
@given(
    count=st.sampled_from([1, 3, 17, 70]),
    first=st.sampled_from([0, 31, 100]),
    groups=st.sampled_from([1, 3]),
    size=st.sampled_from([12, 64]),
    window=st.sampled_from([None, 1, 40]),
    masked=st.booleans(),
    team=st.integers(1, 3),
)
def test_attention_follows_torch_and_a_query_is_the_same_in_any_batch(
    name, count, first, groups, size, window, masked, team
):
    torch.manual_seed(count)
    attend, end = KERNELS[name].attention(), first + count
    queries = 4 * torch.randn(count, 2 * groups, size).transpose(0, 1)
    room = torch.full((2, 2, end + 40, size), torch.nan, dtype=torch.float16)  # slots past the end must not be read
    held = room[:, :, :end].normal_()
    distances = torch.arange(first, end)[:, None] - torch.arange(end)
    hidden = (torch.rand(count, end) < 0.5) & (distances != 0) & (torch.arange(end) >= first) & masked
    mask = torch.zeros(count, count).masked_fill(hidden[:, first:], -torch.inf).T.repeat_interleave(groups, 1)
    mask = pad(mask, (0, -count * groups % MOST_LANES)).contiguous() if masked else None
    with threads(team):
        mixed = attend(queries, held, first, 0, window, mask)
    seen = (distances >= 0) & (distances < (window or end)) & ~hidden
    exact = scaled_dot_product_attention(queries, *held.float().repeat_interleave(groups, 1), seen)
    assert torch.allclose(mixed, exact.transpose(0, 1), atol=2e-5)
    if not masked:
        assert torch.equal(attend(queries[:, -1:], held, end - 1, max(0, end - (window or end)), window), mixed[-1:])


@each_compiled
@settings(max_examples=60)
@given(
    lengths=st.lists(st.sampled_from([1, 2, 7, 16, 65, 130, LONGEST_WINDOW]), min_size=1, max_size=3),
    size=st.sampled_from(HEAD_SIZES),
    spread=st.sampled_from([0, 1e-3, 2]),
    team=st.integers(1, 5),
)
def test_window_attention_follows_torch_and_a_window_is_the_same_in_any_batch(name, lengths, size, spread, team):
    torch.manual_seed(size)
    attend, qkv = KERNELS[name].window_attention(size, LONGEST_WINDOW), spread * torch.randn(sum(lengths), 3, 2, size)
    qkv[:, 2] += 1  # where every number is as large as the largest, a sum would be likeliest to overflow
    qkv[:, :2, 0] += 3
    with threads(team):
        mixed = attend(qkv, lengths)
    for window, rows in zip(qkv.split(lengths), mixed.split(lengths), strict=True):
        exact = scaled_dot_product_attention(*window.permute(1, 2, 0, 3)).transpose(0, 1).flatten(1)
        assert ((rows - exact).norm(dim=1) < 0.01 * exact.norm(dim=1)).all()
        assert torch.equal(attend(window, [len(window)]), rows)


def in_float(kind, model, folder, name):
    """The fused runner before its layers are rounded, so that only its own steps can differ from the model."""
    assert fused_kind(model) is kind
    return kind(*take_apart(model, WeightFiles(Checkpoint(str(folder)))), KERNELS[name], "float32")


@each_attention
@pytest.mark.parametrize(
    ("architecture", "rope"),
    [("llama", None), ("llama", "yarn"), ("llama", "dynamic"), ("mistral", None), ("qwen2", None)],
)
def test_the_llama_runner_gives_the_plain_models_logits_on_trunk_and_branches(tiny, tmp_path, name, architecture, rope):
    scaling = {"rope_scaling": {"rope_type": rope, "factor": 2.0, "rope_theta": 1e4}} if rope else {}
    plain = AutoModelForCausalLM.from_pretrained(tiny(architecture), **scaling).requires_grad_(False)
    runner, sequence, ids = in_float(LlamaRunner, plain, tmp_path, name), TokenSequence(), [*range(20, 90)]
    trunk = runner.run([ForwardRequest(sequence, ids[:40], []), ForwardRequest(TokenSequence(), ids, [69])])[1]
    branches = runner.run([ForwardRequest(sequence, [5, 6, 7], [1, 2], [39, 39, 40])])[0]
    for logits, text in zip([*trunk, *branches], (ids, [*ids[:40], 6], [*ids[:40], 5, 7]), strict=True):
        assert torch.allclose(logits, plain(torch.tensor([text])).logits[0, -1], atol=2e-4)


@each_attention
@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta", "camembert", "distilbert"])
@pytest.mark.parametrize(("heads", "longest", "error"), [(3, 512, 3e-3), (4, 512, 2e-4), (3, 2048, 2e-4)])
def test_the_bert_runner_gives_the_plain_models_logits(tmp_path, name, family, heads, longest, error):
    """Only the first shape has its attention in 16 bits."""
    sizes = {"hidden_size": 48, "num_hidden_layers": 2, "num_attention_heads": heads, "intermediate_size": 80}
    sizes |= {"vocab_size": 99, "max_position_embeddings": longest}
    torch.manual_seed(0)
    config = AutoConfig.for_model(family, pad_token_id=1, initializer_range=0.2, **sizes)
    plain = AutoModelForQuestionAnswering.from_config(config).eval().requires_grad_(False)
    for weight in (weight for weight in plain.parameters() if weight.dim() == 1):  # biases and gains begin all alike
        weight += torch.randn_like(weight) / 5
    texts = [[0, 5, 1, 9, 2], [*range(3, 60)]]
    requests = [ForwardRequest(TokenSequence(), ids, [0, 3, 4], token_types=[id_ % 2 for id_ in ids]) for ids in texts]
    for request, logits in zip(requests, in_float(BertRunner, plain, tmp_path, name).run(requests), strict=True):
        types = {} if family == "distilbert" else {"token_type_ids": torch.tensor([request.token_types])}
        output = plain(torch.tensor([request.tokens]), **types)
        assert torch.allclose(logits, torch.cat([output.start_logits, output.end_logits])[:, [0, 3, 4]], atol=error)


def test_a_reader_with_other_steps_keeps_its_own_forward_pass(tmp_path):
    tokenizer = make_tokenizer()
    tokenizer.save_pretrained(tmp_path)
    sizes = {"hidden_size": 64, "num_hidden_layers": 1, "num_attention_heads": 4, "intermediate_size": 64}
    config = AutoConfig.for_model("bert", vocab_size=len(tokenizer), hidden_act="relu", **sizes)
    AutoModelForQuestionAnswering.from_config(config).save_pretrained(tmp_path)
    assert Quoth(tmp_path).info["runner"] == "pairs"


@each_attention
def test_windows_and_questions_share_passes_and_change_no_answer(tiny, name):
    model, questions = Quoth(tiny("roberta"), kernel=name), [WHO, "Why?", "How tall is the light on the pier?"]
    options = {"max_seq_len": 96, "doc_stride": 16, "max_question_len": 32, "max_windows": "all"}
    text, engine = f"{filler(8)} {LIGHT}", model._runtime.engine
    with Spy(model) as spy:
        shared = model.answer_each(questions, text, **options)
    sizes = [sum(len(request.tokens) for request in batch) for batch in spy.passes]
    assert 500 < max(sizes) <= engine.shared_tokens and len(sizes) > 1
    model._runtime.reader.shared_tokens = 1
    with Spy(model) as spy:
        alone = [model.answer(question, text, **options) for question in questions]
    assert set(map(len, spy.passes)) == {1}
    assert [(each.start, each.end, pytest.approx(each.score, rel=0.05)) for each in alone] == [
        (each.start, each.end, each.score) for each in shared
    ]
    assert name == "portable" or shared == alone


@each_compiled
def test_a_new_paragraph_shares_its_questions_pass(tiny, name):
    model = Quoth(tiny(), kernel=name)
    with Spy(model) as spy:
        first = model.answers(WHO, LIGHT, top_k=3)
        assert max(map(len, spy.passes)) == 2
        spy.passes.clear()
        assert model.answers(WHO, LIGHT, top_k=3) == first
        assert max(map(len, spy.passes)) == 1


@each_compiled
@pytest.mark.parametrize("width", [64, 768])
def test_layer_norm_follows_torch_even_far_from_zero_and_hides_no_overflow(name, width):
    torch.manual_seed(width)
    rows, norm = torch.randn(7, width) + 30 * torch.randn(7, 1), torch.randn(2, width)
    rows[2, 5], rows[4] = torch.inf, 1
    exact = torch.layer_norm(rows.double(), (width,), *norm.double(), 1e-5).float()
    with threads(3):
        assert torch.allclose(KERNELS[name].layer_norm(width)(rows, norm, 1e-5), exact, atol=1e-4, equal_nan=True)


@each_compiled
def test_gelu_follows_torch_at_any_size(name):
    from quoth.compiled import language, maths, program

    def kernel(code, values: language.Floats, count: language.Int, *, target):
        for at in code.share(count):
            (values + at * 16).store(maths.gelu((values + at * 16).load(16)))

    values = torch.cat([torch.linspace(-8, 8, 1596), torch.tensor([-1e4, -50, 50, 1e4])])
    exact = gelu(values)
    program.Program(kernel, KERNELS[name]._target)(values, 100)
    assert torch.allclose(values, exact, rtol=1e-7, atol=2e-5)
