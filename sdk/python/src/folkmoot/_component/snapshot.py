"""Prepares the interpreter around the plugin's import. Every call starts from the memory that this leaves.

A component contains only the modules that were imported during its build, and no files. So whatever
a library would load on first use is loaded here.
"""

import codecs
import gc
import importlib
import sys
from typing import NoReturn

from folkmoot import _host
from folkmoot._component import call, event_loop, randomness, sources
from folkmoot._web import for_http_client, for_httpx

_CODECS = ("ascii", "cp1252", "idna", "latin-1", "punycode", "unicode-escape", "utf-8-sig", "utf-16")


def before_import() -> None:
    _host.read_settings = _refuse_settings
    randomness.track_generators()
    sources.find_project()
    event_loop.install()
    for_http_client.install()
    # `traceback` needs `ast` and `unicodedata` to underline a part of a line.
    for name in ("_strptime", "ast", "unicodedata"):
        importlib.import_module(name)
    for name in _CODECS:
        codecs.lookup(name)


def after_import() -> None:
    sources.keep_lines()
    if urllib3 := sys.modules.get("urllib3.connection"):
        for_http_client.patch_urllib3(urllib3)
    if requests := sys.modules.get("requests.adapters"):
        # This looks for the file of root certificates. The host checks each server against its own.
        requests.HTTPAdapter.cert_verify = lambda *_: None
    if httpx := sys.modules.get("httpx"):
        for_httpx.patch_httpcore(importlib.import_module("httpcore"))
        httpx.Client().close()
        for name in ("httpcore._backends.anyio", "anyio._backends._asyncio"):
            importlib.import_module(name)


def finish() -> None:
    """Does all that is the same for every call. Each page of memory that a call writes has to be copied."""
    randomness.stop_tracking()
    call.connect()
    gc.collect()
    gc.freeze()


def _refuse_settings() -> NoReturn:
    raise RuntimeError("there are no settings while a plugin is built\nhint: read them inside a function")
