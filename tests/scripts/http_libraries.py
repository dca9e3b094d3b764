"""Every HTTP library, against the server in `e2e/sandbox/http.rs`. `SITE` is granted, and `OTHER` is not."""

import asyncio
import http.client
import io
import os
import ssl
import traceback
import urllib.error
import urllib.request
from contextlib import contextmanager

import aiohttp
import httpx
import pandas
import requests
import urllib3

SITE = os.environ["SITE"]
OTHER = os.environ["OTHER"]
URL = f"http://{SITE}"
CLOSED = f"http://{os.environ['CLOSED']}"


@contextmanager
def raises(kind, text=""):
    try:
        yield
    except kind as error:
        assert text in str(error), error
    else:
        raise AssertionError(f"no {kind.__name__}")


def with_aiohttp(use):
    async def main():
        async with aiohttp.ClientSession() as session:
            return await use(session)

    return asyncio.run(main())


def with_httpx(use):
    async def main():
        async with httpx.AsyncClient() as client:
            return await use(client)

    return asyncio.run(main())


async def aiohttp_text(session, url, method="GET", **options):
    async with session.request(method, url, **options) as response:
        return await response.text()


def test_each_library_posts():
    url = f"{URL}/echo?q=%E5%8C%97"
    body = "é".encode()
    expected = f"POST {SITE} q=%E5%8C%97 2 é"
    assert requests.post(url, data=body, headers={"Host": "elsewhere"}).text == expected
    assert requests.post(url, data=iter([body[:1], body[1:]])).text == expected
    assert urllib3.request("POST", url, body=body).data.decode() == expected
    assert urllib.request.urlopen(url, body, context=ssl.create_default_context()).read().decode() == expected
    assert httpx.post(url, content=body, verify=False).text == expected
    assert with_httpx(lambda client: client.post(url, content=body)).text == expected
    assert with_aiohttp(lambda session: aiohttp_text(session, url, "POST", data=body)) == expected
    assert (
        with_aiohttp(lambda session: aiohttp_text(session, url, "POST", data=body, expect100=True))
        == expected
    )
    connection = http.client.HTTPConnection(SITE)
    for _ in range(2):
        connection.request("POST", "/echo?q=%E5%8C%97", body)
        assert connection.getresponse().read().decode() == expected


def test_an_empty_post_states_its_length():
    assert requests.post(f"{URL}/echo?").text == f"POST {SITE}  0 "


def test_statuses_redirects_and_cookies():
    with requests.Session() as session:
        assert session.get(f"{URL}/cookies").status_code == 204
        assert session.cookies.get_dict() == {"a": "1", "b": "2"}
    head = requests.head(f"{URL}/rows")
    assert (head.headers["Content-Length"], head.content) == ("6", b"")
    with raises(requests.HTTPError, "404 Client Error: Not Found"):
        requests.get(f"{URL}/absent").raise_for_status()
    with raises(urllib.error.HTTPError, "404"):
        urllib.request.urlopen(f"{URL}/absent")
    assert pandas.read_csv(f"{URL}/to/{SITE}").a.sum() == 3
    assert (
        pandas.read_csv(io.StringIO(httpx.get(f"{URL}/to/{SITE}", follow_redirects=True).text)).a.sum() == 3
    )


def test_a_large_response_arrives_whole():
    expected = "0123456789" * 300_000
    assert requests.get(f"{URL}/large").text == expected
    assert with_aiohttp(lambda session: aiohttp_text(session, f"{URL}/large")) == expected


