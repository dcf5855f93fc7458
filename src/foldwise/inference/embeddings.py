"""Sentence embeddings through ONNX Runtime, from a model on Hugging Face or in a folder.

A saved model holds the encoder's name and checksum, not its weights.
"""

import hashlib
import os
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from foldwise.core.cores import side_by_side
from foldwise.core.errors import FoldwiseError, import_extra
from foldwise.core.files import hash_files
from foldwise.core.stored import stored

CACHE_VARIABLE = "FOLDWISE_EMBEDDINGS"  # names a file that keeps embeddings from run to run
_FILES = ("tokenizer.json", "onnx/model.onnx")
_MOST_TOKENS = 256


@stored("embeddings")
@dataclass(frozen=True)
class Embeddings:
    """It stands where a text's Documents would."""

    vectors: np.ndarray  # (texts, dimensions), of unit length; zeros for a blank

    def sums(self) -> np.ndarray:
        """The column's words already tell its texts apart."""
        return np.zeros(len(self.vectors), np.uint64)

    def matrix(self, positions: np.ndarray, width: int, idf: None = None) -> np.ndarray:
        return self.vectors[positions.astype(np.intp)].astype(np.float64)


@stored("sentence encoder")
@dataclass(frozen=True)
class SentenceEncoder:
    name: str
    digest: str
    dimensions: int
    requires = ("huggingface-hub", "onnxruntime", "tokenizers")

    @classmethod
    def named(cls, name: str) -> SentenceEncoder:
        digest, tokenizer, session = _open(name)
        return cls(name, digest, len(_embed(tokenizer, session, "a")))

    def embed(self, texts: list[str]) -> Embeddings:
        digest, tokenizer, session = _open(self.name)
        if digest != self.digest:
            raise FoldwiseError(
                f"The encoder {self.name!r} has changed since training. Restore it, or train again."
            )
        keys = {text: hashlib.sha256(f"{digest}{text}".encode()).digest() for text in texts if text}
        with closing(sqlite3.connect(os.environ.get(CACHE_VARIABLE, ":memory:"), timeout=60)) as kept, kept:
            kept.execute("CREATE TABLE IF NOT EXISTS embeddings (key BLOB PRIMARY KEY, vector BLOB)")
            query = "SELECT vector FROM embeddings WHERE key = ?"
            found = {text: row[0] for text, key in keys.items() for row in kept.execute(query, [key])}
            new = [text for text in keys if text not in found]
            # One text at a time: in a batch, the padding and the other texts would change the last digits.
            found |= zip(new, map(bytes, side_by_side(partial(_embed, tokenizer, session), new)), strict=True)
            kept.executemany(
                "REPLACE INTO embeddings VALUES (?, ?)", [(keys[text], found[text]) for text in new]
            )
        vectors = b"".join(found.get(text) or bytes(2 * self.dimensions) for text in texts)
        return Embeddings(np.frombuffer(vectors, np.float16).reshape(len(texts), self.dimensions))


def _embed(tokenizer: Any, session: Any, text: str) -> np.ndarray:
    """The mean of the tokens' vectors."""
    tokens = tokenizer.encode(text)
    given = {
        "input_ids": tokens.ids,
        "attention_mask": tokens.attention_mask,
        "token_type_ids": tokens.type_ids,
    }
    outputs = session.run(
        None, {each.name: np.array([given[each.name]], np.int64) for each in session.get_inputs()}
    )
    mean = outputs[0][0].mean(axis=0)
    return (mean / np.linalg.norm(mean)).astype(np.float16)


@cache
def _open(name: str) -> tuple[str, Any, Any]:
    """The files' checksum, the tokenizer and the network."""
    runtime, tokenizers = import_extra("onnxruntime", "text"), import_extra("tokenizers", "text")
    try:
        hub = None if Path(name).is_dir() else import_extra("huggingface_hub", "text")
        paths = [Path(hub.hf_hub_download(name, file)) if hub else Path(name, file) for file in _FILES]
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1
        tokenizer = tokenizers.Tokenizer.from_file(str(paths[0]))
        session = runtime.InferenceSession(paths[1], options, providers=["CPUExecutionProvider"])
    except FoldwiseError:
        raise
    except Exception as error:  # each of the three libraries has errors of its own
        raise FoldwiseError(
            f"features.text.encoder: {name!r} cannot be opened ({str(error)[:200]}). Name a model on Hugging "
            f"Face, or a folder, that has {' and '.join(_FILES)}."
        ) from error
    tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(_MOST_TOKENS)
    return (
        hashlib.sha256("".join(map(hash_files, paths)).encode()).hexdigest()[:32],
        tokenizer.compile(),
        session,
    )
