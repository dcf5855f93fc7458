"""Mistakes of the user's, which end in a few lines of text instead of a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType


class FoldwiseError(ValueError):
    """A mistake in the table or the params. The message names the file, key, column or row, and the fix.

    Examples:
        >>> import foldwise, pandas
        >>> foldwise.fit(pandas.DataFrame({"age": [31], "churned": [1]}), target="churn")
        Traceback (most recent call last):
        foldwise.core.errors.FoldwiseError: data.target: ... has no column 'churn'. Did you mean 'churned'?
    """


def suggest(wrong: object, options: Iterable[object]) -> str:
    """A sentence that offers the nearest option, or lists the options when none is near."""
    names = {str(option).casefold(): str(option) for option in options}
    nearest = get_close_matches(str(wrong).casefold(), names, n=1)
    if nearest:
        return f"Did you mean {names[nearest[0]]!r}?"
    return f"Choose from {listing(names.values(), limit=20)}."


def listing(values: Iterable[object], limit: int = 5) -> str:
    """Quote the first few values, and count the rest."""
    quoted = [repr(str(value)) for value in values]
    rest = f" and {len(quoted) - limit:,} more" if len(quoted) > limit else ""
    return ", ".join(quoted[:limit]) + rest


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise FoldwiseError(
            f"This needs {module}, which is not installed. Install foldwise with its {extra!r} extra: "
            f"in its source folder, run  pip install '.[{extra}]'"
        ) from error
