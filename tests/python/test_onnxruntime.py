# SPDX-License-Identifier: MIT
"""npu.InferenceSession against ONNX Runtime's."""

import pickle

import npu
import numpy as np
import onnx
import onnxruntime
import pytest
from models import TWO, identity, parsed, text_model

CPU = "CPUExecutionProvider"
FEED = {"b": np.float32([[1, 2, 3]] * 2), "a": np.asfortranarray(np.float32([[9, 8, 7]] * 2))}


def compare(script, content):
    ours, theirs = (script(ort.InferenceSession(content)) for ort in (npu, onnxruntime))
    np.testing.assert_equal(ours, theirs)


@pytest.mark.parametrize("names", [None, [], ["gap"], ("gap", "sum")])
def test_run(names):
    compare(lambda session: session.run(names, FEED), TWO)
    compare(lambda session: session.run(names and (name for name in names), FEED), TWO)


def test_lists_and_scalars():
    compare(lambda s: s.run(output_names=None, input_feed={"x": [1, 2]}), identity("int32"))
    for value in np.array(2, np.int64), np.array([2], np.int64):
        compare(lambda s, value=value: s.run(None, {"x": value}), identity("int64", ""))


@pytest.mark.parametrize(
    "content",
    [
        TWO,
        *(identity(kind, "[?, 2]") for kind in ("double", "float16", "bfloat16", "bool", "uint8")),
        identity("float8e4m3fn"),
        identity("int64", ""),
        text_model("g (float[2, 3] x) => (float[a, b] y) { y = Transpose(x) }"),
    ],
    ids=lambda _: "",
)
def test_inputs_and_outputs(content):
    def script(session):
        ports = session.get_inputs() + session.get_outputs()
        return [(port.name, port.type, port.shape) for port in ports]

    compare(script, content)


def test_metadata():
    def script(session):
        meta = session.get_modelmeta()
        return {name: getattr(meta, name) for name in dir(meta) if not name.startswith("_")}

    model = parsed("main (float x) => (float y) { y = Neg(x) }")
    compare(script, model.SerializeToString())
    model.producer_name, model.domain, model.doc_string, model.model_version = "p", "d", "é", 7
    model.graph.doc_string = "graph"
    onnx.helper.set_model_props(model, {"names": "{0: 'cat'}", "empty": ""})
    compare(script, model.SerializeToString())
    assert npu.load(model.SerializeToString()).metadata == {"names": "{0: 'cat'}", "empty": ""}


@pytest.mark.parametrize("ort", [npu, onnxruntime])
def test_options_and_providers(ort, tmp_path):
    (tmp_path / "model.onnx").write_bytes(TWO)
    options, run_options = ort.SessionOptions(), ort.RunOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.execution_mode = ort.ExecutionMode.ORT_SEQUENTIAL
    options.log_severity_level = run_options.log_severity_level = 3
    options.enable_cpu_mem_arena = options.enable_profiling = False
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    assert options.get_session_config_entry("session.intra_op.allow_spinning") == "0"
    pytest.raises(AttributeError, setattr, options, "threads", 1)
    assert CPU in ort.get_available_providers() and ort.get_device() == "CPU"

    providers = ["CUDAExecutionProvider", (CPU, {"arena_extend_strategy": "kSameAsRequested"})]
    with pytest.warns(Warning, match="CUDAExecutionProvider"):
        session = ort.InferenceSession(tmp_path / "model.onnx", options, providers=providers)
    assert session.get_providers() == list(session.get_provider_options()) == [CPU]
    assert session.get_session_options().intra_op_num_threads == 1
    session.set_providers([CPU])
    assert session.run(["sum"], FEED, run_options)[0].tolist() == [[10] * 3] * 2


@pytest.mark.parametrize(
    "names, feed, named",
    [
        (["other"], FEED, "other"),
        (None, {"a": FEED["a"]}, "'b'"),
        (None, {**FEED, "other": FEED["a"]}, "other"),
        (None, {**FEED, "b": FEED["b"][0]}, r"\bb\b"),
        (None, {**FEED, "b": FEED["b"][:, :1]}, r"\bb\b"),
        (None, {**FEED, "b": FEED["b"].astype(np.int32)}, "int32"),
    ],
)
@pytest.mark.parametrize("ort", [npu, onnxruntime])
def test_mistakes_are_refused_by_both(ort, names, feed, named):
    with pytest.raises(Exception, match=named):
        ort.InferenceSession(TWO).run(names, feed)


def test_what_it_lacks_is_named():
    session = npu.InferenceSession(TWO)
    for name in dir(onnxruntime.InferenceSession):
        if name not in dir(session):
            with pytest.raises(NotImplementedError, match=name):
                getattr(session, name)
    with pytest.raises(NotImplementedError, match="optimized_model_filepath"):
        npu.SessionOptions().optimized_model_filepath = "out.onnx"
    with pytest.raises(NotImplementedError, match="register_custom_ops_library"):
        npu.SessionOptions().register_custom_ops_library("lib.so")
    with pytest.raises(NotImplementedError, match="terminate"):
        npu.RunOptions().terminate = True


def test_pickling():
    copy = pickle.loads(pickle.dumps(npu.InferenceSession(TWO)))
    assert copy.run(["sum"], FEED)[0].tolist() == [[10] * 3] * 2
