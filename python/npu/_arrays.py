# SPDX-License-Identifier: MIT
"""Makes what the user has into arrays that libnpu can read."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._errors import InvalidError, UnsupportedError

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]


def dtype_named(name: str, what: str) -> DType:
    if name.endswith(("int2", "int4")) or name == "resource":
        raise UnsupportedError(f"{what} is {name}, which NumPy cannot hold as libnpu does")
    if not name.startswith(("bfloat", "float8")):
        return np.dtype(name)
    try:
        import ml_dtypes
    except ImportError:
        raise UnsupportedError(f"{what} is {name}, which needs: pip install ml_dtypes") from None
    dtype: DType = np.dtype(getattr(ml_dtypes, name))
    return dtype


def as_array(value: Any, what: str) -> Array:
    try:
        if hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray | np.generic):
            return np.from_dlpack(value)
        array = np.asarray(value)
        # NumPy makes float64 of integers that are among floats, or not all of one 64-bit type.
        if isinstance(value, list | tuple) and array.dtype == float and (abs(array) >= 2**53).any():
            return np.asarray(value, np.longdouble)
        return array
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise InvalidError(f"{what} cannot be read as an array: {error}") from error


def _is_real(dtype: DType) -> bool:
    """ml_dtypes' floats have no kind of their own."""
    return "float" in dtype.name


def _limits(dtype: DType) -> tuple[int, int]:
    return (0, 1) if dtype.kind == "b" else (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))


def _fits_integers(array: Array, dtype: DType) -> Any:
    low, high = _limits(dtype)
    if _is_real(array.dtype):
        # A float holds the power of two after the highest exactly.
        reals = array.astype(np.longdouble if array.itemsize > 8 else np.float64)
        return (reals >= float(low)) & (reals < float(high + 1)) & (reals == np.floor(reals))
    own_low, own_high = _limits(array.dtype)
    return (array >= max(low, own_low)) & (array <= min(high, own_high))


def _cast(array: Array, dtype: DType, what: str) -> Array:
    if not (
        array.dtype.kind in "biu" or _is_real(array.dtype) or array.dtype.kind == dtype.kind == "c"
    ):
        raise InvalidError(f"{what} is {dtype}, and cannot be made from {array.dtype}")
    with np.errstate(all="ignore"):
        result = array.astype(dtype, order="C")
        if dtype.kind in "biu":
            fits = _fits_integers(array, dtype)
        else:
            fits = np.isfinite(result) | ~np.isfinite(array)
    if fits.all():
        return result
    index = np.unravel_index(np.argmin(fits), array.shape)
    place = f" at {[int(i) for i in index]}" if index else ""
    raise InvalidError(f"{what} is {dtype}, and the value {array[index]}{place} does not fit that")


def convert(array: Array, dtype: DType, what: str) -> Array:
    """Dense, aligned and of that type. Floats may round; other values must stay as they are."""
    if array.dtype != dtype:
        return _cast(array, dtype, what)
    if array.flags.c_contiguous and array.ctypes.data % dtype.itemsize == 0:
        return array
    return array.copy(order="C")


def exactly(value: object, dtype: DType, what: str) -> Array:
    """As LiteRT and ONNX Runtime have it: a list is converted, and an array must have the type."""
    array = as_array(value, what)
    if hasattr(value, "dtype") and array.dtype.name != dtype.name:
        raise InvalidError(f"{what} is {dtype}, and was given {array.dtype}")
    return convert(array, dtype, what)
