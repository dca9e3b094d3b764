"""Widens the counts and positions that libraries return to scripts to 64 bits.

The libraries use `intp` for them, which is 32 bits wide here. A script that squared a count would
overflow.
"""

import functools
import operator
import sys
from collections.abc import Callable
from types import FrameType, GeneratorType, ModuleType
from typing import Any

import numpy as np

from .patching import Function, Wrapper, after_import, is_script, override_for_scripts, wrap_method

Widen = Callable[[Any], Any]

# These libraries multiply counts, and would overflow on a few thousand rows. The other built-in ones
# pass their positions to compiled code, which takes only `intp`.
_STATISTICS = tuple(
    f"/usr/local/lib/python315.zip/{folder}/" for folder in ("scipy/stats", "sklearn/metrics", "statsmodels")
)


def _does_arithmetic(frame: FrameType) -> bool:
    return is_script(frame) or frame.f_code.co_filename.startswith(_STATISTICS)


def _all(result: Any) -> Any:
    """Widens every 32-bit integer in a result."""
    if isinstance(result, tuple):
        return _same_tuple_type(result, [_all(item) for item in result])
    if isinstance(result, list):
        return [_all(item) for item in result]
    if isinstance(result, GeneratorType):
        return (_all(item) for item in result)
    if type(result) is dict:
        return {key: _all(item) for key, item in result.items()}
    kind = getattr(result, "dtype", None)
    if not isinstance(kind, np.dtype):
        return result
    if kind == np.intp:
        return result.astype(np.int64)
    if kind.hasobject and isinstance(result, np.ndarray):
        return np.frompyfunc(_all, 1, 1)(result)
    return result


def _items(part: slice) -> Widen:
    """Widens a part of a tuple. The other items, and any other result, are the caller's own values."""

    def widen(result: Any) -> Any:
        if not isinstance(result, tuple):
            return result
        items = list(result)
        items[part] = _all(items[part])
        return _same_tuple_type(result, items)

    return widen


def _same_tuple_type(original: tuple[Any, ...], items: list[Any]) -> Any:
    return tuple(items) if type(original) is tuple else type(original)(*items)


_first = _items(slice(1))
_after_first = _items(slice(1, None))
_each_item = _items(slice(None))

_SEARCHES = "argmax argmin argsort searchsorted"
_STRING_SEARCHES = "count find index rfind rindex str_len"

# The libraries' own copies of numpy's namespace.
_ARRAY_API = {
    _all: f"{_SEARCHES} bincount count_nonzero nonzero",
    _after_first: "unique unique_all unique_counts unique_inverse",
}

# For each `module` or `module:class`, the functions to patch, grouped by which results to widen.
RESULTS: dict[str, dict[Widen, str]] = {
    "numpy": {
        _all: f"""{_SEARCHES} argpartition argwhere bincount count_nonzero digitize flatnonzero lexsort
            mask_indices nanargmax nanargmin nonzero ravel_multi_index tril_indices tril_indices_from
            triu_indices triu_indices_from unravel_index""",
        _first: "histogram",
        _after_first: "intersect1d unique unique_all unique_counts unique_inverse",
        _each_item: "ix_ where",
    },
    "numpy:ndarray": {_all: f"{_SEARCHES} argpartition nonzero"},
    "numpy.char": {_all: _STRING_SEARCHES},
    "numpy.linalg": {_all: "matrix_rank"},
    "numpy.ma": {
        _all: "argmax argmin argsort count count_masked flatnotmasked_edges nonzero notmasked_edges",
        _after_first: "unique",
        _each_item: "where",
    },
    "numpy.ma:MaskedArray": {_all: "argmax argmin argsort count nonzero"},
    "numpy.strings": {_all: _STRING_SEARCHES},
    "pandas": {_all: "cut qcut", _first: "factorize"},
    "pandas:DataFrame": {_all: "memory_usage"},
    "pandas:DatetimeIndex": {_all: "get_loc indexer_at_time indexer_between_time"},
    "pandas:Index": {
        _all: f"""{_SEARCHES} asof_locs get_indexer get_indexer_for get_indexer_non_unique
            get_slice_bound slice_locs""",
        _first: "factorize",
        _after_first: "join reindex sort_values sortlevel",
    },
    "pandas:IntervalIndex": {_all: "get_loc"},
    "pandas:MultiIndex": {_all: "get_loc get_locs"},
    "pandas:Series": {_all: _SEARCHES, _first: "factorize"},
    "pandas.api.extensions:ExtensionArray": {_all: _SEARCHES, _first: "factorize"},
    "scipy._external.array_api_compat.numpy": _ARRAY_API,
    "scipy.linalg": {_after_first: "ldl"},
    "scipy.ndimage": {_all: "histogram maximum_position minimum_position value_indices"},
    "scipy.optimize": {_all: "linear_sum_assignment"},
    "scipy.signal": {_all: "argrelextrema argrelmax argrelmin find_peaks find_peaks_cwt peak_prominences"},
    "scipy.sparse:_base._spbase": {_all: "count_nonzero"},
    "scipy.spatial:cKDTree": {_all: "count_neighbors query query_ball_point query_pairs"},
    "scipy.stats": {_after_first: "binned_statistic binned_statistic_2d binned_statistic_dd"},
    "scipy.stats.mstats": {_first: "describe"},
    "sklearn.cluster": {_all: "affinity_propagation cluster_optics_xi dbscan mean_shift ward_tree"},
    "sklearn.cluster:AffinityPropagation": {_all: "predict"},
    "sklearn.cluster:Birch": {_all: "predict"},
    "sklearn.cluster:MeanShift": {_all: "predict"},
    "sklearn.datasets": {_all: "make_circles make_moons"},
    "sklearn.externals.array_api_compat.numpy": _ARRAY_API,
    "sklearn.metrics": {
        _all: """multilabel_confusion_matrix pairwise_distances_argmin pairwise_distances_argmin_min
            precision_recall_fscore_support"""
    },
    "sklearn.metrics.pairwise": {_all: "pairwise_distances_argmin pairwise_distances_argmin_min"},
    "sklearn.mixture._base:BaseMixture": {_all: "fit_predict predict"},
    "sklearn.model_selection:BaseCrossValidator": {_all: "split"},
    "sklearn.model_selection:BaseShuffleSplit": {_all: "split"},
    "sklearn.model_selection._split:_RepeatedSplits": {_all: "split"},
    "sklearn.neighbors._base:KNeighborsMixin": {_all: "kneighbors"},
    "sklearn.neighbors._base:RadiusNeighborsMixin": {_all: "radius_neighbors"},
    "sklearn.neighbors:BallTree": {_all: "query query_radius two_point_correlation"},
    "sklearn.neighbors:KDTree": {_all: "query query_radius two_point_correlation"},
    "sklearn.preprocessing:LabelEncoder": {_all: "fit_transform transform"},
    "sklearn.svm:OneClassSVM": {_all: "fit_predict predict"},
    "sklearn.tree:BaseDecisionTree": {_all: "apply"},
}

