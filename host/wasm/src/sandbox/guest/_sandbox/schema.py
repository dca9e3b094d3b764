"""Turns a function into a tool: its signature into a JSON Schema, and JSON into its arguments.

This file uses only the standard library and no other file, since the code sandbox runs it too.
"""

import dataclasses
import datetime
import decimal
import enum
import inspect
import json
import math
import pathlib
import re
import sys
import types
import typing
from collections import abc
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Annotated, Any, Literal, NamedTuple, NotRequired, Required, Union

Function = Callable[..., Any]
Schema = dict[str, Any]


def describe(function: Function, *, skip: Collection[str] = ()) -> dict[str, Any]:
    """What a model is told of a function, less the parameters in `skip`.

    Raises TypeError if a parameter has no JSON form.
    """
    description = _read_docstring(function)[0]
    parameters = _signature(function, skip).schema
    return {"name": function.__name__, "description": description, "parameters": parameters}


def bind(function: Function, arguments: dict[str, Any], *, skip: Collection[str] = ()) -> dict[str, Any]:
    """Keyword arguments of the types that the function declares.

    Raises ValueError, which names the argument, if one is missing or does not fit.
    """
    bound: dict[str, Any] = _signature(function, skip).convert(arguments, "")
    return bound


def to_text(result: object) -> str:
    """What has the form of a string as it is, and anything else as JSON."""
    plain = _plain(result)
    return plain if isinstance(plain, str) else _dump(plain)


def to_json(value: object) -> str:
    """NaN is a missing value, and so null. Raises ValueError for the infinities, which JSON lacks."""
    return _dump(_plain(value))


def _dump(plain: object) -> str:
    return json.dumps(plain, ensure_ascii=False, allow_nan=False, separators=(",", ":"))


def _plain(value: Any) -> object:
    """The value in JSON's own types, all the way down."""
    if isinstance(value, enum.Enum):
        return _plain(value.value)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return None if math.isnan(value) else value
    if isinstance(value, Mapping):
        return _object(value.items())
    if isinstance(value, list | tuple | Iterator):
        return [_plain(each) for each in value]
    if isinstance(value, abc.Set):
        # A set's own order changes from one process to the next.
        return sorted(map(_plain, value), key=_dump)
    return _plain(_simpler(value))


def _object(pairs: Iterable[tuple[object, object]]) -> dict[str, object]:
    members: dict[str, object] = {}
    for key, value in pairs:
        name = to_text(key)
        if name in members:
            raise ValueError(f"two keys or columns are named `{name}`\nhint: rename one")
        members[name] = _plain(value)
    return members


def _simpler(value: Any) -> object:
    """One step from a library's type toward JSON's."""
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, decimal.Decimal):
        # As a float it would lose digits.
        return None if value.is_nan() else str(value)
    if isinstance(value, pathlib.PurePath):
        return str(value)
    if pandas := sys.modules.get("pandas"):
        if value is pandas.NA or value is pandas.NaT:
            return None
        if isinstance(value, pandas.Period | pandas.Interval):
            return str(value)
        if isinstance(value, pandas.DataFrame):
            return _rows(value)
        if isinstance(value, pandas.Series) and not value.index.is_unique:
            return value.items()
    # Dates and times; a Series, whose labels `tolist` would drop; NumPy's numbers and arrays.
    for method in ("isoformat", "to_dict", "tolist"):
        if hasattr(value, method):
            return getattr(value, method)()
    raise TypeError(f"a {type(value).__name__} has no JSON form")


def _rows(frame: Any) -> list[dict[str, object]]:
    """An object for each row. The index is a column too, unless it only numbers the rows."""
    if frame.index.names != [None] or frame.index.dtype.kind not in "iu":
        frame = frame.reset_index(allow_duplicates=True)
    return [_object(zip(frame.columns, row, strict=True)) for row in frame.itertuples(index=False, name=None)]


class _Shape(NamedTuple):
    schema: Schema
    convert: Callable[[Any, str], Any]
    """Takes a JSON value, and the path to it for errors."""


class _Field(NamedTuple):
    name: str
    hint: Any
    may_be_absent: bool
    default: Any = None


_SCALARS = {str: "string", bool: "boolean", int: "integer", float: "number", types.NoneType: "null"}
_LISTS = (list, abc.Sequence, abc.MutableSequence, abc.Collection, abc.Iterable)
_SETS = {set: set, frozenset: frozenset, abc.Set: frozenset, abc.MutableSet: set}
_MOMENTS = {
    datetime.date: ("date", "2025-01-31"),
    datetime.datetime: ("date-time", "2025-01-31T09:30:00Z"),
}


def _signature(function: Function, skip: Collection[str]) -> _Shape:
    hints, fields = _hints(function), []
    for name, parameter in inspect.signature(function).parameters.items():
        if name in skip or parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        if parameter.kind is parameter.POSITIONAL_ONLY:
            raise TypeError(f"{function.__name__}: `{name}` is positional-only\nhint: remove the `/`")
        has_default = parameter.default is not parameter.empty
        default = parameter.default if has_default else None
        fields.append(_Field(name, hints.get(name, Any), has_default, default))
    return _record(function, fields, dict, ())


