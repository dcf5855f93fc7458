"""The mark of the dataclasses that `archive` may save and load."""

from collections.abc import Callable

CLASSES: dict[str, type] = {}
TAGS: dict[type, str] = {}
SAVED_NAMES: dict[type, dict[str, str]] = {}


def stored[T](tag: str, **saved_names: str) -> Callable[[type[T]], type[T]]:
    """Let a dataclass be saved. Its tag and field names are part of the saved format.

    A field that was renamed keeps its name in the files through `saved_names`.

    Fields hold None, booleans, numbers, strings, numeric arrays, other stored dataclasses, and lists,
    tuples or dicts of these.
    """

    def register(cls: type[T]) -> type[T]:
        CLASSES[tag], TAGS[cls], SAVED_NAMES[cls] = cls, tag, saved_names
        return cls

    return register
