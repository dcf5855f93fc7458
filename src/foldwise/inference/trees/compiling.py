"""How functions become machine code: compiled on first use, cached on disk, free of the GIL."""

import hashlib
import sys
import threading
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from typing import Any

import numba
from numba.core import event, types

Function = Callable[..., Any]

# A float32 matrix of any layout, writable or not, so that one compiled version serves them all.
MATRIX = types.Array(types.float32, 2, "A", readonly=True)

_OPTIONS: dict[str, Any] = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_INTERNAL: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}
_LOCK = threading.Lock()


def routine(function: Function) -> Any:
    """Compile a function that only other compiled code calls."""
    return numba.njit(**_INTERNAL)(function)


def inline(function: Function) -> Any:
    """Compile a small routine into each of its callers."""
    return numba.njit(forceinline=True, **_INTERNAL)(function)


def spliced(function: Function) -> Any:
    """Paste a function into its callers before compiling.

    Numba compiles a routine's callees again as part of it, so each layer above the heavy code costs seconds.
    """
    return numba.njit(inline="always", **_OPTIONS)(function)


def kernel(*argument_types: Any, reorders_sums: bool = False) -> Callable[[Function], Function]:
    """Compile a function that Python calls, for exactly these types. Only reordered sums vectorise."""
    options = _OPTIONS | {"fastmath": {"reassoc"} if reorders_sums else False}

    def decorate(function: Function) -> Function:
        compiled: Function | None = None

        @wraps(function)
        def call(*arguments: Any) -> Any:
            nonlocal compiled
            if compiled is None:
                with _LOCK:
                    compiled = compiled or _compile(function, argument_types, options)
            return compiled(*arguments)

        return call

    return decorate


def _compile(function: Function, argument_types: tuple[Any, ...], options: dict[str, Any]) -> Function:
    # Numba's cache watches only the kernel's own file, and would miss an edit to a routine that it calls.
    function.__qualname__ = (
        f"{function.__name__}_{_source_digest(Path(function.__code__.co_filename).parent)}"
    )
    try:
        dispatcher: Any = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # No cache folder is writable.
        dispatcher = numba.njit(**options)(function)
    with event.install_listener("numba:compile", _Announcer()):
        dispatcher.compile(argument_types)
    dispatcher.disable_compile()
    return dispatcher


@cache
def _source_digest(folder: Path) -> str:
    sources = sorted({*folder.glob("*.py"), *Path(__file__).parent.glob("*.py")})
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


class _Announcer(event.Listener):
    """Explains the wait, once in a process. A kernel that comes from the cache raises no event."""

    has_spoken = False

    def on_start(self, event: Any) -> None:
        if not _Announcer.has_spoken:
            _Announcer.has_spoken = True
            print(
                "Compiling the booster's loops for this machine (each once per install) ...", file=sys.stderr
            )

    def on_end(self, event: Any) -> None:
        pass
