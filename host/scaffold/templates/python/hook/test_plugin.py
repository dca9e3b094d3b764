import unittest

from folkmoot import Block
from folkmoot.testing import FakeChat
from plugin import guard


class Guard(unittest.TestCase):
    def test_only_a_drop_is_blocked(self) -> None:
        chat = FakeChat(["ann"], "Begin.")
        self.assertIsNone(guard(chat.moment("before_tool", ['{"sql": "SELECT 1"}'])))
        self.assertIsInstance(guard(chat.moment("before_tool", ['{"sql": "drop table users"}'])), Block)
