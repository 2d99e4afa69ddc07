# SPDX-License-Identifier: MIT
"""What a model takes and gives."""

import gc
import pickle
import re
import sys

import ml_dtypes
import npu
import numpy as np
import pytest
from models import DIGITS, DOUBLE, TWO, identity, resident_bytes, text_model

X = np.arange(12, dtype=np.float32).reshape(3, 4)


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def misaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


FORMS = {
    "fortran": np.asfortranarray,
    "strided": lambda x: np.repeat(x, 2, axis=1)[:, ::2],
    "reversed": lambda x: x[::-1].copy()[::-1],
    "read_only": lambda x: np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape),
    "swapped": lambda x: x.astype(">f4"),
    "misaligned": misaligned,
    "list": np.ndarray.tolist,
    "subclass": lambda x: x.view(np.recarray),
    "memoryview": memoryview,
    "dlpack": OnlyDLPack,
    "strided_dlpack": lambda x: OnlyDLPack(np.asfortranarray(x)),
    "float64": lambda x: x.astype(np.float64),
    "int64": lambda x: x.astype(np.int64),
    "bfloat16": lambda x: x.astype(ml_dtypes.bfloat16),
}


@pytest.mark.parametrize("form", FORMS)
def test_any_form_of_an_array(form):
    result = npu.load(DOUBLE)(FORMS[form](X))
    assert type(result) is np.ndarray and result.dtype == np.float32
    assert np.array_equal(result, 2 * X)
    assert np.array_equal(np.from_dlpack(result), result)


def test_an_array_that_fits_is_not_copied(monkeypatch):
    monkeypatch.delattr(npu.Signature, "_convert")
    assert np.array_equal(npu.load(DOUBLE)(FORMS["read_only"](X)), 2 * X)


def test_results_are_the_callers_own():
    model, x = npu.load(identity("float")), np.ones(5, np.float32)
    first, second = model(x), model(x * 2)
    x[:] = 7
    model(np.zeros(9))
    del model
    gc.collect()
    assert first.tolist() == [1] * 5 and second.tolist() == [2] * 5
    assert first.flags.owndata and first.flags.writeable


def test_no_axes_and_no_elements():
    scalar = npu.load(identity("float", ""))
    for value in 3, 3.0, np.float32(3), np.array(3, np.float32):
        assert scalar(value).shape == () and scalar(value) == 3
    model = npu.load(DOUBLE)
    assert model(np.empty((0, 4))).shape == (0, 4)
    assert model(X).shape == (3, 4)
    assert npu.load(identity("int64"))([]).shape == (0,)


def test_shapes_that_the_data_decides():
    model = npu.load(text_model("g (float[n] x) => (int64[1, k] y) { y = NonZero(x) }"))
    results = [model(x) for x in ([0, 1, 1], [0, 0, 0], [1, 0, 0], [1] * 5)]
    assert [y.tolist() for y in results] == [[[1, 2]], [[]], [[0]], [[0, 1, 2, 3, 4]]]


def test_by_position_and_by_name():
    model, a, b = npu.load(TWO), X[:, :3], X[:, 1:]
    for outputs in model.run(a, b), model.run(a, b=b), model(b=b, a=a):
        assert type(outputs) is list and np.array_equal(outputs, [a + b, a - b])
    same = np.ones((1, 3), np.float32)
    assert np.array_equal(model(same, same), [2 * same, 0 * same])
    assert type(npu.load(DOUBLE).run(X)) is list
    odd = npu.load(text_model("g (float[1] self) => (float[1] y) { y = Neg(self) }"))
    assert odd(self=[1]) == odd.run(self=[1])[0] == -1


@pytest.mark.parametrize(
    "args, named, message",
    [
        ([], {}, "inputs are missing: ['a', 'b']"),
        ([X] * 3, {}, "count of inputs is 2, not 3"),
        ([X], {"a": X}, "input 'a' is given twice"),
        ([X], {"c": X}, "no input named 'c'; it has ['a', 'b']"),
        ([X, X], {}, "input 'a' takes the shape (None, 3), not (3, 4)"),
        ([X[0, :3]] * 2, {}, "input 'a' takes the shape (None, 3), not (3,)"),
        ([X[:2, :3], X[:, :3]], {}, "[2,3]"),
        ([[[1, 2, 3], [4]], X], {}, "input 'a' cannot be read as an array"),
        ([[["1"] * 3], X], {}, "cannot be made from <U1"),
        ([[[None] * 3], X], {}, "cannot be made from object"),
        ([[[1j] * 3], X], {}, "cannot be made from complex128"),
        ([np.broadcast_to(np.float32(0), (2**31, 3))] * 2, {}, "the limits are"),
    ],
)
def test_wrong_calls(args, named, message):
    model = npu.load(TWO)
    with pytest.raises(npu.InvalidError, match=re.escape(message)):
        model(*args, **named)
    assert model([[1, 2, 3]], [[1, 1, 1]])[1].tolist() == [[0, 1, 2]]


