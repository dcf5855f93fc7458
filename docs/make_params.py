"""Writes docs/params.md from the keys in foldwise.core.params. `make docs` runs it."""

import json
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from pydantic.fields import FieldInfo

from foldwise.core.params import every_key
from foldwise.families.registry import family_names

PAGE = Path(__file__).with_name("params.md")
INTRODUCTION = """\
<!-- Made by `make docs` from src/foldwise/core/params.py. Edit that file, not this one. -->
# params.yaml

A key that is left out takes its default. The file is checked before any work, and `dvc repro` reruns only
the stages that an edit bears on. A section of your own is allowed once a stage of yours in dvc.yaml lists it
under `params`.

```sh
foldwise init shop --data orders.csv --target late --set split.group=customer  # in a new project
dvc exp run -S split.folds=10  # try a value
dvc exp run -S +families.booster.trials=40  # a key that is not in the file yet takes a +
```"""
FAMILIES = ", ".join(f"`{name}`" for name in family_names())
NOTES = {
    "data": """\
`NAME` is a column's name, or under `related` a name of your choice for that table. [Data](data.md) describes
reading, column types and the contract, and [Related tables](related.md) the other tables.""",
    "forecast": "[Forecasting](forecasting.md) has an example.",
    "checks": "[Checks](checks.md#the-checks) says what each check finds.",
    "split": "[Checks](checks.md#the-automatic-split) says what `auto` looks for.",
    "model": "`costs` is optional, and sets the threshold of a binary task. It needs both of its keys.",
    "families": f"""\
Each family is a stage, and at least one is required. `NAME` is {FAMILIES},
or a word of your own beside `estimator`. `{{}}` takes the defaults. A `space` entry has one of these forms:

```yaml
families:
  booster:
    space:
      max_bins: 64                       # a fixed value
      extra_trees: [true, false]         # choices
      subsample: {{uniform: [0.5, 1]}}     # a range; `int` for whole numbers
      learning_rate: {{log: [0.01, 0.2]}}  # a range on a log scale; `log_int` for whole numbers
```""",
}
TYPES = {"string": "text", "integer": "whole number", "boolean": "`true`, `false`", "object": "mapping"}
LIMITS = {"minimum": "from", "exclusiveMinimum": "above", "maximum": "to", "exclusiveMaximum": "and below"}


def page() -> str:
    parts = [INTRODUCTION]
    for section, keys in groupby(every_key(), lambda pair: pair[0].partition(".")[0]):
        rows = ["| Key | Default | Values | Meaning |", "|---|---|---|---|", *(row(*pair) for pair in keys)]
        parts += [f"## {section}", *([NOTES[section]] if section in NOTES else []), "\n".join(rows)]
    return "\n\n".join(parts) + "\n"


def row(key: str, field: FieldInfo) -> str:
    default = "required" if field.is_required() else code(field.default)
    values = ", ".join(dict.fromkeys(accepted(TypeAdapter(field.rebuild_annotation()).json_schema())))
    return f"| `{key.partition('.')[2]}` | {default} | {values} | {field.description} |"


def accepted(schema: dict[str, Any]) -> Iterator[str]:
    """What a JSON schema allows, in words."""
    if "anyOf" in schema:
        yield from (words for option in schema["anyOf"] for words in accepted(option))
    elif "$ref" in schema:
        yield "`{top: SHARE}`"
    elif "enum" in schema or "const" in schema:
        yield from map(code, schema.get("enum") or [schema["const"]])
    elif schema["type"] == "array":
        choices = schema.get("items", {}).get("enum")
        yield f"list of {', '.join(map(code, choices))}" if choices else "list"
    elif schema["type"] != "null":
        limits = [f"{word} {schema[name]:,g}" for name, word in LIMITS.items() if name in schema]
        yield " ".join([TYPES.get(schema["type"], schema["type"]), *limits])


def code(value: Any) -> str:
    return "`" + json.dumps(value).replace('"', "") + "`"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
