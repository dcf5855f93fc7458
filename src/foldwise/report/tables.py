"""The arithmetic behind the page's tables and bars, so that the templates only lay out."""

import numpy as np

from foldwise.report.summary import Record

MOST_CLASSES = 30
_MOST_MISTAKES = 8


def positions(*values: float | None) -> list[float | None]:
    """Each value's place between the lowest and the highest, as a percentage."""
    known = [value for value in values if value is not None]
    low, high = min(known, default=0), max(known, default=0)
    return [None if v is None else round(100 * (v - low) / (high - low or 1), 2) for v in values]


def family_bars(families: list[Record]) -> list[Record]:
    """Each family's distance behind the best, and zero, on one scale."""
    keys = ("low", "value", "high")
    zero, *places = positions(0, *(family["behind"][key] for family in families for key in keys))
    return [dict(zip(keys, places[3 * at :], strict=False), zero=zero) for at in range(len(families))]


def confusion(found: Record) -> Record:
    """The matrix of the largest classes, each class's scores, and the commonest mistakes."""
    matrix, labels = np.array(found["classification"]["confusion"]), found["classes"]
    actual, decided = matrix.sum(axis=1), matrix.sum(axis=0)
    shown = np.sort(np.argsort(-actual, kind="stable")[:MOST_CLASSES]).tolist()
    shares = matrix / np.where(actual > 0, actual, 1)[:, None]
    wrong = matrix - np.diag(matrix.diagonal())
    worst = [
        divmod(int(at), len(labels)) for at in np.argsort(-wrong.ravel(), kind="stable")[:_MOST_MISTAKES]
    ]
    return {
        "labels": [labels[at] for at in shown],
        "rows": [[(round(matrix[row, at]), shares[row, at], row == at) for at in shown] for row in shown],
        "classes": [
            {
                "label": label,
                "rows": round(actual[at]),
                "recall": shares[at, at] if actual[at] else None,
                "precision": matrix[at, at] / decided[at] if decided[at] else None,
            }
            for at, label in enumerate(labels)
        ],
        "mistakes": [
            {
                "actual": labels[pair[0]],
                "decided": labels[pair[1]],
                "rows": round(wrong[pair]),
                "share": shares[pair],
            }
            for pair in worst
            if wrong[pair]
        ],
    }


def ranked_features(found: Record, explanation: Record) -> list[Record]:
    """The profile of each feature, the most important first."""
    profiles = {feature["name"]: feature for feature in found["data"]["features"]}
    return [profiles[each["column"]] for each in explanation["importance"]["columns"]]


def answer(prediction: list[float] | None, found: Record) -> tuple[object, float] | None:
    """What a branch of the tree says: a class and its probability, or no class and a value."""
    if prediction is None:
        return None
    at = found["positive"] if found["task"] == "binary" else int(np.argmax(prediction))
    return found["classes"][at] if found["classes"] else None, prediction[at]
