"""Makes int64 numpy's default integer. The host patches numpy's C code, and this patches the rest."""

import functools
import sys
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import numpy.random
from numpy.lib._iotools import StringConverter

from .patching import Function, Wrapper, after_import, override_for_scripts, wrap_method

# The methods of the legacy generator that draw C longs.
DISTRIBUTIONS = """
    binomial geometric hypergeometric logseries multinomial negative_binomial poisson random_integers
"""


def install() -> None:
    """Call this before any other library imports numpy."""
    _rename_types()
    _widen_legacy_generator()
    _check_positions()
    after_import("pandas", _patch_pandas)
    after_import("scipy.linalg._decomp_qz", _patch_precision)
    after_import("scipy.linalg._decomp_schur", _patch_precision)
    after_import("scipy.signal._peak_finding", _patch_peaks)
    after_import("scipy.special._ufuncs", _patch_special_functions)
    after_import("sklearn.utils._random", _patch_allocation)


def narrow(value: Any) -> Any:
    """Converts 64-bit integers to `intp`. Raises ValueError if a value does not fit."""
    if isinstance(value, np.ndarray | np.generic) and value.dtype in (np.int64, np.uint64):
        return np.asarray(value, np.intp)
    return value


def _rename_types() -> None:
    for name, kind in (("int_", np.int64), ("uint", np.uint64)):
        np.sctypeDict[name] = np._core.numerictypes.allTypes[name] = kind
        for module in (np, np._core, np._core.numeric, np._core.numerictypes):
            setattr(module, name, kind)
    np.sctypeDict.update(int=np.int64, long=np.int64, ulong=np.uint64)
    override_for_scripts(np, {"intp": np.int64, "uintp": np.uint64, "long": np.int64, "ulong": np.uint64})
    # The types that `repr` leaves unnamed.
    unnamed = np._core.arrayprint._typelessdata
    unnamed[unnamed.index(np.int32)] = np.int64
    # `genfromtxt` tries these types in order.
    StringConverter._mapper[:] = [entry for entry in StringConverter._mapper if entry[0] is not np.int32]


def _check_positions() -> None:
    """Adds a range check to the few numpy functions that truncate an argument to `intp` without one."""

    def call(index: int, key: str, function: Function, /, *args: Any, **kwargs: Any) -> Any:
        _check(args[index] if index < len(args) else kwargs.get(key))
        return function(*args, **kwargs)

    def wrap(key: str, method: Function) -> Function:
        return lambda *args, **kwargs: call(1, key, method, *args, **kwargs)

    for name, index, key in (
        ("pad", 1, "pad_width"),
        ("ravel_multi_index", 0, "multi_index"),
        ("unravel_index", 0, "indices"),
    ):
        setattr(np, name, Wrapper(np, name, functools.partial(call, index, key)))
    for name, key in (("argpartition", "kth"), ("partition", "kth"), ("repeat", "repeats")):
        wrap_method(np.ndarray, name, functools.partial(wrap, key))


def _check(positions: Any) -> None:
    if isinstance(positions, tuple | list) and not all(isinstance(part, int) for part in positions):
        for part in positions:
            _check(part)
    else:
        narrow(np.asarray(positions))


def _widen_legacy_generator() -> None:
    wrappers = dict.fromkeys(DISTRIBUTIONS.split(), _wide_distribution)
    wrappers |= {
        "choice": _wide_pick,
        "permutation": _wide_pick,
        "randint": _wide_randint,
        "zipf": _wide_zipf,
    }
    for name, wrap in wrappers.items():
        wrap_method(np.random.RandomState, name, wrap)
        for module in (np.random, np.random.mtrand):
            setattr(module, name, getattr(np.random.mtrand._rand, name))


def _wide_distribution(draw: Function) -> Function:
    def method(self: Any, *args: Any, **kwargs: Any) -> Any:
        drawn = draw(self, *args, **kwargs)
        # numpy clamps a draw that is too large for a C long.
        if np.any(drawn == np.iinfo(np.int32).max):
            raise OverflowError(f"{draw.__name__} drew more than 32 bits; use np.random.default_rng()")
        return drawn.astype(np.int64) if isinstance(drawn, np.ndarray) else drawn

    return method


def _wide_pick(draw: Function) -> Function:
    def method(self: Any, *args: Any, **kwargs: Any) -> Any:
        drawn = draw(self, *args, **kwargs)
        # A value that is picked from an array must keep that array's type.
        is_from_range = np.ndim(args[0] if args else kwargs.get("a", kwargs.get("x"))) == 0
        return drawn.astype(np.int64) if is_from_range and isinstance(drawn, np.ndarray) else drawn

    return method


