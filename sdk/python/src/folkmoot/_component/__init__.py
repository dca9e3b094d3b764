"""Implements the interfaces that a built plugin exports.

This package can be imported only in a component, where componentize-py provides `wit_world`. That
leaves out the types of the roles that a plugin lacks, so annotations are never evaluated here.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from wit_world.imports import folkmoot_plugin_types as types
from wit_world.imports import host

from folkmoot import _host, _registry
from folkmoot._component import convert
from folkmoot._component.call import call_plugin, refuse_state
from folkmoot._roles import ToolCall, to_content
from folkmoot._schema import to_json

if TYPE_CHECKING:
    from wit_world.imports import moments


class Tools:
    def definitions(self) -> list[types.ToolDefinition]:
        definitions = (tool.definition for tool in _registry.tools.values())
        return [
            types.ToolDefinition(definition.name, definition.description, to_json(definition.parameters), [])
            for definition in definitions
        ]

    def run(self, call: host.ToolCall) -> list[types.Part]:
        tool_call = ToolCall(call.caller(), call.idempotency_key(), call.user(), call.session())
        return call_plugin(
            lambda: convert.parts(_registry.run_tool(call.name(), call.arguments(), tool_call))
        )


class Selector:
    def select(self, selection: host.Selection) -> types.Choice:
        return call_plugin(
            lambda: convert.choice(_registry.run_role("selector", convert.selection(selection)))
        )


class Agent:
    def take_turn(self, turn: host.Turn) -> list[types.Part]:
        def speak() -> list[types.Part]:
            message = _registry.run_role("agent", convert.turn(turn))
            return convert.parts(to_content("" if message is None else message))

        return call_plugin(speak)


class Hook:
    def points(self) -> list[types.Point]:
        return [types.Point[point.upper()] for point in _registry.hook_points]

    def intercept(self, point: types.Point, moment: moments.Moment) -> types.Verdict:
        _host.read_shared = _host.write_shared = refuse_state
        return call_plugin(lambda: convert.verdict(_registry.run_role("hook", convert.moment(point, moment))))
