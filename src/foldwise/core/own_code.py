"""The user's estimators, transformers and metrics, which params name by their import paths."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from foldwise.core.errors import FoldwiseError

if TYPE_CHECKING:
    from foldwise.core.params import Params

_GIVEN: dict[str, Any] = {}  # objects passed to `foldwise.fit`, which may have no import path


def name_of(given: Any, suffix: str = "") -> str:
    """A dotted name under which `resolve` finds a function, class or instance in this process."""
    owner = given if hasattr(given, "__qualname__") else type(given)
    name = f"{owner.__module__}.{owner.__qualname__}{suffix}"
    _GIVEN[name] = given
    return name


def named_code(params: Params) -> list[str]:
    """The import paths of the user's metric, transformers and estimators."""
    names = [block.transformer for block in params.features.custom.values()]
    names += [block.estimator for block in params.families.values() if block.estimator]
    return names + [params.search.metric] * ("." in params.search.metric)


def resolve(name: str, key: str) -> Any:
    """`key` says where params name it."""
    if name in _GIVEN:
        return _GIVEN[name]
    try:
        return resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise FoldwiseError(
            f"params.yaml: {key} {name!r} cannot be imported ({error}). Write its full path, as in "
            "module.name, and put the module beside params.yaml or install its package."
        ) from error
