"""Which source files, ours and the user's, and which libraries a stage's code comes from."""

import ast
import hashlib
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path

from foldwise.core.files import hash_files, kept_json
from foldwise.core.modules import module_names
from foldwise.core.versions import LIBRARIES, installed_versions

_SOURCE = Path(__file__).parents[2]
_INSTALLED = Path(sysconfig.get_path("purelib"))
# These decide when and where a stage runs, never what it makes.
_PLUMBING = {"foldwise.stages.stamps", "foldwise.tuning.executors.cluster"}
_EVERY_MODULE = "/*"
_parsed: dict[str, list[str]] = {}  # by module: its file's hash, and then its imports


@contextmanager
def remembering(file: Path) -> Iterator[None]:
    """Keep each file's imports for the next run, as parsing would be most of a run with nothing to do."""
    with kept_json(file, hash_files(Path(__file__))) as kept:
        _parsed.update(kept)
        yield
        kept.update(_parsed)


def describe_code(names: list[str], unused: tuple[str, ...] = ()) -> dict[str, str]:
    """A hash of every file that these dotted names lead to, and the versions of the libraries that matter.

    Imports are followed through foldwise, the named packages and any code that is not installed, but not
    into the `unused` packages.
    """
    named = {name.partition(".")[0] for name in names} - LIBRARIES.keys()
    found: dict[str, bytes] = {}
    waiting = [name.replace(":", ".") for name in names]
    while waiting:
        if (module := waiting.pop()) not in found and not module.startswith((*_PLUMBING, *unused)):
            top = module.partition(".")[0]
            found[module], imports = _read(module) if top in named or _is_users(top) else (b"", [])
            waiting += [*imports, module.rpartition(".")[0] or module]
    source = hashlib.sha256(b"".join(found[module] for module in sorted(found))).hexdigest()
    libraries = [name for top in sorted(found.keys() & LIBRARIES.keys()) for name in LIBRARIES[top]]
    return {"source": source} | installed_versions(libraries)


@cache
def _is_users(top: str) -> bool:
    spec = None if top in sys.stdlib_module_names else find_spec(top)
    places = [spec.origin, *(spec.submodule_search_locations or ())] if spec else []
    return any(place and not Path(place).is_relative_to(_INSTALLED) for place in places)


@cache
def _find(module: str) -> tuple[Path | None, list[str]]:
    """A module's file, and the folders of its submodules. Nothing is imported."""
    parent, _, name = module.rpartition(".")
    if parent:
        spec = PathFinder.find_spec(name, _find(parent)[1])
    else:
        spec = PathFinder.find_spec(name, [str(_SOURCE)]) if name == "foldwise" else find_spec(name)
    if spec is None:
        return None, []
    return Path(spec.origin) if spec.origin else None, list(spec.submodule_search_locations or ())


@cache
def _read(module: str) -> tuple[bytes, list[str]]:
    """A module's hash and imports. Templates count with the code that names them."""
    path, folders = _find(module)
    if path is None or not path.is_file():
        return b"", []
    content = path.read_bytes()
    templates = sorted((path.parent / "templates").rglob("*.*")) if b"templates" in content else []
    digest = hashlib.sha256(b"".join([content, *map(Path.read_bytes, templates)])).digest()
    if _parsed.get(module, [])[:1] != [digest.hex()]:
        try:
            statements = ast.parse(content).body
        except SyntaxError, ValueError:  # compiled, or a mistake that importing it will report
            statements = []
        _parsed[module] = [
            digest.hex(),
            *_imports(statements, module if folders else module.rpartition(".")[0]),
        ]
    return digest, [name for imported in _parsed[module][1:] for name in _expanded(imported)]


def _expanded(imported: str) -> list[str]:
    package = imported.removesuffix(_EVERY_MODULE)
    return [imported] if package == imported else [f"{package}.{name}" for name in module_names(package)]


def _imports(statements: list[ast.stmt], package: str) -> Iterator[str]:
    for node in statements:
        match node:
            case ast.Import(names=names):
                yield from (name.name for name in names)
            case ast.ImportFrom(module=module, names=names, level=level) if package or not level:
                source = resolve_name("." * level + (module or ""), package)
                yield from (f"{source}.{name.name}" for name in names)
            case (
                ast.Expr(ast.Call(ast.Name("import_all"), [ast.Constant(str(source))]))
                | ast.Assign(value=ast.Call(ast.Name("import_all"), [ast.Constant(str(source))]))
            ):
                yield source + _EVERY_MODULE
            case _:
                for block in ("body", "orelse", "finalbody", "handlers", "cases"):
                    yield from _imports(getattr(node, block, []), package)
