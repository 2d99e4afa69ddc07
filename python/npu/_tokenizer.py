# SPDX-License-Identifier: MIT
"""Text to ids and back, by Hugging Face's tokenizers library and a model's own files."""

import importlib
import json
import os
from collections.abc import Generator, Iterable
from pathlib import Path
from typing import Any

from ._errors import InvalidError, NotFoundError, UnsupportedError


def import_extra(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise UnsupportedError(f"text needs {name}: pip install 'libnpu[text]'") from error


def _read_settings(path: Path) -> dict[str, Any]:
    try:
        settings = json.loads(path.read_bytes()) if path.exists() else {}
    except ValueError as error:
        raise InvalidError(f"{path}: {error}") from None
    if not isinstance(settings, dict):
        raise InvalidError(f"{path} holds no JSON object")
    return settings


def _read_tokenizer(path: Path) -> Any:
    library = import_extra("tokenizers")
    if not hasattr(library, "CompiledTokenizer"):
        raise UnsupportedError(
            f"tokenizers {library.__version__} is too old: pip install 'libnpu[text]'"
        )
    if not path.is_file():
        raise NotFoundError(f"there is no tokenizer at {path}")
    try:
        return library.Tokenizer.from_str(path.read_text(encoding="utf-8")).compile()
    except Exception as error:  # The library raises nothing more exact.
        raise InvalidError(f"{path}: {error}") from None


class _Decoder:
    """The library's stream, which also goes on after bytes that are no UTF-8."""

    def __init__(self, compiled: Any) -> None:
        self._compiled = compiled
        self._stream = compiled.decode_stream([], skip_special_tokens=True)
        self._held: list[int] = []  # that have given no text yet

    def held_text(self) -> str:
        return str(self._compiled.decode(self._held, skip_special_tokens=True))

    def step(self, token: int) -> str:
        self._held.append(token)
        try:
            piece: str = self._stream.step(token) or ""
        except ValueError:
            # SentencePiece spoils a whole run of bytes for one bad one, even those already given.
            piece = self.held_text()
            self._stream = self._compiled.decode_stream([token], skip_special_tokens=True)
        if piece:
            self._held.clear()
        return piece


class Tokenizer:
    """From a folder with tokenizer.json, from that file, or from a tokenizers.Tokenizer."""

    special_tokens: dict[str, str]
    """Such as eos_token, from tokenizer_config.json."""
    stop: list[int]
    """The ids that end a reply: that token, and those of generation_config.json."""
    chat_template: str | None

    def __init__(self, source: object) -> None:
        self.special_tokens, self.stop, self.chat_template = {}, [], None
        if isinstance(source, str | os.PathLike):
            path = Path(os.fsdecode(source))
            file = path if path.suffix == ".json" else path / "tokenizer.json"
            self._compiled = _read_tokenizer(file)
            self._read_folder(file.parent)
        elif hasattr(source, "decode_stream"):
            self._compiled = source
        elif hasattr(source, "compile"):
            self._compiled = source.compile()
        else:
            raise TypeError(f"a tokenizer is a path or a tokenizers.Tokenizer, not {type(source)}")

    def _read_folder(self, folder: Path) -> None:
        settings = _read_settings(folder / "tokenizer_config.json")
        for name, token in settings.items():
            text = token.get("content") if isinstance(token, dict) else token
            if name.endswith("_token") and isinstance(text, str):
                self.special_tokens[name] = text
        stops = _read_settings(folder / "generation_config.json").get("eos_token_id")
        stops = stops if isinstance(stops, list) else [stops]
        stops.append(self._compiled.token_to_id(self.special_tokens.get("eos_token", "")))
        self.stop = sorted({stop for stop in stops if stop is not None})

        template, file = settings.get("chat_template"), folder / "chat_template.jinja"
        if file.exists():
            template = file.read_text(encoding="utf-8")
        elif isinstance(template, list):
            template = {entry["name"]: entry["template"] for entry in template}.get("default")
        self.chat_template = template

    def encode(self, text: str, add_special_tokens: bool = True) -> list[int]:
        encoding = self._compiled.encode(
            text, add_special_tokens=add_special_tokens, padding=None, truncation=None
        )
        return list(encoding.ids)

    def stream(self, ids: Iterable[int], after: Iterable[int] = ()) -> Generator[str, None, None]:
        """The text of ids that follow others, in pieces of whole characters."""
        decoder = _Decoder(self._compiled)
        # Given them at once, the library would repeat them all if they end in U+FFFD.
        for token in after:
            decoder.step(token)
        unread = decoder.held_text()
        for token in ids:
            if piece := decoder.step(token):
                piece, unread = piece[len(os.path.commonprefix([piece, unread])) :], ""
            if piece:
                yield piece
