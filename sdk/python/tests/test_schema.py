import enum
import unittest
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, NotRequired, TypedDict

from folkmoot._schema import bind, describe, to_text


class Unit(enum.Enum):
    METRES = "m"
    FEET = "ft"


@dataclass
class Point:
    """A place.

    Attributes:
        x: Eastward.
    """

    x: float
    tags: set[str] = field(default_factory=set)


class Options(TypedDict):
    mode: Literal["fast", "exact"]
    limit: "NotRequired[int]"


@dataclass
class Tree:
    children: "list[Tree]"


def route(
    stops: list[Point],
    unit: Annotated[Unit, "Of length."] = Unit.METRES,
    options: Options | None = None,
    weights: dict[str, tuple[int, bool]] | None = None,
) -> None:
    """Plans a route."""


DOCSTRINGS = [
    "Adds.\n\nExactly.\n\nArgs:\n    a (int): The first,\n        see: this.\n    b: The second.\n\n"
    "Returns:\n    a: The sum.",
    "Adds.\n\nExactly.\n\n:param int a: The first,\n    see: this.\n:type a: int\n:param b: The second.\n"
    ":returns: The sum.",
    "Adds.\n\nExactly.\n\nParameters\n----------\na : int\n    The first,\n    see: this.\nb\n"
    "    The second.\n\nReturns\n-------\na : int\n    The sum.",
]


class Describe(unittest.TestCase):
    def test_types(self) -> None:
        parameters = describe(route)["parameters"]
        stops, unit, options, _ = parameters["properties"].values()
        self.assertEqual(parameters["required"], ["stops"])
        self.assertEqual(stops["items"]["properties"]["x"], {"type": "number", "description": "Eastward."})
        self.assertEqual(stops["items"]["required"], ["x"])
        self.assertEqual(
            unit, {"type": "string", "enum": ["m", "ft"], "description": "Of length.", "default": "m"}
        )
        self.assertEqual(options["anyOf"][0]["required"], ["mode"])
        self.assertEqual(options["anyOf"][1], {"type": "null"})

    def test_docstring_styles(self) -> None:
        def add(a: int, b: int) -> None: ...

        for add.__doc__ in DOCSTRINGS:
            with self.subTest(add.__doc__):
                described = describe(add)
                notes = [each["description"] for each in described["parameters"]["properties"].values()]
                self.assertEqual(described["description"], "Adds.\n\nExactly.")
                self.assertEqual(notes, ["The first, see: this.", "The second."])

    def test_what_has_no_json_form_is_refused_by_name(self) -> None:
        def raw(data: bytes) -> None: ...
        def grow(tree: Tree) -> None: ...
        def ordered(a: int, /) -> None: ...

        self.assertRaisesRegex(TypeError, "raw: `data`: bytes has no JSON form\nhint:", describe, raw)
        self.assertRaisesRegex(TypeError, "Tree holds itself", describe, grow)
        self.assertRaisesRegex(TypeError, "positional-only", describe, ordered)


class Bind(unittest.TestCase):
    def test_values_get_their_declared_types(self) -> None:
        given = {"stops": [{"x": 1, "tags": ["a"]}], "unit": "ft", "weights": {"a": [2.0, True]}, "extra": 1}
        bound = bind(route, given)
        self.assertEqual(bound, {"stops": [Point(1, {"a"})], "unit": Unit.FEET, "weights": {"a": (2, True)}})
        self.assertEqual((type(bound["stops"][0].x), type(bound["weights"]["a"][0])), (float, int))

    def test_a_misfit_is_named(self) -> None:
        cases: list[tuple[dict[str, Any], str]] = [
            ({}, "`stops` is missing"),
            ({"stops": [{"x": True}]}, "`stops[0].x` must be of type number"),
            ({"stops": [], "options": {"mode": "slow"}}, '`options.mode` must be one of ["fast","exact"]'),
        ]
        for arguments, complaint in cases:
            with self.assertRaises(ValueError) as caught:
                bind(route, arguments)
            self.assertIn(complaint, str(caught.exception))


class ToText(unittest.TestCase):
    def test_a_string_is_as_it_is_and_the_rest_is_json(self) -> None:
        self.assertEqual(to_text('"é"'), '"é"')
        self.assertEqual(
            to_text([Point(1, {"é", "a"}), Unit.FEET, None]), '[{"x":1,"tags":["a","é"]},"ft",null]'
        )
        self.assertRaises(TypeError, to_text, object())
        self.assertRaises(ValueError, to_text, float("nan"))
