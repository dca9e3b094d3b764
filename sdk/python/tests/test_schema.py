import enum
import unittest
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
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


def book(at: datetime, notes: Path, day: date = date(2025, 1, 31), price: float = float("nan")) -> None:
    """Books a room."""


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

    def test_dates_and_paths_are_strings(self) -> None:
        self.assertEqual(
            describe(book)["parameters"]["properties"],
            {
                "at": {"type": "string", "format": "date-time"},
                "notes": {"type": "string"},
                "day": {"type": "string", "format": "date", "default": "2025-01-31"},
                "price": {"type": "number"},
            },
        )

    def test_docstring_styles(self) -> None:
        def add(a: int, b: int) -> None: ...

        for add.__doc__ in DOCSTRINGS:
            with self.subTest(add.__doc__):
                described = describe(add)
                notes = [each["description"] for each in described["parameters"]["properties"].values()]
                self.assertEqual(described["description"], "Adds.\n\nExactly.")
                self.assertEqual(notes, ["The first, see: this.", "The second."])

    def test_a_parameter_that_json_cannot_hold_is_refused_by_name(self) -> None:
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

    def test_dates_and_paths_are_parsed(self) -> None:
        given = {"at": "2024-02-29T09:30:00Z", "notes": "a/b", "day": "2024-02-29"}
        at = datetime(2024, 2, 29, 9, 30, tzinfo=UTC)
        self.assertEqual(bind(book, given), {"at": at, "notes": Path("a/b"), "day": at.date()})
        for day in ("01/02/2024", "2025-02-29", 20240229):
            self.assertRaisesRegex(ValueError, "`day` must be like 2025-", bind, book, {**given, "day": day})
        self.assertRaisesRegex(ValueError, "`notes` must be a path", bind, book, {**given, "notes": 1})

    def test_a_wrong_argument_is_named(self) -> None:
        cases: list[tuple[dict[str, Any], str]] = [
            ({}, "`stops` is missing"),
            ({"stops": [{"x": True}]}, "`stops[0].x` must be of type number"),
            ({"stops": [], "options": {"mode": "slow"}}, '`options.mode` must be one of ["fast","exact"]'),
        ]
        for arguments, message in cases:
            with self.assertRaises(ValueError) as caught:
                bind(route, arguments)
            self.assertIn(message, str(caught.exception))


class ToText(unittest.TestCase):
    def test_a_string_is_unchanged_and_the_rest_is_json(self) -> None:
        self.assertEqual(to_text('"é"'), '"é"')
        self.assertEqual(
            to_text([Point(1, {"é", "a"}), Unit.FEET, None]), '[{"x":1,"tags":["a","é"]},"ft",null]'
        )
        self.assertRaises(TypeError, to_text, object())
        self.assertRaises(ValueError, to_text, float("inf"))

    def test_nan_is_null_and_a_decimal_keeps_its_digits(self) -> None:
        values = [float("nan"), Decimal("NaN"), Decimal("0.10"), Point(float("nan"))]
        self.assertEqual(to_text(values), '[null,null,"0.10",{"x":null,"tags":[]}]')

    def test_any_value_can_be_a_key_and_colliding_keys_are_refused(self) -> None:
        keyed = {date(2025, 1, 31): Path("a/b"), (1, "a"): 2, Unit.FEET: 3, None: 4}
        self.assertEqual(to_text(keyed), r'{"2025-01-31":"a/b","[1,\"a\"]":2,"ft":3,"null":4}')
        self.assertRaisesRegex(ValueError, "two keys or columns are named `1`", to_text, {1: "a", "1": "b"})

    def test_labels_are_kept_where_a_value_has_them(self) -> None:
        class Labelled:
            def to_dict(self) -> dict[str, int]:
                return {"a": 1}

            def tolist(self) -> list[int]:
                return [1]

        self.assertEqual(to_text(Labelled()), '{"a":1}')
