# SPDX-License-Identifier: MIT
"""Writes small .tflite files. A table is a dict from the schema's field numbers."""

import io
import struct
import zipfile
from dataclasses import dataclass

import flatbuffers
import numpy as np

TYPES = {
    "float32": 0,
    "float16": 1,
    "int32": 2,
    "uint8": 3,
    "int64": 4,
    "bool": 6,
    "int16": 7,
    "complex64": 8,
    "int8": 9,
    "float64": 10,
    "uint64": 12,
    "uint32": 15,
    "uint16": 16,
}
# NumPy saves these as so many bytes.
RAW_TYPES = {"bfloat16": 18, "float8_e4m3fn": 21, "float8_e5m2": 22}
RESHAPE, CUSTOM, GATHER, SUB, WHERE, WHILE, CUMSUM = 22, 32, 36, 41, 109, 119, 128
WHILE_OPTIONS = 93


@dataclass
class Tensor:
    name: str | bytes
    shape: tuple  # -1 is an open dimension
    dtype: str = "float32"
    quantisation: tuple | None = None
    data: bytes = b""


def write(builder, value):
    if isinstance(value, str | bytes):
        return builder.CreateString(value)
    if isinstance(value, np.ndarray):
        return builder.CreateNumpyVector(value)
    if isinstance(value, list):
        items = [write(builder, item) for item in value]
        builder.StartVector(4, len(items), 4)
        for item in reversed(items):
            builder.PrependUOffsetTRelative(item)
        return builder.EndVector()
    children = {k: write(builder, v) for k, v in value.items() if not isinstance(v, int)}
    builder.StartObject(max(value, default=0) + 1)
    for number, field in value.items():
        if number in children:
            builder.PrependUOffsetTRelativeSlot(number, children[number], 0)
        else:
            # Little-endian, so this serves for the schema's narrower integers too.
            builder.PrependInt32Slot(number, field, 0)
    return builder.EndObject()


def tensor_table(tensor, buffer):
    table = {
        0: np.abs(np.int32(tensor.shape)),
        1: (TYPES | RAW_TYPES)[tensor.dtype],
        2: buffer,
        3: tensor.name,
        7: np.int32(tensor.shape),
    }
    if tensor.quantisation:
        scale, zero_point = tensor.quantisation
        table[4] = {2: np.float32([scale]), 3: np.int64([zero_point])}
    return table


def metadata(mean=None, std=None, labels=None, audio=None):
    """For one input and one output. The labels are a file's name, audio a rate and channels."""
    units = [] if mean is None else [{0: 1, 1: {0: np.float32(mean), 1: np.float32(std)}}]
    files = [{0: "readme", 2: 1}, *([{0: labels, 2: 2}] if labels else [])]
    content = {3: {0: 4, 1: dict(enumerate(audio))}} if audio else {}
    builder = flatbuffers.Builder()
    builder.Finish(write(builder, {3: [{2: [{4: units, **content}], 3: [{6: files}]}]}), b"M001")
    return bytes(builder.Output())


def with_files(content, files, compression=zipfile.ZIP_STORED):
    stream = io.BytesIO(content)
    with zipfile.ZipFile(stream, "a", compression) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return stream.getvalue()


def model(code, operands, output, custom_name=None, metadata=None):
    """Its signature, "main", calls the inputs x0, x1 and so on."""
    tensors = [*operands, output]
    inputs = [index for index, tensor in enumerate(operands) if not tensor.data]
    outputs = np.int32([len(operands)])
    graph = {
        0: [tensor_table(tensor, index + 1) for index, tensor in enumerate(tensors)],
        1: np.int32(inputs),
        2: outputs,
        3: [{1: np.arange(len(operands), dtype=np.int32), 2: outputs}],
    }
    signature = {
        0: [{0: f"x{index}", 1: index} for index in inputs],
        1: [{0: "y", 1: len(operands)}],
        2: "main",
    }
    opcode = {0: code, 3: code, **({1: custom_name} if custom_name else {})}
    buffers = [{}, *({0: np.frombuffer(t.data, np.uint8)} if t.data else {} for t in tensors)]
    root = {0: 3, 1: [opcode], 2: [graph], 4: buffers, 7: [signature]}
    if metadata:
        root[6] = [{0: "min_runtime_version"}, {0: "TFLITE_METADATA", 1: len(buffers)}]
        buffers.append({0: np.frombuffer(metadata, np.uint8)})
    builder = flatbuffers.Builder()
    builder.Finish(write(builder, root), b"TFL3")
    return bytes(builder.Output())


def identity(shape, dtype="uint8", quantisation=None, name="in", metadata=None):
    """Shows what an input was filled with."""
    new_shape = Tensor("shape", (len(shape),), "int32", data=struct.pack(f"<{len(shape)}i", *shape))
    operands = [Tensor(name, shape, dtype, quantisation), new_shape]
    return model(RESHAPE, operands, Tensor("out", shape, dtype, quantisation), metadata=metadata)


def open_identity(shape, dtype="float32", metadata=None):
    """The same for a shape that may change."""
    zero = Tensor("zero", (), dtype, data=bytes(np.dtype(dtype).itemsize))
    operands = [Tensor("in", shape, dtype), zero]
    return model(SUB, operands, Tensor("out", shape, dtype), metadata=metadata)


def with_outputs(image_shape, arrays):
    """Takes an image, and gives these arrays whatever it shows."""
    tensors = [Tensor("image", image_shape, "uint8")]
    tensors += [Tensor("output", a.shape, a.dtype.name, data=a.tobytes()) for a in arrays]
    graph = {
        0: [tensor_table(tensor, index) for index, tensor in enumerate(tensors)],
        1: np.int32([0]),
        2: np.arange(1, len(tensors), dtype=np.int32),
    }
    buffers = [{}, *({0: np.frombuffer(tensor.data, np.uint8)} for tensor in tensors[1:])]
    builder = flatbuffers.Builder()
    builder.Finish(write(builder, {0: 3, 2: [graph], 4: buffers}), b"TFL3")
    return bytes(builder.Output())


def endless_loop(name="flag"):
    """WHILE on a flag that its body passes on as it is."""
    flag = {0: [tensor_table(Tensor(name, (1,), "bool"), 0)], 1: np.int32([0]), 2: np.int32([0])}
    loop = {1: np.int32([0]), 2: np.int32([1]), 3: WHILE_OPTIONS, 4: {0: 1, 1: 2}}
    main = {0: flag[0] * 2, 1: np.int32([0]), 2: np.int32([1]), 3: [loop]}
    builder = flatbuffers.Builder()
    root = {0: 3, 1: [{0: WHILE, 3: WHILE}], 2: [main, flag, flag], 4: [{}]}
    builder.Finish(write(builder, root), b"TFL3")
    return bytes(builder.Output())


def difference(shape, names=("left", "right", "out")):
    left, right, output = (Tensor(name, shape) for name in names)
    return model(SUB, [left, right], output)
