"""Turns a function into a tool: its signature into a JSON Schema, and JSON into its arguments.

The code sandbox runs this file too, so it may import only the standard library, and must stay one
file. It has four parts: writing values as JSON, reading type hints, reading pydantic's types, and
reading docstrings.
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
import warnings
from collections import abc
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Annotated, Any, Literal, NamedTuple, Union

Function = Callable[..., Any]
Schema = dict[str, Any]


def describe(function: Function, *, skip: Collection[str] = ()) -> dict[str, Any]:
    """Returns the function's name, description and parameter schema, without the parameters in `skip`.

    Raises TypeError if the type of a parameter cannot be written as JSON.
    """
    description = _parse_docstring(function).description
    parameters = _signature_type(function, skip).schema
    if definitions := _take_definitions(parameters):
        parameters["$defs"] = definitions
    return {"name": function.__name__, "description": description, "parameters": parameters}


def bind(function: Function, arguments: dict[str, Any], *, skip: Collection[str] = ()) -> dict[str, Any]:
    """Converts JSON arguments to keyword arguments of the types that the function declares.

    Raises ValueError, with the argument's name, if one is missing or has the wrong type.
    """
    return binder(function, skip=skip)(arguments)


def binder(function: Function, *, skip: Collection[str] = ()) -> Callable[[dict[str, Any]], dict[str, Any]]:
    """Returns `bind` for one function, so that its signature is read only once."""
    convert = _signature_type(function, skip).convert
    return lambda arguments: convert(arguments, "")


def describe_type(hint: Any) -> tuple[Schema, Callable[[Any], Any]]:
    """Returns a type's schema, and a function that converts JSON to that type."""
    schema, convert = _json_type(hint, enclosing=())
    if definitions := _take_definitions(schema):
        schema["$defs"] = definitions
    return schema, lambda value: convert(value, "output")


def to_text(result: object) -> str:
    """Returns a string, or a value such as a date that JSON writes as one, unquoted. The rest is JSON."""
    value = _to_json_value(result)
    return value if isinstance(value, str) else _dump(value)


def to_json(value: object) -> str:
    """Writes a value as JSON.

    NaN usually marks a missing value, so it becomes null. An infinity raises ValueError.
    """
    return _dump(_to_json_value(value))


# Writing values as JSON


def _dump(json_value: object) -> str:
    return json.dumps(json_value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))


def _to_json_value(value: Any) -> object:
    """Converts a value, and everything inside it, to the types that the `json` module writes."""
    if isinstance(value, enum.Enum):
        return _to_json_value(value.value)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return None if math.isnan(value) else value
    if isinstance(value, Mapping):
        return _to_json_object(value.items())
    if isinstance(value, list | tuple | Iterator):
        return [_to_json_value(item) for item in value]
    if isinstance(value, abc.Set):
        # Sets are sorted because their own order changes from one process to the next.
        return sorted(map(_to_json_value, value), key=_dump)
    return _to_json_value(_simplify(value))


def _to_json_object(pairs: Iterable[tuple[object, object]]) -> dict[str, object]:
    members: dict[str, object] = {}
    for key, value in pairs:
        name = to_text(key)
        if name in members:
            raise ValueError(f"two keys or columns are named `{name}`\nhint: rename one")
        members[name] = _to_json_value(value)
    return members


