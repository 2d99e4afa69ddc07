# SPDX-License-Identifier: MIT
"""A chat with a language model, in its own template: python -m npu.chat MODEL."""

import argparse
import contextlib
import io
import json
import os
import re
import signal
import sys
import time
from collections.abc import Generator, Iterable, Iterator
from typing import Any, NoReturn, Unpack

from ._conversation import Sampling
from ._errors import CacheFullError, Error, InvalidError, printable
from ._model import Model, load
from ._tokenizer import Tokenizer, import_extra

__all__ = ["Chat"]

# Old turns are dropped once the reply would have less than this share of the cache.
REPLY_SHARE = 0.125


def _refuse(message: str) -> NoReturn:
    raise InvalidError(message)


def _to_json(value: object, **options: Any) -> str:
    """Jinja's own filter is for HTML."""
    return json.dumps(value, **{"ensure_ascii": False, **options})


def _compile(template: str) -> Any:
    """A template is a stranger's program. These are the settings that transformers gives it."""
    environment = import_extra("jinja2.sandbox").ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    environment.filters["tojson"] = _to_json
    environment.globals.update(raise_exception=_refuse, strftime_now=time.strftime)
    # This tag marks text for training, and changes none.
    template = re.sub(r"({%[-+]?\s*(?:end)?)generation(\s*[-+]?%})", r"\1with\2", template)
    with _blaming_template():
        return environment.from_string(template)


@contextlib.contextmanager
def _blaming_template() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # It may raise whatever Python's operators do.
        raise InvalidError(printable(f"the chat template failed: {error}")) from error


class Chat:
    """Keeps the messages, and has the model read only what is new in them."""

    messages: list[dict[str, str]]
    dropped: int
    """The count of old messages that have made room for new ones."""

    def __init__(self, model: Model, tokenizer: object = None, system: str | None = None) -> None:
        self._tokenizer: Tokenizer = model._find_tokenizer(tokenizer)
        if not self._tokenizer.chat_template:
            raise InvalidError(
                "the tokenizer's folder has no chat template, "
                "in chat_template.jinja or tokenizer_config.json"
            )
        self._template = _compile(self._tokenizer.chat_template)
        self._conversation = model.conversation()
        self._ids: list[int] = []  # that the conversation has
        self._turn = 0
        self.messages = [] if system is None else [{"role": "system", "content": system}]
        self.dropped = 0

    @property
    def is_cut_short(self) -> bool:
        """Whether the last reply ended because the cache was full."""
        is_full = self._conversation.length > self._conversation.cache_length
        return is_full and self._ids[-1] not in self._tokenizer.stop

    def say(
        self, text: str, max_tokens: int | None = None, **sampling: Unpack[Sampling]
    ) -> Generator[str, None, None]:
        """Yields the reply in pieces. What is read before the next call stays in the messages."""
        self._turn += 1
        messages, ids = self._fit([*self.messages, {"role": "user", "content": text}])
        self._read(ids)
        if sampling.get("stop") is None:
            sampling["stop"] = self._tokenizer.stop
        if max_tokens is not None:
            max_tokens = min(max_tokens, self._conversation.cache_length - len(ids) + 1)
        tokens = self._conversation.generate(max_tokens, **sampling)
        self.dropped += len(self.messages) + 1 - len(messages)
        reply = {"role": "assistant", "content": ""}
        self.messages = [*messages, reply]
        pieces = self._tokenizer.stream(self._note(tokens, self._turn), after=ids)
        return self._record(pieces, reply)

    def _encode(self, messages: list[dict[str, str]]) -> list[int]:
        with _blaming_template():
            text = self._template.render(
                messages=messages, add_generation_prompt=True, **self._tokenizer.special_tokens
            )
        return self._tokenizer.encode(text, add_special_tokens=False)

    def _fit(self, messages: list[dict[str, str]]) -> tuple[list[dict[str, str]], list[int]]:
        oldest = int(messages[0]["role"] == "system")
        room = self._conversation.cache_length * (1 - REPLY_SHARE)
        while len(ids := self._encode(messages)) > room and len(messages) > oldest + 2:
            del messages[oldest : oldest + 2]
        return messages, ids

    def _read(self, ids: list[int]) -> None:
        """A template may rewrite old turns, and their text may give other ids than were written."""
        known = len(self._ids)
        if known != self._conversation.length or ids[:known] != self._ids:
            self._conversation.reset()
            self._ids = []
        self._conversation.append(ids[len(self._ids) :])
        self._ids = list(ids)

    def _note(self, tokens: Iterator[int], turn: int) -> Iterator[int]:
        while turn == self._turn and (token := next(tokens, None)) is not None:
            self._ids.append(token)
            yield token

    @staticmethod
    def _record(pieces: Iterable[str], reply: dict[str, str]) -> Generator[str, None, None]:
        for piece in pieces:
            reply["content"] += piece
            yield piece


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m npu.chat",
        description="Chats with a language model. Each line of input is a message. "
        "Ctrl-C ends a reply, and Ctrl-D the chat.",
    )
    add = parser.add_argument
    add("model", metavar="MODEL")
    add("--tokenizer", metavar="FOLDER", help="with tokenizer.json (default: the model's folder)")
    add("--system", metavar="TEXT", help="the system's message (default: the template's)")
    add("--tokens", metavar="N", type=int, help="the most in one reply")
    add("--temperature", metavar="T", type=float, help="0, the default, is greedy")
    add("--top-k", metavar="K", type=int)
    add("--top-p", metavar="P", type=float)
    add("--seed", metavar="N", type=int)
    add("--backend", metavar="LIST", help="order of preference (default: npu,cpu)")
    add("--threads", metavar="N", type=int)
    add("--strict", action="store_true", help="fail rather than leave the first back end")
    add("--embedder", metavar="MODEL", help="for a model that takes embeddings")
    return parser.parse_args()


