# SPDX-License-Identifier: MIT
"""Generation, in token ids."""

import errno
import os
from collections.abc import Generator, Iterable
from typing import TypedDict, Unpack

import numpy as np

from . import _native
from ._arrays import Array, as_array, convert
from ._engine import Engine, whole_number
from ._errors import CacheFullError, Error, InvalidError
from ._info import Step, step_info


class Sampling(TypedDict, total=False):
    """How tokens are chosen. With none of these it is the likeliest."""

    temperature: float | None
    """0 is greedy. top_k and top_p make the default 1."""
    top_k: int | None
    top_p: float | None
    seed: int | None
    """Without one, each call draws its own."""
    stop: int | Iterable[int] | None
    """Ids after which it ends."""


def _id_bytes(ids: object, what: str) -> bytes:
    array = as_array(ids, what)
    if array.ndim > 1 and array.size != array.shape[-1]:
        raise InvalidError(f"{what} is one row of ids, not of the shape {array.shape}")
    return bytes(convert(array, np.dtype(np.int32), what).tobytes())


class Conversation:
    """Ids that a language model has read and written, with its cache. For one thread at a time."""

    def __init__(self, engine: Engine, embedder: _native.Graph) -> None:
        self._engine = engine
        self._generator = _native.Generator(engine.graph, embedder, engine.options)
        self.vocabulary, self.cache_length, _ = self._generator.sizes()

    @property
    def length(self) -> int:
        """The count of tokens appended and generated."""
        return self._generator.sizes()[2]

    def append(self, ids: object) -> None:
        """Adds a prompt or the next turn. If it fails, nothing is added."""
        try:
            self._generator.append(_id_bytes(ids, "the prompt"))
        except Error as error:
            if error.code == errno.ENOSPC:
                raise CacheFullError(*error.args) from None
            raise
        for fallbacks in self._generator.fallbacks():
            self._engine.warn_of_placement(fallbacks)

    def generate(
        self, max_tokens: int | None = None, **sampling: Unpack[Sampling]
    ) -> Generator[int, None, None]:
        """Yields ids, a stop token too. With no max_tokens, a full cache ends it quietly."""
        whole_number("max_tokens", max_tokens, 0, 63)
        self._set_sampling(sampling)
        if not self.length:
            raise InvalidError("the prompt is empty: a model needs a token to start from")
        return self._tokens(max_tokens)

    def logits(self) -> Array:
        """Those of the next token."""
        logits = self._generator.logits()
        self._warn_of_moves()
        return np.frombuffer(logits, np.float32)

    def reset(self) -> None:
        """Starts anew, and gives the cache's memory back."""
        self._generator.reset()

    def placement(self) -> dict[str, list[Step]]:
        """The steps of each signature that has been needed."""
        return {name: list(map(step_info, steps)) for name, steps in self._generator.steps()}

    def _set_sampling(self, sampling: Sampling) -> None:
        if unknown := sampling.keys() - Sampling.__optional_keys__:
            raise TypeError(f"unknown option {min(unknown)!r} for generation")
        temperature, top_p = sampling.get("temperature"), sampling.get("top_p")
        seed, stop = sampling.get("seed"), sampling.get("stop")
        top_k = whole_number("top_k", sampling.get("top_k"), 0, 32)
        if top_p is not None and not 0 < top_p <= 1:
            raise InvalidError(f"top_p is above 0 and at most 1, not {top_p}")
        if temperature is None:
            temperature = 1 if top_k or top_p else 0
        if seed is None:
            seed = int.from_bytes(os.urandom(8))
        if isinstance(stop, Iterable):
            stop = list(stop)
        self._generator.set_sampling(
            temperature,
            top_k,
            top_p or 0,
            whole_number("seed", seed, 0, 64),
            _id_bytes([] if stop is None else stop, "stop"),
        )

    def _tokens(self, max_tokens: int | None) -> Generator[int, None, None]:
        count = 0
        while count != max_tokens:
            if self.length > self.cache_length:
                if max_tokens is None:
                    return
                raise CacheFullError(
                    f"the model's cache is full: it holds {self.cache_length} tokens"
                )
            token, is_stop = self._generator.next()
            self._warn_of_moves()
            yield token
            if is_stop:
                return
            count += 1

    def _warn_of_moves(self) -> None:
        for reason in filter(None, self._generator.moves()):
            self._engine.warn_of_move(reason)
