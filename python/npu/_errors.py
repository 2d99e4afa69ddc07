# SPDX-License-Identifier: MIT
"""Exceptions and warnings. Each is also the built-in one that other runtimes' users catch."""

import errno
import sys
import warnings
from types import FrameType


class Error(RuntimeError):
    """A failure, with libnpu's message."""

    code: int = 0
    """libnpu's errno value."""


class InvalidError(Error, ValueError):
    """A wrong argument or input, or a damaged model."""

    code = errno.EINVAL


class UnsupportedError(Error, NotImplementedError):
    """libnpu lacks what is needed, or a strict plan cannot stay on its first back end."""

    code = errno.ENOTSUP


class NotFoundError(InvalidError, FileNotFoundError):
    """No such file or signature."""

    code = errno.ENOENT


class OutOfMemoryError(Error, MemoryError):
    code = errno.ENOMEM


class CacheFullError(Error):
    """A conversation is longer than the model can read."""

    code = errno.ENOSPC


class LackingError(UnsupportedError, AttributeError):
    """Another runtime's class has this attribute, and ours does not."""


class FallbackWarning(RuntimeWarning):
    """Work runs elsewhere than was asked."""


_KINDS: dict[int, type[Error]] = {
    errno.EINVAL: InvalidError,
    errno.EDOM: InvalidError,
    errno.E2BIG: InvalidError,
    errno.EISDIR: InvalidError,
    errno.ENOTSUP: UnsupportedError,
    errno.ENOENT: NotFoundError,
    errno.ENOMEM: OutOfMemoryError,
}


def error_for(code: int, message: str) -> Error:
    error = _KINDS.get(code, Error)(printable(message))
    error.code = code
    return error


_CONTROLS = {
    code: f"\\x{code:02x}" for code in [*range(0x20), *range(0x7F, 0xA0)] if chr(code) not in "\n\t"
}


def printable(text: str) -> str:
    """Text from a model, which must not steer a terminal."""
    return text.encode(errors="backslashreplace").decode().translate(_CONTROLS)


def lacking(owner: object, name: str) -> AttributeError:
    return LackingError(f"npu.{type(owner).__name__} does not have '{name}'")


def warn_of_fallback(message: str) -> None:
    """Blames the first caller outside this package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(printable(message), FallbackWarning, stacklevel=level)
