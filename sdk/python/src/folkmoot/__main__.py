"""`python -m folkmoot` runs the command, even if the environment's scripts are not on the PATH."""

import os
import sys

from folkmoot._app import binary

if __name__ == "__main__":
    os.execv(binary.find(), ["folkmoot", *sys.argv[1:]])
