"""The commands `curl` and `wget`, with their everyday options. Any other option is refused."""

import argparse
import contextlib
import os
import posixpath
import re
import sys
import tempfile
import urllib.parse
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NoReturn

import requests

# curl's own exit statuses.
_CANNOT_CONNECT = 7
_HTTP_ERROR = 22
_TIMED_OUT = 28


def curl(arguments: list[str]) -> None:
    options = _curl_parser().parse_intermixed_args(arguments)
    url = _with_scheme(options.url)
    try:
        response = _send_for_curl(url, options)
        if options.fail and not response.ok:
            _exit(_HTTP_ERROR, f"curl: (22) The requested URL returned error: {response.status_code}")
        with _output(_file_name(url) if options.remote_name else options.output) as output:
            if options.include or options.head:
                headers = "".join(f"{name}: {value}\r\n" for name, value in response.headers.items())
                output.write(f"HTTP/1.1 {response.status_code} {response.reason}\r\n{headers}\r\n".encode())
            output.writelines(response.iter_content(1 << 16))
    except requests.Timeout:
        _exit(_TIMED_OUT, "curl: (28) Operation timed out")
    except OSError as error:
        _exit(_CANNOT_CONNECT, f"curl: {_reason(error)}")
    sys.stdout.write(_write_out(options.write_out, response))


def _curl_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("curl", allow_abbrev=False)
    parser.add_argument("url")
    parser.add_argument("-X", "--request")
    parser.add_argument("-H", "--header", action="append", default=[])
    parser.add_argument("-A", "--user-agent", default="curl")
    parser.add_argument("-u", "--user")
    parser.add_argument("-o", "--output", default="-")
    parser.add_argument("-w", "--write-out", default="")
    parser.add_argument("-m", "--max-time", type=float)
    parser.add_argument("--json", type=_data)
    for names, read in (
        (("-d", "--data"), _form_data),
        (("--data-binary",), _data),
        (("--data-raw",), str.encode),
        (("--data-urlencode",), _url_encoded),
    ):
        parser.add_argument(*names, dest="data", type=read, action="append", default=[])
    for flags in ("-f --fail", "-G --get", "-i --include", "-I --head", "-L --location", "-O --remote-name"):
        parser.add_argument(*flags.split(), action="store_true")
    # There is never a progress bar, errors are always shown, and the host does the connecting.
    parser.add_argument(
        "-s", "--silent", "-S", "--show-error", "-k", "--insecure", "--compressed", action="store_true"
    )
    parser.add_argument("--connect-timeout", "--retry")
    return parser


def _send_for_curl(url: str, options: argparse.Namespace) -> requests.Response:
    headers = {"User-Agent": options.user_agent, "Accept-Encoding": "identity"}
    data = options.json or b"&".join(options.data)
    has_body = bool(options.json or options.data) and not options.get
    if has_body:
        headers["Content-Type"] = "application/json" if options.json else "application/x-www-form-urlencoded"
    for header in options.header:
        name, _, value = header.partition(":")
        headers[name.strip().title()] = value.strip()
    user, _, password = (options.user or "").partition(":")
    return requests.request(
        options.request or ("HEAD" if options.head else "POST" if has_body else "GET"),
        url,
        params=data if options.get else None,
        data=data if has_body else None,
        headers=headers,
        auth=(user, password) if options.user else None,
        timeout=options.max_time,
        allow_redirects=options.location,
        stream=True,
    )


def _data(text: str) -> bytes:
    try:
        if text == "@-":
            return sys.stdin.buffer.read()
        return Path(text[1:]).read_bytes() if text.startswith("@") else text.encode()
    except OSError as error:
        raise argparse.ArgumentTypeError(f"cannot read {text[1:]}: {error.strerror}") from None


def _form_data(text: str) -> bytes:
    """As in curl, a file's line breaks are left out."""
    return re.sub(rb"[\r\n]", b"", _data(text)) if text.startswith("@") else text.encode()


def _url_encoded(text: str) -> bytes:
    name, equals, value = text.partition("=") if "=" in text else ("", "", text)
    return f"{name}{equals if name else ''}{urllib.parse.quote_plus(value)}".encode()


def _write_out(template: str, response: requests.Response) -> str:
    values = {
        "http_code": response.status_code,
        "response_code": response.status_code,
        "content_type": response.headers.get("Content-Type", ""),
        "url_effective": response.url,
    }
    return re.sub(
        r"%\{(\w+)\}", lambda name: str(values.get(name[1], name[0])), template.replace("\\n", "\n")
    )


def wget(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("wget", allow_abbrev=False)
    parser.add_argument("url")
    parser.add_argument("-O", "--output-document")
    parser.add_argument("-P", "--directory-prefix", default=".")
    parser.add_argument("-q", "--quiet", "-c", "-nv", "--no-check-certificate", action="store_true")
    options = parser.parse_intermixed_args(arguments)
    url = _with_scheme(options.url)
    try:
        response = requests.get(url, stream=True)
        response.raise_for_status()
        os.makedirs(options.directory_prefix, exist_ok=True)
        path = options.output_document or _unused(os.path.join(options.directory_prefix, _file_name(url)))
        with _output(path) as output:
            output.writelines(response.iter_content(1 << 16))
    except OSError as error:
        sys.exit(f"wget: {_reason(error)}")


def _unused(path: str) -> str:
    """As in wget, a second download of `a.csv` is `a.csv.1`."""
    candidate = path
    number = 0
    while os.path.lexists(candidate):
        number += 1
        candidate = f"{path}.{number}"
    return candidate


def _with_scheme(url: str) -> str:
    return url if "://" in url else f"http://{url}"


def _file_name(url: str) -> str:
    return posixpath.basename(urllib.parse.urlsplit(url).path) or "index.html"


@contextlib.contextmanager
def _output(path: str) -> Iterator[IO[Any]]:
    if path == "-":
        with open(sys.stdout.fileno(), "wb", closefd=False) as stdout:
            yield stdout
    else:
        with tempfile.TemporaryFile() if path == os.devnull else open(path, "wb") as file:
            yield file


def _reason(error: BaseException) -> str:
    """requests wraps the host's own words in several errors that say little."""
    while cause := error.__cause__ or error.__context__:
        error = cause
    return str(error)


def _exit(status: int, message: str) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(status)
