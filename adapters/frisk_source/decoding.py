"""Detects a file's type, and decodes its bytes as its interpreter would."""

from __future__ import annotations

import io
import re
import tokenize
from enum import Enum, auto
from pathlib import PurePosixPath

from frisk_core.ingest.text_decoding import marked_encoding


class Form(Enum):
    PYTHON = auto()
    JAVASCRIPT = auto()  # TypeScript too
    OTHER_CODE = auto()
    TEXT = auto()
    COMPILED = auto()
    ARCHIVE = auto()
    DATA = auto()


_SUFFIXES = {
    Form.PYTHON: "py pyw pyi",
    Form.JAVASCRIPT: "js cjs mjs jsx ts cts mts tsx",
    Form.OTHER_CODE: "sh bash zsh fish ps1 psm1 bat cmd vbs go rs c cc cpp h hpp m cs java kt "
    "scala swift rb php pl lua r dart ex exs zig pyx ipynb coffee vue svelte html htm",
    Form.COMPILED: "node so dylib dll exe pyd pyc wasm class jar jsc",
    Form.ARCHIVE: "zip whl egg gz tgz tar bz2 xz zst 7z br asar",
}
_BY_SUFFIX = {f".{suffix}": form for form, names in _SUFFIXES.items() for suffix in names.split()}
_COMPILED = (b"\x7fELF", b"MZ", b"\0asm", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_ARCHIVES = (b"PK\x03\x04", b"\x1f\x8b")


def form_of(path: str, head: bytes) -> Form:
    named = _BY_SUFFIX.get(PurePosixPath(path).suffix.lower())
    # A NUL in a comment doesn't stop Node, so it must not stop the reader.
    if named in (Form.PYTHON, Form.JAVASCRIPT):
        return named
    encoding = marked_encoding(head)
    first_line = head.decode(encoding, "replace").partition("\n")[0]
    if re.match(r"#!\s*/", first_line):
        if re.search(r"\b(?:python|pypy|uv run)", first_line):
            return Form.PYTHON
        is_script = re.search(r"\b(?:node|nodejs|deno|bun|tsx|zx)\b", first_line)
        return Form.JAVASCRIPT if is_script else Form.OTHER_CODE
    if named:
        return named
    # PyTorch's .pth files are archives or pickles; Python runs the others, with or without a NUL.
    is_path_file = path.endswith(".pth") and not head.startswith((*_ARCHIVES, b"\x80"))
    if encoding != "utf-8" or is_path_file or b"\0" not in head:
        return Form.TEXT
    if head.startswith(_COMPILED):
        return Form.COMPILED
    return Form.ARCHIVE if head.startswith(_ARCHIVES) else Form.DATA


def decode(data: bytes, form: Form) -> tuple[str, bool]:
    """Return the text, with "\\n" for each line ending, and whether every byte was understood."""
    try:
        encoding = marked_encoding(data)
        if encoding == "utf-8" and form is Form.PYTHON:
            encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
        text, is_exact = data.decode(encoding), True
    except (SyntaxError, LookupError, ValueError):
        text, is_exact = data.decode(marked_encoding(data), "replace"), False
    return text.replace("\r\n", "\n").replace("\r", "\n"), is_exact
