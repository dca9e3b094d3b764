"""Runs the codecs, which are a program of their own. `programs/convert` is the other side."""

import json
import tempfile
from pathlib import Path
from typing import Any

from .. import processes


def convert(conversion: str, data: bytes, **settings: Any) -> bytes:
    """Raises OSError if the data cannot be converted."""
    # Files are not bound by the limit on a pipe.
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "source")
        target = Path(folder, "target")
        source.write_bytes(data)
        argv = [json.dumps({"conversion": conversion, **settings}), str(source), str(target)]
        ended = processes.spawn("convert", argv, stderr="pipe")
        if ended.status != 0:
            raise OSError(ended.stderr.decode(errors="replace").strip())
        return target.read_bytes()
