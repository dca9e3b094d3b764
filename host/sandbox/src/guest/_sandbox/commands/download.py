"""The commands `curl` and `wget`, with their everyday options. Any other option is refused."""

import argparse
import math
import os
import posixpath
import re
import sys
import time
import urllib.parse
from pathlib import Path
from typing import IO, Any, NoReturn

import requests
import urllib3

# curl's own exit statuses.
_CANNOT_CONNECT = 7
_HTTP_ERROR = 22
_TIMED_OUT = 28
_VARIABLE = re.compile(r"%\{(\w+)\}")
_VARIABLES = ("http_code", "response_code", "content_type", "url_effective", "size_download")


def curl(arguments: list[str]) -> None:
    options = _curl_parser().parse_intermixed_args(arguments)
    url = _with_scheme(options.url)
    deadline = time.monotonic() + (options.max_time or math.inf)
    try:
        response = _send_for_curl(url, options)
        if options.fail and not response.ok:
            _exit(_HTTP_ERROR, f"curl: (22) The requested URL returned error: {response.status_code}")
        with _output(_file_name(url) if options.remote_name else options.output) as output:
            if options.include or options.head:
                headers = "".join(f"{name}: {value}\r\n" for name, value in response.headers.items())
                output.write(f"HTTP/1.1 {response.status_code} {response.reason}\r\n{headers}\r\n".encode())
            size = _save(response, output, unpacks=options.compressed, deadline=deadline)
    except (requests.Timeout, urllib3.exceptions.TimeoutError):
        _exit(_TIMED_OUT, "curl: (28) Operation timed out")
    except (OSError, urllib3.exceptions.HTTPError) as error:
        _exit(_CANNOT_CONNECT, f"curl: {_reason(error)}")
    sys.stdout.write(_write_out(options.write_out, response, size))


def _save(response: requests.Response, output: IO[Any], *, unpacks: bool, deadline: float = math.inf) -> int:
    """Returns the number of bytes. Unless asked to unpack it, this leaves a compressed body as it is."""
    size = 0
    while chunk := response.raw.read1(1 << 16, decode_content=unpacks):
        size += output.write(chunk)
        if time.monotonic() > deadline:
            raise requests.Timeout
    return size


def _curl_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("curl", allow_abbrev=False)
    parser.add_argument("url")
    parser.add_argument("-V", "--version", action="version", version="curl (Folkmoot's own)")
    parser.add_argument("--compressed", action="store_true")
    parser.add_argument("-X", "--request")
    parser.add_argument("-H", "--header", action="append", default=[])
    parser.add_argument("-A", "--user-agent", default="curl")
    parser.add_argument("-u", "--user")
    parser.add_argument("-o", "--output", default="-")
    parser.add_argument("-w", "--write-out", default="", type=_template)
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
    # There is never a progress bar or a trace, errors are always shown, and the host does the connecting.
    parser.add_argument(
        "-s", "--silent", "-S", "--show-error", "-k", "--insecure", "-v", "--verbose", action="store_true"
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
    name, sign, value = re.split("([=@])", text, maxsplit=1) if re.search("[=@]", text) else ("", "", text)
    encoded = urllib.parse.quote_plus(_data(f"@{value}") if sign == "@" else value.encode())
    return (f"{name}={encoded}" if name else encoded).encode()


def _template(text: str) -> str:
    if unknown := set(_VARIABLE.findall(text)).difference(_VARIABLES):
        raise argparse.ArgumentTypeError(f"it has only {', '.join(_VARIABLES)}, and not {', '.join(unknown)}")
    return text.replace("\\n", "\n")


def _write_out(template: str, response: requests.Response, size: int) -> str:
    status = response.status_code
    values = (status, status, response.headers.get("Content-Type", ""), response.url, size)
    return _VARIABLE.sub(lambda name: str(values[_VARIABLES.index(name[1])]), template)


def wget(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("wget", allow_abbrev=False)
    parser.add_argument("url")
    parser.add_argument("-O", "--output-document")
    parser.add_argument("-P", "--directory-prefix", default=".")
    parser.add_argument("-q", "--quiet", "-nv", "--no-check-certificate", action="store_true")
    parser.add_argument("-c", "--continue", dest="continues", action="store_true")
    parser.add_argument("-T", "--timeout", type=float)
    options = parser.parse_intermixed_args(arguments)
    url = _with_scheme(options.url)
    try:
        response = requests.get(
            url, headers={"Accept-Encoding": "identity"}, timeout=options.timeout, stream=True
        )
        response.raise_for_status()
        os.makedirs(options.directory_prefix, exist_ok=True)
        path = os.path.join(options.directory_prefix, _file_name(url))
        # To continue a download, this fetches all of it again.
        with _output(options.output_document or (path if options.continues else _unused(path))) as output:
            _save(response, output, unpacks=False)
    except (OSError, urllib3.exceptions.HTTPError) as error:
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


def _output(path: str) -> IO[Any]:
    return open(sys.stdout.fileno(), "wb", closefd=False) if path == "-" else open(path, "wb")


def _reason(error: BaseException) -> str:
    """requests wraps the host's own words in several errors that say little."""
    while cause := error.__cause__ or error.__context__:
        error = cause
    return str(error)


def _exit(status: int, message: str) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(status)
