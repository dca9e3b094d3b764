"""Sends a request through `wasi:http`. The host checks it against the granted hosts."""

import contextlib
import urllib.parse

from componentize_py_types import Err, Ok
from wit_world.imports import monotonic_clock, outgoing_handler, poll, streams
from wit_world.imports import wasi_http_types as wasi

from folkmoot._web.connection import ConnectError, HttpRequest, HttpResponse

_WRITE_SIZE = 4096
"""The most that `blocking-write-and-flush` takes."""
_READ_SIZE = 1 << 20


def send(request: HttpRequest, timeout: float | None) -> HttpResponse:
    try:
        pending = _start(request)
    except Err as error:
        raise ConnectError(_reason(error.value)) from None
    with pending:
        _wait(pending, timeout)
        match pending.get():
            case Ok(Ok(response)):
                with response:
                    return _read(response)
            case Ok(Err(code)):
                raise ConnectError(_reason(code))
            case _:
                raise ConnectionError("there is no response")


def _start(request: HttpRequest) -> wasi.FutureIncomingResponse:
    url = urllib.parse.urlsplit(request.url)
    headers = wasi.Fields()
    for name, value in request.headers.items():
        headers.append(name, value.encode("latin-1"))
    outgoing = wasi.OutgoingRequest(headers)
    outgoing.set_method(wasi.Method_Other(request.method))
    outgoing.set_scheme(wasi.Scheme_Https() if url.scheme == "https" else wasi.Scheme_Http())
    outgoing.set_authority(url.netloc)
    outgoing.set_path_with_query(request.url.removeprefix(f"{url.scheme}://{url.netloc}"))
    body = outgoing.body()
    pending = outgoing_handler.handle(outgoing, None)
    # A refused request closes its body, and the response says why.
    with contextlib.suppress(Err):
        with body.write() as stream:
            for start in range(0, len(request.body), _WRITE_SIZE):
                stream.blocking_write_and_flush(request.body[start : start + _WRITE_SIZE])
        wasi.OutgoingBody.finish(body, None)
    return pending


def _wait(pending: wasi.FutureIncomingResponse, timeout: float | None) -> None:
    with pending.subscribe() as arrival:
        if timeout is None:
            arrival.block()
            return
        with monotonic_clock.subscribe_duration(int(timeout * 1e9)) as timer:
            if 0 not in poll.poll([arrival, timer]):
                raise TimeoutError("timed out")


def _read(response: wasi.IncomingResponse) -> HttpResponse:
    with response.headers() as fields:
        headers = [(name, value.decode("latin-1")) for name, value in fields.entries()]
    chunks = []
    with response.consume() as body, body.stream() as stream:
        try:
            while True:
                chunks.append(stream.blocking_read(_READ_SIZE))
        except Err as error:
            if not isinstance(error.value, streams.StreamError_Closed):
                raise ConnectionError("the response was cut short") from None
    return HttpResponse(response.status(), headers, b"".join(chunks))


def _reason(code: object) -> str:
    match code:
        case wasi.ErrorCode_HttpRequestDenied():
            return "the request was denied"
        case wasi.ErrorCode_InternalError(str(cause)):
            return f"the request failed: {cause}"
        case None:
            return "the method or the URL is malformed"
        case _:
            return f"the request failed: {type(code).__name__.partition('_')[2]}"
