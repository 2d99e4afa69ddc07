# SPDX-License-Identifier: MIT
"""A model of the corpus is right with npu.load(), and in LiteRT with the wheel's delegate."""

import platform
import sys
from pathlib import Path

import npu
import numpy as np
from ai_edge_litert.interpreter import Interpreter, load_delegate

folder = Path(sys.argv[1])
given, expected = np.load(folder / "input_0.npy"), np.load(folder / "output_0.npy")

model = npu.load(folder / "model.tflite")
assert np.array_equal(model(given), expected)
print("npu.load is right on", platform.machine(), "with", model.placement()[0].kernel)

delegate = load_delegate(npu.delegate_path(), {"backend": "cpu", "strict": "true"})
interpreter = Interpreter(str(folder / "model.tflite"), experimental_delegates=[delegate])
interpreter.allocate_tensors()
interpreter.set_tensor(interpreter.get_input_details()[0]["index"], given)
interpreter.invoke()
assert np.array_equal(
    interpreter.get_tensor(interpreter.get_output_details()[0]["index"]), expected
)
print("the delegate is right")
