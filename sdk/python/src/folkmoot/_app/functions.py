"""The program's functions in their roles: how each is described to the host, and how it is called."""

import dataclasses
import functools
import inspect
import json
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from folkmoot import _registry, _schema
from folkmoot._app import models, threads, values
from folkmoot._app.calls import Callback, Handler, decode_message
from folkmoot._chat import Chat, Member
from folkmoot._roles import (
    Moment,
    Request,
    Selection,
    ToolCall,
    ToolDefinition,
    ToolError,
    Turn,
    encode_choice,
    encode_verdict,
    to_content,
)

AnyFunction = Callable[..., Any]

TIMEOUT = 60.0
"""The default for tools, selectors, hooks and conditions, in seconds."""
LONG_TIMEOUT = 600.0
"""The default for agents and models."""


@dataclass(frozen=True)
class Function:
    """A function in one role."""

    role: str
    name: str
    handler: Handler
    timeout: float | None = None
    """If this is `None`, the team's default applies."""
    details: dict[str, Any] = field(default_factory=dict)
    """What else the host must know of it."""


class Functions:
    """The functions of one team, by the keys that its description has in their place."""

    def __init__(self, timeout: float | None = None) -> None:
        self._timeout = timeout
        self._functions: dict[str, Function] = {}

    def add(self, function: Function) -> str:
        """Returns the function's key. It is the same in every process, so that a resumed team is too."""
        for key, known in self._functions.items():
            if known is function:
                return key
        # A file of scripted replies knows a selector by its key. A tool's must not hide a built-in tool.
        wanted = function.name if function.role == "selector" else f"{function.role}:{function.name}"
        key = values.unused_name(wanted, self._functions)
        self._functions[key] = function
        return key

    def _definition(self, key: str) -> dict[str, Any]:
        function = self._functions[key]
        default = LONG_TIMEOUT if function.role in ("agent", "model") else TIMEOUT
        timeout = next(it for it in (function.timeout, self._timeout, default) if it is not None)
        return {
            "key": key,
            "role": function.role,
            "name": function.name,
            "timeout": timeout,
            **function.details,
        }

    def definitions(self) -> list[dict[str, Any]]:
        return list(map(self._definition, self._functions))

    async def call(self, callback: Callback) -> object:
        return await self._functions[callback.params["key"]].handler(callback)


class Tool:
    """A function as a tool, with settings. A plain function works too, and gets the defaults.

    Args:
        function: A function or a method, sync or async. Its type hints and its docstring describe it
            to the model. With `functools.partial`, the model does not see the arguments that you fix.
        name: The default is the function's own.
        description: The default is its docstring.
        parameters: A JSON Schema to use in place of the type hints. The function then gets the
            model's arguments as plain JSON values.
        timeout: How many seconds a call may take. The default is the team's `timeout`, or 60.
    """

    def __init__(
        self,
        function: AnyFunction,
        *,
        name: str | None = None,
        description: str | None = None,
        parameters: dict[str, Any] | None = None,
        timeout: float | None = None,
    ) -> None:
        if not callable(function):
            raise TypeError(
                f"a tool is a function, a Tool, an Agent or a name, not a {type(function).__name__}"
            )
        self.function = function
        self.name = name or name_of(function)
        self._bind: Callable[[dict[str, Any]], dict[str, Any]] = dict
        self._call_parameters: list[str] = []
        documented = ""
        if parameters is None:
            plain, fixed = _unwrap(function)
            self._call_parameters = _registry.call_parameters_of(plain)
            hidden = [*fixed, *self._call_parameters]
            self._bind = _schema.binder(plain, skip=hidden)
            described = _schema.describe(plain, skip=hidden)
            parameters = described["parameters"]
            documented = described["description"]
        details = {
            "description": documented if description is None else description,
            "parameters": parameters,
        }
        self._function = Function("tool", self.name, self._handle, timeout, details)

    async def _handle(self, callback: Callback) -> object:
        params = callback.params
        try:
            arguments = self._bind(params["arguments"])
        except ValueError as error:
            raise ToolError(f"Invalid arguments: {error}") from None
        call = ToolCall(params["caller"], params["idempotency_key"], params["user"], params["session"])
        supplied = dict.fromkeys(self._call_parameters, call)
        return _content(await threads.call(self.function, **arguments, **supplied))

    def __repr__(self) -> str:
        return f"Tool({self.name!r})"


def tool(function: AnyFunction | Tool) -> Function:
    return (function if isinstance(function, Tool) else Tool(function))._function


