"""DuckDB with no outside access, and queries from template strings."""

from functools import cache
from string.templatelib import Template
from typing import Any

_SANDBOX: dict[str, Any] = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "threads": 1,
}


@cache
def database() -> Any:
    """Each thread takes a `cursor()` of its own."""
    import duckdb

    connection = duckdb.connect(config=_SANDBOX)
    connection.execute("SET GLOBAL TimeZone = 'UTC'; SET lock_configuration = true")
    return connection


def render(query: Template) -> tuple[str, list[Any]]:
    """A query's text, and the values to bind to it.

    `{x:name}` is quoted as a name. A template is put in as it is, and a list of them with commas between.
    Anything else is bound.
    """
    text, values = [], []
    for part in query:
        if isinstance(part, str):
            text.append(part)
        elif part.format_spec == "name":
            text.append('"' + part.value.replace('"', '""') + '"')
        elif isinstance(part.value, Template | list):
            inner = [render(each) for each in (part.value if isinstance(part.value, list) else [part.value])]
            text.append(", ".join(sql for sql, _ in inner))
            values += [value for _, bound in inner for value in bound]
        else:
            text.append("?")
            values.append(part.value)
    return "".join(text), values
