"""Reading and hashing files, and writing them so that a crash never leaves half of one."""

import hashlib
import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex[:8]}.partial.{path.name}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


@contextmanager
def kept_json(path: Path, context: Any) -> Iterator[dict[str, Any]]:
    """A dict that is kept between runs only to save time. It starts empty when `context` has changed."""
    kept = {}
    with suppress(OSError, ValueError):
        kept = read_json(path)
    values = dict(kept["values"]) if kept.get("context") == context else {}
    yield values
    if (now := {"context": context, "values": values}) != kept:
        with suppress(OSError):
            write_json(path, now)


def hash_files(path: Path) -> str:
    """A file's SHA-256, or that of a folder's files one after another."""
    digest = hashlib.sha256()
    for file in filter(Path.is_file, [path, *sorted(path.rglob("*"))]):
        with file.open("rb") as content:
            hashlib.file_digest(content, lambda: digest)
    return digest.hexdigest()