def _simplify(value: Any) -> object:
    """Converts a library's type to a simpler one. The values inside it are left to the caller."""
    if pydantic := sys.modules.get("pydantic"):
        if isinstance(value, pydantic.BaseModel) and hasattr(value, "model_dump"):
            return value.model_dump(mode="json")
        if isinstance(value, pydantic.AnyUrl):
            return str(value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, decimal.Decimal):
        # A float would lose digits.
        return None if value.is_nan() else str(value)
    if isinstance(value, pathlib.PurePath):
        return str(value)
    if pandas := sys.modules.get("pandas"):
        if value is pandas.NA or value is pandas.NaT:
            return None
        if isinstance(value, pandas.Period | pandas.Interval):
            return str(value)
        if isinstance(value, pandas.DataFrame):
            return _data_frame_rows(value)
        if isinstance(value, pandas.Series) and not value.index.is_unique:
            return value.items()
    # These methods cover dates and times, a pandas Series, and NumPy's numbers and arrays.
    # `to_dict` comes before `tolist`, which would drop the labels of a Series.
    for method in ("isoformat", "to_dict", "tolist"):
        if hasattr(value, method):
            return getattr(value, method)()
    raise TypeError(f"a {type(value).__name__} has no JSON form")


def _data_frame_rows(frame: Any) -> list[dict[str, object]]:
    """Returns an object for each row. The index becomes a column, unless it only numbers the rows."""
    if frame.index.names != [None] or frame.index.dtype.kind not in "iu":
        frame = frame.reset_index(allow_duplicates=True)
    rows = frame.itertuples(index=False, name=None)
    return [_to_json_object(zip(frame.columns, row, strict=True)) for row in rows]


# Reading type hints


class _JsonType(NamedTuple):
    """How one Python type is described to a model, and how it is read from JSON."""

    schema: Schema
    convert: Callable[[Any, str], Any]
    """Converts a JSON value. The second argument is the value's path, which errors quote."""


class _Field(NamedTuple):
    """A function's parameter, or a field of a dataclass or a TypedDict."""

    name: str
    hint: Any
    is_optional: bool
    default: Any = None
    make_default: Callable[[], Any] | None = None
    """Makes the value of a field that is left out, if its owner would not."""


class _DateFormat(NamedTuple):
    name: str
    """The value of JSON Schema's `format` keyword."""
    example: str


_SCALARS = {str: "string", bool: "boolean", int: "integer", float: "number", types.NoneType: "null"}
_LISTS = (list, abc.Sequence, abc.MutableSequence, abc.Collection, abc.Iterable)
_SETS = {set: set, frozenset: frozenset, abc.Set: frozenset, abc.MutableSet: set}
_DATES = {
    datetime.date: _DateFormat("date", "2025-01-31"),
    datetime.datetime: _DateFormat("date-time", "2025-01-31T09:30:00Z"),
}


def _signature_type(function: Function, skip: Collection[str]) -> _JsonType:
    hints = type_hints(function)
    fields = []
    for name, parameter in inspect.signature(function).parameters.items():
        if name in skip or parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        if parameter.kind is parameter.POSITIONAL_ONLY:
            raise TypeError(f"{function.__name__}: `{name}` is positional-only\nhint: remove the `/`")
        has_default = parameter.default is not parameter.empty
        default = parameter.default if has_default else None
        fields.append(_with_pydantic_default(_Field(name, hints.get(name, Any), has_default, default)))
    return _object_type(function, fields, construct=dict, enclosing=())


