"""How long the stages and trials took. Times differ from run to run, so they are no stage's output.

They are filed under the stage's stamp. A result that DVC restores from its cache thus keeps its own time.
"""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from foldwise.core.files import hash_files, read_json, write_json
from foldwise.project import paths


@contextmanager
def timed(stage: str) -> Iterator[None]:
    """Time a stage, such as `split` or `tune-linear`, if it finishes."""
    started = time.perf_counter()
    yield
    record(stage, "stages", {stage: time.perf_counter() - started})


def record(stage: str, kind: str, seconds: Mapping[str, float]) -> None:
    """`kind` is `stages` or `trials`. A trial that was reused, and so not timed, keeps its earlier time."""
    if not paths.stamp(stage).is_file():
        return
    file = _file(stage, kind)
    with suppress(OSError):  # a time is not worth failing a stage for
        earlier = [file] if file.is_file() else file.parent.glob(f"{stage}-*.json")
        latest = max(earlier, key=lambda each: each.stat().st_mtime_ns, default=None)
        write_json(file, (read_json(latest) if latest else {}) | dict(seconds))


def recorded(stages: list[str], kind: str) -> dict[str, float]:
    """Seconds by name. What ran in another clone of the project is missing."""
    files = filter(Path.is_file, (_file(stage, kind) for stage in stages))
    return {name: seconds for file in files for name, seconds in read_json(file).items()}


def _file(stage: str, kind: str) -> Path:
    return paths.state() / "timings" / kind / f"{stage}-{hash_files(paths.stamp(stage))[:16]}.json"
