import unittest

from folkmoot import ToolCall, ToolError, settings, tool
from folkmoot.testing import FakeChat, Request, call_tool, tools, use_settings


@tool
def greet(name: str, call: ToolCall) -> str:
    """Greets."""
    return f"{settings()['greeting']}, {name}, from {call.caller}"


class Tools(unittest.TestCase):
    def test_the_call_is_supplied_and_hidden_from_the_model(self) -> None:
        self.assertEqual(list(tools()[0].parameters["properties"]), ["name"])
        with use_settings({"greeting": "Hi"}):
            self.assertEqual(call_tool("greet", {"name": "bob"}, ToolCall("ann")), "Hi, bob, from ann")

    def test_failures_are_as_a_model_is_told(self) -> None:
        self.assertRaisesRegex(ToolError, "^KeyError: 'greeting'", call_tool, "greet", {"name": "bob"})
        self.assertRaisesRegex(ToolError, "^Invalid arguments: `name`", call_tool, "greet", {})
        self.assertRaisesRegex(ToolError, "no tool `wave`", call_tool, "wave", {})

    def test_what_cannot_work_is_refused_at_once(self) -> None:
        async def wait() -> None: ...

        self.assertRaisesRegex(TypeError, "two tools named `greet`", tool, greet)
        self.assertRaisesRegex(TypeError, "async", tool, wait)


class Agents(unittest.TestCase):
    def test_a_turn_has_its_model_tools_and_state(self) -> None:
        def add(a: int, b: int) -> int:
            return a + b

        chat = FakeChat(["ann"], "Begin.")
        chat.reply("Yes.")
        turn = chat.turn("ann", instructions="Be brief.", tools=[add])
        self.assertEqual(turn.ask("Well?", tools=True), "Yes.")
        self.assertEqual(chat.requests, [Request("Be brief.", True, [("user", "Well?")], True)])
        self.assertEqual(turn.call_tool("add", {"a": 2, "b": 3}), "5")
        for kept, read in [(0, 0), ((1, 2), [1, 2]), (None, "absent")]:
            turn.chat.set_state("key", kept)
            self.assertEqual(chat.turn("ann").chat.get_state("key", "absent"), read)
