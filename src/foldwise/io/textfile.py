"""Opening a text file, whatever its compression and encoding."""

import bz2
import codecs
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable
from compression import zstd
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import chardet
import pyarrow as pa

from foldwise.core.errors import FoldwiseError, listing
from foldwise.io.header import Request
from foldwise.io.limits import check_size

_BLOCK = 2**16


def _open_zipped(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        if len(names) != 1:
            raise FoldwiseError(f"{path} holds {len(names)} files ({listing(names)}). Unpack it first.")
        return archive.open(names[0])


OPENERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_zipped,
    ".zst": zstd.open,
}


@dataclass(frozen=True)
class Body:
    """The bytes of a text file that is not on disk."""

    content: bytes

    def __str__(self) -> str:
        return "the CSV"


def open_bytes(path: Path | Body) -> Any:
    if isinstance(path, Body):
        return pa.BufferReader(path.content)
    return OPENERS.get(path.suffix.lower(), pa.input_stream)(path)


def open_text(path: Path | Body, encoding: str) -> io.TextIOWrapper:
    return io.TextIOWrapper(open_bytes(path), "utf-8-sig" if encoding == "utf-8" else encoding, newline="")


def check_expanded_size(path: Path) -> None:
    """Counts a compressed file's bytes without keeping them."""
    size = 0
    with open_bytes(path) as stream:
        while path.suffix.lower() in OPENERS and (block := stream.read(2**22)):
            size += len(block)
            check_size(path, size)


def find_encoding(path: Path | Body, request: Request) -> str:
    given = request.layout.encoding
    if given and not request.is_new_rows:
        return _canonical(given)
    choices = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
    found = _canonical(chardet.detect(_telling_bytes(path), include_encodings=choices)["encoding"] or "utf-8")
    return _canonical(given) if given and found == "cp1252" and "utf" not in _canonical(given) else found


def _telling_bytes(path: Path | Body) -> bytes:
    """The first stretch that is more than ASCII, which alone can tell encodings apart."""
    with open_bytes(path) as stream:
        while block := stream.read(_BLOCK):
            if not block.isascii() or b"\0" in block:
                return block + stream.read(_BLOCK)
    return b""


def _canonical(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except LookupError:
        raise FoldwiseError(
            f"data.encoding: {encoding!r} is not an encoding. Use a name such as utf-8, utf-16 or cp1250."
        ) from None
    return codecs.lookup(encoding).name.removesuffix("-sig")