@pytest.mark.parametrize(
    "kind, given, good, bad",
    [
        ("int32", "int64", [-(2**31), 2**31 - 1], 2**31),
        ("int64", "uint64", [0, 2**63 - 1], 2**63),
        ("uint64", "int8", [0, 127], -1),
        ("int64", "float64", [-(2.0**63), 5], 2.0**63),
        ("uint8", "float32", [0, 255], 0.5),
        ("int8", "float16", [-128, 127], np.nan),
        ("bool", "int64", [0, 1], 2),
        ("float", "float64", [np.inf, 0.5], 1e39),
        ("float16", "int32", [-65504, 1], 65520),
        ("bfloat16", "float64", [-np.inf, 256], 1e39),
    ],
)
def test_values_are_converted_if_they_fit(kind, given, good, bad):
    model = npu.load(identity(kind))
    assert model(np.array(good, given)).tolist() == good
    with pytest.raises(ValueError, match=re.escape(f"the value {bad} at [2] does not fit")):
        model(np.array([*good, bad, bad], given))


def test_floats_may_round():
    result = npu.load(identity("float"))([0.1, np.nan, 1e-60])
    assert np.array_equal(result, np.float32([0.1, np.nan, 0]), equal_nan=True)


def test_real_values_are_not_quantised_unasked():
    with pytest.raises(ValueError, match=r"(?s)0\.5 at \[0, 0, 0, 0\].*/ 0.00392157\) \+ -128"):
        npu.load(DIGITS)(np.full((1, 8, 8, 1), 0.5))


def test_the_batch_follows_and_other_axes_on_request():
    fixed = text_model("g (float[1, 4] x) => (float[1, 4] y) { y = Add(x, x) }")
    assert npu.load(fixed)(X).shape == (3, 4)
    with pytest.raises(ValueError, match="takes the shape"):
        npu.load(fixed)(X.T)
    assert npu.load(fixed, shapes={"x": (None, None)})(X.T).shape == (4, 3)
    assert npu.load(fixed, shapes={0: (4, 3)})(X.T).shape == (4, 3)
    with pytest.raises(ValueError, match="no input 1"):
        npu.load(fixed, shapes={1: (4, 3)})


def test_a_batch_is_refused_if_the_model_has_its_own_built_in():
    joins = text_model("g (float[1, 4] x) => (float[1, 4] y) { y = Flatten<axis = 0>(x) }")
    model = npu.load(joins)
    for _ in range(2):
        with pytest.raises(ValueError, match="with 3 output 'y' has no row for each"):
            model(X)
    assert np.array_equal(model(X[:1]), X[:1])
    allowed = npu.load(joins, shapes={"x": (None, 4)})
    assert allowed(X).shape == pickle.loads(pickle.dumps(allowed))(X).shape == (1, 12)


def test_a_list_keeps_its_large_integers():
    for kind, values in ("uint64", [2**64 - 1, 2**63 + 1, 0]), ("int64", [2**53 + 1, 1.0]):
        assert npu.load(identity(kind))(values).tolist() == values


@pytest.mark.parametrize("shape, given", [("[1, 1, n]", (1, 1, 9)), ("[n]", (9,))])
def test_a_model_for_which_open_sizes_of_1_are_too_small(shape, given):
    model = npu.load(
        text_model(f"""g (float{shape} x) => (float[3, m] y) {{
            rows = Constant<value = int64[2] {{3, -1}}>()
            y = Reshape(x, rows)
        }}""")
    )
    assert model(np.ones(given)).shape == (3, 3)


def test_memory_stays_bounded_over_shapes_and_errors():
    model = npu.load(DOUBLE)

    def call_many(first):
        for rows in range(first, first + 40):
            for columns in range(1, 60):
                assert model(np.ones((rows, columns), np.float32)).shape == (rows, columns)
                pytest.raises(ValueError, model, "text")
        gc.collect()

    call_many(41)
    before, references = resident_bytes(), sys.getrefcount(X)
    call_many(1)
    for _ in range(50_000):
        model(X)
    assert resident_bytes() - before < 1 << 20
    assert sys.getrefcount(X) == references
