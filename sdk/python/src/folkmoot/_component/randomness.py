"""Makes each call draw different random numbers.

Every call starts from a snapshot of the memory that the build left. Without this module, a
`random.Random()` that the plugin made while it was imported would repeat itself in every call.
"""

import random
from typing import Any

_original_seed = random.Random.seed
_unseeded: dict[int, random.Random] = {}


def _tracking_seed(self: random.Random, a: Any = None, version: int = 2) -> None:
    if a is None:
        _unseeded[id(self)] = self
    else:
        _unseeded.pop(id(self), None)
    _original_seed(self, a, version)


def track_generators() -> None:
    """Starts to track the generators that the plugin makes without a seed while it is imported."""
    random.Random.seed = _tracking_seed  # type: ignore[method-assign]


def stop_tracking() -> None:
    random.Random.seed = _original_seed  # type: ignore[method-assign]


def reseed() -> None:
    """Seeds the tracked generators from the system.

    componentize-py already does this for the generator behind `random.random()` and the like.
    """
    for generator in _unseeded.values():
        generator.seed()
