"""All three roles, written against the bare WIT. javascript/bare.js does the same."""

import json

from wit_world import exports
from wit_world.imports import host, log, types


def text_of(parts: list[types.Part]) -> str:
    return "".join(part.value for part in parts if isinstance(part, types.Part_Text))


class Tools(exports.Tools):
    def definitions(self) -> list[types.ToolDefinition]:
        schema = {"type": "object", "properties": {"text": {"type": "string"}}}
        return [types.ToolDefinition("shout", "Says it loudly.", json.dumps(schema), [])]

    def run(self, call: host.ToolCall) -> list[types.Part]:
        return [types.Part_Text(json.loads(call.arguments())["text"].upper())]


class Selector(exports.Selector):
    def select(self, selection: host.Selection) -> types.Choice:
        if selection.get_chat().message_count() > 2:
            return types.Choice_End()
        selection.explain("the last in line")
        return types.Choice_Speak(selection.candidates()[-1:])


class Agent(exports.Agent):
    def take_turn(self, turn: host.Turn) -> list[types.Part]:
        chat = turn.get_chat()
        count = json.loads(chat.get_state("turns") or "0") + 1
        chat.set_state("turns", json.dumps(count))
        log.info(f"turn {count}")
        request = host.ModelRequest()
        request.add_transcript()
        loud = turn.call_tool("shout", json.dumps({"text": text_of(turn.ask(request))}))
        return [types.Part_Text(f"{count}: "), *loud]