def _json_type(hint: Any, enclosing: tuple[Any, ...]) -> _JsonType:
    """Reads one type hint. `enclosing` lists the types around it, so that recursion is noticed."""
    if hint is None:
        hint = types.NoneType
    origin = typing.get_origin(hint) or hint
    arguments = typing.get_args(hint)
    if hint in enclosing:
        raise TypeError(f"{hint.__name__} holds itself\nhint: use `dict[str, Any]` for the inner one")
    if origin is Annotated:
        has_constraints = any(map(_is_pydantic_metadata, arguments[1:]))
        inner = _pydantic_type(hint) if has_constraints else _json_type(arguments[0], enclosing)
        descriptions = [argument for argument in arguments[1:] if isinstance(argument, str)]
        if not descriptions:
            return inner
        return _JsonType({**inner.schema, "description": descriptions[-1]}, inner.convert)
    if _qualifier(hint):
        return _json_type(arguments[0], enclosing)
    if isinstance(hint, typing.NewType):
        return _json_type(hint.__supertype__, enclosing)
    if type(hint).__name__ == "TypeAliasType":
        return _json_type(hint.__value__, (*enclosing, hint))
    if hint in (Any, object):
        return _JsonType({}, lambda value, _: value)
    if hasattr(origin, "__get_pydantic_core_schema__") or hasattr(origin, "__pydantic_validator__"):
        return _pydantic_type(hint)
    if origin in _SCALARS:
        return _scalar_type(origin)
    if origin in _DATES:
        date_format = _DATES[origin]
        return _string_type(
            lambda text: _parse_date(origin, text), f"like {date_format.example}", format=date_format.name
        )
    if isinstance(origin, type) and issubclass(origin, pathlib.PurePath):
        return _string_type(origin, "a path")
    if origin is Literal:
        return _enum_type(arguments)
    if isinstance(hint, enum.EnumMeta):
        return _enum_type(list(hint))
    if origin in (Union, types.UnionType):
        return _union_type([_json_type(argument, enclosing) for argument in arguments])
    if origin is tuple and arguments and arguments[-1] is not ...:
        return _tuple_type([_json_type(argument, enclosing) for argument in arguments])
    if origin in (*_LISTS, *_SETS, tuple):
        construct = tuple if origin is tuple else _SETS.get(origin, list)
        return _array_type(_json_type(arguments[0] if arguments else Any, enclosing), construct)
    if origin in (dict, abc.Mapping, abc.MutableMapping) and (not arguments or arguments[0] in (str, Any)):
        return _mapping_type(_json_type(arguments[1] if arguments else Any, enclosing))
    if isinstance(hint, type) and hasattr(hint, "__optional_keys__"):
        return _object_type(hint, list(_typed_dict_fields(hint)), hint, enclosing)
    if dataclasses.is_dataclass(hint):
        return _object_type(hint, list(_dataclass_fields(hint)), typing.cast(Function, hint), enclosing)
    raise TypeError(
        f"{inspect.formatannotation(hint)} has no JSON form\nhint: use str, int, float, bool, Literal, "
        "Enum, date, datetime, Path, a dataclass, a TypedDict, a pydantic model, or a list, dict[str, ...] "
        "or union of them"
    )


def type_hints(owner: Any) -> dict[str, Any]:
    """Returns the evaluated hints of a function or a class. Raises TypeError if one is not defined."""
    try:
        return typing.get_type_hints(owner, include_extras=True)
    except NameError as error:
        raise TypeError(f"{owner.__name__}: {error}\nhint: define it at the top of the module") from None


def _qualifier(hint: Any) -> str | None:
    """Returns the name of a TypedDict's qualifier. Before Python 3.11 they come from `typing_extensions`."""
    name = getattr(typing.get_origin(hint), "_name", None)
    return name if name in ("Required", "NotRequired", "ReadOnly") else None


def _parse_date(date_type: type[datetime.date], text: str) -> datetime.date:
    # Python 3.10 does not know `Z`.
    return date_type.fromisoformat(re.sub("Z$", "+00:00", text))


def _typed_dict_fields(typed_dict: Any) -> Iterator[_Field]:
    for name, hint in type_hints(typed_dict).items():
        # `__optional_keys__` misses a `Required` or `NotRequired` in an annotation that is a string.
        qualifier = _qualifier(hint)
        if qualifier in ("Required", "NotRequired"):
            yield _Field(name, hint, is_optional=qualifier == "NotRequired")
        else:
            yield _Field(name, hint, is_optional=name in typed_dict.__optional_keys__)


def _dataclass_fields(dataclass: Any) -> Iterator[_Field]:
    hints = type_hints(dataclass)
    for field in dataclasses.fields(dataclass):
        if not field.init:
            continue
        if field.default is not dataclasses.MISSING:
            yield _Field(field.name, hints[field.name], is_optional=True, default=field.default)
        else:
            has_factory = field.default_factory is not dataclasses.MISSING
            yield _Field(field.name, hints[field.name], is_optional=has_factory)


