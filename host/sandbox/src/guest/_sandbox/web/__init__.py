"""Sends the HTTP libraries' requests through the host, which checks each against the granted hosts.

Only the step that opens a connection is replaced. Each library still follows redirects itself, so the
host checks every hop.
"""

from ..patching import after_import
from . import for_aiohttp, for_http_client, for_httpx


def install() -> None:
    for_http_client.install()
    after_import("urllib3.connection", for_http_client.patch_urllib3)
    after_import("httpcore", for_httpx.patch_httpcore)
    # The SDKs of OpenAI and Anthropic use this fork.
    after_import("httpcore2", for_httpx.patch_httpcore)
    after_import("aiohttp", for_aiohttp.patch)
