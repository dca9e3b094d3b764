"""Gives each call its own random numbers, although all start from the memory that the build left."""

import random
from typing import Any

_seed = random.Random.seed
_unseeded: dict[int, random.Random] = {}


def _noting_seed(self: random.Random, a: Any = None, version: int = 2) -> None:
    if a is None:
        _unseeded[id(self)] = self
    else:
        _unseeded.pop(id(self), None)
    _seed(self, a, version)


def watch() -> None:
    """Notes each generator that the plugin makes with no seed while it is imported."""
    random.Random.seed = _noting_seed  # type: ignore[method-assign]


def reseed() -> None:
    """Seeds those from the system. componentize-py does so for the module's own functions."""
    random.Random.seed = _seed  # type: ignore[method-assign]
    for generator in _unseeded.values():
        generator.seed()