def test_a_request_that_is_not_sent_is_each_librarys_connection_error():
    grant = f'http = ["{OTHER}"] under [code]'
    for url, text in ((f"http://{OTHER}/", grant), (f"{URL}/to/{OTHER}", grant), (CLOSED, "refused")):
        with raises(requests.ConnectionError, text):
            requests.get(url)
        with raises(urllib3.exceptions.MaxRetryError, text):
            urllib3.request("GET", url)
        with raises(urllib.error.URLError, text):
            urllib.request.urlopen(url)
        with raises(httpx.ConnectError, text):
            httpx.get(url, follow_redirects=True)
        with raises(httpx.ConnectError, text):
            with_httpx(lambda client, url=url: client.get(url, follow_redirects=True))
        with raises(aiohttp.ClientConnectorError, text):
            with_aiohttp(lambda session, url=url: aiohttp_text(session, url))


def test_https_is_never_sent_in_the_clear():
    url = f"https://{SITE}/rows"
    with raises(requests.ConnectionError):
        requests.get(url, verify=False)
    with raises(urllib.error.URLError):
        urllib.request.urlopen(url)
    with raises(httpx.ConnectError):
        httpx.get(url)
    with raises(httpx.ConnectError):
        with_httpx(lambda client: client.get(url))
    with raises(aiohttp.ClientConnectorError):
        with_aiohttp(lambda session: aiohttp_text(session, url))


def test_a_proxy_is_refused():
    for url in (URL, f"https://{SITE}"):
        with raises(requests.ConnectionError, "proxy"):
            requests.get(url, proxies={"all": URL})
        with raises(httpx.ConnectError, "proxy"):
            httpx.get(url, proxy=URL)


def test_timeouts():
    url = f"{URL}/never"
    with raises(requests.ReadTimeout):
        requests.get(url, timeout=0.05)
    with raises(TimeoutError):
        urllib.request.urlopen(url, timeout=0.05)
    with raises(httpx.ReadTimeout):
        httpx.get(url, timeout=0.05)
    with raises(httpx.ReadTimeout):
        with_httpx(lambda client: client.get(url, timeout=0.05))
    with raises(TimeoutError):
        with_aiohttp(lambda session: aiohttp_text(session, url, timeout=aiohttp.ClientTimeout(0.05)))


def test_requests_under_gather_overlap():
    # The server answers none of these until three have arrived.
    url = f"{URL}/together"
    responses = with_httpx(lambda client: asyncio.gather(*(client.get(url) for _ in range(3))))
    assert [response.text for response in responses] == ["met"] * 3
    assert (
        with_aiohttp(lambda session: asyncio.gather(*(aiohttp_text(session, url) for _ in range(3))))
        == ["met"] * 3
    )


def test_many_requests_take_turns():
    texts = with_aiohttp(
        lambda session: asyncio.gather(*(aiohttp_text(session, f"{URL}/rows") for _ in range(150)))
    )
    assert texts == ["a\n1\n2\n"] * 150


def test_responses_may_be_left_unread_up_to_a_limit():
    responses = [urllib.request.urlopen(f"{URL}/rows") for _ in range(200)]
    with raises(urllib.error.URLError, "read or close them"):
        responses.extend(urllib.request.urlopen(f"{URL}/rows") for _ in range(100))
    assert {response.read() for response in responses} == {b"a\n1\n2\n"}


def test_a_response_streams():
    # The server sends one line, and never ends the response.
    url = f"{URL}/endless"
    for _ in range(300):
        with requests.get(url, stream=True) as response:
            assert next(response.iter_lines()) == b"first"
    with httpx.stream("GET", url) as response:
        assert next(response.iter_lines()) == "first"

    async def first_line(session):
        async with session.get(url) as response:
            return await response.content.readline()

    assert with_aiohttp(first_line) == b"first\n"


def test_a_response_that_is_cut_short_raises():
    url = f"{URL}/broken"
    with raises(requests.RequestException):
        requests.get(url)
    with raises(httpx.ReadError):
        httpx.get(url)
    with raises(aiohttp.ClientError):
        with_aiohttp(lambda session: aiohttp_text(session, url))


for test in [value for name, value in globals().items() if name.startswith("test_")]:
    try:
        test()
    except Exception:
        traceback.print_exc()
print("done")
