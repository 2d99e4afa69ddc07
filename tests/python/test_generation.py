# SPDX-License-Identifier: MIT
"""Generation of ids and text, and the chat."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from itertools import islice

import npu
import numpy as np
import pytest
import tokenizers
from export import Export
from models import DECODER, DIGITS, SMOLLM2, interrupted, resident_bytes, shared
from npu.chat import Chat
from reference import exact_logits

PROMPT = list(range(3, 14))
END = "<end>"
TEMPLATE = """{% for message in messages %}
{{ message.role }} {% generation %}{{ message.content }}{% endgeneration %} {{ eos_token }}
{% endfor %}
{% if add_generation_prompt %}assistant{% endif %}"""
content = cache(lambda model=DECODER: model.content())


@pytest.fixture
def model():
    return npu.load(content(), threads=1)


@pytest.fixture
def folder(tmp_path):
    """The decoder, with a tokenizer whose words are w0, w1 and so on, but for four."""
    words = [f"w{i}" for i in range(DECODER.vocabulary - 4)] + ["system", "user", "assistant", END]
    vocabulary = {word: i for i, word in enumerate(words)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, unk_token="w0"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    tokenizer.add_special_tokens([END])
    tokenizer.save(tmp_path / "tokenizer.json")
    settings = {"eos_token": {"content": END}, "chat_template": TEMPLATE}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(settings))
    (tmp_path / "model.tflite").write_bytes(content())
    return tmp_path


def test_greedy_ids(model):
    tokens = list(model.generate(PROMPT, max_tokens=8))
    assert tokens == exact_logits(DECODER, PROMPT + tokens[:-1])[-8:].argmax(1).tolist()
    for prompt in np.array([PROMPT]), np.array(PROMPT, ">i2"), tuple(PROMPT):
        assert list(model.generate(prompt, 8)) == tokens
    assert list(model.generate(PROMPT, 0)) == []
    assert list(model.generate(PROMPT, stop={tokens[1]})) == tokens[: tokens.index(tokens[1]) + 1]


def test_an_onnx_export():
    tokens = list(npu.load(content(Export())).generate(PROMPT, 5))
    assert tokens == Export().logits(PROMPT + tokens[:-1])[-5:].argmax(1).tolist()


def test_an_embedder():
    decoder = replace(DECODER, exporter="export_hf", takes_embeddings=True)
    model = npu.load(decoder.content(), embedder=decoder.embedder_content())
    assert next(model.generate(PROMPT)) == exact_logits(decoder, PROMPT)[-1].argmax()


def test_sampling(model):
    def sample(**options):
        return list(model.generate(PROMPT, 30, **options))

    assert sample(temperature=9, seed=1) == sample(temperature=9, seed=1) != sample()
    assert sample(temperature=9) != sample(temperature=9)
    assert sample(top_k=1) == sample(top_p=1e-6) == sample()


@pytest.mark.parametrize(
    "prompt, options, kind, message",
    [
        ([], {}, ValueError, "the prompt is empty"),
        ([1, 203], {}, ValueError, "203"),
        ([2**32 + 1], {}, ValueError, "4294967297"),
        ([[1], [2]], {}, ValueError, "one row"),
        ([1] * 46, {}, npu.CacheFullError, "holds 45"),
        ([1], {"max_tokens": -1}, ValueError, "max_tokens"),
        ([1], {"temperature": -1}, ValueError, "temperature"),
        ([1], {"top_p": 0}, ValueError, "top_p"),
        ([1], {"tokens": 1}, TypeError, "unknown option 'tokens'"),
        ("text", {}, ValueError, "needs a tokenizer"),
        ("text", {"tokenizer": "/none"}, FileNotFoundError, "/none/tokenizer.json"),
    ],
)
def test_refusals_come_before_any_token(model, prompt, options, kind, message):
    with pytest.raises(kind, match=message):
        model.generate(prompt, **options)
    assert len(list(model.generate(PROMPT, 2))) == 2


def test_another_kind_of_model():
    with pytest.raises(ValueError, match="language model"):
        npu.load(DIGITS).generate([1])


def test_a_full_cache(model):
    everything, tokens = list(model.generate(PROMPT)), []
    assert len(PROMPT + everything) == DECODER.cache + 1
    with pytest.raises(npu.CacheFullError):
        tokens.extend(model.generate(PROMPT, 99))
    assert tokens == everything


def test_generators_are_independent_and_outlive_the_model():
    model = npu.load(content(), threads=1)
    prompts = [PROMPT[:length] for length in range(1, 9)]
    expected = [list(model.generate(prompt, 9)) for prompt in prompts]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(list, [model.generate(p, 9) for p in prompts])) == expected
    generators = [model.generate(prompt, 9) for prompt in prompts]
    del model
    assert np.array_equal(np.transpose(list(zip(*generators, strict=True))), expected)


def test_abandoned_generators(model):
    def abandon():
        for count in [0, 1, 2] * 100:
            assert list(islice(model.generate(PROMPT), count)) == expected[:count]

    expected = list(model.generate(PROMPT, 2))
    abandon()
    before = resident_bytes()
    abandon()
    assert resident_bytes() - before < 1 << 20


def test_a_conversation(model):
    conversation = model.conversation()
    conversation.append(PROMPT)
    ids = [*PROMPT, *conversation.generate(3), 5, 6]
    conversation.append([5, 6])
    assert (conversation.length, conversation.cache_length) == (len(ids), DECODER.cache)
    assert np.allclose(conversation.logits(), exact_logits(DECODER, ids)[-1], atol=1e-3)
    assert {steps[0].backend for steps in conversation.placement().values()} == {"cpu"}
    conversation.reset()
    assert conversation.length == 0


def test_a_fallback_warns():
    with pytest.warns(npu.FallbackWarning, match="/dev/null"):
        npu.load(content(), device="/dev/null").generate(PROMPT)


def test_text(folder):
    model = npu.load(folder / "model.tflite")
    tokens = list(model.generate([3, 4], 5))
    text = "".join(f" w{token}" for token in tokens)
    assert "".join(model.generate("w3 w4", 5)) == text
    loaded = tokenizers.Tokenizer.from_file(folder / "tokenizer.json")
    for tokenizer in folder, str(folder / "tokenizer.json"), loaded, loaded.compile():
        assert "".join(model.generate([3, 4], 5, tokenizer=tokenizer)) == text
    (folder / "generation_config.json").write_text(json.dumps({"eos_token_id": [tokens[0]]}))
    assert len(list(model.generate("w3 w4", 5, tokenizer=npu.Tokenizer(folder)))) == 1


def test_a_chat_is_what_its_template_says(model, folder):
    chat, text = Chat(model, folder, system="w9"), f"system w9 {END}"
    for message in "w3 w4", "w5":
        text += f" user {message} {END} assistant"
        reply = "".join(chat.say(message, 4))
        assert reply and reply == "".join(model.generate(text, 4, tokenizer=folder))
        text += f"{reply} {END}"
    assert [message["role"][0] for message in chat.messages] == list("suaua")
    with pytest.raises(npu.CacheFullError):
        chat.say("w1 " * 50)
    assert (len(chat.messages), chat.dropped) == (5, 0) and not chat.is_cut_short
    assert "".join(chat.say("w1 " * 20, 99))
    assert chat.is_cut_short and chat.dropped == 2 and chat.messages[0]["content"] == "w9"


@pytest.mark.parametrize(
    "template, message",
    [
        ("{{ messages.__class__.__mro__ }}", "unsafe"),
        ("{{ messages.append(1) }}", "unsafe"),
        ("{{ raise_exception('no such role') }}", "no such role"),
        ("{% if %}", "the chat template failed"),
        ("", "no chat template"),
    ],
)
def test_bad_templates(model, folder, template, message):
    (folder / "chat_template.jinja").write_text(template)
    with pytest.raises(ValueError, match=message):
        Chat(model, folder).say("w1")


def chat_command(*arguments, lines):
    command = [sys.executable, "-m", "npu.chat", *map(str, arguments)]
    return subprocess.run(command, input=lines, capture_output=True, timeout=600)


def test_the_chat_command_goes_on_after_a_bad_line(folder):
    lines = b"w1 \xff\n\n" + b"w1 " * 50 + b"\nw2\n"
    result = chat_command(folder / "model.tflite", "--tokens", 2, lines=lines)
    assert [len(line.split()) for line in result.stdout.splitlines()] == [2, 2]
    assert result.returncode == 1 and b"cache holds 45" in result.stderr


def test_smollm2_chats():
    folder = shared(SMOLLM2)
    question = b"What is the capital of France?\n"
    result = chat_command(folder / "model.tflite", "--tokenizer", folder, lines=question)
    assert (result.returncode, result.stderr) == (0, b"")
    assert result.stdout.startswith(b"The capital of France is Paris")


def test_ctrl_c_in_a_prompt_loses_nothing():
    """The reference kernels make it slow, so that the signal comes within one call."""
    model = npu.load(content(Export()), backends="ref")
    prompt = np.random.default_rng(0).integers(1, 203, 600)
    conversation = model.conversation()
    with interrupted(0.02):
        while True:
            conversation.reset()
            conversation.append(prompt)
            conversation.logits()
    if not conversation.length:
        conversation.append(prompt)
    assert np.allclose(conversation.logits(), Export().logits(prompt.tolist())[-1], atol=1e-3)


def byte_tokenizer():
    """As Llama's and Gemma's: the ids below 256 are bytes, and 256 is a word."""
    vocabulary = {f"<0x{byte:02X}>": byte for byte in range(256)} | {"word": 256}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, unk_token="word"))
    tokenizer.decoder = tokenizers.decoders.ByteFallback()
    return npu.Tokenizer(tokenizer)


@pytest.mark.parametrize(
    "after, ids, pieces",
    [
        ([256], "日本".encode(), ["日", "本"]),
        ([256, *"日".encode()[:1]], "日".encode()[1:], ["日"]),
        ([256, *"\ufffd".encode()], [256, 256], ["word", "word"]),
        ([256], [*b"\n\xff", 256, *b"a"], ["\n", "\ufffdword", "a"]),
        ([*b"\n\xff", 256], [256], ["word"]),
    ],
)
def test_text_of_split_and_bad_characters(after, ids, pieces):
    assert list(byte_tokenizer().stream(ids, after)) == pieces


def test_the_next_message_ends_a_reply(model, folder):
    chat = Chat(model, folder)
    first = chat.say("w3", 4)
    start = next(first)
    second = chat.say("w4", 4)
    assert list(first) == [] and chat.messages[1]["content"] == start
    text = f"user w3 {END} assistant{start} {END} user w4 {END} assistant"
    assert list(second) == list(model.generate(text, 4, tokenizer=folder))
