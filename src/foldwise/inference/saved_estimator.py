"""A scikit-learn object, kept in skops' format. It is opened only when it is first used."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from foldwise.core.errors import FoldwiseError

_collected: ContextVar[list[SavedEstimator] | None] = ContextVar("collected", default=None)


@dataclass(frozen=True)
class SavedEstimator:
    saved: np.ndarray  # the bytes of a skops file
    requires = ("scikit-learn", "skops")

    def __post_init__(self) -> None:
        if (collected := _collected.get()) is not None:
            collected.append(self)

    def __reduce__(self) -> Any:
        return type(self), tuple(getattr(self, field.name) for field in fields(self))  # not what was opened

    def unlisted_types(self) -> list[str]:
        """The types that it holds beyond skops' safe list. Finding them imports and builds none of them."""
        from skops.io import get_untrusted_types

        return get_untrusted_types(data=self.saved.tobytes())

    @cached_property
    def estimator(self) -> Any:
        """Either this project fitted it, or `load` has had its types trusted."""
        from skops.io import loads

        try:
            return loads(self.saved.tobytes(), trusted=self.unlisted_types())
        except (ImportError, AttributeError) as error:
            raise FoldwiseError(
                f"The model needs your own code ({error}). Install it here. A class must be defined at the "
                "top level of a module or a notebook."
            ) from error


@contextmanager
def collecting_estimators() -> Iterator[list[SavedEstimator]]:
    """Collect every estimator that is read meanwhile, wherever a file has put it."""
    collected: list[SavedEstimator] = []
    token = _collected.set(collected)
    try:
        yield collected
    finally:
        _collected.reset(token)
