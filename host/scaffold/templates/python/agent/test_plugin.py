import unittest

from folkmoot.testing import FakeChat
from plugin import take_turn


class TakeTurn(unittest.TestCase):
    def test_it_numbers_its_answers(self) -> None:
        chat = FakeChat(["ann"], "Begin.")
        chat.reply("Yes.")
        chat.reply("No.")
        self.assertEqual(take_turn(chat.turn("ann")), "1. Yes.")
        self.assertEqual(take_turn(chat.turn("ann")), "2. No.")