def selector(function: AnyFunction, *, may_end: bool = True, timeout: float | None = None) -> Function:
    async def handle(callback: Callback) -> object:
        def explain(reason: str) -> None:
            callback.tell("explain", reason=str(reason))

        selection = Selection(_chat(callback), callback.params["candidates"], explain, _asker(callback))
        return encode_choice(await threads.call(function, selection))

    return Function("selector", name_of(function), handle, timeout, {"may_end": may_end})


def agent(function: AnyFunction, *, name: str | None = None, timeout: float | None = None) -> Function:
    async def handle(callback: Callback) -> object:
        def call_tool(name: str, arguments: str) -> str:
            try:
                return callback.step("call_tool", name=name, arguments=json.loads(arguments))
            except RuntimeError as error:
                raise ToolError(str(error)) from None

        params = callback.params
        tools = [ToolDefinition(*definition) for definition in params["tools"]]
        turn = Turn(
            _chat(callback), params["name"], params["instructions"], tools, _asker(callback), call_tool
        )
        message = await threads.call(function, turn)
        return "" if message is None else _content(message)

    return Function("agent", name or name_of(function), handle, timeout)


def hook(function: AnyFunction) -> Function:
    points = getattr(_unwrap(function)[0], _registry.HOOK_POINTS, None)
    if not points:
        raise TypeError(
            f'the hook `{name_of(function)}` names no points\nhint: put @folkmoot.hook("before_tool") on it'
        )

    async def handle(callback: Callback) -> object:
        params = callback.params
        moment = Moment(params["point"], _chat(callback), params["member"], params["tool"], params["texts"])
        return encode_verdict(await threads.call(function, moment))

    return Function("hook", name_of(function), handle, details={"points": points})


def message_condition(function: AnyFunction) -> Function:
    async def handle(callback: Callback) -> object:
        return bool(await threads.call(function, decode_message(callback.params["message"])))

    return Function("condition", name_of(function), handle)


def chat_condition(function: AnyFunction) -> Function:
    async def handle(callback: Callback) -> object:
        return bool(await threads.call(function, _chat(callback)))

    return Function("condition", name_of(function), handle)


def model(function: AnyFunction, name: str, timeout: float | None = None) -> Function:
    async def handle(callback: Callback) -> object:
        reply = await threads.call(function, models.decode_request(callback.params["request"]))
        if isinstance(reply, Iterator):
            reply = _in_threads(reply)
        if not isinstance(reply, AsyncIterator):
            return models.encode_reply(reply)
        fragments = []
        whole = None
        async for part in reply:
            if isinstance(part, str):
                fragments.append(part)
                callback.tell("text", text=part)
            else:
                whole = models.encode_reply(part)
        return {**(whole or {}), "text": (whole and whole["text"]) or "".join(fragments)}

    return Function("model", name, handle, timeout)


def name_of(function: AnyFunction) -> str:
    while isinstance(function, functools.partial):
        function = function.func
    return str(getattr(function, "__name__", type(function).__name__))


def _unwrap(function: AnyFunction) -> tuple[AnyFunction, list[str]]:
    """Returns the function that has the hints, and the names of the parameters that a `partial` fixes."""
    if isinstance(function, functools.partial):
        plain, fixed = _unwrap(function.func)
        given = inspect.signature(function.func).bind_partial(*function.args, **function.keywords)
        return plain, [*fixed, *given.arguments]
    return (function if hasattr(function, "__name__") else function.__call__), []  # type: ignore[operator]


def _content(result: object) -> object:
    content = to_content(result)
    return dataclasses.asdict(content) if content.images else content.text


def _chat(callback: Callback) -> Chat:
    def state() -> dict[str, Any]:
        if "state" not in callback.params:
            raise RuntimeError("a hook has no state")
        return callback.params["state"]  # type: ignore[no-any-return]

    def write(key: str, text: str) -> None:
        state()[key] = json.loads(text)
        callback.tell("set_state", key=key, value=state()[key])

    def read(key: str) -> str:
        return json.dumps(state().get(key))

    params = callback.params
    members = [Member(*member) for member in params["members"]]
    return Chat(members, tuple(callback.messages), read, write, params["user"], params["session"])


def _asker(callback: Callback) -> Callable[[Request], str]:
    def ask(request: Request) -> str:
        contents = [(role, to_content(message)) for role, message in request.messages]
        if any(content.images for _, content in contents):
            raise TypeError("in a program, a prompt has no images\nhint: the model sees those of the chat")
        messages = [(role, content.text) for role, content in contents]
        return callback.step("ask", **{**vars(request), "messages": messages})

    return ask


async def _in_threads(items: Iterator[object]) -> AsyncIterator[object]:
    end = object()
    while (item := await threads.in_thread(lambda: next(items, end))) is not end:
        yield item
