import unittest
import unittest.mock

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

    def test_a_failure_has_the_text_that_a_model_would_receive(self) -> None:
        self.assertRaisesRegex(ToolError, "^KeyError: 'greeting'", call_tool, "greet", {"name": "bob"})
        self.assertRaisesRegex(ToolError, "^Invalid arguments: `name`", call_tool, "greet", {})
        self.assertRaisesRegex(ToolError, "no tool `wave`", call_tool, "wave", {})

    @unittest.mock.patch("folkmoot._registry.is_plugin", True)
    def test_in_a_plugin_a_duplicate_tool_is_refused_when_it_is_declared(self) -> None:
        self.assertRaisesRegex(TypeError, "two tools named `greet`", tool, greet)


class Selectors(unittest.TestCase):
    def test_a_selector_gets_the_scripted_replies(self) -> None:
        chat = FakeChat(["ann", "bob"], "Begin.")
        chat.reply("bob")
        selection = chat.selection()
        self.assertEqual(selection.ask("Who?", instructions="Name one."), "bob")
        self.assertEqual(chat.requests, [Request("Name one.", True, [("user", "Who?")], False)])
        self.assertRaisesRegex(RuntimeError, "no reply left", selection.ask)
        self.assertRaisesRegex(ValueError, "not 'system'", selection.ask, [("system", "Who?")])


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
        for stored, expected in [(0, 0), ((1, 2), [1, 2]), (None, "absent")]:
            turn.chat.set_state("key", stored)
            self.assertEqual(chat.turn("ann").chat.get_state("key", "absent"), expected)