def _object_type(
    owner: Any, fields: list[_Field], construct: Function, enclosing: tuple[Any, ...]
) -> _JsonType:
    """Describes the fields of `owner`, a function or a class. `construct` takes them as keywords."""
    descriptions = _parse_docstring(owner).parameters
    field_types = {}
    properties = {}
    for field in fields:
        try:
            field_types[field.name] = _json_type(field.hint, (*enclosing, owner))
        except TypeError as error:
            raise TypeError(f"{owner.__name__}: `{field.name}`: {error}") from None
        schema = dict(field_types[field.name].schema)
        if description := descriptions.get(field.name):
            schema.setdefault("description", description)
        schema.update(_default_keyword(field.default))
        properties[field.name] = schema
    required = [field.name for field in fields if not field.is_optional]

    def convert(value: Any, path: str) -> Any:
        _require(isinstance(value, dict), path or "arguments", "an object")
        prefix = f"{path}." if path else ""
        for name in required:
            if name not in value:
                raise ValueError(f"`{prefix}{name}` is missing")
        present = [name for name in field_types if name in value]
        defaults = {field.name: field.make_default() for field in fields if field.make_default}
        given = {name: field_types[name].convert(value[name], prefix + name) for name in present}
        return construct(**(defaults | given))

    return _JsonType({"type": "object", "properties": properties, "required": required}, convert)


def _default_keyword(default: object) -> Schema:
    """Returns the schema's `default` keyword, or nothing if the default is null or is not JSON."""
    try:
        value = json.loads(to_json(default))
    except (TypeError, ValueError):
        return {}
    return {} if value is None else {"default": value}


def _scalar_type(python_type: type) -> _JsonType:
    def convert(value: Any, path: str) -> Any:
        # JSON has only one type of number, so 2.0 is a valid int and 2 is a valid float.
        is_whole = type(value) is int or (type(value) is float and value.is_integer())
        if python_type in (int, float) and is_whole:
            return python_type(value)
        _require(type(value) is python_type, path, f"of type {_SCALARS[python_type]}")
        return value

    return _JsonType({"type": _SCALARS[python_type]}, convert)


def _string_type(parse: Callable[[str], object], expected: str, **keywords: str) -> _JsonType:
    """Describes a type that JSON holds as a string. `keywords` are added to its schema."""

    def convert(value: Any, path: str) -> Any:
        try:
            return parse(value)
        except (TypeError, ValueError):
            raise ValueError(f"`{path}` must be {expected}") from None

    return _JsonType({"type": "string", **keywords}, convert)


def _enum_type(options: Collection[Any]) -> _JsonType:
    json_values = json.loads(to_json(list(options)))
    type_names = {_SCALARS.get(type(json_value)) for json_value in json_values}
    # Some providers refuse an enum that has no type.
    schema = {"type": type_names.pop()} if len(type_names) == 1 and None not in type_names else {}

    def convert(value: Any, path: str) -> Any:
        for option, json_value in zip(options, json_values, strict=True):
            # In Python, True equals 1. In JSON it does not.
            if json_value == value and isinstance(json_value, bool) == isinstance(value, bool):
                return option
        raise ValueError(f"`{path}` must be one of {to_json(json_values)}")

    return _JsonType({**schema, "enum": json_values}, convert)


def _union_type(alternatives: list[_JsonType]) -> _JsonType:
    def convert(value: Any, path: str) -> Any:
        errors = []
        for alternative in alternatives:
            try:
                return alternative.convert(value, path)
            except ValueError as error:
                errors.append(str(error))
        raise ValueError(", or ".join(errors))

    return _JsonType({"anyOf": [alternative.schema for alternative in alternatives]}, convert)


