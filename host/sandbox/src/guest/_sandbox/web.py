"""Sends urllib's requests through the host, which checks each against the granted hosts."""

import http.client
import io
import urllib.error
import urllib.request
import urllib.response
from collections.abc import Iterable
from typing import Any

from . import host_channel


class _Handler(urllib.request.AbstractHTTPHandler):
    # This comes before the handlers that need a socket. urllib still follows redirects itself, so the
    # host checks each one.
    handler_order = 400

    def http_open(self, request: urllib.request.Request) -> urllib.response.addinfourl:
        url = request.full_url
        data = request.data or b""
        if isinstance(data, io.IOBase):
            data = data.read()
        elif isinstance(data, Iterable) and not isinstance(data, bytes | bytearray | memoryview):
            data = b"".join(data)
        request_headers = [(name, str(value)) for name, value in request.header_items()]
        seconds = request.timeout if isinstance(request.timeout, int | float) else None
        fields = {"method": request.get_method(), "url": url, "headers": request_headers, "seconds": seconds}
        head, body = host_channel.call("fetch", bytes(data), **fields)  # type: ignore[arg-type]
        if "error" in head:
            raise urllib.error.URLError(head["error"])
        headers = http.client.HTTPMessage()
        for name, value in head["headers"]:
            headers[name] = value
        response = urllib.response.addinfourl(io.BytesIO(body), headers, url, head["status"])
        reason = http.client.responses.get(head["status"], "")
        vars(response).update(msg=reason, reason=reason, getheader=headers.get, getheaders=headers.items)
        return response

    https_open = http_open
    http_request = https_request = urllib.request.AbstractHTTPHandler.do_request_


def install() -> None:
    build = urllib.request.build_opener

    def build_opener(*handlers: Any) -> urllib.request.OpenerDirector:
        return build(_Handler, *handlers)

    urllib.request.build_opener = build_opener
