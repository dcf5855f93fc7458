"""Which format a file's name promises, and which files of a folder are parts of its table."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from foldwise.core.errors import FoldwiseError

PARQUET = (".parquet", ".pq", ".parq")
FEATHER = (".feather", ".arrow", ".ipc")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
JSON_LINES = (".jsonl", ".ndjson", ".json")
STATISTICAL = {
    ".sas7bdat": "SAS",
    ".xpt": "SAS",
    ".dta": "Stata",
    ".sav": "SPSS",
    ".zsav": "SPSS",
    ".por": "SPSS",
}
_DELIMITED = (".csv", ".tsv", ".tab", ".psv", ".txt", ".dat", ".data")
_TABLES = (*PARQUET, *FEATHER, *WORKBOOKS, *JSON_LINES, *_DELIMITED, *STATISTICAL, ".arff", ".orc", ".avro")
COMPRESSIONS = (".gz", ".gzip", ".bz2", ".xz", ".zip", ".zst", ".zstd", ".snappy", ".lz4", ".brotli", ".br")
_TABLE_LOGS = {"_delta_log": "a Delta", ".hoodie": "a Hudi", "metadata/*.metadata.json": "an Iceberg"}


def format_of(path: Path) -> str:
    """The extension, not counting one that names a compression."""
    return (path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()


def list_parts(path: Path) -> list[Path]:
    if not path.exists():
        raise FoldwiseError(f"There is no file or folder {path}. Check the path.")
    if not path.is_dir():
        return [path]
    parts = [file for file in _files_in(path) if format_of(file) in (*_TABLES, "") and file.stat().st_size]
    if not parts:
        raise FoldwiseError(f"{path} holds no table, such as a CSV, Parquet or Excel file. Check the path.")
    return sorted(parts, key=_natural_order)


def _files_in(top: Path) -> Iterator[Path]:
    """Links are followed, but no folder is entered twice."""
    seen = set()
    for folder, subfolders, files in top.walk(follow_symlinks=True):
        if folder.resolve() in seen:
            subfolders.clear()
            continue
        seen.add(folder.resolve())
        for log, kind in _TABLE_LOGS.items():
            if any(folder.glob(log)):
                raise FoldwiseError(
                    f"{folder} is {kind} table, whose files include rows that were deleted or replaced. "
                    "Export its current rows as Parquet."
                )
        subfolders[:] = sorted(filter(_is_listed, subfolders))
        yield from (folder / name for name in files if _is_listed(name))


def _is_listed(name: str) -> bool:
    return not name.startswith((".", "_", "~$")) and Path(name).stem.lower() != "readme"


def _natural_order(path: Path) -> tuple[str, Path]:
    """part-2 comes before part-10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.as_posix()), path


def partition_values(part: Path) -> dict[str, str | None]:
    """A partitioned export keeps a column in its folders' names, as in `year=2024/part-0.parquet`."""
    if not (names := re.findall(r"([^/=]+)=[^/]*/", part.as_posix())):
        return {}
    from pyarrow import dataset

    as_text = pa.schema([(unquote(name), pa.string()) for name in names])  # so that 007 keeps its zeros
    return dataset.get_partition_keys(dataset.HivePartitioning(as_text).parse(part.as_posix()))
