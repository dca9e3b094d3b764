"""Checks request bodies against the types of the providers' own SDKs.

Its argument is a JSON file of `[api, body]` pairs. It prints a JSON list that has an error message or null
for each. The SDKs cannot do this themselves: their TypedDicts are not checked at run time, and their Pydantic
models accept unknown fields.
"""

import collections.abc
import enum
import functools
import json
import sys
import types
from pathlib import Path
from typing import Annotated, Any, Literal, NotRequired, Required, TypedDict, Union, get_args, get_origin

import ollama._types as ollama
import pydantic
from anthropic.types import message_create_params as anthropic
from google.genai import types as gemini
from openai.types.chat import completion_create_params as chat
from openai.types.responses import response_create_params as responses
from typing_extensions import get_type_hints, is_typeddict


class GeminiRequest(TypedDict, total=False):
    """The SDK has a type for each of these fields, and puts the body together in code."""

    contents: Required[list[gemini.Content]]
    systemInstruction: gemini.Content
    tools: list[gemini.Tool]
    toolConfig: gemini.ToolConfig
    generationConfig: gemini.GenerationConfig


REQUESTS: dict[str, Any] = {
    "chat": chat.CompletionCreateParams,
    "responses": responses.ResponseCreateParams,
    "anthropic": anthropic.MessageCreateParams,
    "gemini": GeminiRequest,
    "ollama": ollama.ChatRequest,
}

Property = ollama.Tool.Function.Parameters.Property

# These fields are missing or wrong in the SDKs' types. Ollama's come from its server's api/types.go.
CORRECTIONS: dict[Any, dict[str, Any]] = {
    # The SDK has dropped this field, but models before Claude 5 still accept it.
    anthropic.MessageCreateParamsStreaming: {"temperature": float},
    ollama.ChatRequest: {"messages": list[ollama.Message], "options": ollama.Options, "truncate": bool},
    ollama.Message: {"images": list[str], "tool_call_id": str},
    ollama.Message.ToolCall: {"id": str},
    Property: {"anyOf": list[Property], "properties": dict[str, Property], "required": list[str]},
}


class Mismatch(Exception):
    def __init__(self, path: str, message: str) -> None:
        super().__init__(f"{path}: {message}")
        self.path = path


def check(value: Any, hint: Any, path: str) -> None:
    origin = get_origin(hint)
    arguments = get_args(hint)
    if hint is Any or hint is object:
        return
    if origin in (Annotated, Required, NotRequired):
        check(value, arguments[0], path)
    elif origin in (Union, types.UnionType):
        check_union(value, arguments, path)
    elif origin is Literal:
        expect(
            any(type(value) is type(option) and value == option for option in arguments), value, hint, path
        )
    elif origin in (dict, collections.abc.Mapping):
        expect(isinstance(value, dict), value, hint, path)
        for name, field in value.items():
            check(field, arguments[1], f"{path}.{name}")
    elif origin is not None:
        expect(isinstance(value, list), value, hint, path)
        for index, item in enumerate(value):
            check(item, arguments[0], f"{path}.{index}")
    elif is_typeddict(hint) or issubclass(hint, pydantic.BaseModel):
        check_fields(value, hint, path)
    elif issubclass(hint, enum.Enum):
        expect(value in [member.value for member in hint], value, hint, path)
    else:
        # Bytes are sent in base64.
        kinds = {float: (int, float), bytes: (str,)}.get(hint, (hint,))
        expect(type(value) in kinds, value, hint, path)


def check_union(value: Any, options: tuple[Any, ...], path: str) -> None:
    mismatches = []
    for option in options:
        try:
            return check(value, option, path)
        except Mismatch as mismatch:
            mismatches.append(mismatch)
    # The intended option is probably the one that failed deepest, and not on its tag.
    raise max(mismatches, key=lambda it: (it.path.count("."), not it.path.endswith((".type", ".role"))))


def check_fields(value: Any, record: Any, path: str) -> None:
    expect(isinstance(value, dict), value, record, path)
    hints, required = fields(record)
    if missing := required - value.keys():
        raise Mismatch(path, f"{record.__name__} needs {sorted(missing)}")
    for name, field in value.items():
        if name not in hints:
            raise Mismatch(f"{path}.{name}", f"{record.__name__} has no such field")
        check(field, hints[name], f"{path}.{name}")


@functools.cache
def fields(record: Any) -> tuple[dict[str, Any], set[str]]:
    """Returns the type of each field by its name in JSON, and the names of those that are required."""
    if is_typeddict(record):
        hints = get_type_hints(record, include_extras=True)
        required = {name for name, hint in hints.items() if get_origin(hint) is Required}
    else:
        record.model_rebuild()
        named = {field.alias or name: field for name, field in record.model_fields.items()}
        hints = {name: field.annotation for name, field in named.items()}
        required = {name for name, field in named.items() if field.is_required()}
    return hints | CORRECTIONS.get(record, {}), required


def expect(fits: bool, value: Any, hint: Any, path: str) -> None:
    if not fits:
        raise Mismatch(path, f"{json.dumps(value):.80} is no {hint!s:.200}")


def find_mismatch(api: str, body: Any) -> str | None:
    try:
        check(body, REQUESTS[api], api)
    except Mismatch as mismatch:
        return str(mismatch)
    return None


if __name__ == "__main__":
    print(json.dumps([find_mismatch(api, body) for api, body in json.loads(Path(sys.argv[1]).read_bytes())]))