def _wide_randint(draw: Function) -> Function:
    def method(self: Any, low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> Any:
        if dtype is not int:
            return draw(self, low, high, size, dtype)
        drawn = draw(self, low, high, size, np.int64)
        return drawn if isinstance(drawn, np.ndarray) else int(drawn)

    return method


def _wide_zipf(draw: Function) -> Function:
    """numpy's `zipf` discards each draw that is too large for a C long, which cuts off the tail."""

    def draw_one(uniform: Function, a: float) -> int:
        # This is Devroye's rejection method. It uses up the same random numbers as numpy's code.
        scale = 2.0 ** (a - 1)
        while True:
            u = 1 - uniform()
            v = uniform()
            x = np.floor(np.float64(u) ** (-1 / (a - 1)))
            if 1 <= x < 2**63:
                t = (1 + 1 / x) ** (a - 1)
                if v * x * (t - 1) / (scale - 1) <= t / scale:
                    return int(x)

    def method(self: Any, a: Any, size: Any = None) -> Any:
        # The original checks the arguments and finds the shape. It gets a separate generator, so that
        # it uses up none of the script's random numbers.
        checked = draw(np.random.RandomState(0), a, size)
        exponents = np.broadcast_to(a, np.shape(checked))
        drawn = [draw_one(self.random_sample, float(exponent)) for exponent in exponents.flat]
        return (
            np.array(drawn, np.int64).reshape(checked.shape) if isinstance(checked, np.ndarray) else drawn[0]
        )

    return method


def _patch_pandas(pandas: ModuleType) -> None:
    """Keeps pandas' block numbers as `intp`, and makes a position that is too large for that an error."""

    def keep_narrow(insert: Function) -> Function:
        def method(self: Any, loc: int) -> None:
            insert(self, loc)
            self._blklocs = narrow(self._blklocs)
            self._blknos = narrow(self._blknos)

        return method

    wrap_method(pandas.core.internals.BlockManager, "_insert_update_blklocs_and_blknos", keep_narrow)

    unchecked = pandas._libs.algos.ensure_platform_int

    def ensure_platform_int(positions: Any) -> Any:
        return unchecked(narrow(positions))

    for name, module in sys.modules.items():
        if name.startswith("pandas.") and vars(module).get("ensure_platform_int") is unchecked:
            vars(module)["ensure_platform_int"] = ensure_platform_int


def _patch_precision(module: ModuleType) -> None:
    """scipy computes in single precision for any integer type but C's int and long, so add int64."""
    module._double_precision.append(np.dtype(np.int64).char)


def _patch_peaks(module: ModuleType) -> None:
    """scipy's peak functions refuse positions that are wider than `intp`."""
    check = module._arg_peaks_as_expected
    vars(module)["_arg_peaks_as_expected"] = lambda peaks: check(narrow(np.asarray(peaks)))

    widths = module._peak_widths
    vars(module)["_peak_widths"] = lambda *args: widths(*map(narrow, args))


def _patch_special_functions(module: ModuleType) -> None:
    """Some special functions take an order as a C long. With int64 they would fail or be less exact."""

    def call(longs: set[int], ufunc: Function, /, *args: Any, **kwargs: Any) -> Any:
        narrowed = [_narrow_order(value) if index in longs else value for index, value in enumerate(args)]
        return ufunc(*narrowed, **kwargs)

    for name, ufunc in list(vars(module).items()):
        if isinstance(ufunc, np.ufunc):
            inputs = [loop[: ufunc.nin] for loop in ufunc.types]
            if longs := {index for loop in inputs for index, code in enumerate(loop) if code == "l"}:
                setattr(module, name, Wrapper(module, name, functools.partial(call, longs)))


def _narrow_order(value: Any) -> Any:
    array = np.asarray(value)
    if array.dtype != np.int64:
        return value
    checked = narrow(array)
    # A Series or a masked array must keep its class.
    return value.astype(np.intp) if hasattr(value, "astype") else checked


def _patch_allocation(module: ModuleType) -> None:
    """This module's compiled code stores `np.empty(n, dtype=int)` in a buffer of `intp`."""

    def empty(shape: Any, dtype: Any = float, **kwargs: Any) -> Any:
        return np.empty(shape, np.intp if dtype is int else dtype, **kwargs)

    names = {name: getattr(np, name) for name in np.__all__ if name not in np.__numpy_submodules__}
    vars(module)["np"] = SimpleNamespace(**names | {"empty": empty, "int_": np.intp})