def _hints(owner: Any) -> dict[str, Any]:
    try:
        return typing.get_type_hints(owner, include_extras=True)
    except NameError as error:
        raise TypeError(f"{owner.__name__}: {error}\nhint: define it at the top of the module") from None


def _record(owner: Any, fields: list[_Field], make: Function, within: tuple[Any, ...]) -> _Shape:
    notes, shapes, properties = _read_docstring(owner)[1], {}, {}
    for field in fields:
        try:
            shapes[field.name] = _shape(field.hint, (*within, owner))
        except TypeError as error:
            raise TypeError(f"{owner.__name__}: `{field.name}`: {error}") from None
        schema = properties[field.name] = dict(shapes[field.name].schema)
        if note := notes.get(field.name):
            schema.setdefault("description", note)
        schema.update(_default(field.default))
    required = [field.name for field in fields if not field.may_be_absent]

    def convert(value: Any, path: str) -> Any:
        _expect(isinstance(value, dict), path or "arguments", "an object")
        prefix = f"{path}." if path else ""
        for name in required:
            if name not in value:
                raise ValueError(f"`{prefix}{name}` is missing")
        given = (name for name in shapes if name in value)
        return make(**{name: shapes[name].convert(value[name], prefix + name) for name in given})

    return _Shape({"type": "object", "properties": properties, "required": required}, convert)


def _default(value: object) -> Schema:
    try:
        plain = json.loads(to_json(value))
    except (TypeError, ValueError):
        return {}
    return {} if plain is None else {"default": plain}


def _shape(hint: Any, within: tuple[Any, ...]) -> _Shape:
    hint = types.NoneType if hint is None else hint
    origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
    if hint in within:
        raise TypeError(f"{hint.__name__} holds itself\nhint: use `dict[str, Any]` for the inner one")
    if origin is Annotated:
        inner = _shape(arguments[0], within)
        notes = [note for note in arguments[1:] if isinstance(note, str)]
        return inner._replace(schema={**inner.schema, "description": notes[-1]}) if notes else inner
    if origin in (Required, NotRequired, getattr(typing, "ReadOnly", Required)):
        return _shape(arguments[0], within)
    if isinstance(hint, typing.NewType):
        return _shape(hint.__supertype__, within)
    if type(hint).__name__ == "TypeAliasType":
        return _shape(hint.__value__, (*within, hint))
    if hint in (Any, object):
        return _Shape({}, lambda value, _: value)
    if origin in _SCALARS:
        return _scalar(origin)
    if origin in _MOMENTS:
        form, example = _MOMENTS[origin]
        return _parsed(origin.fromisoformat, f"like {example}", format=form)
    if isinstance(origin, type) and issubclass(origin, pathlib.PurePath):
        return _parsed(origin, "a path")
    if origin is Literal:
        return _one_of(arguments)
    if isinstance(hint, enum.EnumMeta):
        return _one_of(list(hint))
    if origin in (Union, types.UnionType):
        return _union([_shape(argument, within) for argument in arguments])
    if origin is tuple and arguments and arguments[-1] is not ...:
        return _tuple([_shape(argument, within) for argument in arguments])
    if origin in (*_LISTS, *_SETS, tuple):
        make = tuple if origin is tuple else _SETS.get(origin, list)
        return _array(_shape(arguments[0] if arguments else Any, within), make)
    if origin in (dict, abc.Mapping, abc.MutableMapping) and arguments[:1] in ((), (str,), (Any,)):
        return _mapping(_shape(arguments[1] if arguments else Any, within))
    if typing.is_typeddict(hint) or dataclasses.is_dataclass(hint):
        return _record(hint, list(_fields(hint)), typing.cast(Function, hint), within)
    raise TypeError(
        f"{inspect.formatannotation(hint)} has no JSON form\nhint: use str, int, float, bool, Literal, "
        "Enum, date, datetime, Path, a dataclass, a TypedDict, or a list, dict[str, ...] or union of them"
    )


def _fields(record: Any) -> Iterator[_Field]:
    hints = _hints(record)
    if typing.is_typeddict(record):
        for name, hint in hints.items():
            # `__optional_keys__` cannot see into postponed annotations.
            mark = typing.get_origin(hint)
            is_optional = mark is not Required and name in record.__optional_keys__
            yield _Field(name, hint, is_optional or mark is NotRequired)
        return
    for field in dataclasses.fields(record):
        if field.init:
            has_value = field.default is not dataclasses.MISSING
            has_default = has_value or field.default_factory is not dataclasses.MISSING
            yield _Field(field.name, hints[field.name], has_default, field.default if has_value else None)


def _expect(fits: bool, path: str, wanted: str) -> None:
    if not fits:
        raise ValueError(f"`{path}` must be {wanted}")


