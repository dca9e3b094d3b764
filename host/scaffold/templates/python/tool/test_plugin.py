import unittest

from folkmoot import ToolError
from plugin import shout


class Shout(unittest.TestCase):
    def test_it_shouts(self) -> None:
        self.assertEqual(shout("ha", times=2), "HAHA")
        self.assertRaises(ToolError, shout, "")
