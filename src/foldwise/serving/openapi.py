"""The OpenAPI description of a served model, and the page that shows it."""

import json
from html import escape
from pathlib import Path
from string import Template
from typing import Any

import pandas as pd

from foldwise.inference.model import Model, records_of
from foldwise.inference.profile import RARE_LEVEL
from foldwise.io.cells import write
from foldwise.schema.columns import Column, Rules

_TYPES = {"number": ["number"], "boolean": ["boolean"], "identifier": ["string", "integer"]}
_OUTPUT_TYPES = {"f": "number", "i": "integer", "b": "boolean"}
_LISTED_LEVELS = 20


def example_row(model: Model) -> dict[str, Any]:
    """Each column's typical value. It comes from the model's statistics, and is nobody's row."""
    typical = records_of(model.profile.sample(1, seed=0))[0]

    def example(column: Column) -> Any:
        value = typical.get(column.name)
        if isinstance(value, float):
            return round(value) if abs(value) >= 100 or value.is_integer() else float(f"{value:.4g}")
        if value == RARE_LEVEL:
            return column.levels[0] if column.levels else None
        return write(value.floor("s")) if isinstance(value, pd.Timestamp) else value

    return {column.name: example(column) for column in model.schema.inputs}


def describe(model: Model, digest: str, predicted: pd.DataFrame) -> dict[str, Any]:
    """`predicted` is any table that the model has made."""
    inputs, carried = model.schema.inputs, model.carried(())
    row = {column.name: _property(column) for column in (*inputs, *carried.values())}
    outputs: dict[str, dict[str, Any]] = {
        name: {"type": _OUTPUT_TYPES.get(cells.dtype.kind, "string")} for name, cells in predicted.items()
    }
    outputs |= {name: row[column.name] for name, column in carried.items() if name not in outputs}
    if model.task.classes:
        outputs["prediction"] = outputs["prediction"] | {"enum": list(model.task.classes)}
    error = _json({"$ref": "#/components/schemas/Error"})
    request = _json(_listing("dataframe_records", "Row"), example={"dataframe_records": [example_row(model)]})
    invocations = {
        "summary": "Predict. MLflow's dataframe_split, instances and inputs are understood too.",
        "requestBody": {"required": True, "content": request | {"text/csv": {"schema": {"type": "string"}}}},
        "responses": {
            "200": {
                "description": "One for each row",
                "content": _json(_listing("predictions", "Prediction")),
            },
            "400": {"description": "A row cannot be read", "content": error},
            "413": {"description": "The request is too large", "content": error},
            "415": {"description": "The body is neither JSON nor CSV", "content": error},
        },
    }
    health = {"summary": "The digest of the model in use", "responses": {"200": {"description": "Ready"}}}
    schemas = {
        "Row": {"type": "object", "properties": row, "required": [column.name for column in inputs]},
        "Prediction": {"type": "object", "properties": outputs},
        "Error": {
            "type": "object",
            "properties": {key: {"type": "string"} for key in ("error_code", "message")},
        },
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": f"A {model.task.kind} model of {model.schema.target.name}", "version": digest},
        "paths": {"/invocations": {"post": invocations}, "/health": {"get": health}},
        "components": {"schemas": schemas},
    }


def render_page(openapi: dict[str, Any]) -> str:
    """The page needs nothing from the internet."""
    schemas = openapi["components"]["schemas"]
    content = openapi["paths"]["/invocations"]["post"]["requestBody"]["content"]
    example = json.dumps(content["application/json"]["example"], indent=2, ensure_ascii=False)
    return Template(Path(__file__).with_name("page.html").read_text(encoding="utf-8")).substitute(
        title=escape(openapi["info"]["title"]),
        digest=escape(openapi["info"]["version"]),
        inputs=_table_rows(schemas["Row"]),
        outputs=_table_rows(schemas["Prediction"]),
        example=escape(example),
    )


def _property(column: Column) -> dict[str, Any]:
    rules = column.rules or Rules()
    described: dict[str, Any] = {"type": _TYPES.get(column.kind, ["string"]) + ["null"] * rules.nullable}
    if column.kind == "number":
        limits = {"minimum": rules.min, "maximum": rules.max}
        described |= {key: limit for key, limit in limits.items() if isinstance(limit, int | float)}
    if column.role in ("identifier", "group"):
        described["description"] = "Copied from the row to its prediction, if it is there."
    elif column.kind == "date":
        described["description"] = "A date, such as 2024-01-31 or 2024-01-31 09:30:00."
    if rules.allowed:
        described["enum"] = [*rules.allowed, *[None] * rules.nullable]
    elif column.levels:
        described["examples"] = list(column.levels[:_LISTED_LEVELS])
    return described


def _json(schema: dict[str, Any], **more: Any) -> dict[str, Any]:
    return {"application/json": {"schema": schema, **more}}


def _listing(key: str, item: str) -> dict[str, Any]:
    items = {"type": "array", "items": {"$ref": f"#/components/schemas/{item}"}}
    return {"type": "object", "properties": {key: items}, "required": [key]}


def _table_rows(schema: dict[str, Any]) -> str:
    def cells(name: str, about: dict[str, Any]) -> tuple[str, ...]:
        notes = [about.get("description", "")]
        for key, words in {
            "minimum": "At least",
            "maximum": "At most",
            "enum": "One of",
            "examples": "Such as",
        }.items():
            if key in about:
                notes.append(f"{words} {json.dumps(about[key], ensure_ascii=False).strip('[]')}.")
        kinds = about["type"]
        return name, kinds if isinstance(kinds, str) else " or ".join(kinds), " ".join(notes).strip()

    rows = (cells(name, about) for name, about in schema["properties"].items())
    return "\n".join("<tr>" + "".join(f"<td>{escape(cell)}</td>" for cell in row) + "</tr>" for row in rows)
