# SPDX-License-Identifier: MIT
import numpy as np
import pytest
from accuracy import check_dynamic_range
from cases import (
    CASES,
    CONVERTED,
    TRANSFORMERS,
    Batch,
    HeldOutDigits,
    encoders,
    for_each,
    operator_cases,
    photos,
    recorded_models,
)


def check_outputs(case, result):
    if case.is_dynamic_range:
        paths = sorted(result.folder.glob("output_*"))
        check_dynamic_range(case.home / case.name, [np.load(path) for path in paths])
        return
    expected_files = case.files("output")
    assert len(list(result.folder.glob("output_*"))) == len(expected_files) > 0
    for path in expected_files:
        expected, actual = np.load(path), np.load(result.folder / path.name)
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        if expected.dtype.kind == "f":
            tolerance = 2e-3 if expected.dtype == np.float16 else 1e-4
            error = np.abs(actual.astype(float) - expected).max()
            assert error <= tolerance * float(np.abs(expected).max()), path.name
        else:
            np.testing.assert_array_equal(actual, expected, path.name)


@for_each(recorded_models())
def test_corpus(case, result):
    check_outputs(case, result)


@for_each(operator_cases(shapes_follow_data=False), CASES)
def test_operator_case(case, result):
    check_outputs(case, result)


@pytest.mark.may_fall_back
@for_each(operator_cases(shapes_follow_data=True), CASES)
def test_operator_case_with_shapes_from_data(case, result):
    check_outputs(case, result)


@pytest.mark.one_target
@for_each(encoders(), TRANSFORMERS)
def test_encoder(case, result):
    check_outputs(case, result)


@for_each(recorded_models(CONVERTED), CONVERTED)
def test_converted(case, result):
    """The models that tests/keras/convert makes."""
    check_outputs(case, result)


@for_each([Batch(case.name, case.home) for case in recorded_models() if "lstm" in case.name])
def test_lstm_takes_another_batch(case, result):
    expected, actual = np.load(case.files("output")[0]), np.load(result.folder / "output_0.npy")
    assert actual.shape == (3, *expected.shape[1:])
    np.testing.assert_allclose(actual[::2], np.concatenate([expected] * 2), rtol=0, atol=1e-4)
    assert (actual[1] != actual[0]).any()


@pytest.mark.one_target
@for_each(photos())
def test_photo(case, result):
    _, index, label = result.stdout.splitlines()[0].split(maxsplit=2)
    assert (index, label) == (case.row["top1_index"], case.row["top1_label"])
    assert np.load(result.folder / "output_0.npy").max() == int(case.row["top1_raw"])


@for_each([HeldOutDigits()])
def test_digits(case, result):
    answers = np.load(result.folder / "output_0.npy").argmax(axis=1)
    assert np.mean(answers == case.data["digits"]) >= 0.95