def _array_type(item_type: _JsonType, construct: Function) -> _JsonType:
    def convert(value: Any, path: str) -> Any:
        _require(isinstance(value, list), path, "an array")
        return construct(item_type.convert(item, f"{path}[{index}]") for index, item in enumerate(value))

    return _JsonType({"type": "array", "items": item_type.schema}, convert)


def _tuple_type(item_types: list[_JsonType]) -> _JsonType:
    length = len(item_types)

    def convert(value: Any, path: str) -> Any:
        _require(isinstance(value, list) and len(value) == length, path, f"an array of {length}")
        return tuple(item_types[index].convert(item, f"{path}[{index}]") for index, item in enumerate(value))

    items = [item_type.schema for item_type in item_types]
    return _JsonType({"type": "array", "prefixItems": items, "minItems": length, "maxItems": length}, convert)


def _mapping_type(value_type: _JsonType) -> _JsonType:
    def convert(value: Any, path: str) -> Any:
        _require(isinstance(value, dict), path, "an object")
        return {key: value_type.convert(item, f"{path}.{key}") for key, item in value.items()}

    return _JsonType({"type": "object", "additionalProperties": value_type.schema or True}, convert)


def _require(is_valid: bool, path: str, expected: str) -> None:
    if not is_valid:
        raise ValueError(f"`{path}` must be {expected}")


# Reading pydantic's types. A hint can have one only if pydantic has been imported.

# The keywords of JSON Schema whose values map names to schemas, and those whose values are data.
_SCHEMA_MAPS = ("properties", "patternProperties", "$defs")
_DATA_KEYWORDS = ("const", "default", "enum", "examples")


def _is_pydantic_metadata(value: object) -> bool:
    package = type(value).__module__.partition(".")[0]
    return package in ("pydantic", "annotated_types") and "pydantic" in sys.modules


def _is_pydantic_field(value: object) -> bool:
    return _is_pydantic_metadata(value) and hasattr(value, "is_required")


def _with_pydantic_default(field: _Field) -> _Field:
    """Reads a default that is in a `Field`, as in `days: int = Field(1)` or `Annotated[int, Field(1)]`."""
    hint = field.hint
    if _is_pydantic_field(field.default):
        hint = Annotated[hint, field.default]
    elif field.is_optional:
        return field
    metadata = filter(_is_pydantic_field, getattr(hint, "__metadata__", ()))
    info: Any = next((info for info in metadata if not info.is_required()), None)
    if info is None:
        return _Field(field.name, hint, is_optional=False)
    default = None if info.default_factory else info.default
    return _Field(field.name, hint, True, default, lambda: info.get_default(call_default_factory=True))


def _pydantic_type(hint: Any) -> _JsonType:
    pydantic = sys.modules["pydantic"]
    try:
        with warnings.catch_warnings():
            # Outside a model, pydantic warns that it ignores a field's default.
            warnings.simplefilter("ignore")
            adapter = pydantic.TypeAdapter(hint)
            schema = adapter.json_schema()
    except pydantic.PydanticUserError as error:
        raise TypeError(error.message) from None

    def convert(value: Any, path: str) -> Any:
        try:
            # From JSON, even a strict model takes a string for a date or an enum.
            return adapter.validate_json(_dump(value))
        except pydantic.ValidationError as error:
            problems = (
                f"`{'.'.join(map(str, (path, *item['loc'])))}`: {item['msg']}" for item in error.errors()
            )
            raise ValueError("; ".join(problems)) from None

    return _JsonType(_inline_references(schema), convert)


