"""Imports the libraries that are too large for the image, for `prepare/libraries.rs` to save."""

import gc
import importlib
import random
import sys

import numpy.random

_MODULES = {
    "scipy": "scipy.stats",
    "sklearn": """
        scipy.stats sklearn.cluster sklearn.compose sklearn.datasets sklearn.decomposition
        sklearn.ensemble sklearn.feature_extraction.text sklearn.linear_model sklearn.metrics
        sklearn.model_selection sklearn.pipeline sklearn.preprocessing
    """,
    "sympy": "sympy",
}

_generators: list[random.Random | numpy.random.BitGenerator] = []
"""The generators of random numbers that the libraries made as they were imported."""


def preload(library: str) -> None:
    for module in _MODULES[library].split():
        importlib.import_module(module)
    # Each sandbox has its own folder there, and this one has none.
    sys.path_importer_cache.pop("/packages", None)
    gc.collect()
    kinds = (random.Random, numpy.random.BitGenerator)
    # The image's own objects are frozen, and so are not listed.
    _generators.extend(value for value in gc.get_objects() if issubclass(type(value), kinds))
    gc.freeze()


def reseed() -> None:
    """Every script would otherwise draw the same numbers from them."""
    for generator in _generators:
        if isinstance(generator, random.Random):
            generator.seed()
        else:
            generator.state = type(generator)().state
    if symbol := sys.modules.get("sympy.core.symbol"):
        # This keeps dummy variables apart from those that another process has pickled.
        symbol.Dummy._base_dummy_index = random.randint(10**6, 9 * 10**6)
