"""Ways to change a built-in library, for all callers or only for scripts.

The built-in libraries were compiled for 32 bits and pass each other's results to compiled code, so
they must keep seeing each other unchanged. All other code counts as a script: the script itself,
the modules in its workspace, and added packages.
"""

import functools
import gc
import opcode
import pkgutil
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import FrameType, ModuleType, SimpleNamespace
from typing import Any, Self

Function = Callable[..., Any]
FrameFilter = Callable[[FrameType], bool]

# The instructions of `module.name`, `from module import name` and `from module import *`.
_LOOKUPS = {opcode.opmap[name] for name in ("LOAD_ATTR", "IMPORT_FROM", "CALL_INTRINSIC_1")}


def is_script(frame: FrameType) -> bool:
    # Code given to `eval` or `exec` counts as part of its caller.
    while frame.f_code.co_filename == "<string>" and frame.f_back:
        frame = frame.f_back
    return not frame.f_code.co_filename.startswith(("/usr/local/lib/", "<frozen ", "/work/.host/"))


def override_for_scripts(
    module: ModuleType, replacements: dict[str, Any], applies_to: FrameFilter = is_script
) -> None:
    """Makes scripts see other values for these attributes. The module's own code must not use them."""
    namespace = vars(module)
    if not isinstance(namespace.get("__getattr__"), _Attributes):
        namespace.setdefault("__all__", [name for name in namespace if not name.startswith("_")])
        attributes = _Attributes(module)
        namespace["__getattr__"] = attributes
        namespace["__dir__"] = attributes.names
    for name, replacement in replacements.items():
        namespace["__getattr__"].values[name] = (getattr(module, name), replacement, applies_to)
        namespace.pop(name, None)


class _Attributes:
    """A module's `__getattr__`, for the attributes whose values depend on the caller."""

    def __init__(self, module: ModuleType) -> None:
        self.module = module.__name__
        self.fallback = vars(module).get("__getattr__")
        self.fallback_names = vars(module).get("__dir__", vars(module).keys)
        # Each attribute's original value, its replacement, and which callers see the replacement.
        self.values: dict[str, tuple[Any, Any, FrameFilter]] = {}

    def __call__(self, name: str) -> Any:
        if name in self.values:
            original, replacement, applies_to = self.values[name]
            frame = sys._getframe(1)
            # Compiled code has no frame, so its lookups seem to come from the script that called it.
            is_direct = applies_to(frame) and frame.f_code.co_code[frame.f_lasti] in _LOOKUPS
            return replacement if is_direct else original
        if self.fallback:
            return self.fallback(name)
        raise AttributeError(f"module {self.module!r} has no attribute {name!r}")

    def names(self) -> list[str]:
        return list({*self.fallback_names(), *self.values})


class Wrapper:
    """Calls a module's function through `around`, and otherwise behaves like that function."""

    def __init__(self, module: ModuleType, name: str, around: Function) -> None:
        self._original = getattr(module, name)
        self._path = f"{module.__name__}:{name}"
        self._around = around
        functools.update_wrapper(self, self._original, updated=())

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._around(self._original, *args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._original, name)

    def __repr__(self) -> str:
        return repr(self._original)

    # numpy passes the original to `__array_function__`, which compares it with the functions it knows.
    def __eq__(self, other: object) -> bool:
        return other is self or other is self._original

    def __hash__(self) -> int:
        return hash(self._original)

    def __deepcopy__(self, _: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Function, tuple[str]]:
        """Pickles the function by name, so that the pickle also loads outside the sandbox."""
        return pkgutil.resolve_name, (self._path,)


def set_attribute(owner: type, name: str, value: Any) -> None:
    """Sets an attribute of a class, even of a compiled class, where `setattr` would fail."""
    try:
        # Only this way reaches the callers that the interpreter has already specialized.
        setattr(owner, name, value)
    except TypeError:
        gc.get_referents(vars(owner))[0][name] = value
        sys._clear_internal_caches()  # type: ignore[attr-defined]


def wrap_method(owner: type, name: str, wrap: Callable[[Function], Function]) -> None:
    method = getattr(owner, name)
    set_attribute(owner, name, functools.wraps(method)(wrap(method)))


def after_import(name: str, change: Callable[[ModuleType], None]) -> None:
    """Changes a module now if it is imported, and otherwise as soon as it is."""
    if name in sys.modules:
        change(sys.modules[name])
        return
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)
    _finder.changes.setdefault(name, []).append(change)


class _Finder:
    def __init__(self) -> None:
        self.changes: dict[str, list[Callable[[ModuleType], None]]] = {}

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self.changes:
            return None
        specs = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, specs), None)
        if spec is None or spec.loader is None:
            return spec
        loader = spec.loader

        def execute(module: ModuleType) -> None:
            module.__loader__ = spec.loader = loader
            loader.exec_module(module)
            for change in self.changes[name]:
                change(module)

        spec.loader = SimpleNamespace(create_module=loader.create_module, exec_module=execute)  # type: ignore[assignment]
        return spec


_finder = _Finder()
