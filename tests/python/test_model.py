# SPDX-License-Identifier: MIT
"""Loading, and what a model tells."""

import errno
import os
import pickle
import shutil
import warnings
import weakref

import npu
import numpy as np
import pytest
from models import COUNT, DIGITS, DOUBLE, counter, digit, identity, shared, text_model


@pytest.mark.parametrize(
    "name", ["resnet8_i8", "mnist_lstm_i8", "kws_dscnn_small_i16", "mobilenet_v1_025_128_u8"]
)
def test_the_references_bytes(name):
    folder = shared(f"models/{name}")
    result = npu.load(folder / "model.tflite")(np.load(folder / "input_0.npy"))
    assert np.array_equal(result, np.load(folder / "output_0.npy"))


def test_sources(tmp_path):
    expected, content = npu.load(str(DIGITS))(digit()), bytearray(DIGITS.read_bytes())
    odd = shutil.copy(DIGITS, tmp_path / os.fsdecode(b"\xff.tflite"))
    models = [npu.load(source) for source in (odd, bytes(content), content, memoryview(content))]
    content[:] = bytes(len(content))
    odd.unlink()
    assert all(np.array_equal(model(digit()), expected) for model in models)


@pytest.mark.parametrize(
    "source, options, kind, message",
    [
        ("/none/\udcff\x1b", {}, FileNotFoundError, r"/none/\\xff\\x1b: .*No such file"),
        ("/", {}, npu.Error, "/: "),
        (b"", {}, ValueError, "it is empty"),
        (b"model.onnx", {}, ValueError, "bytes are a model's content"),
        (DIGITS.read_bytes()[:999], {}, ValueError, "truncated"),
        (3, {}, TypeError, "not int"),
        (DIGITS, {"signature": "no"}, npu.NotFoundError, "it has serving_default"),
        (DOUBLE, {"backends": "tpu"}, ValueError, "unknown back end 'tpu'"),
        (DOUBLE, {"backend": "cpu"}, TypeError, "unknown option 'backend'; there are backends"),
        (DOUBLE, {"isa": "z80"}, npu.Error, "z80"),
        (DOUBLE, {"threads": -1}, ValueError, "threads is a whole number"),
        (DOUBLE, {"threads": 2**32 + 1}, ValueError, "threads is a whole number"),
        (DOUBLE, {"threads": 1000}, npu.Error, "256"),
        (DOUBLE, {"device": "/dev/null", "strict": True}, npu.Error, "/dev/null"),
        (DIGITS, {"max_memory": 1}, npu.Error, "limit"),
        (text_model("g (float x) => (float y) { y = Odd(x) }"), {}, NotImplementedError, "Odd"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_refusals(source, options, kind, message):
    with pytest.raises(kind, match=message):
        npu.load(source, **options)


def test_a_failed_run_names_its_cause_and_the_error_pickles():
    model = npu.load(COUNT, max_iterations=10)
    with pytest.raises(npu.Error, match="iterations") as caught:
        model(11, 0)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.code, str(copy)) == (errno.ETIME, str(caught.value))
    assert model(5, 0) == 5


def test_a_type_that_numpy_lacks():
    with pytest.raises(npu.UnsupportedError, match="'x' is int4"):
        npu.load(identity("int4"))([1])


def test_descriptions():
    model = npu.load(DIGITS)
    (image,), (scores,) = model.inputs, model.outputs
    assert (image.name, image.dtype, image.shape[1:]) == ("image", np.int8, (8, 8, 1))
    assert (scores.scales, scores.zero_points) == ((1 / 256,), (-128,))
    assert (model.format, model.signatures) == ("tflite", ("serving_default",))
    assert "'image': int8" in repr(model)
    (x,) = npu.load(DOUBLE).inputs
    assert (x.shape, x.axis_names) == ((None, None), ("n", "m"))


def test_names_that_are_no_utf8():
    content = text_model("g (float[1] QQ) => (float[1] y) { y = Neg(QQ) }")
    model = npu.load(content.replace(b"QQ", b"\xff\x1b"))
    assert model(**{model.inputs[0].name: [1]}) == -1
    with pytest.raises(ValueError) as caught:
        model("text")
    assert str(caught.value).isprintable() and repr(model).isprintable()


def test_placement_and_times():
    model = npu.load(DIGITS, backends=["cpu"])
    placed, timed = model.placement(), model.profile(digit())
    assert [step.layers for step in placed] == [step.layers for step in timed]
    assert placed[0].operators[0] == "CONV_2D" and placed[0].seconds is None
    assert {(step.backend, step.reason) for step in placed} == {("cpu", "first choice")}
    assert timed[0].seconds > 0
    batch = model.placement(image=np.zeros((3, 8, 8, 1)))
    assert batch[0].multiply_adds == 3 * placed[0].multiply_adds
    assert batch == model.placement()


def test_a_fallback_warns_once_at_the_callers_line():
    with pytest.warns(npu.FallbackWarning, match="fell back to cpu .*/dev/null") as caught:
        model = npu.load(DOUBLE, device="/dev/null")
        model([[1]])
        model([[1, 2]])
    assert [warning.filename for warning in caught] == [__file__]
    assert "/dev/null" in model.placement()[0].reason


def test_a_warning_that_is_an_error_loses_no_runner():
    model = npu.load(counter(), device="/dev/null")
    with pytest.raises(npu.FallbackWarning):
        model.signature("add")([1])
    with warnings.catch_warnings(action="ignore"):
        assert model.signature("add")([1]) == 1


def test_signatures_share_state_until_a_reset():
    model = npu.load(counter())
    add, read = model.signature("add"), model.signature("read")
    assert model.signatures == ("twice", "add", "read")
    assert [add([2]), model(x=[5]), add(step=[3]), read()] == [2, 10, 5, 5]
    model.reset()
    assert add([1]) == 1
    del model
    assert read() == 1
    assert npu.load(counter(), signature="add")(step=[4]) == 4


def test_a_model_goes_with_its_last_reference():
    model = npu.load(DIGITS)
    model(digit())
    engine = weakref.ref(model._engine)
    del model
    assert engine() is None