# The attributes that `fit` sets, by the class in `sklearn.cluster`.
FITTED = {
    "AffinityPropagation": "cluster_centers_indices_ labels_",
    "AgglomerativeClustering": "children_ labels_",
    "Birch": "labels_",
    "DBSCAN": "core_sample_indices_ labels_",
    "HDBSCAN": "labels_",
    "MeanShift": "labels_",
}


def install() -> None:
    for place, results in RESULTS.items():
        module, _, owner = place.partition(":")
        names = {name: widen for widen, names in results.items() for name in names.split()}
        if owner:
            after_import(module, functools.partial(_widen_methods, owner, names))
        else:
            after_import(module, functools.partial(_widen_functions, names))
    after_import("pandas", _widen_group_indices)
    after_import("sklearn.cluster", _widen_fitted)


def _widen_functions(names: dict[str, Widen], module: ModuleType) -> None:
    wrappers = {name: Wrapper(module, name, functools.partial(_call, widen)) for name, widen in names.items()}
    override_for_scripts(module, wrappers, applies_to=_does_arithmetic)


def _call(widen: Widen, function: Function, /, *args: Any, **kwargs: Any) -> Any:
    result = function(*args, **kwargs)
    return result if result is kwargs.get("out") else widen(result)


def _widen_methods(owner: str, names: dict[str, Widen], module: ModuleType) -> None:
    for name, widen in names.items():
        for kind in _overriders(operator.attrgetter(owner)(module), name):
            wrap_method(kind, name, functools.partial(_method, widen))


def _overriders(base: type, name: str) -> set[type]:
    """Returns this class, and those of its subclasses that override this method."""
    subclasses: list[type] = base.__subclasses__()
    below = {kind for subclass in subclasses for kind in _overriders(subclass, name)}
    return {base} | {kind for kind in below if getattr(kind, name) is not getattr(base, name)}


def _method(widen: Widen, original: Function) -> Function:
    def method(*args: Any, **kwargs: Any) -> Any:
        result = original(*args, **kwargs)
        if result is kwargs.get("out") or not _does_arithmetic(sys._getframe(1)):
            return result
        return widen(result)

    return method


def _widen_group_indices(pandas: ModuleType) -> None:
    owner = pandas.core.groupby.groupby.BaseGroupBy
    original = owner.indices.fget

    @functools.wraps(original)
    def indices(self: Any) -> Any:
        if not _does_arithmetic(sys._getframe(1)):
            return original(self)
        # This is cached, since a script may ask once for each group.
        if "_wide_indices" not in vars(self):
            self._wide_indices = _all(original(self))
        return self._wide_indices

    owner.indices = property(indices)


def _widen_fitted(module: ModuleType) -> None:
    def wrap(attributes: list[str], original: Function) -> Function:
        def fit(self: Any, *args: Any, **kwargs: Any) -> Any:
            fitted = original(self, *args, **kwargs)
            vars(self).update({name: _all(vars(self)[name]) for name in attributes if name in vars(self)})
            return fitted

        return fit

    for owner, attributes in FITTED.items():
        wrap_method(getattr(module, owner), "fit", functools.partial(wrap, attributes.split()))