def _report(message: object) -> None:
    print(f"npu.chat: {printable(str(message))}", file=sys.stderr)


def _lines() -> Iterator[str]:
    if not sys.stdin.isatty():
        yield from sys.stdin
        return
    with contextlib.suppress(ImportError):
        import readline  # noqa: F401 (it gives input() editing and history)
    with contextlib.suppress(EOFError):
        while True:
            yield input("> ")
    print()


def _answer(chat: Chat, text: str, args: argparse.Namespace) -> None:
    dropped = chat.dropped
    reply = chat.say(
        text,
        args.tokens,
        temperature=args.temperature,
        top_k=args.top_k,
        top_p=args.top_p,
        seed=args.seed,
    )
    if chat.dropped > dropped:
        _report(f"note: the cache is full, so {chat.dropped - dropped} old messages are dropped")
    try:
        for piece in reply:
            print(printable(piece), end="", flush=True)
    finally:
        print(flush=True)
    if chat.is_cut_short:
        _report("note: the reply ends here because the cache is full")


def _converse(args: argparse.Namespace) -> int:
    model = load(
        args.model,
        backends=args.backend,
        threads=args.threads,
        strict=args.strict,
        embedder=args.embedder,
    )
    chat = Chat(model, args.tokenizer, args.system)
    status = os.EX_OK
    for text in filter(None, map(str.strip, _lines())):
        try:
            _answer(chat, text, args)
        except CacheFullError as error:
            _report(error)
            status = 1
        except KeyboardInterrupt:
            if not sys.stdin.isatty():
                raise
    return status


def main() -> int:
    args = _parse_arguments()
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    for stream in sys.stdin, sys.stdout:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        return _converse(args)
    except (Error, OSError) as error:
        _report(error)
        return 1
    except KeyboardInterrupt:
        print(file=sys.stderr)
        return 128 + signal.SIGINT


if __name__ == "__main__":
    sys.exit(main())