def _inline_references(root: Schema) -> Schema:
    """Writes each model where it is used, and drops pydantic's titles. Models read that more easily.

    A model that holds itself stays in `$defs`.
    """
    definitions = root.pop("$defs", {})
    recursive: set[str] = set()

    def inline(node: Any, enclosing: tuple[str, ...]) -> Any:
        if isinstance(node, list):
            return [inline(item, enclosing) for item in node]
        if not isinstance(node, dict):
            return node
        name = node.get("$ref", "").removeprefix("#/$defs/")
        if name in enclosing:
            recursive.add(name)
        elif name in definitions:
            siblings = {key: value for key, value in node.items() if key != "$ref"}
            return inline(definitions[name] | siblings, (*enclosing, name))
        result = {}
        for key, value in node.items():
            if key in _SCHEMA_MAPS:
                result[key] = {member: inline(schema, enclosing) for member, schema in value.items()}
            elif key in _DATA_KEYWORDS:
                result[key] = value
            # A discriminator refers to definitions, and only repeats what their `const` fields say.
            elif key not in ("title", "discriminator"):
                result[key] = inline(value, enclosing)
        return result

    schema: Schema = inline(root, ())
    kept: Schema = {}
    while missing := recursive - kept.keys():
        name = min(missing)
        kept[name] = inline(definitions[name], (name,))
    return schema | {"$defs": kept} if kept else schema


def _take_definitions(node: Any) -> Schema:
    """Removes and returns every `$defs` in a schema, since a reference is resolved from the root."""
    definitions: Schema = node.pop("$defs", {}) if isinstance(node, dict) else {}
    children = node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
    for child in children:
        definitions.update(_take_definitions(child))
    return definitions


# Reading docstrings


class _Docstring(NamedTuple):
    description: str
    """The text before the first section."""
    parameters: dict[str, str]
    """The description of each parameter or field, by its name."""


_PARAMETER_TITLES = (
    "Args",
    "Arguments",
    "Parameters",
    "Params",
    "Attributes",
    "Keyword Args",
    "Keyword Arguments",
    "Other Parameters",
)
_TITLE = "|".join([*_PARAMETER_TITLES, "Returns?", "Yields?", "Raises"])
# A section starts at a Google title (group 1), at a NumPy title (group 2), or before a Sphinx field.
_SECTION_START = re.compile(rf"^(?:({_TITLE}):[ \t]*$|({_TITLE})\n-{{3,}}$|(?=:\w[^:\n]*:(?:\s|$)))", re.M)
# In each of these, group 1 has the names and group 2 their description.
_GOOGLE_ENTRY = re.compile(r"(\w+)\s*(?:\(.*?\))?\s*:(.*)", re.S)
_NUMPY_ENTRY = re.compile(r"(\w+(?:, *\w+)*) *(?::[^\n]*)?\n(.*)", re.S)
_SPHINX_ENTRY = re.compile(r":(?:param|parameter|arg|argument|key|keyword|ivar) (?:[^:]* )?(\w+):(.*)", re.S)


def _parse_docstring(owner: Any) -> _Docstring:
    """Parses a docstring in the Google, NumPy or Sphinx style."""
    description, *sections = _SECTION_START.split(inspect.cleandoc(owner.__doc__ or ""))
    parameters = {}
    # `split` returns three items for each section: the pattern's two groups, and the text after them.
    for google_title, numpy_title, body in zip(sections[::3], sections[1::3], sections[2::3], strict=True):
        if google_title in _PARAMETER_TITLES:
            pattern = _GOOGLE_ENTRY
        elif numpy_title in _PARAMETER_TITLES:
            pattern = _NUMPY_ENTRY
        elif not google_title and not numpy_title:
            pattern = _SPHINX_ENTRY
        else:
            continue
        for entry in _section_entries(body):
            if match := pattern.match(entry):
                for name in match[1].split(","):
                    parameters[name.strip()] = " ".join(match[2].split())
    return _Docstring(description.strip(), parameters)


def _section_entries(body: str) -> list[str]:
    """Splits a section into entries. Each is a line at the section's indent, and the deeper lines below."""
    entries: list[str] = []
    lines = [line for line in body.splitlines() if line.strip()]
    for line in lines:
        if _indent(line) < _indent(lines[0]):
            break
        if _indent(line) == _indent(lines[0]):
            entries.append("")
        entries[-1] += line.strip() + "\n"
    return entries


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
