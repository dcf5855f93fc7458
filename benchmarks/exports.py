"""Whether the ONNX graph and `predict_row` agree with `predict_table`, on tables that they have not met.

    python benchmarks/exports.py TABLES [--rows N] [--sections JSON]

TABLES has a folder for each table, with train.parquet, test.parquet and table.json. A twentieth of the test
cells are made blank, and as many labels new. An error is relative to the value, or to 1 if that is larger.
"""

import argparse
import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import pandas as pd

import foldwise
from foldwise.export.onnx.translation import to_onnx
from foldwise.inference.model import Model, records_of


def roughened(model: Model, frame: pd.DataFrame) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    for column in model.schema.inputs:
        cells = frame[column.name].astype(object)
        if column.kind == "category":
            cells = cells.mask(rng.random(len(cells)) < 0.05, "never seen")
        frame = frame.assign(**{column.name: cells.mask(rng.random(len(cells)) < 0.05, None)})
    return frame


def by_onnx(graph: bytes, frame: pd.DataFrame) -> dict[str, np.ndarray]:
    session = onnxruntime.InferenceSession(graph)
    inputs = {
        port.name: frame[port.name].astype(float).to_numpy()
        if port.type == "tensor(double)"
        else frame[port.name].astype("str").fillna("").to_numpy(object)
        for port in session.get_inputs()
    }
    return dict(zip([port.name for port in session.get_outputs()], session.run(None, inputs), strict=True))


def largest_error(actual: Any, expected: pd.DataFrame) -> float:
    numbers = expected.select_dtypes(float)
    return np.max(
        [np.abs(actual[name] - x.to_numpy()) / x.abs().clip(lower=1) for name, x in numbers.items()]
    )


def main(tables: Path, rows: int | None, sections: dict[str, Any]) -> None:
    warnings.simplefilter("ignore")
    for folder in sorted(file.parent for file in tables.glob("*/table.json")):
        target = json.loads((folder / "table.json").read_text())["target"]
        train = pd.read_parquet(folder / "train.parquet").sample(frac=1, random_state=0)[:rows]
        try:
            model = foldwise.fit(train, target, verbose=False, **sections).model
            frame = roughened(model, pd.read_parquet(folder / "test.parquet")[:1000].reset_index(drop=True))
            graph, expected = to_onnx(model, {}).SerializeToString(), model.predict_table(frame)
        except foldwise.FoldwiseError as error:
            print(f"{folder.name}: {error}", flush=True)
            continue
        by_row = pd.DataFrame(map(model.predict_row, records_of(frame[:100])))
        errors = largest_error(by_onnx(graph, frame), expected), largest_error(by_row, expected[:100])
        print(
            f"{folder.name}: ONNX {errors[0]:.0e}, {len(graph) / 1e6:.1f} MB; row {errors[1]:.0e}", flush=True
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", type=Path)
    parser.add_argument("--rows", type=int, help="train on no more than these")
    parser.add_argument("--sections", type=json.loads, default={}, help="of params.yaml, as JSON")
    main(**vars(parser.parse_args()))
