# SPDX-License-Identifier: MIT
"""npu.Interpreter against LiteRT's: each script runs with both, and must see the same."""

import pickle

import npu
import numpy as np
import pytest
from ai_edge_litert import interpreter as litert
from models import DIGITS, DOUBLE, counter, digit, shared


def assert_same(ours, theirs):
    assert type(ours) is type(theirs)
    if isinstance(ours, dict):
        assert list(ours) == list(theirs)
        assert_same(list(ours.values()), list(theirs.values()))
    elif isinstance(ours, list | tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    elif isinstance(ours, np.ndarray):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        assert np.allclose(ours, theirs, rtol=0, atol=1e-4)
    else:
        assert ours == theirs


def compare(script, **source):
    """LiteRT's default kernels round differently."""
    exact = {"experimental_op_resolver_type": litert.OpResolverType.BUILTIN_REF}
    theirs = list(script(litert.Interpreter(**source, **exact)))
    assert_same(list(script(npu.Interpreter(**source))), theirs)


def details(interpreter):
    return interpreter.get_input_details(), interpreter.get_output_details()


@pytest.mark.parametrize("name", ["resnet8_f32", "kws_dscnn_small_i16", "mnist_lstm_f32"])
def test_the_usual_script(name):
    def script(interpreter):
        yield details(interpreter), interpreter.get_signature_list()
        interpreter.allocate_tensors()
        (given,), (result,) = details(interpreter)
        interpreter.set_tensor(given["index"], np.load(folder / "input_0.npy"))
        for turn in range(3):
            if turn == 2:
                interpreter.reset_all_variables()
            interpreter.invoke()
            yield interpreter.get_tensor(result["index"])

    folder = shared(f"models/{name}")
    compare(script, model_path=folder / "model.tflite")


@pytest.mark.parametrize("name", ["ssd_mobilenet_v1_300_u8", "blazeface_128_f16"])
def test_details_of_several_outputs(name):
    def script(interpreter):
        interpreter.allocate_tensors()
        yield details(interpreter)

    compare(script, model_path=str(shared(f"models/{name}/model.tflite")), num_threads=2)


def test_resizing_and_tensors_in_place():
    def script(interpreter):
        given, result = (ports[0]["index"] for ports in details(interpreter))
        interpreter.resize_tensor_input(given, [3, 8, 8, 1])
        yield interpreter.get_input_details()[0]["shape"]
        interpreter.allocate_tensors()
        image, scores = interpreter.tensor(given), interpreter.tensor(result)
        for divisor in 1, 2:
            image()[:] = digit() // divisor
            interpreter.invoke()
            yield scores().copy(), interpreter.get_tensor(given)
            interpreter.get_tensor(result)[:] = 0
            yield interpreter.get_tensor(result)
        yield details(interpreter)

    compare(script, model_content=DIGITS.read_bytes())


def test_a_resize_clears_recurrent_state():
    def script(interpreter):
        given, result = (ports[0]["index"] for ports in details(interpreter))
        for shapes in [], [], [image.shape], [(1, 14, 28), image.shape]:
            for shape in shapes:
                interpreter.resize_tensor_input(given, shape)
            interpreter.allocate_tensors()
            interpreter.set_tensor(given, image)
            interpreter.invoke()
            yield interpreter.get_tensor(result)

    folder = shared("models/mnist_lstm_f32")
    image = np.load(folder / "input_0.npy")
    compare(script, model_path=folder / "model.tflite")


def test_set_tensor_copies():
    def script(interpreter):
        interpreter.allocate_tensors()
        given, result = (ports[0]["index"] for ports in details(interpreter))
        image = np.asfortranarray(digit())
        interpreter.set_tensor(given, image)
        image[:] = 0
        interpreter.invoke()
        yield interpreter.get_tensor(result)

    compare(script, model_path=DIGITS)


def test_signatures():
    def script(interpreter):
        yield sorted(interpreter.get_signature_list().items())
        twice, add, read = map(interpreter.get_signature_runner, ["twice", "add", "read"])
        yield add.get_input_details(), add.get_output_details()
        yield twice(x=np.float32([[1, 2, 3]]))
        yield twice.get_input_details()["x"]["shape"], twice.get_output_details()["y"]["shape"]
        yield interpreter.get_signature_runner("twice").get_input_details()["x"]["shape"]

    compare(script, model_content=counter())
    compare(lambda i: [i.get_signature_runner()(image=digit().repeat(2, 0))], model_path=DIGITS)
    interpreter = npu.Interpreter(model_content=counter())
    interpreter.get_signature_runner("add")(step=np.float32([2]))
    assert interpreter.get_signature_runner("read")() == {"total": 2}


MISTAKES = {
    "type": (ValueError, lambda i: i.set_tensor(0, digit().astype(np.float32))),
    "rank": (ValueError, lambda i: i.set_tensor(0, digit()[0])),
    "shape": (ValueError, lambda i: i.set_tensor(0, digit()[:, :1])),
    "index": (ValueError, lambda i: i.get_tensor(999)),
    "strict": (RuntimeError, lambda i: i.resize_tensor_input(0, [1, 9, 9, 1], strict=True)),
    "unallocated": (RuntimeError, lambda i: (i.resize_tensor_input(0, [2, 8, 8, 1]), i.invoke())),
    "signature": (ValueError, lambda i: i.get_signature_runner("none")),
    "input": (ValueError, lambda i: i.get_signature_runner()(none=digit())),
    "no_model": (ValueError, lambda i: type(i)()),
    "no_file": (ValueError, lambda i: type(i)("/none")),
    "onnx": (ValueError, lambda i: type(i)(model_content=DOUBLE)),
    "threads": (ValueError, lambda i: type(i)(DIGITS, num_threads=0)),
}


@pytest.mark.parametrize("mistake", MISTAKES)
@pytest.mark.parametrize("runtime", [npu, litert])
def test_mistakes_raise_the_same(runtime, mistake):
    interpreter = runtime.Interpreter(DIGITS)
    interpreter.allocate_tensors()
    pytest.raises(*MISTAKES[mistake], interpreter)


def test_what_it_lacks_is_named():
    interpreter = npu.lite.Interpreter(DIGITS, experimental_preserve_all_tensors=False)
    assert not hasattr(interpreter, "get_tensor_details")
    with pytest.raises(NotImplementedError, match="get_tensor_details"):
        interpreter.get_tensor_details()
    with pytest.raises(NotImplementedError, match="experimental_preserve_all_tensors"):
        npu.Interpreter(DIGITS, experimental_preserve_all_tensors=True)
    with pytest.raises(ValueError, match="only inputs and outputs"):
        interpreter.get_tensor(1)
    with pytest.raises(ValueError, match="libedgetpu"):
        npu.load_delegate("libedgetpu.so.1")
    with pytest.raises(ValueError, match="'report'"):
        npu.load_delegate("libnpu_delegate.so", {"report": "-"})
    with pytest.raises(ValueError, match="'strict' cannot be 'maybe'"):
        npu.load_delegate("libnpu_delegate.so", {"strict": "maybe"})


@pytest.mark.parametrize("runtime", [npu, litert])
def test_the_delegate_and_its_options(runtime):
    def classify(**options):
        delegate = runtime.load_delegate(npu.delegate_path(), options)
        interpreter = runtime.Interpreter(DIGITS, experimental_delegates=[delegate])
        return interpreter.get_signature_runner()(image=digit())["output_0"]

    scores = classify(backend="cpu", strict=True, threads=2, max_memory="1G")
    assert np.array_equal(scores, npu.load(DIGITS)(digit()))
    with pytest.raises((RuntimeError, ValueError), match="/dev/null"):
        classify(device="/dev/null", strict="true")


def test_pickling():
    interpreter = npu.Interpreter(DIGITS)
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, digit())
    copy = pickle.loads(pickle.dumps(interpreter))
    copy.invoke()
    scores = copy.get_tensor(copy.get_output_details()[0]["index"])
    assert np.array_equal(scores, npu.load(DIGITS)(digit()))
