"""Opening a saved model."""

from collections.abc import Collection
from os import PathLike
from pathlib import Path
from zipfile import BadZipFile

from foldwise.core import archive
from foldwise.core.errors import FoldwiseError
from foldwise.inference.model import Model
from foldwise.inference.saved_estimator import collecting_estimators


def load(folder: str | PathLike[str] = "models/final", trusted: Collection[str] = ()) -> Model:
    """Open a saved model. No code in its files is ever run.

    Args:
        folder: A project's `models/final`, or a folder that `Result.save` wrote.
        trusted: The types beyond skops' safe list that the model may hold, which only your own estimators
            and transformers bring. The error lists any that are missing.

    Raises:
        FoldwiseError: If the folder is missing, damaged or from a newer foldwise, or needs more trust.

    Examples:
        >>> import foldwise, tempfile
        >>> from sklearn.datasets import load_wine
        >>> frame = load_wine(as_frame=True).frame
        >>> result = foldwise.fit(frame, "target", families={"linear": {"trials": 1}}, verbose=False)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     _ = result.save(folder)
        ...     model = foldwise.load(folder)
        >>> model.predict(frame[:3]).tolist()
        [0, 0, 0]
    """
    model, needed = _read(Path(folder))
    if model.task.own_metric and model.task.metric not in trusted:
        object.__setattr__(model.task.own_metric, "is_trusted", False)
    if missing := sorted(set(needed) - set(trusted)):
        raise FoldwiseError(
            f"{folder} holds types that are not on skops' safe list: {', '.join(missing)}. If you trust "
            f"them and the model's source, load it with trusted={needed!r}."
        )
    return model


def load_trusted(folder: str | PathLike[str]) -> Model:
    """Open a model whatever types it holds, such as one that this pipeline has just fitted."""
    return archive.load(Path(folder), Model)


def types_to_trust(folder: str | PathLike[str]) -> list[str]:
    """What `load` will ask for."""
    return _read(Path(folder))[1]


def _read(folder: Path) -> tuple[Model, list[str]]:
    with collecting_estimators() as estimators:
        model = load_trusted(folder)
    try:
        return model, sorted({name for estimator in estimators for name in estimator.unlisted_types()})
    except (BadZipFile, KeyError, TypeError, ValueError) as error:
        raise FoldwiseError(f"{folder} holds an estimator that skops cannot read ({error}).") from error
