"""Reads a plugin's source for what would fail only when a tool is called."""

import ast
import builtins
import importlib.util
import symtable
import sys
from collections.abc import Iterator
from types import ModuleType

from .. import unsupported
from . import neighbours


def problems(module: ModuleType, source: str) -> list[str]:
    """Also has the host supply each neighbour that a function imports, since it cannot be fetched later."""
    missing = _missing_imports(source, package="", visited=set())
    found = [
        f"it imports `{name}`, which is missing\nhint: {unsupported.plugin_hint(name)}" for name in missing
    ]
    table = symtable.symtable(source, "plugin", "exec")
    defined = {*vars(module), *vars(builtins), *_assigned_globals(table)}
    for function, name in _used_globals(table, function=None):
        if name not in defined and not name.startswith("__"):
            found.append(f"`{function}` uses `{name}`, which is not defined")
    return list(dict.fromkeys(found))


def _missing_imports(source: str, package: str, visited: set[str]) -> Iterator[str]:
    """Yields the top-level modules that this source, or a neighbour that it imports, needs and lacks."""
    for name, is_optional in _imports(ast.parse(source), package, is_optional=False):
        parts = name.split(".")
        if not _exists(parts[0]):
            if not is_optional:
                yield parts[0]
            continue
        for prefix in (".".join(parts[:length]) for length in range(1, len(parts) + 1)):
            neighbour = neighbours.find(prefix) if parts[0] in neighbours.sources else None
            if neighbour and prefix not in visited:
                visited.add(prefix)
                own_package = prefix if neighbour["is_package"] else prefix.rpartition(".")[0]
                missing = list(_missing_imports(neighbour["source"], own_package, visited))
                yield from () if is_optional else missing


def _exists(top_level: str) -> bool:
    return top_level in sys.modules or importlib.util.find_spec(top_level) is not None


def _imports(node: ast.AST, package: str, *, is_optional: bool) -> Iterator[tuple[str, bool]]:
    """Yields each name that may be a module. An import under `try`, `if` or `with` may never be needed."""
    if isinstance(node, ast.Import):
        yield from ((alias.name, is_optional) for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and (package or not node.level):
        base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
        yield from ((f"{base}.{alias.name}", is_optional) for alias in node.names)
    is_optional = is_optional or isinstance(node, ast.Try | ast.If | ast.With)
    for child in ast.iter_child_nodes(node):
        yield from _imports(child, package, is_optional=is_optional)


def _assigned_globals(table: symtable.SymbolTable) -> Iterator[str]:
    for child in table.get_children():
        for symbol in child.get_symbols():
            if symbol.is_declared_global() and (symbol.is_assigned() or symbol.is_imported()):
                yield symbol.get_name()
        yield from _assigned_globals(child)


def _used_globals(table: symtable.SymbolTable, function: str | None) -> Iterator[tuple[str, str]]:
    """Yields each global name that a function reads, with that function's name. Annotations are not run."""
    for child in table.get_children():
        if child.get_type() == "function":
            name = function or child.get_name()
            symbols = (
                symbol for symbol in child.get_symbols() if symbol.is_global() and symbol.is_referenced()
            )
            yield from ((name, symbol.get_name()) for symbol in symbols)
            yield from _used_globals(child, name)
        elif child.get_type() == "class":
            yield from _used_globals(child, function)
