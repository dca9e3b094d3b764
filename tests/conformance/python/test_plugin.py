import json
import unittest
from urllib.error import URLError

import plugin
from folkmoot import Block, Content, Image, Narrow, Rewrite, ToolError, get_shared
from folkmoot.testing import FakeChat, FakeHttp, call_tool, capture_logs, use_settings, use_shared

IMAGE = Image.from_bytes(b"\x89PNG")


class Tools(unittest.TestCase):
    def test_a_tool_answers_or_fails(self) -> None:
        self.assertEqual(json.loads(call_tool("echo", {"text": "hi"}))["text"], "hi")
        self.assertRaisesRegex(ToolError, "^no text$", call_tool, "echo", {"text": ""})

    def test_settings(self) -> None:
        with use_settings({"mask": "*"}):
            self.assertEqual(call_tool("configured", {}), '{"mask":"*"}')

    def test_shared_state(self) -> None:
        with use_shared({"count": 1}):
            self.assertEqual(plugin.swap("count", 2), {"was": 1})
            self.assertEqual(get_shared("count"), 2)

    def test_logs(self) -> None:
        with capture_logs() as logs:
            plugin.report("hi")
        self.assertEqual(logs, [(level, "hi") for level in ("debug", "info", "warn", "error")])

    def test_http(self) -> None:
        with FakeHttp() as http:
            http.respond("gone", status=404, headers={"x-answer": "because"})
            result = plugin.send("PUT", "https://site.test/a?b=c", "é")
            self.assertRaisesRegex(URLError, "no response left", plugin.download, "https://site.test")
        self.assertEqual(result, {"status": 404, "answer": "because", "body": "gone"})
        sent = http.requests[0]
        self.assertEqual((sent.method, sent.url, sent.body), ("PUT", "https://site.test/a?b=c", "é".encode()))
        self.assertEqual(sent.headers["x-question"], "why")

    def test_an_image(self) -> None:
        with FakeHttp() as http:
            http.respond(IMAGE.to_bytes(), headers={"content-type": "image/png"})
            result = call_tool("download", {"url": "https://site.test"})
        self.assertEqual(result, Content("downloaded", [IMAGE]))


class Roles(unittest.TestCase):
    def setUp(self) -> None:
        self.chat = FakeChat(["ann", "guest"], "Begin.", images=[IMAGE], user="ada", session="s")

    def test_the_selector(self) -> None:
        self.assertEqual(plugin.choose(self.chat.selection()), "guest")
        self.chat.say("guest", "Hello.")
        self.chat.reply("0")
        self.assertEqual(plugin.choose(self.chat.selection()), Narrow(["ann"]))
        self.assertEqual(self.chat.reason, "call 2 after guest")
        self.assertEqual(self.chat.requests[0].messages, [("user", Content("Who is next?", [IMAGE]))])

    def test_the_agent(self) -> None:
        self.chat.reply("Yes.")
        turn = self.chat.turn("guest", tools=[plugin.echo])
        with capture_logs() as logs:
            said = plugin.speak(turn)
        self.assertEqual((json.loads(said.text)["text"], said.images), ("Yes.", (IMAGE,)))
        self.assertEqual(logs, [("info", "ada/s: guest has echo"), ("warn", "no text")])
        self.assertEqual(self.chat.requests[0].messages[-1], ("user", Content("c", [IMAGE])))
        self.assertRaisesRegex(ToolError, "once is enough", plugin.speak, turn)

    def test_the_hook(self) -> None:
        before = self.chat.moment("before_tool", ["please block"], member="ann", tool="echo")
        self.assertEqual(plugin.guard(before), Block("blocked for ann"))
        with use_settings({"mask": "*"}):
            after = self.chat.moment("after_tool", ["a secret"], tool="echo")
            self.assertEqual(plugin.guard(after), Rewrite(["a *"]))