def _scalar(kind: type) -> _Shape:
    def convert(value: Any, path: str) -> Any:
        # JSON has one type of number: 2.0 is an integer, and 2 a float.
        is_whole = type(value) is int or (type(value) is float and value.is_integer())
        if kind in (int, float) and is_whole:
            return kind(value)
        _expect(type(value) is kind, path, f"of type {_SCALARS[kind]}")
        return value

    return _Shape({"type": _SCALARS[kind]}, convert)


def _parsed(parse: Callable[[str], object], wanted: str, **keywords: str) -> _Shape:
    def convert(value: Any, path: str) -> Any:
        try:
            return parse(value)
        except (TypeError, ValueError):
            raise ValueError(f"`{path}` must be {wanted}") from None

    return _Shape({"type": "string", **keywords}, convert)


def _one_of(options: Collection[Any]) -> _Shape:
    values = json.loads(to_json(list(options)))
    kinds = {_SCALARS.get(type(value)) for value in values}
    # Some providers refuse an enum that has no type.
    schema = {"type": kinds.pop()} if len(kinds) == 1 and None not in kinds else {}

    def convert(value: Any, path: str) -> Any:
        for option, plain in zip(options, values, strict=True):
            if plain == value and isinstance(plain, bool) == isinstance(value, bool):
                return option
        raise ValueError(f"`{path}` must be one of {to_json(values)}")

    return _Shape({**schema, "enum": values}, convert)


def _union(shapes: list[_Shape]) -> _Shape:
    def convert(value: Any, path: str) -> Any:
        complaints = []
        for shape in shapes:
            try:
                return shape.convert(value, path)
            except ValueError as error:
                complaints.append(str(error))
        raise ValueError(", or ".join(complaints))

    return _Shape({"anyOf": [shape.schema for shape in shapes]}, convert)


def _array(item: _Shape, make: Function) -> _Shape:
    def convert(value: Any, path: str) -> Any:
        _expect(isinstance(value, list), path, "an array")
        return make(item.convert(each, f"{path}[{index}]") for index, each in enumerate(value))

    return _Shape({"type": "array", "items": item.schema}, convert)


def _tuple(items: list[_Shape]) -> _Shape:
    def convert(value: Any, path: str) -> Any:
        _expect(isinstance(value, list) and len(value) == len(items), path, f"an array of {len(items)}")
        return tuple(item.convert(value[index], f"{path}[{index}]") for index, item in enumerate(items))

    bounds = {"minItems": len(items), "maxItems": len(items)}
    return _Shape({"type": "array", "prefixItems": [item.schema for item in items], **bounds}, convert)


def _mapping(item: _Shape) -> _Shape:
    def convert(value: Any, path: str) -> Any:
        _expect(isinstance(value, dict), path, "an object")
        return {key: item.convert(each, f"{path}.{key}") for key, each in value.items()}

    return _Shape({"type": "object", "additionalProperties": item.schema or True}, convert)


_PARAMETERS = "Args|Arguments|Parameters|Params|Attributes|Keyword Args|Keyword Arguments|Other Parameters"
_TITLES = f"{_PARAMETERS}|Returns?|Yields?|Raises"
_SECTION = re.compile(rf"^(?:({_TITLES}):[ \t]*$|({_TITLES})\n-{{3,}}$|(?=:\w[^:\n]*:(?:\s|$)))", re.M)
_GOOGLE = re.compile(r"(\w+)\s*(?:\(.*?\))?\s*:(.*)", re.S)
_NUMPY = re.compile(r"(\w+(?:, *\w+)*) *(?::[^\n]*)?\n(.*)", re.S)
_SPHINX = re.compile(r":(?:param|parameter|arg|argument|key|keyword|ivar) (?:[^:]* )?(\w+):(.*)", re.S)


def _read_docstring(owner: Any) -> tuple[str, dict[str, str]]:
    """The text before the first section, and each parameter's, in Google, NumPy or Sphinx style."""
    description, *sections = _SECTION.split(inspect.cleandoc(owner.__doc__ or ""))
    notes = {}
    for google, numpy, body in zip(sections[::3], sections[1::3], sections[2::3], strict=True):
        if (google or numpy or "Args") not in _PARAMETERS.split("|"):
            continue
        for entry in _entries(body):
            if found := (_GOOGLE if google else _NUMPY if numpy else _SPHINX).match(entry):
                for name in found[1].split(","):
                    notes[name.strip()] = " ".join(found[2].split())
    return description.strip(), notes


def _entries(body: str) -> list[str]:
    """Each line at the section's own indent, with the deeper lines under it."""
    entries: list[str] = []
    lines = [(len(line) - len(line.lstrip()), line.strip()) for line in body.splitlines() if line.strip()]
    for indent, line in lines:
        if indent < lines[0][0]:
            break
        if indent == lines[0][0]:
            entries.append("")
        entries[-1] += line + "\n"
    return entries
