"""`foldwise serve`: answer requests with a saved model, and take up each new one that replaces it."""

import sys
import threading
import time
from pathlib import Path

from foldwise.commands.trust import open_source
from foldwise.core import archive
from foldwise.project.related import named_tables
from foldwise.serving.served import Served
from foldwise.serving.server import serve

_POLL_SECONDS = 0.5


def run(model: str, host: str, port: int, max_body: float, related: list[str], trusted: list[str]) -> None:
    def prepare() -> Served:
        opened, digest, _ = open_source(model, trusted)
        return Served(opened, digest, named_tables(opened.schema, related))

    first = _state(model)
    served = prepare()

    def watch(seen: object) -> None:
        """The old model goes on answering until the new one is warm, and stays if that one is unusable."""
        nonlocal served
        while True:
            time.sleep(_POLL_SECONDS)
            if (state := _state(model)) in (seen, None):
                continue
            seen = state
            try:
                if archive.saved_digest(Path(model)) != served.digest:
                    served = prepare()
                    print(f"Now serving model {served.digest}.", flush=True)
            except Exception as error:
                print(f"Warning: {error}\nStill serving model {served.digest}.", file=sys.stderr, flush=True)

    threading.Thread(target=watch, args=(first,), daemon=True).start()
    serve(lambda: served, host, port, max_body)


def _state(folder: str) -> object:
    """Changes when any file does, so a copy that was caught half done is tried again. None with no model."""
    try:
        files = {file.name: file.stat() for file in Path(folder).iterdir()}
    except OSError:
        return None
    state = {name: (status.st_ino, status.st_size, status.st_mtime_ns) for name, status in files.items()}
    return state if archive.MANIFEST in state else None
