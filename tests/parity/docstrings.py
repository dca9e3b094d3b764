"""Runs the examples in the libraries' docstrings, and compares the types of their results.

    docstrings.py record PACKAGE   natively, writes PACKAGE.json in the working folder
    docstrings.py check PACKAGE    in the sandbox, lists what differs from that, and fails if anything does

Values are not compared, since many examples are random.
A docstring is skipped if it is slow or fails natively.
"""

import contextlib
import doctest
import importlib
import inspect
import io
import json
import pathlib
import signal
import socket
import sys
import warnings
from unittest import mock

import numpy as np
import pandas as pd

MODULES = {
    "numpy": ". char fft linalg ma polynomial random strings lib.stride_tricks",
    "pandas": ". api.extensions api.typing arrays",
    "scipy": """cluster.hierarchy cluster.vq fft integrate interpolate linalg ndimage optimize signal sparse
        sparse.csgraph sparse.linalg spatial spatial.distance special stats stats.contingency stats.mstats""",
    "sklearn": """calibration cluster compose covariance cross_decomposition datasets decomposition
        discriminant_analysis dummy ensemble feature_extraction feature_extraction.text feature_selection
        gaussian_process impute inspection isotonic kernel_approximation linear_model manifold metrics
        metrics.cluster metrics.pairwise mixture model_selection multiclass multioutput naive_bayes neighbors
        neural_network pipeline preprocessing random_projection semi_supervised svm tree utils
        utils.random""",
}
SECONDS_EACH = 0.25


def docstrings(package):
    """Yields each public name with its examples. The members of classes are included."""
    if package == "sklearn":
        for feature in ("halving_search_cv", "iterative_imputer"):
            importlib.import_module(f"sklearn.experimental.enable_{feature}")
    found = {}
    for path in MODULES[package].split():
        module = importlib.import_module(package if path == "." else f"{package}.{path}")
        exports = {name: getattr(module, name) for name in sorted(getattr(module, "__all__", dir(module)))}
        for name, export in exports.items():
            members = inspect.getmembers_static(export) if inspect.isclass(export) else []
            public_members = [(f".{key}", member) for key, member in members if key[0] != "_"]
            for suffix, value in [("", export), *public_members]:
                text = getattr(value, "__doc__", None)
                if isinstance(text, str) and ">>>" in text and not inspect.ismodule(value):
                    found.setdefault(text, f"{module.__name__}.{name}{suffix}")
    for text, name in found.items():
        with contextlib.suppress(ValueError):
            examples = doctest.DocTestParser().get_examples(text)
            yield (
                name,
                [each.source for each in examples if not (each.exc_msg or doctest.SKIP in each.options)],
            )


def types_in(value, depth=0):
    if depth > 2:
        return ""
    if isinstance(value, pd.DataFrame):
        return f"frame {sorted(set(map(str, value.dtypes)))} by {value.index.dtype}"
    if isinstance(value, pd.Series):
        return f"{value.dtype} by {value.index.dtype}"
    if isinstance(value, np.ndarray | np.generic | pd.Index):
        return str(value.dtype) if value.dtype.kind not in "SU" else "text"
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, tuple | list):
        return str(sorted({types_in(item, depth + 1) for item in value[:20]} - {""}))
    return ""


def run(sources):
    """Yields, for each example, the types of its value or of the variables that it sets."""
    np.random.seed(0)
    variables = {"np": np, "pd": pd}
    for source in sources:
        before = dict(variables)
        with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            try:
                code = compile(source, "example", "eval")
            except SyntaxError:
                code = compile(source, "example", "exec")
            value = eval(code, variables)
        made = [it for name, it in variables.items() if it is not before.get(name) and name[0] != "_"]
        yield [types_in(each) for each in (value, *made)]


def record(package):
    def interrupt(*_):
        raise TimeoutError

    signal.signal(signal.SIGPROF, interrupt)
    socket.socket.connect = socket.getaddrinfo = None
    recorded = {}
    for name, sources in list(docstrings(package)):
        # The downloaders would retry for a while.
        if any("fetch_" in source for source in sources):
            continue
        with contextlib.suppress(Exception):
            try:
                signal.setitimer(signal.ITIMER_PROF, SECONDS_EACH, SECONDS_EACH)
                recorded[name] = list(zip(sources, run(sources), strict=True))
            finally:
                signal.setitimer(signal.ITIMER_PROF, 0)
    pathlib.Path(f"{package}.json").write_text(json.dumps(recorded))


def first_difference(examples):
    results = run(source for source, _ in examples)
    for source, expected in examples:
        try:
            got = next(results)
        except Exception as error:
            return f"{source.strip()} raises {error!r}"
        if got != expected:
            return f"{source.strip()} gives {got}, not {expected}"
    return None


def check(package):
    recorded = json.loads(pathlib.Path(f"{package}.json").read_text())
    lines = pathlib.Path("known-differences.txt").read_text().splitlines()
    known = {name for line in lines if not line.startswith("#") for name in line.split()}
    differences = {
        name: first_difference(examples) for name, examples in recorded.items() if name not in known
    }
    failures = [f"{name}: {difference}" for name, difference in differences.items() if difference]
    print(*failures, f"{package}: {len(failures)} of {len(differences)} docstrings differ", sep="\n")
    sys.exit(bool(failures) or not differences)


if __name__ == "__main__":
    # Charts are most of the examples' time.
    for name in ("matplotlib", "matplotlib.pyplot"):
        sys.modules[name] = mock.MagicMock()
    {"record": record, "check": check}[sys.argv[1]](sys.argv[2])
