"""Adds the `folkmoot` command to the wheel, and names the platform that it runs on.

The command is the file that FOLKMOOT_WHEEL_BINARY names. Without that, Cargo builds it for this
machine, which is what `pip install` from a checkout or a git URL does.
"""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class AddCommand(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        binary = os.environ.get("FOLKMOOT_WHEEL_BINARY") or _build(self.root)
        build_data["shared_scripts"][binary] = "folkmoot"
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{_platform(Path(binary))}"


def _build(root: str) -> str:
    if not shutil.which("cargo"):
        sys.exit("building Folkmoot from its source needs Rust\nhint: install it with rustup, or use a wheel")
    command = ["cargo", "build", "--locked", "--release", "--message-format", "json-render-diagnostics"]
    messages = map(json.loads, subprocess.check_output(command, cwd=root).splitlines())
    return next(str(message["executable"]) for message in messages if message.get("executable"))


def _platform(binary: Path) -> str:
    """On Linux, the tag has the newest glibc that the binary needs, so it cannot claim too much."""
    if sys.platform == "darwin":
        return f"macosx_11_0_{platform.machine()}"
    versions = re.findall(rb"\0GLIBC_2\.(\d+)", binary.read_bytes())
    if not versions:
        return f"linux_{platform.machine()}"
    # Packed relocations need 2.36, and are marked by a name rather than by that number.
    is_packed = b"\0GLIBC_ABI_DT_RELR\0" in binary.read_bytes()
    return f"manylinux_2_{max(*map(int, versions), 36 if is_packed else 17)}_{platform.machine()}"
