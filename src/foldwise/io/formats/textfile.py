"""Opening a text file, whatever its compression and encoding."""

import codecs
import io
import re
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import chardet
import numpy as np

from foldwise.core.errors import FoldwiseError, listing
from foldwise.io.folders import COMPRESSIONS
from foldwise.io.header import Request
from foldwise.io.limits import MAX_ROW_BYTES, check_size

_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
_CODE_PAGES = ["cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256"]
_CODE_PAGES += ["gb18030", "big5hkscs", "cp932", "cp949"]
_WESTERN_HEAD_START = 0.005  # one accent fits several code pages, and this is by far the commonest
_BLOCK = 2**16
_TELLING_BLOCKS = 4
_SIGNATURES = {
    b"SQLite format 3": "an SQLite database",
    b".{8}DUCK": "a DuckDB database",
    b".{4}Standard (Jet|ACE) DB": "an Access database",
    b"\x89HDF": "an HDF5 file",
    b"ORC[\0-\x1f]": "an ORC file",
    b"Obj\x01": "an Avro file",
    b"\x80[\x02-\x05]": "a Python pickle",
    b"\x93NUMPY": "a NumPy array",
    b"MATLAB \\d": "a MATLAB file",
    b"%PDF-": "a PDF document",
    b"\x89PNG|\xff\xd8\xff": "a picture",
    b"PAR1[\0-\x1f]": "a Parquet file under another extension",
    b"ARROW1\0": "a Feather file under another extension",
    b"PK\x03\x04": "a ZIP archive or a workbook under another extension",
    b"\xd0\xcf\x11\xe0": "an Office file under another extension",
    b"\x1f\x8b": "compressed with gzip, as R's data files are, but has no extension .gz",
}


@dataclass(frozen=True)
class Body:
    """The bytes of a text file that is not on disk."""

    content: bytes

    def __str__(self) -> str:
        return "the CSV"


@dataclass(frozen=True)
class TextFile:
    source: Path | Body
    encoding: str
    has_backslashed_quote: bool
    lines: int
    row_bytes: int  # at least those of its longest row

    def __str__(self) -> str:
        return str(self.source)

    def open_bytes(self) -> Any:
        return _open_bytes(self.source)

    def open(self) -> io.TextIOWrapper:
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        return io.TextIOWrapper(self.open_bytes(), encoding, newline="")


def survey(source: Path | Body, request: Request) -> TextFile:
    """One quick pass over the bytes, which also refuses a training file that expands past the limit."""
    size, lines, has_backslashed_quote = 0, 0, False
    quotes, row_start, row_bytes = 0, 0, 0
    telling: list[bytes] = []
    with _open_bytes(source) as stream:
        while block := stream.read(_BLOCK) + stream.readline(MAX_ROW_BYTES):
            if not size:
                _refuse_binary(source, block)
            size += len(block)
            lines, quotes = lines + _count(block, "\n"), quotes + _count(block, '"')
            row_bytes = max(row_bytes, size - row_start)
            row_start = row_start if quotes % 2 else size  # a line break between quotes ends no row
            if not request.is_new_rows:
                check_size(source, size)
            has_backslashed_quote |= b"\\" in block and (b'\\"' in block or b'\\\0"' in block)
            if len(telling) < _TELLING_BLOCKS and (not block.isascii() or _is_utf16(block)):
                telling.append(block)
    return TextFile(source, _encoding(b"".join(telling), request), has_backslashed_quote, lines, row_bytes)


def _count(block: bytes, character: str) -> int:
    """Several times as fast as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(character)))


def _open_bytes(source: Path | Body) -> Any:
    if isinstance(source, Body):
        return io.BytesIO(source.content)
    if source.suffix.lower() not in COMPRESSIONS:
        return source.open("rb")
    if source.suffix.lower() != ".zip":
        import fsspec

        return fsspec.filesystem("file").open(str(source.absolute()), compression="infer")
    with zipfile.ZipFile(source) as archive:  # fsspec would read the first of several files, and say nothing
        names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        if len(names) != 1:
            raise FoldwiseError(f"{source} holds {len(names)} files ({listing(names)}). Unpack it first.")
        return archive.open(names[0])


def _refuse_binary(source: object, start: bytes) -> None:
    known = (name for signature, name in _SIGNATURES.items() if re.match(signature, start, re.DOTALL))
    if name := next(known, "a binary file" * (b"\0" * 4 in start[:1000] and not _is_utf16(start))):
        raise FoldwiseError(f"{source} is {name}, which is not read. Save its table as Parquet or CSV.")


def _is_utf16(block: bytes) -> bool:
    """UTF-16 gives every other byte of a digit or a Latin letter the value 0."""
    if b"\0" not in block:
        return False
    fewer, more = sorted(block[start:2000:2].count(0) for start in (0, 1))
    return more > 4 * fewer and more > len(block[:2000]) / 10


def _encoding(text: bytes, request: Request) -> str:
    """chardet judges by language, so it is shown each cell once that is more than ASCII, and no others."""
    known = request.layout.encoding and _canonical(request.layout.encoding)
    if known and not request.is_new_rows:
        return known
    if not _is_utf16(text):
        text = b" ".join(
            dict.fromkeys(cell for cell in re.split(rb'[\r\n,;\t"]', text) if not cell.isascii())
        )
    # A few new rows say too little to tell code pages apart, so they are held to that of training.
    choices = _UNICODE + ([known] if known and not known.startswith("utf") else _CODE_PAGES)
    guesses = chardet.detect_all(text, ignore_threshold=True, include_encodings=choices, compat_names=False)
    best = max(guesses, key=lambda g: g["confidence"] + _WESTERN_HEAD_START * (g["encoding"] == "cp1252"))
    return _canonical(best["encoding"] or "utf-8")


def _canonical(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except LookupError:
        raise FoldwiseError(
            f"data.encoding: {encoding!r} is not an encoding. Use a name such as utf-8, utf-16 or cp1250."
        ) from None
    return codecs.lookup(encoding).name.removesuffix("-sig")
