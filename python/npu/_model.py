# SPDX-License-Identifier: MIT
"""load(), and the model that it gives."""

import os
from collections.abc import Generator, Mapping, Sequence
from typing import Any, Unpack, overload

from ._arrays import as_array
from ._conversation import Conversation, Sampling
from ._engine import Engine, Options, Source, lasting, read_graph
from ._errors import InvalidError
from ._signature import Signature
from ._tokenizer import Tokenizer


class Model(Signature):
    """A loaded model. It is also its own main signature."""

    format: str
    """Either tflite or onnx."""
    signatures: tuple[str, ...]
    metadata: dict[str, str]
    """An ONNX file's metadata_props."""

    def __init__(self, engine: Engine, embedder: str | bytes | None = None) -> None:
        super().__init__(engine)
        self.format = engine.about["format"]
        self.signatures = tuple(engine.about["signatures"])
        self.metadata = dict(engine.about["properties"])
        self._embedder_source = embedder
        self._embedder = engine.graph if embedder is None else read_graph(embedder)
        self._idle_conversations: list[Conversation] = []
        self._tokenizers: dict[str, Tokenizer] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self._engine, self._embedder_source), self._allowed_shapes()

    def signature(self, name: str) -> Signature:
        """Another entry point of the file, on the same weights and state."""
        return Signature(self._engine, name)

    def reset(self) -> None:
        """Puts recurrent state and variables back to what they were before the first call."""
        self._engine.pool.reset()

    def conversation(self) -> Conversation:
        """For several turns with a language model, in which only new tokens are read."""
        return Conversation(self._engine, self._embedder)

    @overload
    def generate(  # type: ignore[overload-overlap]
        self,
        prompt: str,
        max_tokens: int | None = None,
        *,
        tokenizer: object = None,
        **sampling: Unpack[Sampling],
    ) -> Generator[str, None, None]: ...

    @overload
    def generate(
        self,
        prompt: object,
        max_tokens: int | None = None,
        *,
        tokenizer: None = None,
        **sampling: Unpack[Sampling],
    ) -> Generator[int, None, None]: ...

    @overload
    def generate(
        self,
        prompt: object,
        max_tokens: int | None = None,
        *,
        tokenizer: object,
        **sampling: Unpack[Sampling],
    ) -> Generator[str, None, None]: ...

    def generate(
        self,
        prompt: object,
        max_tokens: int | None = None,
        *,
        tokenizer: object = None,
        **sampling: Unpack[Sampling],
    ) -> Generator[Any, None, None]:
        """Continues a prompt. Ids give ids; text, or ids with a tokenizer, give pieces of text.

        The tokenizer is by default that in the model's folder. Each call has its own cache.
        """
        if tokenizer is None and not isinstance(prompt, str):
            return self._generate_ids(prompt, max_tokens, sampling)
        coder = self._find_tokenizer(tokenizer)
        ids = coder.encode(prompt) if isinstance(prompt, str) else prompt
        if sampling.get("stop") is None:
            sampling["stop"] = coder.stop
        tokens = self._generate_ids(ids, max_tokens, sampling)
        return coder.stream(tokens, after=map(int, as_array(ids, "the prompt").ravel().tolist()))

    def _find_tokenizer(self, given: object) -> Tokenizer:
        if isinstance(given, Tokenizer):
            return given
        if given is None:
            if isinstance(self._engine.source, bytes):
                raise InvalidError("a prompt of text needs a tokenizer")
            given = os.path.dirname(self._engine.source)
        if not isinstance(given, str | os.PathLike):
            return Tokenizer(given)
        path = os.path.abspath(os.fsdecode(given))
        if path not in self._tokenizers:
            self._tokenizers[path] = Tokenizer(path)
        return self._tokenizers[path]

    def _generate_ids(
        self, ids: object, max_tokens: int | None, sampling: Sampling
    ) -> Generator[int, None, None]:
        tokens = self._in_borrowed_conversation(ids, max_tokens, sampling)
        # So that a bad prompt fails here, and even an unread generator gives its cache back.
        next(tokens)
        return tokens

    def _in_borrowed_conversation(
        self, ids: object, max_tokens: int | None, sampling: Sampling
    ) -> Generator[int, None, None]:
        try:
            conversation = self._idle_conversations.pop()
        except IndexError:
            conversation = self.conversation()
        try:
            conversation.append(ids)
            tokens = conversation.generate(max_tokens, **sampling)
            yield -1
            yield from tokens
        finally:
            # One is kept, since its plans keep the weights packed.
            if not self._idle_conversations:
                conversation.reset()
                self._idle_conversations.append(conversation)


def load(
    source: Source,
    *,
    signature: str | None = None,
    shapes: Mapping[str, Sequence[int | None]] | Mapping[int, Sequence[int | None]] | None = None,
    embedder: Source | None = None,
    **options: Unpack[Options],
) -> Model:
    """Reads a TFLite or ONNX model from a path, or from bytes that are its content.

    signature: the entry point that calling the model means.
    shapes: for inputs, by name or position, in place of the file's. None leaves a size open.
    embedder: the second file of a language model that takes embeddings.
    """
    model = Model(
        Engine(source, options, signature), None if embedder is None else lasting(embedder)
    )
    model._allow_shapes(shapes or {})
    # Of several signatures, such as a language model's, the first may never be called.
    if signature or len(model.signatures) <= 1:
        model._plan_early()
    return model
