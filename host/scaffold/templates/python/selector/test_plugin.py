import unittest

from folkmoot.testing import FakeChat
from plugin import choose


class Choose(unittest.TestCase):
    def test_the_one_named_speaks(self) -> None:
        chat = FakeChat(["ann", "bob", "cy"], "Begin.")
        self.assertIsNone(choose(chat.selection()))
        chat.say("ann", "Over to cy.")
        self.assertEqual(choose(chat.selection()), "cy")
